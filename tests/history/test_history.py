import io
import shutil

import pyarrow.parquet as pq
import pytest

from tests.support import apps, build
from ttviz_core import QueryError, ReportError, Run, library
from ttviz_core.basics import noise
from ttviz_core.engine import cache
from ttviz_core.history import level_shifts
from ttviz_core.library import series
from ttviz_core.ui import access

MARKUP = "__net__ <b>![x](http://127.0.0.1:9/x)</b> '\""


def sweep(path, *, small=10_000, large=1_000_000, code="Matmul", untimed=False):
    """Two cases of one op, the small one called twice, and a case of another op."""
    rows = [build.row(ns=small, shape=(32, 32))] * 2 + [build.row(ns="" if untimed else 500_000, shape=(64, 32))]
    return build.trace(path, [*rows, build.matmul(64, 64, 64, large) | {"OP CODE": code}])


def memory(folder, size):
    return build.memory_report(folder, [build.op(buffers=[build.buffer(build.L1_END - size, size)])])


@pytest.fixture(scope="module")
def filled_home(tmp_path_factory):
    """Five runs. The matmul slows and L1 grows at the third, the fourth lacks a timing, and the fifth slows a case."""
    base = tmp_path_factory.mktemp("history")
    slow = {"large": 1_500_000, "code": "MatmulDeviceOperation"}
    runs = [{}, {}, slow, slow | {"untimed": True}, slow | {"small": 15_000}]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTVIZ_HOME", str(base / "home"))
        for number, changes in reversed(list(enumerate(runs, 1))):
            paths = [sweep(base / f"t{number}.csv", **changes)]
            paths += [memory(base / f"m{number}", 4096 * number)] if number in (1, 3) else []
            reports = [report for path in paths for report in library.add_path(path).reports]
            series.label(reports, series=MARKUP, commit=f"c{number}", date=f"2025-01-0{number}")
    return base / "home"


@pytest.fixture
def filled(filled_home, monkeypatch):
    monkeypatch.setenv("TTVIZ_HOME", str(filled_home))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([], []),
        ([100, 101, 99, 100, 101, 100], []),
        ([100, 100, 110, 100, 100], []),
        ([100, 100, 110, 110, 90], [(2, 1, True), (4, 3, False)]),
        ([100, 100, 130, 100, 110, 110], [(4, 3, True)]),
        ([100, 104, 97, 103, 96, 104, 98, 105], []),
        ([100, 100, 100, 100, 100, 101.9, 102.3, 102.2], [(5, 4, True)]),
        ([100, 70, 50, 35, 25], [(1, 0, True), (2, 1, True), (3, 2, True), (4, 3, False)]),
    ],
)
def test_level_shifts_are_told_from_noise_and_one_offs(values, expected):
    found = level_shifts.find(values, noise.TOTAL)
    assert [(shift.start, shift.previous, shift.is_confirmed) for shift in found] == expected


def test_a_slow_drift_is_noticed():
    assert level_shifts.find([100 + 0.3 * run for run in range(30)], noise.TOTAL)


def test_runs_are_ordered_by_date_and_joined_by_commit(filled):
    query = "SELECT commit, perf_report, memory_report, device_time_us, untimed_ops, l1_peak_bytes FROM history"
    assert build.rows(Run([]), query) == [
        ("c1", "t1", "m1", 1520, 0, 4096),
        ("c2", "t2", None, 1520, 0, None),
        ("c3", "t3", "m3", 2020, 0, 12288),
        ("c4", "t4", None, 1520, 1, None),
        ("c5", "t5", None, 2030, 0, None),
    ]


def test_each_case_is_tracked_through_a_rename(filled):
    query = """SELECT op_type, setup, list(time_per_call_us ORDER BY run_number) FROM history_cases
        GROUP BY case_key, op_type, setup ORDER BY ALL"""
    assert build.rows(Run([]), query) == [
        ("MatmulDeviceOperation", "64×64 BF16 DRAM, 64×64 BF16 DRAM", [1000, 1000, 1500, 1500, 1500]),
        ("UnaryDeviceOperation", "32×32 BF16 DRAM", [10, 10, 10, 10, 15]),
        ("UnaryDeviceOperation", "64×32 BF16 DRAM", [500, 500, 500, None, 500]),
    ]


def test_functions_and_shardings_are_cases_of_their_own(cli, tmp_path):
    def row(function, last_core, fidelity="HiFi4"):
        shards = f"ShardSpec(grid={{[(x=0;y=0) - (x=0;y={last_core})]}};shape={{32; 64}};orientation=O::ROW_MAJOR)"
        attributes = f"{{'op': 'UnaryOpType::{function}'; 'memory': '{shards}'; 'fidelity': '{fidelity}'}}"
        return build.row(shape=(64, 64), cells={"ATTRIBUTES": attributes})

    rows = [row("RELU", 1), row("RELU", 1, "LoFi"), row("GELU", 1), row("RELU", 3)]
    cli("add", build.trace(tmp_path / "t.csv", rows), "--series", "s")
    assert build.rows(Run([]), "SELECT setup, ops FROM history_cases ORDER BY setup") == [
        ("GELU · 64×64 BF16 DRAM · shards of 32×64 on cores (0,0)-(0,1)", 1),
        ("RELU · 64×64 BF16 DRAM · shards of 32×64 on cores (0,0)-(0,1)", 2),
        ("RELU · 64×64 BF16 DRAM · shards of 32×64 on cores (0,0)-(0,3)", 1),
    ]


def test_a_run_with_a_missing_timing_is_no_shift(filled):
    assert build.rows(Run([]), "SELECT run_number, measure, round(change_pct) FROM history_shifts") == [
        (3, "case", 50),
        (3, "device_time", 33),
        (3, "l1_peak", 200),
        (3, "op_type", 50),
        (5, "case", 50),
    ]


def test_an_op_type_that_goes_shifts_to_zero(cli, tmp_path):
    cli("add", sweep(tmp_path / "a.csv", code="Tilize"), sweep(tmp_path / "b.csv"), "--series", "s")
    query = "SELECT subject, level_before, level_after FROM history_shifts"
    assert build.rows(Run([]), query) == [("Matmul", 0, 1000), ("Tilize", 1000, 0)]


def test_the_history_exports_as_parquet(filled):
    table = pq.read_table(io.BytesIO(Run([]).history_rows("op_types", MARKUP).parquet()))
    assert (table.num_rows, sum(table["device_time_us"].to_pylist())) == (10, 8610)
    with pytest.raises(ReportError, match="no series named 'other'"):
        Run([]).history_rows("runs", "other")


def test_the_command_shows_and_exports_a_series(filled, cli, tmp_path):
    assert f"{MARKUP}: Device time rose 33 % at run 3 (c3)" in cli("history", MARKUP).out
    exported = cli("history", "--view", "cases", "--parquet", tmp_path / "cases.parquet", "--json")
    assert pq.read_table(tmp_path / "cases.parquet").num_rows == len(exported.json()) == 15
    assert "no series named 'absent'" in cli("history", "absent").err


def test_sql_reads_the_history_and_no_other_file(filled, filled_home, cli):
    assert cli("sql", "SELECT count(*) AS runs FROM history", "--json").json() == [{"runs": 5}]
    for outside in (library.require("t1").folder / "report.json", cache.root() / "*" / "*"):
        with pytest.raises(QueryError, match="only this run's views"):
            Run([]).sql(f"FROM history, read_blob('{outside}')")


def test_only_a_query_that_names_the_history_reads_the_library(filled, monkeypatch):
    monkeypatch.setattr(series, "entries", lambda: pytest.fail("the library was read"))
    assert Run([]).sql("FROM perf_ops").empty


def test_an_open_run_follows_the_library(cli, tmp_path):
    run, path = Run([]), sweep(tmp_path / "t.csv")

    def seen():
        query = "SELECT series, device_time_us FROM history"
        assert [tuple(row) for row in run.sql(query).to_numpy()] == build.rows(run, query)
        return build.rows(run, query)

    assert seen() == []
    cli("add", path, "--series", "a")
    assert seen() == [("a", 1520)]
    cli("add", "t", "--series", "b")
    sweep(path, large=20_000)
    shutil.rmtree(cache.root())
    assert seen() == [("b", 540)]
    path.unlink()
    assert run.history().problem[0].startswith("t is no longer at t.csv.")
    cli("add", "t", "--series", "")
    assert seen() == []


def test_copies_outlive_a_file_that_each_run_overwrites(cli, tmp_path):
    for commit, large in (("0123456789ab", 20_000), ("b", 30_000)):
        added = cli("add", sweep(tmp_path / "t.csv", large=large), "--copy", "--series", "s", "--commit", commit)
    assert added.err == "t b is run 2 of the series s.\n"
    (tmp_path / "t.csv").unlink()
    assert build.rows(Run([]), "SELECT perf_report, device_time_us FROM history") == [("t 01234567", 540), ("t b", 550)]


def test_labels_are_checked_and_changed_one_by_one(cli, tmp_path):
    path = sweep(tmp_path / "t.csv")
    refused = cli("add", path, "--series", "s", "--date", "yesterday")
    assert (refused.status, "'yesterday' is not a date" in refused.err, library.reports()) == (1, True, [])
    cli("add", path, "--series", "s", "--commit", "a", "--date", "2025-03-31T01:00+02:00")
    assert "was listed as commit a, and is now b" in cli("add", path, "--commit", "b").err
    assert library.require("t").labels == {"series": "s", "commit": "b", "date": "2025-03-30T23:00:00"}


def test_the_page_answers_first(filled):
    app = apps.link("history", find="unary 32×32")
    assert (
        "Device time rose 33 % at run 3 (c3), from 1.52 ms to 2.02 ms, mostly in MatmulDeviceOperation. "
        "The L1 peak rose 200 % at run 3 (c3), from 4 KiB to 12 KiB. "
        "One case, of UnaryDeviceOperation, got 50 % slower at the latest run (c5)."
    ) in apps.text(app)
    assert list(app.dataframe[2].value.setup) == ["32×32 BF16 DRAM"]
    assert len(app.get("plotly_chart")) == 4


def test_a_click_on_a_run_opens_its_diff(filled):
    def click():
        import streamlit as st

        from ttviz_core import open_run
        from ttviz_core.ui import shell
        from ttviz_core.ui.changes import history_view

        if not st.session_state.get("has_clicked"):
            st.session_state["has_clicked"] = True
            history = open_run()
            runs = history.series(history.series_names()[0]).runs
            history_view.open_diff(runs, "memory", 3)
        shell.main()

    app = apps.rerun(apps.AppTest.from_function(click, default_timeout=90))
    assert "Before: m1+trace. After: m3+trace." in apps.text(app)


def test_the_page_labels_only_what_the_visitor_may_change(tmp_path, monkeypatch):
    for name in ("ann", "bob"):
        with sweep(tmp_path / f"{name}.csv").open("rb") as file:
            library.add_files([(f"{name}.csv", file)], owner=name)
    monkeypatch.setattr(access, "current", lambda: access.Access(True, "ann"))
    app = apps.link("history")
    assert "There is no history yet" in apps.text(app)
    assert app.multiselect[0].options == ["ann"]
    apps.rerun(app.multiselect[0].select("ann").run())
    app.text_input[0].set_value("net")
    next(button for button in app.button if button.label == "Save labels").click()
    assert "There is nothing to compare yet" in apps.text(apps.rerun(app))
    assert {report.name: report.labels.get("series") for report in library.reports()} == {"ann": "net", "bob": None}
