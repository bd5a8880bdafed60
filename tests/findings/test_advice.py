"""Advice names a call, an argument and a value, agrees with the op's attributes, and is the same everywhere."""

import pytest

from tests.support import apps, build
from tests.support.build import matmul, row, slot, trace
from ttviz_core import library, open_run

L1 = "DEV_0_L1_INTERLEAVED"
BLACKHOLE = {"DEVICE ARCH": "blackhole", "CORE COUNT": 130, "AVAILABLE WORKER CORE COUNT": 130}
WORMHOLE = {"DEVICE ARCH": "wormhole_b0", "AVAILABLE WORKER CORE COUNT": 64}
BLOCKS = "Config(in0_block_w=4;out_subblock_h=2;out_subblock_w=2)"


def attributes(**values):
    return {"ATTRIBUTES": str(values).replace(",", ";")}


def moving(code, ns, source, result=None, **cells):
    return row(code, ns, cells=slot("INPUT_0", source) | slot("OUTPUT_0", result or source) | cells)


def opened(tmp_path, entries, chip):
    return open_run(
        trace(tmp_path / "t.csv", [chip | entry | (chip if chip is BLACKHOLE else {}) for entry in entries])
    )


def by_kind(run):
    return {finding.kind: finding for finding in run.summary().findings}


def tips(run, op_id):
    return " ".join(tip.text for tip in run.op_advice(op_id).tips)


def on_chips(entry, launch, *times):
    return [
        entry | {"DEVICE ID": chip, "GLOBAL CALL COUNT": 1024 * launch + chip, "DEVICE KERNEL DURATION [ns]": ns}
        for chip, ns in enumerate(times)
    ]


def test_slow_movement_is_scored_against_dram_and_every_large_op_type_gets_a_sentence(tmp_path):
    large = (512, 512, 256)
    entries = [
        moving("TransposeDeviceOperation", 4_000_000, large),
        moving("ConcatDeviceOperation", 700_000, large),
        row("HomeMadeOperation", 2_500_000),
        moving("ReshapeDeviceOperation", 2_000_000, (65536, 7), (256, 1792), INPUT_0_LAYOUT="ROW_MAJOR"),
        row("PermuteDeviceOperation", 10_000),
    ]
    with opened(tmp_path, entries, BLACKHOLE) as run:
        summary, found = run.summary(), by_kind(run)
        assert summary.lead.kind == "slow_transposes" and "slow_copies" not in found
        assert "4.00 ms, at 13 % of DRAM bandwidth" in summary.lead.evidence
        assert summary.lead.next_step == f"At ID 2, in ttnn.transpose: {tips(run, 2)}"
        assert all(words in tips(run, 2) for words in ("into 8 with ttnn.slice", "L1_MEMORY_CONFIG", "measured"))
        assert "65536 × 7 is moved on its own" in found["slow_reshapes"].next_step
        assert tips(run, 3) == ""
    notes = {note.title.split()[0]: note.next_step for note in summary.findings if note.kind == "dominant_op"}
    assert list(notes) == ["TransposeDeviceOperation", "HomeMadeOperation", "ReshapeDeviceOperation"]
    assert "No rule knows" in notes["HomeMadeOperation"] and "27 % in HomeMadeOperation" in summary.facts


def test_a_decode_layer_is_told_about_its_weights_its_norm_and_its_attention(tmp_path):
    config = attributes(program_config=BLOCKS)
    entries = [
        matmul(32, 1280, 5120, 187_000, fidelity="HiFi4", cells=config | slot("INPUT_2", (32, 5120))),
        moving(
            "LayerNormDeviceOperation", 54_000, (32, 1280), **{"CORE COUNT": 1}, **attributes(norm_type="T::RMSNORM")
        ),
        matmul(32, 4096, 4096, 140_000, cells=config),
        matmul(32, 64, 32, 30_000, cells=slot("INPUT_0", (20, 32, 64)) | slot("INPUT_1", (20, 64, 32))),
        row("SoftmaxDeviceOperation", 30_000),
        matmul(32, 32, 64, 30_000, cells=slot("INPUT_0", (20, 32, 32)) | slot("INPUT_1", (20, 32, 64))),
    ]
    with opened(tmp_path, entries, WORMHOLE) as run:
        found = by_kind(run)
        assert run.trace_op(2).advice_items()[0].startswith("Reading the weights")
        assert "HiFi2" not in run.trace_op(2).advice + tips(run, 2)
    step = found["slow_matmul"].next_step
    assert step.startswith("At ID 2, in ttnn.linear:") and "block" not in step
    assert all(words in step for words in ("dtype=ttnn.bfloat8_b", "DRAMSharded", "(a guess)"))
    assert [place.id for place in found["heavy_weights"].places] == [4]
    norm = found["one_core_norm"]
    assert norm.saving_us == pytest.approx(40.5) and norm.evidence.startswith("11 % of the time")
    assert all(words in norm.next_step for words in ("ttnn.rms_norm", "(32, 1280)", "x=5, y=4", "block_w=2"))
    assert found["unfused_attention"].evidence.startswith("3 ops take 90.0 µs")


def test_op_advice_agrees_with_types_and_attributes(tmp_path):
    exact = attributes(program_config=BLOCKS, compute_kernel_config="Config(fp32_dest_acc_en=1)")
    fp32 = dict.fromkeys(("INPUT_0_DATATYPE", "INPUT_1_DATATYPE", "OUTPUT_0_DATATYPE"), "FLOAT32")

    def convolution(is_on):
        settings = attributes(
            sliding_window_config="Window(window_hw=(3;3))",
            block_config="Block(act_block_h_ntiles=2)",
            parallelization_config="Grid(per_core_out_matrix_height_ntile=8)",
            enable_act_double_buffer=is_on,
            enable_weights_double_buffer="true",
        )
        return matmul(2048, 512, 256, 900_000, memory=L1, cells=settings | {"OP CODE": "Conv2dDeviceOperation"})

    entries = [
        matmul(2048, 2048, 2048, 380_000, fidelity="HiFi4", memory=L1, cells=exact | fp32),
        matmul(2048, 2048, 2048, 900_000, fidelity="HiFi3", memory=L1, cells=exact),
        matmul(2048, 2048, 2048, 900_000, fidelity="HiFi2", memory=L1, cells=exact),
        matmul(512 * 512, 256, 128, 1_000_000),
        convolution("true"),
        convolution("false"),
        matmul(2048, 2048, 2048, 380_000, fidelity="HiFi4", memory=L1, cells=exact),
    ]
    with opened(tmp_path, entries, WORMHOLE) as run:
        said = {
            op_id: f"{line} {tips(run, op_id)}" for op_id, line in build.rows(run, "SELECT id, advice FROM perf_ops")
        }
        found = by_kind(run)
    assert "HiFi" not in said[2] + said[3] and "needless_fidelity" not in found
    assert "HiFi3" in said[4] and "HiFi4" not in said[4]
    assert "64 KiB of 192" in said[5] and "activations are the limit" in said[5] and "weights" not in said[5]
    assert "double" not in said[6] and "act_block_h_override=128" in said[6]
    assert "Set enable_act_double_buffer=True in" in said[7]
    assert "MathFidelity.HiFi2" in said[8]


def test_a_sparse_matmul_without_a_rate_can_still_raise_its_block(tmp_path):
    cells = {"OP CODE": "SparseMatmulDeviceOperation", **slot("INPUT_1", (8, 4096, 2048), "BFLOAT8_B")}
    cells |= attributes(program_config="Config(in0_block_w=1;out_subblock_h=1;out_subblock_w=1)", nnz="std::nullopt")
    with opened(tmp_path, [matmul(32, 4096, 2048, 9_000_000, cells=cells)], BLACKHOLE) as run:
        lead = run.summary().lead
    assert lead.saving_us == 3000 and "is unknown" in lead.evidence
    assert "ttnn.sparse_matmul: Set in0_block_w=2" in lead.next_step and "subblock" not in lead.next_step


@pytest.mark.parametrize("is_balanced", ["false", pytest.param("true", marks=pytest.mark.slow)])
def test_ring_attention_and_collectives_on_four_chips(tmp_path, is_balanced):
    heads = (32, 3200, 128)
    ring = moving("RingJointSDPADeviceOperation", 0, heads, **slot("INPUT_1", heads), **{"MATH FIDELITY": "HiFi2"})
    ring |= attributes(is_causal="true", is_balanced=is_balanced, program_config="Config(q_chunk_size=160)")
    gather = moving("AllGatherDeviceOperation", 0, (4096, 2048), (4096, 8192), **attributes(num_links="2"))
    entries = [*on_chips(ring, 1, 3_500_000, 6_900_000, 6_900_000, 6_900_000), *on_chips(gather, 2, *[1_000_000] * 4)]
    with opened(tmp_path, entries, BLACKHOLE) as run:
        found = by_kind(run)
    assert "50.3 GB/s, 50 % of the 100 GB/s of its 2 links" in found["collectives"].evidence
    steps = " ".join(finding.next_step for finding in found.values())
    assert "link" not in steps
    assert ("is_balanced=True" in steps, "q_chunk_size" in steps) == (is_balanced == "false", is_balanced == "true")
    if is_balanced == "false":
        assert "chips 1 to 3 take 6.90 ms against 3.50 ms" in found["unbalanced_attention"].evidence


@pytest.mark.parametrize(
    ("gaps", "kind", "place"),
    [
        ((600, 120_000, 600), "traced_gaps", "Binary"),
        ((120_000, 600, 600), "replay_gaps", "Unary"),
    ],
)
def test_a_traced_run_that_is_idle_half_of_the_time_says_where_it_waits(tmp_path, gaps, kind, place):
    entries = [
        row(code, 40_000, gap=gap, cells={"METAL TRACE ID": 0, "METAL TRACE REPLAY SESSION ID": replay})
        for replay in (1, 2, 3)
        for code, gap in zip(("Unary", "Binary", "Softmax"), gaps, strict=True)
    ]
    with opened(tmp_path, entries, WORMHOLE) as run:
        summary = run.summary()
    assert (summary.is_healthy, summary.lead.kind) == (False, kind)
    assert "120 µs" in summary.lead.evidence and f"before {place}" in summary.lead.evidence
    assert "begin_trace_capture" not in summary.lead.next_step


def test_small_tensors_are_kept_out_of_dram(tmp_path):
    entries = [moving("Softmax", 6000, (32, 2048)), moving("Binary", 6000, (32, 2048), OUTPUT_0_MEMORY=L1)]
    with opened(tmp_path, entries, WORMHOLE) as run:
        finding = by_kind(run)["dram_trips"]
    assert (finding.saving_us, [place.id for place in finding.places]) == (1.5, [2])


@pytest.mark.thorough(every=2)
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("bh_pairformer_before.csv.gz", "slow_transposes", "in blocks"),
        ("bh_8xp150_deepseek_mla.csv", "unbalanced_attention", "chips 4 to 7 take 6.88 ms against 3.52 ms"),
        ("deepseek_scatters_before.txt.gz", "small_op_loops", "scatter"),
        ("wh_clip_encoder2.csv", "one_core_norm", "11 % of the time"),
        ("bh20_oft_2025_09.csv", "slow_reshapes", "is moved on its own"),
        ("bh_p100_deeplabv3.csv", "slow_conv", "At ID 289, in ttnn.conv2d: Set act_block_h_override"),
    ],
)
def test_real_traces_get_their_advice_among_the_top_three(sample_cache, name, kind, words):
    with open_run(next(sample_cache.glob(f"perf/t*/{name}"))) as run:
        top = [finding for finding in run.summary().findings if finding.level == "saving"][:3]
    assert [words in finding.evidence + finding.next_step for finding in top if finding.kind == kind] == [True]


def test_the_op_panel_gives_the_findings_advice_once(tmp_path):
    library.add_path(trace(tmp_path / "t.csv", [moving("TransposeDeviceOperation", 9_000_000, (512, 512, 256))]))
    shown = " ".join(box.value for box in apps.link("performance", perf="t", row=2).info)
    assert "move data slowly" in shown and "To try in" in shown and shown.count("do it in blocks") == 1
