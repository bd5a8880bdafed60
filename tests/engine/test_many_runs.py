"""One query on several runs."""

import pytest

from tests.support import apps, build
from ttviz_core import QueryError, library, open_runs
from ttviz_core.examples import OF_SEVERAL_RUNS


@pytest.fixture
def paths(tmp_path):
    times = {"a/t.csv": 1000, "b/t.csv": 2000, "it's.csv": 4000}
    traces = [build.trace(tmp_path / name, [build.row("Untilize", ns)]) for name, ns in times.items()]
    return [*traces, build.memory_report(tmp_path / "m", [build.op(buffers=[build.buffer(build.L1_END - 64, 64)])])]


@pytest.mark.slow
def test_every_view_gains_the_name_of_the_run(paths, cli):
    query = "SELECT run, sum(device_time_us) AS us FROM perf_ops GROUP BY run ORDER BY us"
    result = cli("sql", query, "--runs", *paths, "--json")
    assert [tuple(row.values()) for row in result.json()] == [(str(paths[0]), 1), (str(paths[1]), 2), ("it's", 4)]
    assert "mix the rows" not in result.err
    assert "mix the rows" in cli("sql", "SELECT count(*) FROM perf_ops", "--runs", *paths[:2]).err
    assert "Put every run after it" in cli("sql", "SELECT 1", paths[0], "--runs", paths[1]).err
    with open_runs(*paths[1:]) as runs:
        assert [example.question for example in OF_SEVERAL_RUNS if runs.sql(example.sql).empty] == []
        with pytest.raises(QueryError, match="only"):
            runs.sql(f"FROM read_csv('{paths[0]}')")


def test_the_page_adds_runs_to_the_open_one_and_lists_a_series_once(paths, cli):
    for path in paths[1:3]:
        cli("add", path, "--series", "s")
    assert {run.name for run in library.runs()} == {"t", "it's"}
    table = apps.link("sql", run="t", runs="it's").dataframe[0].value
    assert table.to_numpy().tolist() == [["t", 2, 1], ["it's", 4, 1]]
    with open_runs("t", "it's") as runs:
        assert len(runs.sql("FROM history")) == 2
