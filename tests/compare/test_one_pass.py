"""`diff`, `check` and the history speak of one pass, and never take a part of a run for a gain."""

import itertools
import random

import pytest

from tests.compare.test_check import judged, model, op, titles
from tests.support.build import matmul, read_csv, row, rows, trace
from ttviz_core import Run, open_run
from ttviz_core.compare import check, one_pass
from ttviz_core.compare.judge import Rules, Tally
from ttviz_core.compare.one_pass import Trace


def repeated(*passes, **facts):
    return Trace(list(passes), [own for ops in passes for own in ops], len(passes) - 1, "repetition", **facts)


def gate(run, *baselines):
    tally = Tally(run="new", baselines=["old"])
    check.check_passes(tally, run, list(baselines), Rules())
    return tally.result()


def scaled(ops, factor, only=None):
    return [
        own._replace(device_time_us=factor * own.device_time_us) if own.device_time_us and only in (None, own) else own
        for own in ops
    ]


def test_three_passes_against_four_are_the_same_and_the_count_is_said(tmp_path):
    block = [row("LayerNorm", 6000), matmul(64, 64, 64, 30_000), row(ns=2000), row("Binary", 2000)]
    old, new = (open_run(trace(tmp_path / f"{n}.csv", [row("Clone"), *block * n, row("Untilize")])) for n in (3, 4))
    diff, result = new.diff(old), new.check(old)
    assert (diff.trace.totals.after_us, diff.trace.totals.delta_us, result.passed) == (40, 0, True)
    for sentence in (diff.verdict(), result.headline()):
        assert "passes went from 3 to 4. If these are layers, the model has 1 more" in sentence


def test_a_stall_in_one_pass_neither_fails_nor_hides_a_slowdown():
    steady = repeated(model(), model(), model())
    assert gate(repeated(model(), model(), model(op7=90)), steady).passed
    assert titles(gate(repeated(*[model(op7=14)] * 3), repeated(model(op7=90), model(), model())).regressions) == [
        "Unary (ID 7)"
    ]
    assert not gate(repeated(model(3), model(1.05)), repeated(model(3), model())).passed


def test_the_spread_between_passes_is_the_noise():
    slower = repeated(*[model(1.05)] * 3)
    assert gate(slower, repeated(model(0.96), model(), model(1.04))).passed
    assert not gate(slower, repeated(model(0.999), model(), model(1.001))).passed


def test_an_op_that_slowed_in_one_of_what_may_be_layers_is_named():
    def layers(slow):
        times = [[op(3 * n, 100, setup="a"), op(3 * n + 1, 150 if n == slow else 100, setup="b")] for n in range(6)]
        return repeated(*times, may_be_layers=True)

    assert titles(gate(layers(2), layers(None)).regressions) == ["Unary (ID 7)"]


def test_layers_found_in_only_one_run_are_not_set_against_a_whole_model():
    layers, whole = repeated(*[model()] * 4, may_be_layers=True), Trace([model() * 4], model() * 4)
    for run, baseline in ((layers, whole), (whole, layers)):
        assert [(c.outcome, c.baseline, c.value) for c in gate(run, baseline).changes] == [("unchanged", 1600, 1600)]


def test_jitter_of_a_tiny_op_passes():
    before, after = ([*(op(n, 4000) for n in range(5)), op(5, time)] for time in (1.7, 2.6))
    assert judged(after, before).passed


def test_a_fusion_passes_only_if_the_whole_gets_faster():
    def fused(time):
        wide = op(1, time, "Matmul", setup="wide", shape="x")
        return [op(0, 6), wide, op(2, 1.5, "Slice"), op(3, 1.5, "Slice"), *tail]

    tail = [op(4, 3, "Binary"), op(5, 30, "Matmul")]
    before = [op(0, 6), *(op(n, 30, "Matmul", setup="narrow", shape="x") for n in (1, 2)), *tail]
    result = judged(fused(42), before)
    assert (result.passed, [(c.baseline, c.value) for c in result.improvements]) == (True, [(99, 84)])
    assert "Added: 2 Slice ops (ID 2, 3), 3.00 µs or 3.6 % of a pass." in result.headline()
    assert "Matmul (ID 1)" in titles(judged(fused(58), before).regressions)


@pytest.mark.parametrize(("time", "is_named", "passed"), [(3, False, True), (6, True, True), (50, True, False)])
def test_added_ops_are_named_from_one_percent_of_a_pass(time, is_named, passed):
    result = judged([*model()[:5], op(99, time, "Tilize"), *model()[5:]], model())
    assert ("Added: 1 Tilize op (ID 99)" in result.headline(), result.passed) == (is_named, passed)


def test_call_counts_tell_a_lost_row_from_a_removed_op():
    def numbered(ops):
        return [own._replace(call_count=1024 * n) for n, own in enumerate(ops, 1)]

    before = numbered(model(op9=100))
    thinned = before[:9] + before[10:]
    assert (judged(thinned, before).status, judged(thinned, before).improvements) == ("incomplete", [])
    assert titles(judged(numbered(thinned), before).improvements) == ["Total device time"]


def test_another_model_is_refused():
    other = [*model()[:3], *(op(n, 1, "Matmul") for n in range(100, 140))]
    result = judged(other, model())
    assert ([doubt.kind for doubt in result.blockers], result.improvements) == (["few_pairs"], [])


def network(slow_ns=100_000, scale=1):
    convolutions = [row("Conv2d", slow_ns if n == 3 else 100_000, shape=(64, 64)) for n in range(6)]
    return [*convolutions, *(row(ns=200_000 + scale, shape=(32 * n, 32)) for n in range(1, 13))]


def test_half_a_trace_is_marked_when_added_and_is_never_a_gain(cli, tmp_path):
    whole, half = trace(tmp_path / "whole.csv", network()), trace(tmp_path / "half.csv", network()[:9])
    assert "incomplete" not in cli("add", whole, "--series", "s").err
    assert "It is marked incomplete" in cli("add", half, "--series", "s").err
    history = Run([]).series("s")
    assert (history.shifts, [bool(run.incomplete) for run in history.runs]) == ([], [False, True])
    assert cli("diff", whole, half).out.startswith("The later run is incomplete, so it cannot be called faster.")
    result = cli("check", half, "--baseline", whole, "--json")
    assert (result.status, result.json()["improvements"]) == (1, [])
    assert open_run(trace(tmp_path / "next.csv", network(scale=2))).check(series="s").passed
    cli("add", trace(tmp_path / "again.csv", network(scale=2)[:9]), "--series", "s")
    assert "Device time fell 60 % at run 2" in Run([]).series("s").verdict()


def test_one_of_six_equal_convolutions_is_named_by_the_history_and_the_check(cli, tmp_path):
    paths = [trace(tmp_path / f"r{n}.csv", network(150_000 if n >= 6 else 100_000, n)) for n in range(1, 9)]
    cli("add", *paths, "--series", "s")
    assert "of Conv2d, got 50 % slower in its call number 4 at run 6 (r6)" in Run([]).series("s").verdict()
    assert Run([]).series_shifts("s").frame["figure"].tolist() == ["Conv2d, call 4 of 64×64 BF16 DRAM"]
    assert titles(open_run(paths[5]).check(paths[4]).regressions) == ["Conv2d (ID 5)"]
    # Only the first run was analysed in full, and each has its own times.
    expected = [(pytest.approx(3000 + 50 * (n >= 6) + 0.012 * n, abs=1e-6),) for n in range(1, 9)]
    assert rows(Run([]), "SELECT device_time_us FROM history") == expected


def sample(folder, name):
    with open_run(folder / "perf/traces" / name) as run:
        return one_pass.read(run._database)


@pytest.mark.parametrize("name", ["bh_pairformer_before.csv.gz", "bh_pairformer_after.csv.gz", "wh_clip_encoder2.csv"])
def test_real_passes_pass_against_each_other_and_planted_slowdowns_do_not(sample_cache, name):
    found = sample(sample_cache, name)
    assert len(found.passes) > 1
    for run, baseline in itertools.permutations(found.passes, 2):
        result = judged(run, baseline)
        assert (result.passed, result.improvements) == (True, [])
        assert "Total device time" in titles(judged(scaled(run, 1.05), baseline).regressions)
        total = sum(own.device_time_us for own in run)
        victim = min(run, key=lambda own: abs(own.device_time_us - 0.02 * total))
        assert [victim.id] in [change.ids for change in judged(scaled(run, 1.4, victim), baseline).regressions]


def test_the_pairformer_got_faster_from_its_transposes(sample_cache):
    old, new = (open_run(sample_cache / f"perf/traces/bh_pairformer_{when}.csv.gz") for when in ("before", "after"))
    diff, result = new.diff(old), new.check(old)
    assert diff.trace.totals.delta_us == pytest.approx(-1900, abs=100)
    assert diff.verdict().startswith("Device time fell by 1.9")
    assert [code[:9] for code in diff.ops()["op_code"][:2]] == ["Transpose"] * 2
    assert result.passed and "14 TransposeDeviceOperation ops" in result.headline()


@pytest.mark.parametrize(
    "name",
    ["bh_pairformer_before.csv.gz", "wh_clip_encoder2.csv", "bh_8xp150_deepseek_mla.csv", "wh_forge_mlp_2025_03.csv"],
)
def test_losing_times_or_ops_never_yields_a_gain_or_a_pass(sample_cache, name):
    chance, before = random.Random(name), sample(sample_cache, name).ops
    slower = scaled(before, 1.05)
    for _ in range(6):
        lost = set(chance.sample(range(1, len(before) - 1), chance.randint(1, len(before) // 2)))
        blanked = [
            own._replace(device_time_us=None, has_timing=False) if n in lost else own for n, own in enumerate(slower)
        ]
        thinned = [own for n, own in enumerate(slower) if n not in lost]
        for damaged in (blanked, thinned, slower[: min(lost) + 1], slower[max(lost) :]):
            result = judged(damaged, before)
            assert (result.passed, result.improvements) == (False, [])


def test_a_real_trace_that_stops_inside_a_pass_is_incomplete(sample_cache):
    whole = sample(sample_cache, "bh_pairformer_before.csv.gz")
    for share in (0.1, 0.2, 0.3, 0.5, 0.6):
        ops = whole.window[: int(share * len(whole.window))]
        result = gate(Trace([ops], ops), whole)
        assert (share, result.improvements, result.regressions) == (share, [], [])
        assert result.status == "incomplete"


def test_one_pass_with_its_set_up_is_the_same_as_several():
    set_up, ending = [op(50, 30, "Tilize")], [op(51, 30, "Untilize")]
    passes = [[own._replace(id=own.id + 100 * number) for own in model()] for number in range(3)]
    several = Trace(passes, [*set_up, *itertools.chain(*passes), *ending], 2, "repetition")
    one = [*set_up, *model(), *ending]
    assert [(total.baseline, total.value) for total in gate(Trace([one], one), several).changes] == [(400, 400)]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("name", ["bh_8xp150_deepseek_mla.csv", "wh_forge_mlp_2025_03.csv"])
def test_a_damaged_file_is_no_gain_and_does_not_hide_a_slowdown(sample_cache, tmp_path, name):
    chance, time = random.Random(name), "DEVICE KERNEL DURATION [ns]"
    whole = read_csv(sample_cache / "perf/traces" / name)
    slower = [own | {time: 1.05 * float(own[time])} if own[time] else own for own in whole]
    column = chance.choice(["ATTRIBUTES", "INPUT_0_MEMORY", "GLOBAL CALL COUNT"])
    damaged = [
        [own | {column: ""} for own in slower],
        [own | {time: ""} if number % 2 else own for number, own in enumerate(slower)],
        [slower[0], *(own for own in slower[1:-1] if chance.random() < 0.5), slower[-1]],
    ]
    with open_run(sample_cache / "perf/traces" / name) as before:
        for number, kept in enumerate(damaged):
            with open_run(trace(tmp_path / f"{number}.csv", kept)) as after:
                result = after.check(before)
                assert (number, result.passed) == (number, False)
                assert "total" not in [change.kind for change in result.improvements]
                assert " fell " not in after.diff(before).verdict()
