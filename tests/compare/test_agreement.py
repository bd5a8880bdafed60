"""`diff`, `check`, the history and `perf` tell one story of the same traces."""

import pytest

from tests.support.build import host_op, matmul, row, signpost, trace
from ttviz_core import open_run


@pytest.fixture
def both(tmp_path):
    """The diff and the check of two traces, whose runs are closed again."""

    def compare(before, after):
        with open_run(trace(tmp_path / "a.csv", before)) as old, open_run(trace(tmp_path / "b.csv", after)) as new:
            return new.diff(old), new.check(old)

    return compare


def test_both_see_that_the_first_of_four_equal_ops_went(both):
    before = [row(ns=1000 * time) for time in (10, 90, 20, 30)]
    diff, check = both(before, before[1:])
    assert diff.ops()[["change", "before_id", "delta_us"]].values.tolist() == [["removed", 2, -10]]
    assert check.passed
    assert [(part.removed_ops, part.delta_us) for part in check.parts] == [(1, -10)]
    assert "their times decided" in check.notes[1]


def test_both_name_the_same_ops_as_added(both):
    equal = [row(ns=ns) for ns in (1000, 2000, 3000)]
    before = [*equal, row("OldName", 500), matmul(64, 64, 64, 900), row("Softmax", 700)]
    after = [equal[0], row(ns=9000), *equal[1:], row("NewName", 500), matmul(128, 64, 64, 1800), before[5]]
    diff, check = both(before, [*after, row("Pad", 800)])
    assert sorted(diff.ops().query("change == 'added'")["after_id"]) == [3, 9]
    assert sorted(number for part in check.parts for number in part.added_ids) == [3, 9]


def test_both_pair_a_sweep_in_any_order(both):
    before = [row(ns=1000 * size, shape=(32 * size, 32)) for size in range(1, 7)]
    diff, check = both(before, before[::-1])
    assert set(diff.ops()["delta_us"]) == {0}
    assert (check.passed, check.compared_ops, check.improvements) == (True, 6, [])


@pytest.mark.parametrize(("ns", "words", "passed"), [(102_000, "is about the same", True), (104_000, "rose", False)])
def test_both_allow_the_same_noise(both, ns, words, passed):
    diff, check = both([row(ns=100_000)], [row(ns=ns)])
    assert diff.verdict().startswith(f"Device time {words}")
    assert check.passed == passed


def test_all_count_the_same_device_time(both, cli, tmp_path):
    rows = [row(ns=90_000), signpost("start"), row(ns=1000), host_op(5000), matmul(64, 64, 64, 6000)]
    diff, check = both(rows, rows)
    cli("add", tmp_path / "b.csv", "--series", "s")
    run = open_run(tmp_path / "b.csv")
    assert diff.trace.totals.after_us == check.changes[0].value == 7
    assert run.history()["device_time_us"].sum() == run.performance()["device_time_us"].sum() == 7


def test_a_trace_without_times_has_an_unknown_change(tmp_path):
    before, after = (open_run(trace(tmp_path / f"t{ns}.csv", [row(ns=ns)])) for ns in (1000, ""))
    totals = after.diff(before).trace.totals
    assert (totals.before_us, totals.after_us, totals.delta_us) == (1, None, None)


def test_results_outlive_their_runs(both):
    diff, check = both([row(ns=1000), row("Pad", 500)], [row(ns=3000), row("Pad", "")])
    assert diff.verdict().startswith("Device time rose by 2.00 µs")
    assert diff.doubts()[0].startswith("After: Totals are partial")
    assert diff.ops()["delta_us"].fillna(-1).tolist() == [2, -1]
    assert [doubt.kind for doubt in check.blockers] == ["missing_timings"]
    assert check.as_dict()["doubts"] == check.doubts == [str(check.blockers[0])]
