import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.support.build import host_op, matmul, read_csv, row, rows, signpost, slot, trace
from ttviz_core import Window, open_run
from ttviz_core.basics.repetition import repeats_at
from ttviz_core.perf import sections


@pytest.fixture
def opened(tmp_path):
    return lambda entries: open_run(trace(tmp_path / "trace.csv", entries))


@pytest.fixture
def perf(cli, tmp_path):
    return lambda entries, *flags: cli("perf", trace(tmp_path / "trace.csv", entries), *flags)


@pytest.fixture
def sample(sample_cache):
    return lambda name: open_run(sample_cache / "perf" / f"{name}.csv")


@pytest.mark.parametrize(
    ("name", "ops", "device_us"),
    [
        ("traces/bh20_oft_2025_09", 621, None),
        ("traces/bh20_oft_2025_12", 1352, None),
        ("derived/deepseek_dev0_missing_one_op", 26, 11_676),
        ("traces/wh_n300_distilbert_2024_09", 274, None),
    ],
)
def test_default_windows_of_real_traces(sample, name, ops, device_us):
    table = sample(name).performance()
    assert len(table) == ops
    assert device_us is None or round(table["device_time_us"].sum()) == device_us


@pytest.mark.parametrize(
    ("name", "query", "right"),
    [
        ("traces/bh20_oft_2025_09", "round(flops_pct, 1), bound FROM perf_ops WHERE id = 255", (59.5, "SLOW")),
        ("traces/bh_p100_deeplabv3", "round(dram_gb_s, 2) FROM perf_ops WHERE id = 39", (159.11,)),
        (
            "traces/wh_n300_distilbert_2024_09",
            "dram_pct, round(flops_pct, 1), bound FROM perf_ops WHERE id = 30",
            (0, 5.5, "SLOW"),
        ),
        ("traces/wh_segformer_2024_10", "round(sum(host_time_us)), count(timing_fault) FROM perf_ops", (199_442, 0)),
        (
            "traces/bh20_oft_2025_12",
            "round(flops_pct, 1), round(useful_flops_pct, 1) FROM perf_ops WHERE id = 180",
            (22.9, 8.6),
        ),
        # 32 heads of 3200 queries over half of 6400 keys, 576 + 128 wide; tt-metal's own model gives 24 %.
        (
            "traces/bh_8xp150_deepseek_mla",
            "flop_count, round(flops_pct) FROM perf_ops WHERE model = 'attention'",
            (2 * 32 * 3200 * 3200 * 704, 23),
        ),
        ("traces/bh20_integral_image", "count(*), min(found_by) FROM perf_iterations", (3, "signposts")),
        ("derived/trace_replays", "count(*), min(found_by) FROM perf_iterations", (3, "trace replay")),
        ("traces/wh_segformer_2025_02", "count(*) FROM perf_iterations", (0,)),
        ("traces/bh20_oft_2025_12", "count(*), max(depth) FROM perf_sections", (25, 2)),
    ],
)
def test_right_values_on_real_traces(sample, name, query, right):
    assert rows(sample(name), f"SELECT {query}") == [right]


def test_weighted_means_are_per_device(sample):
    table = sample("traces/bh_8xp150_deepseek_mla").stacked(Window(merge_devices=False), by="memory")
    means = table[table["name"].str.startswith("Matmul")]["weighted_flops_pct"]
    assert (round(means.min(), 2), round(means.max(), 2)) == (54.22, 54.40)


@pytest.mark.parametrize("attributes", ["{'transpose_b': 'true'}", ""])
def test_transposed_weights(opened, attributes):
    cells = slot("INPUT_1", (1536, 1792)) | {"ATTRIBUTES": attributes, "DEVICE ARCH": "blackhole", "CORE COUNT": 100}
    run = opened([matmul(3200, 1792, 1536, 93_591, cells=cells)])
    assert rows(run, "SELECT label, round(flops_pct, 1) FROM perf_ops") == [
        ("MatmulDeviceOperation 3200 x 1792 x 1536", 68.1)
    ]


def test_old_shape_columns_with_new_architecture_columns(opened):
    tensors = {
        k: v for name in ("INPUT_0", "INPUT_1", "OUTPUT_0") for k, v in slot(name, ("64.0", 64), suffix="").items()
    }
    cells = tensors | {"DEVICE ARCH": "blackhole", "AVAILABLE WORKER CORE COUNT": 130, "MATH FIDELITY": "LoFi"}
    run = opened([row("Matmul", 1000, cells=cells)])
    assert rows(run, "SELECT label, available_cores, dram_pct FROM perf_ops") == [
        ("Matmul 64 x 64 x 64", 130, approx(4.8))
    ]


def test_bandwidth_of_other_ops_says_when_it_is_an_estimate(opened):
    small = slot("OUTPUT_0", (32, 32))
    run = opened(
        [row("Unary", 1000, shape=(32, 32), cells=small), row("Slice", 1000, shape=(4096, 4096), cells=small), row()]
    )
    assert rows(run, "SELECT dram_gb_s, dram_is_estimate FROM perf_ops") == [
        (4.096, False),
        (4.096, True),
        (None, False),
    ]


@pytest.mark.parametrize("duration", [0, ""])
def test_no_time_recorded(perf, tmp_path, duration):
    result = perf([row(ns=duration, gap=""), matmul(32, 32, 32, duration)], "--summary-file", tmp_path / "s")
    assert (result.status, "No device time was recorded" in result.err) == (0, True)
    assert (tmp_path / "s.png").read_bytes().startswith(b"\x89PNG")


def test_range_with_only_signposts_offers_the_others(perf):
    result = perf([row(), signpost("a"), signpost("b"), row()], "--start-signpost", "a", "--end-signpost", "b")
    assert "holds no ops" in result.out
    assert "--ignore-signposts" in result.out
    assert "a, b" in result.out


def test_signposts_survive_the_merge(opened):
    pair = lambda count: [row(ns=1000 + d, device=d, cells={"GLOBAL CALL COUNT": count + d}) for d in (0, 1)]  # noqa: E731
    run = opened([*pair(1024), signpost("start"), *pair(2048), signpost("stop")])
    assert rows(run, "SELECT id, devices, in_default_window FROM perf_ops") == [(3, 2, False), (6, 2, True)]


def test_chips_with_their_own_program_numbers_are_merged_by_alignment(opened):
    entries = [
        row(code, device=n % 2, cells={"GLOBAL CALL COUNT": 1024 * (n + 1) + n % 2}) for n, code in enumerate("AABBCC")
    ]
    assert rows(opened(entries), "SELECT op_code, devices FROM perf_ops") == [("A", 2), ("B", 2), ("C", 2)]


def test_hosts_must_have_equal_device_counts(cli, tmp_path):
    result = cli("perf", trace(tmp_path / "a.csv", [row()]), trace(tmp_path / "b.csv", [row(device=1)]))
    assert (result.status, "a.csv has 1, b.csv has 2" in result.err) == (1, True)


def test_corrupt_timings_are_left_out_and_named(perf):
    result = perf([row(), row(ns=7e9, gap=-7e9), row(gap=6e9)], "--json")
    assert (result.json()["totals"]["device_us"], result.json()["totals"]["gaps_us"]) == (2, None)
    assert "1 op: ID 3" in result.err


def test_untimed_ops_make_totals_partial(opened):
    (notice,) = opened([row(), *[row(ns="")] * 3]).notices()
    assert "1 of 4 device ops (25 %)" in notice
    assert "ReadDeviceProfiler" in notice


def test_file_cut_inside_a_row(tmp_path):
    path = trace(tmp_path / "cut.csv", [matmul(32, 32, 32, 1000)] * 3)
    path.write_bytes(path.read_bytes()[:-60])
    run = open_run(path)
    assert len(run.performance()) == 2
    (notice,) = run.notices()
    assert notice.startswith("cut.csv is cut off inside line 4; the whole rows before it are used.")


def test_each_row_is_judged_against_its_own_core_budget(opened):
    entries = [
        matmul(4096, 4096, 4096, 10_000, cells={"CORE COUNT": 12, "AVAILABLE WORKER CORE COUNT": n})
        for n in (120, 108, 12)
    ]
    run = opened(
        [
            entry | slot("INPUT_1", (4096, 4096), memory="DEV_0_L1_INTERLEAVED") | {"DEVICE KERNEL DURATION [ns]": 6e6}
            for entry in entries
        ]
    )
    assert rows(run, "SELECT advice_codes FROM perf_ops") == [(["A-GRID"],), (["A-GRID"],), ([],)]


def test_ideal_time_of_one_nanosecond_is_no_model(opened):
    run = opened([row(cells={"PM IDEAL [ns]": ns}) for ns in (1, 500)])
    assert rows(run, "SELECT ideal_time_us, utilisation_pct FROM perf_ops") == [(None, None), (0.5, 50)]


def test_cold_run_claims_no_saving_from_tracing(perf):
    cold = perf([row("A"), row("B", gap=3e9), row("C", gap=2e9), row("C", gap=50_000)]).out
    assert ("cold run" in cold, "could save" in cold) == (True, False)
    warm = perf([row("A"), row("A", gap=106_000)]).out
    assert ("cold run" in warm, "could save up to 100 μs" in warm) == (False, True)


def test_host_time_is_not_counted_again_as_a_gap(perf):
    totals = perf([row(), host_op(3e6), row(gap=5e6)], "--json").json()["totals"]
    assert (totals["host_us"], totals["waiting_us"], totals["gaps_us"]) == (3000, 2000, 5000)


@pytest.mark.parametrize(
    "cells",
    [
        {"MATH FIDELITY": ""},
        {"INPUT_0_MEMORY": ""},
        {"DEVICE ARCH": "grayskull"},
        {"OP TYPE": ""},
        {"INPUT_1_X_PAD[LOGICAL]": "x"},
    ],
)
def test_incomplete_matmuls_give_a_partial_report(perf, cells):
    result = perf([matmul(64, 64, 64, 5000, cells=cells)])
    assert (result.status, "1 device ops" in result.out) == (0, True)


def test_flags_of_older_versions(perf, tmp_path):
    entries = [row("A"), signpost("go"), row("B", shape=(32, 32)), signpost("later"), row("C")]
    result = perf(entries, "--signpost", "go", "--no-stack-by-in0", "--stacked-csv", tmp_path / "s.csv")
    assert [line["Op Code"] for line in read_csv(tmp_path / "s.csv")] == ["B", "C"]
    assert "Stacked report" in result.out
    assert "Stacked report" not in perf(entries, "--no-stacked-report").out


def test_total_row_counts_the_rows_shown(perf):
    assert "2 device ops, 0 host ops" in perf([row()] * 5, "--id-range", "-3").out


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (("--arch", "pentium"), 1),
        (("--id-range", "x"), 1),
        (("--iteration", "9"), 1),
        (("--nope",), 2),
        (("--active-experts", "0"), 2),
    ],
)
def test_bad_flags(perf, flags, status):
    assert perf([row()], *flags).status == status


def test_output_never_replaces_an_input(perf, tmp_path):
    assert perf([row()], "--csv", tmp_path / "trace.csv").status == 1
    assert "OP CODE" in (tmp_path / "trace.csv").read_text()


def test_report_text_is_defused_in_csv_and_plain_in_the_terminal(perf, tmp_path):
    perf([row("=cmd()")], "--csv", tmp_path / "o.csv", "--no-summary")
    assert read_csv(tmp_path / "o.csv")[0]["OP Code"] == "'=cmd()"
    assert "\x1b" not in perf([row("a\x1b[2Jb")]).out


@pytest.mark.parametrize(
    ("names", "paths"),
    [
        (["Net module started", "a_start", "a_end", "Net finished"], [["Net module"], ["Net module", "a"]]),
        (["warmup", "run"], [["warmup"], ["run"]]),
        (["start", "layer1", "layer2", "stop"], [["start"], ["start", "layer1"], ["start", "layer2"]]),
        (
            ["Oft module", "block started", "block ended", "Oft module finished"],
            [["Oft module"], ["Oft module", "block"]],
        ),
        (["prefill start", "decode start"], [["prefill"], ["decode"]]),
        (["end of nothing", "backend"], [["backend"]]),
    ],
)
def test_signposts_pair_into_sections(names, paths):
    found, _ = sections.pair([sections.Signpost(2 * n, name, n) for n, name in enumerate(names)])
    assert [section.path for section in found] == paths


def test_passes_without_signposts_can_be_picked(opened):
    run = opened([row("Load"), *(row(code, 1000 * n) for n in (1, 2, 3) for code in ("A", "B", "B", "C"))])
    assert run.performance(Window(iteration=2))["device_time_us"].tolist() == [2] * 4


@given(st.text("ab", max_size=24), st.integers(0, 4))
def test_repeats_are_those_that_comparing_every_item_finds(text, start):
    right = []
    for period in range(1, (len(text) - start) // 2 + 1):
        breaks = (index for index in range(start + period, len(text)) if text[index] != text[index - period])
        length = next(breaks, len(text)) - start
        if length >= 2 * period:
            right.append((period, length))
    assert list(repeats_at(text, start, len(text), opening=1, shortest=1, tries=100)) == right
