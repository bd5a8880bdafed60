import functools
import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import build, needs
from ttviz_core import ReportError, open_run
from ttviz_core.basics import noise
from ttviz_core.compare import check, check_time
from ttviz_core.compare.judge import Rules, Tally
from ttviz_core.compare.pairing import Op, match
from ttviz_core.history.level_shifts import settled

MARKUP = "Op|<b>![x](http://127.0.0.1:9/x)\x1b[31m"


def op(number, time, code="Unary", *, setup=None, shape=None, category="Compute", has_timing=None):
    setup = f"case {number}" if setup is None else setup
    timed = time is not None if has_timing is None else has_timing
    return Op(number, code, category, setup, hash(setup), shape or setup, shape or setup, time, timed)


def model(scale=1.0, **times):
    """Forty ops of 10 µs. `op7=14` sets one of them."""
    return [op(number, times.get(f"op{number}", 10 * scale)) for number in range(40)]


def judged(ops, *baselines, **rules):
    tally = Tally(run="new", baselines=["old"])
    check_time.check(tally, ops, list(baselines), Rules(**rules))
    return tally.result()


def titles(changes):
    return [change.title for change in changes]


@pytest.mark.parametrize(
    ("ops", "regressions", "improvements"),
    [
        (model(1.02, op7=11.2), [], []),
        (model(1.05), ["Total device time"], []),
        (model(op7=14), ["Unary (ID 7)"], []),
        (model(0.9), [], ["Total device time"]),
        (model(op3=6, op7=14), ["Unary (ID 7)"], ["Unary (ID 3)"]),
    ],
)
def test_what_moved_beyond_noise_is_named(ops, regressions, improvements):
    verdict = judged(ops, model())
    assert (titles(verdict.regressions), titles(verdict.improvements)) == (regressions, improvements)
    assert verdict.passed == (not regressions)


def test_limits_follow_the_spread_of_the_baselines():
    steady, noisy = ([model(1 + step * size) for step in (-2, -1, 0, 1, 2)] for size in (0.001, 0.03))
    assert not judged(model(1.025), *steady).passed
    assert judged(model(1.025), model()).passed
    assert judged(model(1.1), *noisy).passed
    assert not judged(model(1.3), *noisy).passed


def test_one_bad_baseline_does_not_hide_a_regression():
    assert not judged(model(1.05), *[model()] * 5, model(1.3)).passed


def test_limits_widen_with_the_number_of_ops():
    few, many = ([op(0, 10), *(op(number, 0.01) for number in range(1, count))] for count in (100, 3000))
    assert "Unary (ID 0)" in titles(judged([op(0, 12.2), *few[1:]], few).regressions)
    assert "Unary (ID 0)" not in titles(judged([op(0, 12.2), *many[1:]], many).regressions)


def test_tiny_ops_and_collectives_get_more_room():
    def run(tiny, collective):
        return [*model(), op(40, tiny), op(41, collective, "AllGather", category="CCL")]

    assert judged(run(1.3, 14), run(0.4, 10)).passed
    assert titles(judged(run(1.6, 18), run(0.4, 10)).regressions) == ["AllGather (ID 41)", "Unary (ID 40)"]
    assert titles(judged(run(0.8, 10), run(0.4, 10), sweep=True).regressions) == ["Unary (ID 40)"]


@pytest.mark.parametrize(
    ("ops", "rules", "passed"),
    [
        (model(1.05), {"margin_pct": 6}, True),
        (model(1.01), {"margin_pct": 0.5}, False),
        (model(op7=11), {"margin_pct": 3}, True),
        (model(op7=14), {"margin_pct": 50}, True),
        (model(op7=11), {"op_margin_pct": 5}, False),
    ],
)
def test_fixed_margins(ops, rules, passed):
    assert judged(ops, model(), **rules).passed == passed


def test_a_case_stands_for_its_calls_only_if_most_of_them_moved():
    def run(*times):
        return [*model(10), *(op(40 + i, time, "Matmul", setup="same") for i, time in enumerate(times))]

    before = run(10, 10, 10, 10)
    assert titles(judged(run(12, 12, 13, 12), before).regressions) == ["Matmul (4 calls, the worst at ID 42)"]
    assert titles(judged(run(10, 30, 10, 10), before).regressions) == ["Matmul (ID 41)"]


def test_added_ops_count_in_the_total_except_in_a_sweep():
    longer = [*model()[:5], op(99, 50, "Tilize"), *model()[5:]]
    verdict = judged(longer, model())
    assert titles(verdict.regressions) == ["Total device time"]
    assert [(part.op_type, part.delta_us, part.added_ids) for part in verdict.parts] == [("Tilize", 50, [99])]
    assert judged(longer, model(), sweep=True).passed


def test_dropping_ops_does_not_pay_for_slowing_the_rest():
    assert titles(judged(model(1.06)[4:], model()).regressions) == ["Device time of the ops in all runs"]
    assert titles(judged(model()[4:], model()).improvements) == ["Total device time"]


def test_an_op_that_moved_to_another_memory_is_still_compared():
    before, after = ([*model(10), op(40, time, setup=place, shape="s")] for time, place in ((10, "L1"), (20, "DRAM")))
    assert [change.detail for change in judged(after, before).regressions] == ["DRAM (was L1)"]


@given(st.permutations(range(12)), st.integers(0, 11))
def test_a_sweep_is_paired_by_case_in_any_order(order, dropped):
    baseline = [op(number, 1) for number in range(12)]
    ops = [*(baseline[number] for number in order if number != dropped), op(12, 1)]
    pairs = sorted((m.after, m.before) for m in match(baseline, ops) if None not in m and m.is_same_work)
    assert [baseline[j].id for _, j in pairs] == [own.id for own in ops[:-1]]


def equal_ops(*times):
    return [op(number, time, setup="same") for number, time in enumerate(times)]


@pytest.mark.parametrize(
    ("before", "after", "culprit"),
    [
        ((10, 90, 20, 30), (90, 10, 20, 30), "Unary (ID 0)"),
        ((10, 90, 20, 30), (90, 30, 30), "Unary (ID 1)"),
        ((10, 90, 20, 30), (108, 24, 36), "Device time of the ops in all runs"),
        ((10, 10, 10), (10, 50, 10, 10), "Total device time"),
    ],
)
def test_choosing_among_equal_ops_by_time_hides_no_slowdown(before, after, culprit):
    assert culprit in titles(judged(equal_ops(*after), equal_ops(*before)).regressions)


def test_times_do_not_explain_away_a_run_that_stopped():
    result = judged(equal_ops(10, 10, 10), equal_ops(11, 11, 11, 10, 10, 10))
    assert [doubt.kind for doubt in result.blockers] == ["stops_early"]


def test_an_op_on_another_shape_counts_only_in_the_total():
    result = judged([*model()[:39], op(39, 50, setup="larger")], model())
    assert titles(result.regressions) == ["Total device time"]
    assert judged([*model()[:39], op(39, 50, setup="larger")], model(), sweep=True).passed


@given(st.sets(st.integers(0, 39), min_size=1, max_size=39), st.booleans(), st.sampled_from([0.5, 1.0]))
def test_a_run_with_lost_timings_is_never_faster_in_total(lost, is_corrupt, scale):
    ops = [op(own.id, None, has_timing=is_corrupt) if own.id in lost else own for own in model(scale)]
    verdict = judged(ops, model())
    assert "total" not in [change.kind for change in verdict.improvements]
    assert verdict.status == ("passed" if is_corrupt and len(lost) <= 4 else "incomplete")


def test_timings_that_a_baseline_lacks_do_not_make_the_run_slower():
    verdict = judged(model(), model(op1=None, op2=None, op3=None))
    assert (verdict.passed, verdict.compared_ops) == (True, 37)
    assert "ID 1, 2, 3" in verdict.notes[0]


def test_a_trace_that_stops_early_is_incomplete():
    assert judged(model()[:30], model()).status == "incomplete"
    assert judged(model()[:39], model()).passed


def test_a_series_is_judged_at_its_latest_confirmed_level():
    old, new = [model()] * 6, model(0.8, op7=3)
    assert titles(judged(model(), *old, new, new, settle=settled).regressions)[:2] == [
        "Total device time",
        "Unary (ID 7)",
    ]
    assert judged(model(), *old, new, settle=settled).passed
    assert not judged(model(1.2), *old, model(1.2), settle=settled).passed


def test_normal_noise_seldom_trips_the_check():
    chance = random.Random(1)

    def run():
        common = chance.gauss(1, 0.004)
        return [op(number, 10 * common * chance.gauss(1, noise.OP.assumed)) for number in range(60)]

    assert sum(not judged(run(), *(run() for _ in range(1 + trial % 6))).passed for trial in range(120)) <= 1


def test_real_repeats_pass_and_planted_slowdowns_do_not(sample_cache):
    paths = sorted((sample_cache / "perf/traces/wh_relu_repeats_2024_11").iterdir())
    runs = [check._measure(open_run(path)._database).ops for path in paths]
    assert len(runs) == 10
    assert all(judged(run, other).passed for run, other in itertools.permutations(runs, 2))
    for number, run in enumerate(runs):
        others = runs[:number] + runs[number + 1 :]
        slower = [own._replace(device_time_us=own.device_time_us and 1.05 * own.device_time_us) for own in run]
        victim = run[11 * number]
        planted = [own._replace(device_time_us=1.4 * own.device_time_us) if own is victim else own for own in run]
        assert judged(run, *others).passed
        for baselines in (others, others[:1]):
            assert "Total device time" in titles(judged(slower, *baselines).regressions)
            assert [victim.id] in [change.ids for change in judged(planted, *baselines, sweep=True).regressions]


def test_a_capture_without_circular_buffers_is_no_gain(sample_cache):
    verdict = open_run(needs.memory_sample("wh_encoder_fast_mode")).check(needs.memory_sample("wh_encoder"))
    assert (verdict.status, verdict.improvements) == ("incomplete", [])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    base = tmp_path_factory.mktemp("check")
    rows = [build.row(ns=50_000, shape=(32 * size, 32)) for size in range(1, 9)]
    for name, last in (("old", 2000), ("slow", 4000), ("untimed", "")):
        warm_up = [build.row(ns=900_000 if name == "old" else 1000), build.signpost("measure")]
        build.trace(base / f"{name}.csv", [*warm_up, *rows, build.row(MARKUP, last)])
    build.trace(base / "blank.csv", [build.row(ns="")])
    build.trace(base / "other.csv", [build.matmul(64, 64, 64, 1000)])
    for name, size, error in (("lean", 4096, None), ("fat", 8192, None), ("crashed", 1024, "boom")):
        build.memory_report(base / name, [build.op(buffers=[build.buffer(build.L1_END - size, size)], error=error)])
    return base


@pytest.fixture
def gate(cli, folder, monkeypatch):
    monkeypatch.setenv("TTVIZ_HOME", str(folder / "home"))
    monkeypatch.chdir(folder)
    return functools.partial(cli, "check")


def test_a_regression_exits_3_and_names_its_culprit_as_text(gate, tmp_path):
    result = gate("slow.csv", "--baseline", "old.csv", "--markdown", tmp_path / "comment.md")
    assert result.status == 3
    assert "(ID 12) rose from 2.00 µs to 4.00 µs (+100.0 %)" in result.out
    assert "\x1b" not in result.out
    assert "leaves out 1 op before it" in result.err
    comment = (tmp_path / "comment.md").read_text()
    assert comment.startswith("### ttviz check: Regression")
    assert r"| Op\|\<b\>\!\[x\]" in comment


def test_an_improvement_is_reported_and_passes(gate):
    result = gate("old.csv", "--baseline", "slow.csv", "--json")
    assert (result.status, result.json()["status"], result.json()["regressions"]) == (0, "passed", [])
    assert [(row["ids"], row["change_pct"]) for row in result.json()["improvements"]] == [([12], -50)]


@pytest.mark.parametrize(("margin", "status"), [("150", 0), ("150%", 0), ("0.9", 3), ("x", 2), ("-1", 2), ("nan", 2)])
def test_margins_on_the_command_line(gate, margin, status):
    assert gate("slow.csv", "--baseline", "old.csv", f"--margin={margin}").status == status


def test_memory_peaks_are_checked(gate):
    (culprit,) = gate("fat", "--baseline", "lean", "--json").json()["regressions"]
    assert (culprit["name"], culprit["baseline"], culprit["value"]) == ("L1 peak per core", 4096, 8192)
    assert culprit["detail"] == "at operation 1 (ttnn.add, net.py:10)"
    assert open_run("lean").check(open_run("fat")).improvements[0].value == 4096


@pytest.mark.parametrize(("run", "baseline"), [("untimed.csv", "old.csv"), ("crashed", "lean")])
def test_an_incomplete_run_does_not_pass(gate, run, baseline):
    result = gate(run, "--baseline", baseline, "--json")
    assert (result.status, result.json()["status"], result.json()["improvements"]) == (1, "incomplete", [])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["blank.csv", "--baseline", "old.csv"], "blank has no device time"),
        (["old.csv", "--baseline", "blank.csv", "lean"], "No baseline can be compared with old"),
        (["lean", "--baseline", "crashed"], "the memory report of a finished run"),
        (["other.csv", "--baseline", "old.csv"], "no timed op in common"),
        (["old.csv", "--baseline", "absent.csv"], "absent.csv does not exist"),
        (["old.csv", "--series", "absent"], "no series named 'absent'"),
        (["old.csv", "--baseline", "old.csv", "--markdown", "absent/a.md"], "could not be written"),
    ],
)
def test_what_cannot_be_checked_gets_one_line(gate, words, message):
    result = gate(*words)
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert message in result.err


@pytest.mark.slow
def test_a_run_is_not_its_own_baseline_in_a_series(gate, cli):
    cli("add", "old.csv", "lean", "--series", "net", "--commit", "a")
    assert "no other run" in gate("old.csv", "--series", "net").err
    cli("add", "slow.csv", "fat", "--copy", "--series", "net", "--commit", "b")
    result = gate("slow.csv", "fat", "--series", "net", "--json").json()
    assert result["baselines"] == ["lean+trace"]
    assert [row["kind"] for row in result["regressions"]] == ["op", "memory"]
    with pytest.raises(ReportError, match="baselines or a series"):
        open_run("old.csv").check()


def test_times_from_another_chip_are_neither_gain_nor_loss(tmp_path):
    def traced(name, chip, microseconds):
        return build.trace(tmp_path / f"{name}.csv", [build.row(ns=1000 * microseconds, cells={"DEVICE ARCH": chip})])

    wormhole, blackhole = traced("wh", "wormhole_b0", 900), traced("bh", "blackhole", 400)
    for run, baseline in ((wormhole, blackhole), (blackhole, wormhole)):
        result = open_run(run).check(baseline)
        assert (result.status, result.changes) == ("incomplete", [])
        assert result.headline().endswith("the chips differ.")
    slower = open_run(traced("slower", "blackhole", 600)).check(wormhole, traced("wh2", "wormhole_b0", 910), blackhole)
    assert (slower.status, slower.regressions[0].baseline) == ("regressed", 400)
    assert "The time check leaves out 2 baselines from another chip." in slower.notes
