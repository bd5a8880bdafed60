"""Machines with few or many cores, and with too little memory."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import duckdb
import pytest

from tests.support.build import row, rows, timeline, trace
from ttviz_core import ReportError, open_run
from ttviz_core.engine import pool, registry, resources
from ttviz_core.noc.answers import TrafficFilter

GIB = 1 << 30
SETTINGS = """SELECT current_setting('threads'), current_setting('async_threads'),
    parse_formatted_bytes(current_setting('memory_limit'))"""


def on_machine(monkeypatch, cores, memory_bytes):
    monkeypatch.setattr(resources, "_machine", lambda: (cores, memory_bytes))


@pytest.mark.parametrize(
    ("cores", "memory_gib", "asked", "threads"),
    [(2, 16, "", 2), (128, 512, "", 8), (128, 1, "", 4), (2, 512, "128", 128), (2, 4, "128", 16)],
)
def test_every_thread_has_its_memory(monkeypatch, cores, memory_gib, asked, threads):
    on_machine(monkeypatch, cores, memory_gib * GIB)
    monkeypatch.setenv("TTVIZ_THREADS", asked)
    ((working, waiting, limit),) = rows(open_run(), SETTINGS)
    assert (working, waiting) == (threads, threads)
    assert threads * GIB / 4 <= limit <= memory_gib * GIB


def test_a_users_query_gets_only_the_threads_that_its_memory_can_feed(monkeypatch):
    on_machine(monkeypatch, 128, 512 * GIB)
    monkeypatch.delenv("TTVIZ_THREADS")
    assert resources.limits(GIB // 2) == {"threads": "2", "async_threads": "2", "memory_limit": f"{GIB // 2}B"}


def test_the_large_timeline_opens_with_128_threads(sample_cache, home, monkeypatch, cli):
    monkeypatch.setenv("TTVIZ_HOME", str(home))
    monkeypatch.setenv("TTVIZ_THREADS", "128")
    result = cli("npe", sample_cache / "npe" / "large")
    assert (result.status, "dram_to_8x8_x60" in result.out) == (0, True)


def test_running_out_of_memory_names_the_report(tmp_path, monkeypatch):
    on_machine(monkeypatch, 2, 16 << 20)
    hungry = "SELECT len(list(range)) FROM range(20000000)"
    step = registry.STEP_BY_TABLE["_perf_rows"]
    monkeypatch.setitem(registry.STEP_BY_TABLE, "_perf_rows", replace(step, run=lambda job: job.rows(hungry)))
    run = open_run(trace(tmp_path / "big.csv", [row()]))
    for ask in (run.performance, lambda: rows(run, hungry)):
        with pytest.raises(ReportError, match=r"^big could not .* not enough memory"):
            ask()


@pytest.mark.parametrize(
    ("command", "sample"),
    [
        ("memory", "memory/t3k_mlp"),
        ("summary", "perf/traces/wh_n300_distilbert_2024_09.csv"),
        ("perf", "perf/traces/wh_n300_distilbert_2024_09.csv"),
    ],
)
def test_answers_do_not_depend_on_the_threads(samples, tmp_path, monkeypatch, cli, command, sample):
    def answer(threads):
        monkeypatch.setenv("TTVIZ_HOME", str(tmp_path / threads))
        monkeypatch.setenv("TTVIZ_THREADS", threads)
        return cli(command, samples / sample, "--json").json()

    assert answer("2") == answer("64")


def test_fifty_runs_that_are_still_referred_to_keep_few_databases_running(monkeypatch):
    started = []
    connect = duckdb.connect
    rows(open_run(), "SELECT 1")
    monkeypatch.setattr(duckdb, "connect", lambda config: started.append(connect(config=config)) or started[-1])
    runs = [open_run() for _ in range(50)]
    for run in runs:
        assert rows(run, "SELECT _pct(1, 4)") == [(25,)]

    def is_running(connection):
        try:
            return bool(connection.execute("SELECT 1"))
        except duckdb.ConnectionException:
            return False

    assert sum(map(is_running, started)) == pool.MOST_RUNNING
    assert rows(runs[0], "SELECT _pct(1, 4)") == [(25,)]


def test_no_database_is_shut_down_under_a_query(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "MOST_RUNNING", 1)
    runs = [open_run(trace(tmp_path / f"{count}.csv", [row()] * count)) for count in (1, 2, 3)]
    with ThreadPoolExecutor(4) as threads:
        counts = threads.map(lambda run: rows(run, "SELECT count(*) FROM _perf_rows")[0][0], runs * 20)
        assert list(counts) == [1, 2, 3] * 20


def test_closing_a_run_closes_the_databases_of_its_timelines(tmp_path):
    for name in ("a", "b"):
        timeline(tmp_path / "npe_viz" / f"{name}.npeviz")
    with open_run(tmp_path / "npe_viz") as run:
        alone = run._traffic(TrafficFilter(timeline="b")).database
        assert alone.query("SELECT name FROM _npe_files").column() == ["b"]
    with pytest.raises(ReportError, match="has been closed"):
        alone.query("SELECT 1").rows()
