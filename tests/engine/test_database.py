"""A run answers from the files that it was opened on, or says why it cannot."""

import shutil

import pytest

from tests.support.build import memory_report, op, row, rows, tensor, trace
from ttviz_core import ReportError, open_run
from ttviz_core.engine import catalog, registry


def test_a_file_swapped_under_an_open_run_never_reaches_the_cache(tmp_path):
    path, other = trace(tmp_path / "t.csv", [row()] * 2), trace(tmp_path / "other.csv", [row()] * 6)
    run = open_run(path)
    path.rename(tmp_path / "aside")
    other.rename(path)
    with pytest.raises(ReportError, match="changed, moved or removed since it was opened"):
        run.performance()
    (tmp_path / "aside").replace(path)
    assert len(open_run(path).performance()) == 2


def test_a_file_that_changes_while_it_is_read_is_not_published(tmp_path, monkeypatch):
    path = trace(tmp_path / "t.csv", [row()] * 2)
    step = registry.STEP_BY_TABLE["_perf_rows"]

    def read_then_change(job):
        step.run(job)
        trace(path, [row()] * 6)

    monkeypatch.setitem(registry.STEP_BY_TABLE, "_perf_rows", registry.Step(step.tables, read_then_change, step.roles))
    run = open_run(path)
    with pytest.raises(ReportError, match="since it was opened"):
        rows(run, "FROM _perf_rows")
    assert not run._database.is_converted("_perf_rows")


def test_an_overwritten_database_does_not_mix_two_runs(tmp_path):
    first = memory_report(tmp_path / "first", [op(outputs=[1])], tensors=[tensor(1, 1024)])
    second = memory_report(tmp_path / "second", [op(outputs=[7])] * 3, tensors=[tensor(7, 2048)])
    run = open_run(first)
    assert len(run.operations()) == 1
    shutil.copyfile(second / "db.sqlite", first / "db.sqlite")
    with pytest.raises(ReportError, match="first has been changed"):
        run.tensors()
    assert open_run(first).tensors()["tensor_id"].tolist() == [7]


def test_a_closed_run_says_so_and_keeps_its_cache(tmp_path, home):
    with open_run(trace(tmp_path / "t.csv", [row()])) as run:
        run.performance()
    cached = sorted(home.rglob("*.parquet"))
    for ask in (run.performance, run.verdict, lambda: run.sql("FROM perf_ops")):
        with pytest.raises(ReportError, match="has been closed"):
            ask()
    assert sorted(home.rglob("*.parquet")) == cached != []


def test_every_view_of_a_comma_join_is_found(tmp_path):
    report = memory_report(tmp_path / "m", [op(error="boom")])
    run = open_run(report, trace(tmp_path / "t.csv", [row()]))
    assert rows(run, "SELECT message, trace_ops FROM errors, link_status") == [("boom", 1)]


def test_a_column_or_a_string_is_not_taken_for_a_view():
    assert catalog.references("SELECT a, tensors, 'FROM errors' FROM operations") == ("operations",)


def test_a_dollar_inside_a_string_is_not_a_parameter():
    found = open_run()._database.query("SELECT '$x' AS text, $y AS number", x=1, y=2).one()
    assert found == {"text": "$x", "number": 2}


def test_a_column_is_described_by_its_own_view():
    assert "L1" in catalog.describe_column("peak_pct", "l1_usage")
    assert "worst link" in catalog.describe_column("peak_pct", "npe_timesteps")
    assert "on the host instead" in catalog.describe_column("host_time_us", "perf_ops")
    assert catalog.describe_column("peak_pct") is None


def test_sql_reads_another_subject_only_where_that_is_declared():
    relations = catalog.relations()
    for subject in registry.SUBJECTS:
        own = [name for relation in relations.values() if relation.subject == subject.name for name in relation.needs]
        needed = [*own, *(name for step in subject.steps for name in step.needs)]
        others = {relations[name].subject for name in needed} - {subject.name, "engine"}
        assert (subject.name, others) == (subject.name, set(subject.reads))


def test_a_short_result_is_asked_once_for_each_of_its_parameters_and_cannot_be_altered(tmp_path, monkeypatch):
    database = open_run(trace(tmp_path / "t.csv", [row()] * 3))._database
    query = "SELECT list(file_row_number) AS numbers FROM _perf_rows WHERE file_row_number < $end"
    database.query(query, end=2).one()["numbers"].clear()
    assert len(database.query(query, end=3).one()["numbers"]) == 3
    monkeypatch.delattr(type(database), "with_cursor")
    assert len(database.query(query, end=2).one()["numbers"]) == 2
    database.close()
    with pytest.raises(ReportError, match="has been closed"):
        database.query(query, end=2).one()
