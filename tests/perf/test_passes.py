"""Passes are found with or without signposts, and the verdict speaks of one warm pass."""

import random

import pytest
from pytest import approx

from tests.support.build import host_op, matmul, row, rows, signpost, trace
from ttviz_core import Window, open_run

BLOCK = [row("LayerNorm", 6000), matmul(32, 64, 64, 30_000), row("Unary", 2000), row("Binary", 2000)]
EMBEDDING, HEAD = row("Embeddings", 5000), matmul(32, 64, 1024, 50_000)
MODEL = [EMBEDDING, *BLOCK * 3, HEAD]  # 175 µs


def cells(entries, **more):
    return [entry | more for entry in entries]


@pytest.fixture
def summary(cli, tmp_path):
    return lambda entries: cli("summary", trace(tmp_path / "t.csv", entries), "--json").json()


def per_pass(found):
    return found["figures"]["passes"], approx(found["figures"]["device_time_per_pass_us"])


def kinds(found):
    return [finding["kind"] for finding in found["findings"]]


@pytest.mark.parametrize(
    ("entries", "right"),
    [
        pytest.param([row("Clone"), *BLOCK * 3, row("Softmax")], (3, 40), id="between two other ops"),
        pytest.param([*BLOCK, row("Copy"), *BLOCK, row("Copy"), *BLOCK], (3, 40), id="an op between"),
        pytest.param([*MODEL, row("Copy"), *MODEL, *MODEL, row("Untilize")], (3, 175), id="an op between once"),
        pytest.param(MODEL, (1, 175), id="layers are no passes"),
        pytest.param(MODEL * 4, (4, 175), id="passes of layers"),
        pytest.param([*MODEL * 2, *MODEL[:9]], (2, 175), id="the last is cut short"),
        pytest.param([*MODEL[5:], *MODEL * 2], (2, 175), id="the first is cut short"),
        pytest.param([*(row("Tilize", shape=(32, 32 * n)) for n in range(1, 99)), *MODEL * 2], (2, 175), id="set-up"),
        pytest.param([matmul(512, 64, 64, 900_000), *MODEL * 3], (3, 175), id="after prefill"),
        pytest.param([*MODEL[:7], row("Halo"), *MODEL[7:], *MODEL * 2], (3, 175), id="more in the warm-up"),
        pytest.param([*BLOCK * 3, signpost("start"), *BLOCK * 3, signpost("stop")], (1, 120), id="a marked stack"),
        pytest.param([*BLOCK, signpost("start"), *BLOCK * 3, signpost("stop")], (4, 40), id="a marked loop"),
        pytest.param([signpost("a"), *MODEL[:5], signpost("b"), *MODEL[5:]] * 3, (3, 175), id="two signposts a pass"),
        pytest.param([signpost("a"), BLOCK[1], signpost("b"), BLOCK[2]] * 3, (3, 32), id="two short sections a pass"),
        pytest.param([signpost("step_start"), *BLOCK[:2], signpost("step_end")] * 3, (3, 36), id="sections"),
        pytest.param([e for n in range(3) for e in (signpost(f"layer_{n}"), *BLOCK)], (1, 120), id="marked layers"),
        pytest.param([e for n in range(4) for e in cells(MODEL, ATTRIBUTES=f"at {n}")], (4, 175), id="attributes"),
        pytest.param([row(ns=10_000)] * 6, (1, 60), id="one op is no pass"),
    ],
)
def test_the_time_is_that_of_one_pass(entries, right, summary):
    assert per_pass(summary(entries)) == right


def test_a_sweep_over_configs_is_not_taken_for_passes(summary):
    configs = [matmul(32, 64, 64, 10_000 * n, cells={"ATTRIBUTES": f"w={n}"}) for n in (1, 2, 4, 8)]
    assert per_pass(summary([e for own in configs for e in (row("Shard"), own, row("Gather"))])) == (1, 158)


def test_the_window_keeps_its_total_and_an_odd_pass_is_not_the_judged_one(summary):
    slow = cells(MODEL, **{"DEVICE KERNEL DURATION [ns]": 100_000})
    found = summary([*MODEL, *MODEL, *slow])
    assert (found["figures"]["device_time_us"], per_pass(found)) == (approx(1750), (3, 175))
    assert found["verdict"].startswith("In each of 3 passes, the chip worked for 175 µs")
    assert "They take from 175 µs to 1.40 ms" in found["scope"]


def test_a_run_with_a_warm_pass_is_not_told_to_warm_up(summary):
    cold = cells(MODEL, **{"OP TO OP LATENCY [ns]": 9e8})
    assert "cold_run" in kinds(summary(cold))
    assert "warm up" not in str(summary([*cold, *MODEL]))


def test_passes_that_all_compile_are_told_to_keep_their_programs(summary):
    cold = cells(MODEL, **{"OP TO OP LATENCY [ns]": 9e8})
    first = summary(cold * 3)["findings"][0]
    assert (first["kind"], "enable_program_cache" in first["next_step"]) == ("cold_run", True)


def test_one_long_wait_in_every_pass_is_a_stall(summary):
    assert kinds(summary([*MODEL[:-1], HEAD | {"OP TO OP LATENCY [ns]": 5e7}] * 3))[0] == "stalls"


def test_a_miss_counts_only_at_the_first_use_of_a_program(summary):
    missed = [entry | {"PROGRAM HASH": n, "PROGRAM CACHE HIT": False} for n, entry in enumerate(BLOCK)]
    stalled = [missed[0], missed[1] | {"OP TO OP LATENCY [ns]": 5e7}, *missed[2:]]
    found = summary([*missed, signpost("start"), *stalled, signpost("stop")])
    assert (found["findings"][0]["kind"], found["findings"][0]["saving_us"]) == ("stalls", 50_000)
    assert "cold" not in str(found)


def counted(entries, first=1):
    return [entry | {"GLOBAL CALL COUNT": 1024 * n} for n, entry in enumerate(entries, first)]


def replay(entries, number, trace_id=0):
    return cells(entries, **{"METAL TRACE ID": trace_id, "METAL TRACE REPLAY SESSION ID": number})


def test_the_rows_of_a_capture_are_dropped(summary):
    warm_up, traced = cells(counted(BLOCK), **{"OP TO OP LATENCY [ns]": 4e6}), counted(BLOCK, 5)
    captured = cells(traced, **{"DEVICE KERNEL DURATION [ns]": "", "OP TO OP LATENCY [ns]": ""})
    found = summary([*warm_up, *captured, *replay(traced, 1), *replay(traced, 2)])
    assert (per_pass(found), found["figures"]["device_ops"]) == ((2, 40), 12)
    assert not {"missing_timings", "dispatch_gaps"} & set(kinds(found))


def test_untimed_rows_without_a_replay_get_both_causes(summary):
    found = summary(counted([row(), row(), row(ns=""), row(ns="")]))
    assert "overflowed" in found["findings"][0]["next_step"]
    assert "never replayed" in found["findings"][0]["next_step"]
    assert found["footings"]["device_time_per_pass_us"] == {"value": 2, "footing": "lower bound", "covered_pct": 50}


def test_a_pass_can_replay_two_traces_after_a_prefill(summary):
    steps = [e for n in range(3) for e in (*replay(BLOCK, n, 1), *replay([row("ArgMax", 9000)], n, 2))]
    assert per_pass(summary([*replay([matmul(512, 64, 64, 900_000)], 0, 0), *steps])) == (3, 49)


def test_one_time_work_of_a_compiler_is_set_apart(summary):
    prepared = cells([row("Tilize", 900_000), row("Typecast", 400_000)], CONST_EVAL_OP="true")
    loops = [cells([matmul(32, 64, 64, 100_000), row(ns=20_000)], PROGRAM_METADATA={"loop_number": n}) for n in (0, 1)]
    found = summary([*prepared, *loops[0], *loops[1]])
    assert per_pass(found) == (2, 120)
    assert "2 ops of one-time work (1.30 ms on the chip)" in found["scope"]
    assert "layout_conversions" not in kinds(found)


def test_host_ops_count_inside_a_pass_and_not_before_it(summary):
    assert "host_ops" not in kinds(summary([host_op(9e6), *MODEL]))
    assert "host_ops" in kinds(summary([*MODEL[:3], host_op(9e6), *MODEL[3:]]))
    assert "host_ops" in kinds(summary([*MODEL, host_op(9e6)] * 3))


@pytest.mark.slow
def test_a_run_is_healthy_only_on_evidence(summary):
    fast = [matmul(4096, 4096, 4096, 1_200_000), matmul(4096, 4096, 2048, 600_000)]
    assert summary(fast)["is_healthy"]
    for column in ("MATH FIDELITY", "CORE COUNT", "INPUT_0_X_PAD[LOGICAL]", "OP CODE", "OP TO OP LATENCY [ns]"):
        found = summary(cells([*fast, fast[0]], **{column: ""}))
        assert (column, found["is_healthy"], "healthy" in found["verdict"]) == (column, False, False)


def test_a_finding_leads_to_the_judged_pass(tmp_path):
    run = open_run(trace(tmp_path / "t.csv", [*MODEL, row("Tilize", 90_000)] * 3))
    assert run.summary().findings[0].page_query.startswith("window=One+pass")
    assert run.time_split(Window(one_pass=True)).device_us == approx(265)


@pytest.mark.slow
def test_extra_ops_anywhere_leave_the_count_of_passes(tmp_path):
    dice = random.Random(7)
    model = [EMBEDDING, *(row(f"Op{dice.randrange(40)}", 1000) for _ in range(120)), HEAD]
    for trial in range(8):
        count = dice.randint(2, 6)
        entries = model * count
        for _ in range(dice.randint(1, 4)):
            entries.insert(dice.randrange(len(entries) + 1), row(f"Extra{dice.randrange(3)}", 100))
        found = open_run(trace(tmp_path / f"{trial}.csv", entries)).passes()
        assert (trial, len(found.passes), found.judged.device_time_us) == (trial, count, approx(175, abs=0.5))


@pytest.mark.parametrize(
    ("name", "count", "ops", "time_us"),
    [
        ("wh_clip_encoder2.csv", 2, 936, 31_600),
        ("bh_pairformer_before.csv.gz", 3, 488, 125_700),
        ("bh_pairformer_after.csv.gz", 3, 524, 123_800),
        ("bh20_integral_image.csv", 1, 7, 8650),
        ("wh_relu_repeats_2024_11/run01.csv", 1, 108, 4885),
    ],
)
def test_the_passes_of_real_traces(name, count, ops, time_us, sample_cache):
    run = open_run(sample_cache / "perf" / "traces" / name)
    assert rows(run, "SELECT count(*), min(ops), max(ops) FROM perf_passes") == [(count, ops, ops)]
    assert run.passes().judged.device_time_us == approx(time_us, rel=0.003)
    assert count == 1 or "warm up" not in str(run.summary())


def test_the_host_ops_that_load_segformer_are_set_up(sample_cache):
    summary = open_run(sample_cache / "perf/traces/wh_segformer_2025_02.csv").summary()
    assert "780 host ops before" in summary.scope
    assert next(finding.kind for finding in summary.findings if finding.level == "saving") == "slow_conv"
