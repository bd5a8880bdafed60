"""Rates are right, or unknown with the reason."""

import pytest
from pytest import approx

from tests.support.build import matmul, row, slot, trace
from ttviz_core import Window, open_run

BLACKHOLE = {"DEVICE ARCH": "blackhole", "AVAILABLE WORKER CORE COUNT": 110}
SIXTEEN_MIB = (1, 512, 512, 32)
RATES = ("flops_pct", "useful_flops_pct", "dram_pct", "dram_pct_from_shapes", "utilisation_pct", "noc_util_pct")


@pytest.fixture
def opened(tmp_path):
    return lambda *entries: open_run(trace(tmp_path / "trace.csv", entries))


def on_tensors(code, ns, *, inputs, cells=None):
    tensors = slot("OUTPUT_0", SIXTEEN_MIB)
    for number in range(inputs):
        tensors |= slot(f"INPUT_{number}", SIXTEEN_MIB)
    return row(code, ns, cells=BLACKHOLE | tensors | (cells or {}))


def add(ns, program=None):
    return on_tensors("BinaryNgDeviceOperation", ns, inputs=2, cells={"PROGRAM HASH": program})


def column(run, name):
    return [op[name] for op in run.perf_document().ops]


def doubts(run):
    return {doubt.kind: doubt for doubt in run.trace_coverage().doubts}


@pytest.mark.parametrize("program", [7, None])
def test_repeats_whose_time_does_not_fit_the_copied_shapes_have_no_rate(opened, program):
    run = opened(*(add(ns, program) for ns in (122_000, 6000, 970_000, 123_000)))
    assert column(run, "dram_pct") == [approx(80.6, abs=0.1), None, None, approx(79.9, abs=0.1)]
    assert column(run, "dram_gb_s")[1:3] == column(run, "dram_bytes")[1:3] == [None, None]
    assert list(doubts(run)) == ["stale_shapes"]
    assert "ID 3, 4" in doubts(run)["stale_shapes"].fact
    assert "--no-op-info-cache" in doubts(run)["stale_shapes"].remedy


def test_a_slow_repeat_alone_shows_stale_shapes_only_under_one_hash(opened):
    assert column(opened(add(122_000, 7), add(970_000, 7)), "rate_fault") == [None, "stale shapes"]
    assert column(opened(add(122_000), add(970_000)), "rate_fault") == [None, None]


@pytest.mark.parametrize("op", [add(6000, 7), matmul(2048, 2048, 2048, 10_000)])
def test_an_impossible_rate_is_unknown_and_no_cause_is_made_up(opened, op):
    run = opened(op, op)
    for name in ("dram_pct", "dram_gb_s", "flops_pct", "useful_flops_pct", "tflops", "bound", "advice"):
        assert column(run, name) == [None, None]
    assert list(doubts(run)) == ["impossible_rates"]
    assert "does not show why" in doubts(run)["impossible_rates"].fact
    assert run.stacked_report().groups[0].max_flops_pct is None
    assert run.perf_table().dram_pct is None


@pytest.mark.parametrize(
    ("code", "inputs", "attributes", "moved"),
    [
        ("BinaryNgDeviceOperation", 3, "{'scalar': 'std::nullopt'}", 3),
        ("BinaryNgDeviceOperation", 2, "{}", 3),
        ("BinaryNgDeviceOperation", 2, "{'scalar': '0.5'}", 2),
        ("MoveDeviceOperation", 2, "{}", 2),
        ("TernaryDeviceOperation", 3, "{}", 4),
    ],
)
def test_an_output_that_is_also_listed_as_an_input_counts_once(opened, code, inputs, attributes, moved):
    run = opened(on_tensors(code, 200_000, inputs=inputs, cells={"ATTRIBUTES": attributes}))
    assert column(run, "dram_bytes") == [moved * 16 * 2**20]


def test_an_add_in_place_has_its_true_bandwidth(opened):
    run = opened(on_tensors("BinaryNgDeviceOperation", 122_000, inputs=3))
    assert column(run, "dram_gb_s") == [approx(413, abs=0.5)]
    assert doubts(run) == {}


@pytest.mark.parametrize("ns", [20_000, 2_000_000])
def test_attention_over_part_of_a_cache_has_no_rate(opened, ns):
    run = opened(on_tensors("SdpaDecodeDeviceOperation", ns, inputs=3))
    op = run.trace_op(2)
    assert op.dram_pct is None
    assert "only part of its cache" in op.rate_notes()[0]


def test_a_dram_sharded_matmul_counts_every_worker_of_a_bank(opened):
    config = "{'program_config': 'MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig(num_workers_per_dram_bank=3)'}"
    op = opened(matmul(32, 4096, 14336, 280_000, cells=BLACKHOLE | {"ATTRIBUTES": config})).trace_op(2)
    assert (op.cores, op.flops_pct) == (24, approx(20.2, abs=0.1))


def test_the_traces_own_dram_figure_comes_first_with_its_origin(opened, cli, tmp_path):
    own = [{"DRAM BW UTIL (%)": pct, "FPU Util Avg (%)": 29.1} for pct in (88, 0, 300)]
    run = opened(*(matmul(2048, 2048, 2048, 900_000, fidelity="HiFi4", cells=cells) for cells in own))
    assert column(run, "dram_pct") == approx([88, 9.7, 9.7], abs=0.05)
    assert column(run, "dram_origin") == ["tt-npe", "shapes", "shapes"]
    op = run.trace_op(2)
    assert (op.bound, op.fpu_util_pct) == ("DRAM", 29.1)
    printed = cli("perf", tmp_path / "trace.csv").out
    assert "88 % of DRAM bandwidth is the trace's own figure" in printed
    assert "once would need 9.7 %" in printed


def test_utilisation_is_the_ratio_of_ideal_to_measured_time(opened):
    cells = [{"PM IDEAL [ns]": ns, "CORE COUNT": 16} for ns in (85_000, 160_000)]
    run = opened(*(matmul(64, 64, 64, 100_000, cells=own) for own in cells))
    assert column(run, "utilisation_pct") == [approx(85), None]


def test_sizes_with_a_point_and_respelt_headers_read_as_the_clean_file(tmp_path):
    def ops(name, size, header):
        entries = [row(shape=(size, size)), row(gap=50e6, shape=(size, size), cells={header: 4e7})]
        return open_run(trace(tmp_path / name, entries)).perf_document().ops

    clean = ops("clean.csv", 64, "CompileProgram_TT_HOST_FUNC [ns]")
    assert clean[1]["is_compile_gap"]
    assert ops("respelt.csv", "64.0", "Compile Program Tt Host Func [Ns]") == clean


def test_files_that_differ_are_doubted_as_hosts_of_one_run(tmp_path):
    def kinds(*codes):
        files = [trace(tmp_path / f"{host}.csv", [row(), row(code)]) for host, code in enumerate(codes)]
        return list(doubts(open_run(*files)))

    assert kinds("Softmax", "Softmax") == []
    assert kinds("Softmax", "Softmax", "Transpose") == ["unlike_hosts"]


def test_real_hosts_are_not_doubted_but_two_real_runs_are(sample_cache):
    perf = sample_cache / "perf"
    assert "unlike_hosts" not in doubts(open_run(*sorted(perf.glob("derived/deepseek_host?.csv"))))
    assert "unlike_hosts" in doubts(open_run(*sorted(perf.glob("traces/wh_segformer_*.csv"))))


def test_no_rate_of_a_real_trace_is_above_its_limit(sample_cache):
    paths = sorted((sample_cache / "perf/traces").glob("*.csv*"))
    assert paths
    for path in paths:
        with open_run(path) as run:
            assert not (run.performance(Window(whole=True))[list(RATES)] > 105).any(axis=None), path.name


def test_real_rates_that_were_above_their_limit(sample_cache):
    traces = sample_cache / "perf/traces"
    add_op = open_run(traces / "bh20_oft_2025_12.csv").trace_op(1582)
    assert (add_op.dram_pct, add_op.rate_fault) == (None, "stale shapes")
    matmuls = open_run(traces / "bh_p100_deeplabv3.csv").roofline().matmuls.frame.set_index("id")
    assert matmuls.loc[388, "utilisation_pct"] == approx(85, abs=0.5)
