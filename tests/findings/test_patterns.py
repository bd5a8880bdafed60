"""Each pattern of ops is found with its right saving, and what only looks like it is not."""

import pytest

from tests.support import mock_device, needs
from tests.support.build import buffer, launch, matmul, memory_report, op, row, slot, tensor, trace
from ttviz_core import open_run
from ttviz_core.findings.patterns import (
    all_experts,
    batch_outside_tile,
    gathered_vocabulary,
    separate_activation,
    shared_input,
    small_op_loops,
    unread_outputs,
)
from ttviz_core.findings.study import Study

CHIP = {"DEVICE ARCH": "blackhole", "AVAILABLE WORKER CORE COUNT": 110}
ONE_ROW = "32[1]"
SILU = "{BasicUnaryWithParam<float>(op_type=UnaryOpType::SILU;param={})}"


def step(code, us, first=None, second=None, result=None, *, cores=64, **attributes):
    tensors = {"INPUT_0": first, "INPUT_1": second, "OUTPUT_0": result or first}
    cells = {"CORE COUNT": cores, "ATTRIBUTES": str(attributes).replace(",", ";"), "MATH FIDELITY": "HiFi2"}
    for name, shape in tensors.items():
        cells |= slot(name, shape) if shape else {}
    return row(f"{code}DeviceOperation", 1000 * us, cells=cells)


def linear(k, n, us=30):
    return matmul(32, k, n, 1000 * us)


def norm():
    return step("LayerNorm", 6, (32, 1024))


def binary(width, **attributes):
    return step("BinaryNg", 3, (32, width), (32, width), binary_op_type="BinaryOpType::MUL", **attributes)


def opened(folder, entries, *others):
    return open_run(trace(folder / "t.csv", [CHIP | entry for entry in entries]), *others)


def found(rule, folder, entries, *others):
    """The rule's one finding, or None. The entry at index n has the ID n + 2."""
    with opened(folder, entries, *others) as run:
        return next(rule.find(Study(run._database)), None)


def savings(run):
    return [finding for finding in run.summary().findings if finding.level == "saving"]


def experts(tokens, code="Matmul"):
    rows = f"{max(32, tokens)}[{tokens}]"
    return [
        step("Matmul", 12, (rows, 1024), (1024, 64), (rows, 64)),
        step("TopK", 15, (rows, 64), None, (rows, "32[4]"), k="4"),
        step(code, 500, (64, rows, 1024), (64, 1024, 512), (64, rows, 512), cores=16),
        step(code, 300, (64, rows, 512), (64, 512, 1024), (64, rows, 1024), cores=32),
        norm(),
    ]


def test_all_experts_are_computed_for_four_and_tuning_them_is_not_advised(tmp_path):
    with opened(tmp_path, experts(1)) as run:
        (only,) = savings(run)
    assert (only.kind, only.saving_us) == ("all_experts", 750)
    assert "4 of 64 experts" in only.evidence
    assert all(words in only.next_step for words in ("ttnn.sparse_matmul", "nnz=4", "measured pattern", "78 %"))


def test_experts_that_are_needed_or_already_sparse_are_left_alone(tmp_path):
    heads = step("Matmul", 200, (32, ONE_ROW, 128), (32, 128, 512), (32, ONE_ROW, 512))
    entries = [*experts(128), *experts(1, "SparseMatmul"), *experts(1)[:2], heads, norm(), *experts(2)]
    finding = found(all_experts, tmp_path, entries)
    assert sorted(finding.claim.ids) == [18, 19]
    assert finding.claim.saving_us == pytest.approx(800 * (60 / 64) ** 2)
    assert "nnz=None" in finding.next_step


def test_a_batch_is_folded_into_rows_only_when_the_weights_are_shared_and_the_tiles_empty(tmp_path):
    entries = [
        step("Matmul", 1200, (32, ONE_ROW, 2048), (2048, 2048)),
        step("Matmul", 900, (32, ONE_ROW, 512), (32, 512, 512)),
        step("Matmul", 900, (32, 32, 2048), (2048, 2048)),
        step("Matmul", 38, (ONE_ROW, 2048), (2048, 2048)),
    ]
    finding = found(batch_outside_tile, tmp_path, entries)
    assert (finding.claim.ids, finding.claim.saving_us) == ([2], 1162.5)
    assert "1.20 ms would be about 37.5 µs" in finding.evidence
    assert "ttnn.reshape(x, (1, 1, 32, 2048))" in finding.next_step


def test_sampling_is_told_to_take_the_best_of_each_chip_unless_it_does(tmp_path):
    head = linear(4096, 16384, 500)
    whole = [head, step("AllGatherAsync", 1000, (32, 16384), None, (32, 131072))]
    whole.append(step("ArgMax", 3000, (32, 131072), None, (1, 32), cores=1, use_multicore="false"))
    candidates = [head, step("TopK", 50, (32, 16384), None, (32, 32)), step("AllGather", 9, (32, 32), None, (32, 256))]
    users = [step("AllGather", 1, (32, 131072), None, (8, 32, 131072)), step("ArgMax", 1, (8, 32, 131072))]
    finding = found(gathered_vocabulary, tmp_path, [*whole, *candidates, step("ArgMax", 2, (32, 256)), *users])
    assert (sorted(finding.claim.ids), finding.claim.saving_us) == ([3, 4], 3500)
    assert "Sampling takes 79 %" in finding.evidence
    assert "ttnn.topk(logits, k=32, dim=-1) on each chip" in finding.next_step
    assert "use_multicore=True" in finding.next_step


def test_gate_and_up_are_advised_to_fuse_and_the_fusion_passes_the_check(tmp_path):
    down = [binary(4096), linear(4096, 1024)]
    fused = [linear(1024, 8192, 42), *[step("Slice", 1.5, (32, 8192), None, (32, 4096))] * 2]
    with (
        opened(tmp_path / "before", [norm(), linear(1024, 4096), linear(1024, 4096), *down]) as before,
        opened(tmp_path / "after", [norm(), *fused, *down]) as after,
    ):
        first = savings(before)[0]
        assert (first.kind, first.saving_us) == ("shared_input", pytest.approx(20.4))
        assert "inferred from their order" in first.evidence
        assert "ttnn.split(y, [4096, 4096], dim=-1)" in first.next_step and "94 µs to 62" in first.next_step
        assert not list(shared_input.find(Study(after._database)))
        assert after.check(before).passed


def test_q_k_and_v_are_fused_but_not_a_chain_a_sweep_or_weights_of_two_types(tmp_path):
    attention = step("SdpaDecode", 20)
    narrow = matmul(32, 1024, 2048, 30_000, cells=slot("INPUT_1", (1024, 2048), "BFLOAT4_B"))
    parts = [
        [linear(1024, 1024), linear(1024, 256), linear(1024, 256), attention],
        [linear(1024, 1024), step("Unary", 2, (32, 1024)), linear(1024, 1024), binary(1024)],
        [*[linear(1024, 4096)] * 6, binary(4096)],
        [linear(1024, 2048), narrow, binary(2048)],
    ]
    finding = found(shared_input, tmp_path, [entry for part in parts for entry in (norm(), *part)])
    assert sorted(finding.claim.ids) == [3, 4, 5]
    assert "[1024, 256, 256]" in finding.next_step


def test_an_activation_moves_into_the_binary_op_that_has_none(tmp_path):
    silu = step("Unary", 40, (32, 4096), op_chain=SILU)
    parts = [
        [step("Unary", 86, (32, 4096), op_chain=SILU), linear(1024, 4096), binary(4096, lhs_activations="{}")],
        [silu, binary(4096, lhs_activations=SILU)],
        [silu, linear(4096, 1024), binary(4096)],
        [silu, binary(1024)],
    ]
    finding = found(separate_activation, tmp_path, [entry for part in parts for entry in part])
    assert (finding.claim.ids, finding.claim.saving_us) == ([2], 86)
    assert "input_tensor_a_activations=[ttnn.UnaryOpType.SILU] to ttnn.multiply at ID 4" in finding.next_step


def scatters(turns):
    return [
        entry
        for turn in range(turns)
        for entry in (
            step("Slice", 1, (64, 32), None, (1, 32), cores=1, slice_start=f"Shape([{turn}, 0])"),
            step("TilizeWithValPadding", 20, (1, 32), None, (32, 32), cores=1),
            step("Scatter", 137, (32, 2048), (1, 32), cores=1),
        )
    ]


def test_a_run_of_scatters_becomes_one_call(tmp_path):
    blocks = [step("Slice", 90, (4096, 4096)), step("Transpose", 90, (4096, 4096))] * 8
    entries = [norm(), *scatters(64), linear(1024, 4096), *blocks, linear(4096, 512), *scatters(4), binary(512)]
    with opened(tmp_path, entries) as run:
        first = savings(run)[0]
    assert (first.kind, first.saving_us) == ("small_op_loops", pytest.approx(63 * 158))
    assert "one call in place of each run" in first.next_step and "ttnn.scatter" in first.next_step


def test_a_sweep_is_not_a_loop(tmp_path):
    sweep = [step(code, 5, (32, width)) for code in ("Unary", "BinaryNg") for width in (32, 64) for _ in range(20)]
    assert found(small_op_loops, tmp_path, [step("Tilize", 5, (32, 32)), *sweep]) is None


@pytest.mark.slow
def test_the_scatters_of_a_real_table_are_among_its_first_three_savings():
    with open_run(needs.samples() / "perf/tables/deepseek_scatters_before.txt.gz") as run:
        (loops,) = [finding for finding in savings(run)[:3] if finding.kind == "small_op_loops"]
    assert "one ttnn.scatter" in loops.next_step and "64 parts" in loops.next_step


def recorded(folder, calls, kept=()):
    """A memory report of (name, op code, inputs, output). A tensor is freed after its last use, unless `kept`."""
    uses = {}
    for number, (_, _, inputs, output) in enumerate(calls):
        for own in (*inputs, output):
            uses.setdefault(own, []).append(number)
    ops = [
        op(
            f"ttnn.{name}",
            inputs=inputs,
            outputs=[output],
            graph=launch(f"{code}DeviceOperation") if code else [],
            buffers=[
                buffer(4096 * own, 2048, "DRAM")
                for own, numbers in uses.items()
                if numbers[0] <= number and (number <= numbers[-1] or own in kept)
            ],
        )
        for number, (name, code, inputs, output) in enumerate(calls)
    ]
    return memory_report(folder / "memory", ops, tensors=[tensor(own, 4096 * own, "DRAM") for own in uses])


def test_the_memory_report_overrules_the_order_of_the_ops(tmp_path):
    calls = [
        ("layer_norm", "LayerNorm", [1], 2),
        ("linear", "Matmul", [2, 50], 3),
        ("linear", "Matmul", [1, 51], 4),
        ("silu", "Unary", [3], 5),
        ("multiply", "BinaryNg", [4, 5], 6),
        ("linear", "Matmul", [2, 52], 7),
        ("silu", "Unary", [7], 8),
        ("multiply", "BinaryNg", [8, 6], 9),
        ("multiply", "BinaryNg", [8, 9], 10),
    ]
    up, silu, multiply = linear(1024, 4096), step("Unary", 20, (32, 4096), op_chain=SILU), binary(4096)
    entries = [norm(), up, up, silu, multiply, up, silu, multiply, multiply]
    with opened(tmp_path, entries, recorded(tmp_path, calls)) as run:
        study = Study(run._database)
        (matmuls,), (unary,) = shared_input.find(study), separate_activation.find(study)
    assert sorted(matmuls.claim.ids) == [3, 7] and "memory report shows" in matmuls.evidence
    assert unary.claim.ids == [5] and "input_tensor_b_activations=[ttnn.UnaryOpType.SILU]" in unary.next_step


def test_a_chain_that_nothing_reads_is_found_but_no_result_or_write(tmp_path):
    calls = [
        ("from_torch", None, [], 1),
        ("linear", "Matmul", [1, 50], 2),
        ("exp", "Unary", [2], 3),
        ("topk", "TopK", [3], 4),
        ("experimental.paged_update_cache", "PagedUpdateCache", [60, 2], 5),
        ("softmax", "Softmax", [2], 6),
        ("add", "BinaryNg", [2, 2], 7),
        ("relu_", "Unary", [7], 7),
        ("sum", "Reduce", [7], 8),
        ("from_torch", None, [], 20),
        ("neg", "Unary", [20], 21),
    ]
    entries = [step(code, 10 * output) for _, code, _, output in calls if code]
    memory = recorded(tmp_path, calls, kept=[6])
    finding = found(unread_outputs, tmp_path, entries, memory)
    assert (sorted(finding.claim.ids), finding.claim.saving_us) == ([3, 4], 70)
    with open_run(memory) as run:
        (alone,) = unread_outputs.find(Study(run._database))
    assert [place["what"] for place in alone.places] == ["ttnn.topk", "ttnn.exp"]
    assert "Delete ttnn.topk at operation 4 (/model/net.py:40)" in alone.next_step


TWO_RESULTS = """
import torch, ttnn
device = ttnn.open_device(device_id=0)
w, x = (ttnn.from_torch(torch.zeros(64, 64), ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device) for _ in "wx")
def forward(x):
    h = ttnn.linear(x, w)
    ttnn.sum(ttnn.reshape(ttnn.exp(h), (1, 64, 64)), dim=-1, keepdim=True)
    second = ttnn.sigmoid(h)
    return ttnn.linear(h, w), second
forward(x)
results = forward(x)
ttnn.close_device(device)
"""


@pytest.mark.slow
def test_in_a_real_recording_the_results_that_a_warm_up_drops_are_not_unread(tmp_path):
    (tmp_path / "model.py").write_text(TWO_RESULTS)
    mock_device.record("--out", "run", "--", "python", "model.py", cwd=tmp_path)
    with open_run(tmp_path / "run") as run:
        (finding,) = unread_outputs.find(Study(run._database))
    assert [place["what"] for place in finding.places] == ["ttnn.sum", "ttnn.exp", "ttnn.reshape"]
