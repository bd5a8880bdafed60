"""Reading a report, or a source file, where it lies."""

import ast
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import build
from ttviz_core import open_run
from ttviz_core.basics.errors import QueryError
from ttviz_core.memory.memory_db import MEMORIES
from ttviz_core.remote import dial, in_place, listing, on_host, source_files
from ttviz_core.remote.errors import RemoteError

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture
def report(lab):
    small, large, weights = build.buffer(1000, 2048), build.buffer(5000, 4096), build.buffer(0, 512, "DRAM")
    ops = [
        build.op("ttnn.add", buffers=[small, weights]),
        build.op("ttnn.matmul", buffers=[small, large, large, weights]),
        build.op("ttnn.relu", error="Out of Memory"),
    ]
    folder = build.memory_report(lab.root / 'it\'s "100%" é?#\nTTVIZ_END\n', ops)
    with closing(sqlite3.connect(folder / "db.sqlite")) as database:
        database.execute("PRAGMA journal_mode = WAL")
    return folder


def opened(lab, host="lab"):
    session = lab.enter_context(dial.connect(lab.connection(lab.host(host))))
    return session, listing.reports_of(listing.look(session))[0]


def test_a_summary_leaves_the_report_where_and_as_it_is(lab, cli, report):
    lab.noise(f"{report.name}/config.json", 500_000)
    relay, before = lab.relay("chatty"), lab.snapshot()
    found = cli(*lab.command("relay"), "--summary", "--json").json()
    peaks = [(peak["memory"], peak["bytes_per_bank"], peak["operation_id"], peak["name"]) for peak in found["peaks"]]
    assert peaks == [("DRAM", 512, 1, "ttnn.add"), ("L1", 6144, 2, "ttnn.matmul")]
    assert found["errors"] == [{"rank": 0, "operation_id": 3, "name": "ttnn.relu", "message": "Out of Memory"}]
    assert relay.received < 20_000
    assert cli(*lab.command("relay"), "--summary").out.startswith(
        "3 operations, 1 error. Between operations, L1 peaks at 6 KiB and DRAM peaks at 512 B per bank, or more.\n"
    )
    assert lab.snapshot() == before


@pytest.mark.parametrize("name", ["wh_convnet_legacy", "two_ranks_merged", "wh_encoder_schema2"])
def test_peaks_in_place_are_those_of_a_synced_report_but_for_unaligned_pages(sample_cache, monkeypatch, name):
    monkeypatch.setattr(on_host, "_ROWS_AT_ONCE", 100)
    folder = sample_cache / "memory" / name
    with closing(on_host.open_database(str(folder / "db.sqlite"))) as database:
        peaks = on_host.summarise_memory(database, MEMORIES)["peaks"]
    with open_run(folder) as run:
        query = "SELECT rank, device_id, memory, max(bytes_per_bank) FROM memory_usage GROUP BY ALL ORDER BY ALL"
        synced = build.rows(run, query)
    for peak, (rank, device_id, memory, true_bytes) in zip(peaks, synced, strict=True):
        assert (peak["rank"], peak["device_id"], peak["memory"]) == (rank, device_id, memory)
        # These samples keep their only row-major tensors in L1_SMALL.
        assert peak["bytes_per_bank"] == (496 if true_bytes == 896 else true_bytes)


def test_a_trace_is_a_table(lab, cli):
    rows = [build.row("Matmul", 3000), build.signpost("go"), build.row("Add", 500), build.row("Add", 1000, device=1)]
    build.trace(lab.root / "ops_perf_results.csv", rows)
    found = cli(*lab.command(), "--summary", "--json").json()
    assert (found["operations"], found["devices"], found["device_time_us"], found["summed_kernel_us"]) == (
        3,
        2,
        4.5,
        4.5,
    )
    sums = [(row["op_code"], row["ops"], row["device_time_us"]) for row in found["op_codes"]]
    assert sums == [("Matmul", 1, 3.0), ("Add", 2, 1.5)]
    assert cli(*lab.command(), "--summary").out.startswith(
        "3 op rows in the whole trace. Their kernel times add up to 4.50 µs over 2 chips, which work at the same time."
    )
    query = 'SELECT "OP CODE" AS code FROM ops WHERE "DEVICE KERNEL DURATION [ns]" > 600'
    assert cli(*lab.command(), "--sql", query, "--json").json() == [{"code": "Matmul"}, {"code": "Add"}]


def test_sql_comes_back_as_it_was_written(lab, report, monkeypatch):
    monkeypatch.setenv("TTVIZ_SQL_ROWS", "2")
    text = '$(id) `id` \\ "é"\nTTVIZ_END\n'
    result = in_place.query(
        *opened(lab), f"SELECT name, '{text}', x'00ff', 1e999, NULL FROM operations, json_each('[1]');"
    )
    assert (result.rows[1], len(result.rows)) == (("ttnn.matmul", text, "00ff", "inf", None), 2)
    assert str(result.cut).startswith("Only the first 2 rows came back.")
    assert in_place.query(*opened(lab), "SELECT 1 AS a, 2 AS a").records() == [{"a": 1, "a (2)": 2}]


def test_sql_can_neither_write_nor_read_other_files(lab, report):
    other = build.database(lab.root / "other.db", private=[{"word": "secret"}])
    before, arguments = lab.snapshot(), opened(lab)
    for query in (
        "DELETE FROM operations",
        "CREATE TEMP TABLE t (a)",
        f"ATTACH '{other}' AS other",
        f"VACUUM INTO '{lab.root}/copy.db'",
        "PRAGMA journal_mode = DELETE",
        "SELECT 1; DROP TABLE operations",
        "SELECT load_extension('x')",
        "-- nothing",
    ):
        with pytest.raises(QueryError, match="Only a single SELECT"):
            in_place.query(*arguments, query)
    with pytest.raises(QueryError, match="no such table: perf_ops"):
        in_place.query(*arguments, "SELECT * FROM perf_ops")
    assert lab.snapshot() == before


def test_sql_is_limited_in_time_and_in_the_hosts_memory(lab, report, monkeypatch):
    arguments = opened(lab)
    monkeypatch.setenv("TTVIZ_SQL_MEMORY_MB", "64")
    with pytest.raises(QueryError, match="TTVIZ_SQL_MEMORY_MB"):
        in_place.query(*arguments, ENDLESS + "SELECT randomblob(100000) FROM n ORDER BY 1")
    monkeypatch.setenv("TTVIZ_SQL_SECONDS", "0.1")
    with pytest.raises(QueryError, match="TTVIZ_SQL_SECONDS"):
        in_place.query(*arguments, ENDLESS + "SELECT count(*) FROM n")


def test_what_stops_a_query_is_named(lab, report):
    with pytest.raises(RemoteError, match="offers no python3"):
        in_place.summary(*opened(lab, "no-sftp"))
    (report / "db.sqlite").write_text("damaged " * 100)
    with pytest.raises(RemoteError, match="file is not a database"):
        in_place.summary(*opened(lab))
    (report / "db.sqlite").chmod(0)
    with pytest.raises(RemoteError, match="Permission denied"):
        in_place.summary(*opened(lab, "unprivileged"))


def test_the_hosts_program_is_written_for_old_pythons():
    tree = ast.parse(Path(on_host.__file__).read_text(), feature_version=(3, 6))
    annotations = [getattr(node, name, None) for node in ast.walk(tree) for name in ("annotation", "returns")]
    assert [ast.unparse(node) for node in annotations if isinstance(node, ast.Subscript | ast.BinOp)] == []


@pytest.mark.parametrize("host", ["chatty", "only-sftp"])
def test_source_files(lab, host):
    model = lab.root / "model"
    model.mkdir()
    (model / "it's.py").write_text("y = 'é'\n")
    (model / "weights.bin").write_bytes(b"\0\1")
    private = lab.root / "model-private"
    private.write_text("secret")
    (model / "link.py").symlink_to(private)
    session = lab.enter_context(dial.connect(lab.connection(lab.host(host))))
    assert source_files.fetch(session, f"{model}/it's.py", within=[str(model)]) == "y = 'é'\n"
    assert source_files.fetch(session, f"{model}/link.py") == "secret"
    for name, words in {
        "absent.py": "not a readable file",
        ".": "not a readable file",
        "weights.bin": "not text",
    }.items():
        with pytest.raises(RemoteError, match=words):
            source_files.fetch(session, f"{model}/{name}")
    for path in (private, model / "link.py", model / ".." / private.name, lab.root / "absent"):
        with pytest.raises(RemoteError, match="not among the source files"):
            source_files.fetch(session, str(path), within=[str(model), str(lab.root / "no" / "such")])
