"""The allocator's true sizes, what was loaded before the capture, and views."""

import pytest

from tests.support import needs
from tests.support.build import DEVICE, KIB, L1_END, buffer, cb, launch, memory_report, node, op, rows, tensor
from ttviz_core import open_run
from ttviz_core.structure.answers.graph import GraphOptions

MIB = 1024 * KIB
WORMHOLE = [DEVICE | {"worker_l1_size": 1_499_136, "l1_bank_size": 1_393_312}]
BLACKHOLE = [DEVICE | {"worker_l1_size": 1_572_864}]
ROWS = "Layout.ROW_MAJOR"
# 1,200 tiles of 2 KiB, so 100 in each of a Wormhole's 12 banks.
WEIGHT_SHAPE, WEIGHT_BYTES = (960, 1280), 200 * KIB
RESULT = buffer(8 * MIB, 2 * KIB, "DRAM")
PEAKS = "SELECT memory, peak_bytes FROM memory_peaks"
DRAM_PEAK = "SELECT peak_bytes, footing, is_lower_bound FROM memory_peaks WHERE memory = 'DRAM'"
DRAM_USE = "SELECT bytes_per_bank FROM memory_usage WHERE memory = 'DRAM'"


def call(name="ttnn.matmul", **columns):
    return op(name, **{"buffers": [RESULT], "graph": launch("Matmul", cb(KIB)), **columns})


def weight(tensor_id, address=MIB, **columns):
    return tensor(tensor_id, address, "DRAM", WEIGHT_SHAPE, **columns)


def opened(folder, ops, tensors, devices=WORMHOLE, **extra):
    return open_run(memory_report(folder, ops, tensors=tensors, devices=devices, **extra))


@pytest.mark.parametrize("known_from", ["graph", "tensors"])
@pytest.mark.parametrize("listed", [(4704, 840), (12_544, 2688)])
def test_rows_take_whole_aligned_pages(tmp_path, known_from, listed):
    graph = [
        node("buffer_allocate", address=200_000, size=301_056, page_size=6, num_cores=0, type="L1"),
        node("buffer_allocate", address=MIB, size=10_000, page_size=10, num_cores=0, type="DRAM"),
    ]
    tensors = [tensor(1, 200_000, "L1", (50_176, 3), layout=ROWS), tensor(2, MIB, "DRAM", (1000, 5), layout=ROWS)]
    held = [buffer(200_000, listed[0]), buffer(MIB, listed[1], "DRAM")]
    is_graph = known_from == "graph"
    with opened(tmp_path, [op(buffers=held, graph=graph if is_graph else None)], [] if is_graph else tensors) as run:
        assert rows(run, PEAKS) == [("DRAM", 2688), ("L1", 12_544)]


@pytest.mark.parametrize(("listed", "true"), [(1250, 125 * 64), (1430, 143 * 64)])
def test_a_blackhole_has_eight_banks_or_seven(tmp_path, listed, true):
    ops = [op(outputs=[1], buffers=[buffer(MIB, listed, "DRAM")])]
    with opened(tmp_path, ops, [tensor(1, MIB, "DRAM", (1000, 5), layout=ROWS)], BLACKHOLE) as run:
        assert rows(run, DRAM_USE) == [(true,)]


def test_weights_loaded_before_the_capture_count_once_per_address(tmp_path, cli):
    ops = [call(), call(inputs=[1, 2]), call(inputs=[3, 4], outputs=[5])]
    with opened(tmp_path / "big", ops, [weight(1), weight(2), weight(3), weight(4, 2 * MIB), weight(5)]) as run:
        assert rows(run, DRAM_PEAK) == [(2 * WEIGHT_BYTES + 2 * KIB, "inferred", False)]
        assert run.memory_curve("DRAM").frame["level"].tolist() == [2 * WEIGHT_BYTES + 2 * KIB] * 3
        assert rows(run, "SELECT tensor_id FROM allocations WHERE is_preloaded") == [(1,), (4,)]
        assert run.buffer_list("DRAM").frame["made_by"][0] == "Loaded before the capture"
        summary = run.summary()
    assert summary.as_json()["footings"]["dram_peak_bytes"]["footing"] == "inferred"
    assert "400 KiB per bank was loaded before the capture" in summary.scope
    memory_report(tmp_path / "small", ops, tensors=[weight(number) for number in range(1, 6)], devices=WORMHOLE)
    assert cli("check", tmp_path / "big", "--baseline", tmp_path / "small").status == 3
    with open_run(tmp_path / "small") as before, open_run(tmp_path / "big") as after:
        diff = after.diff(before).memory
    assert "DRAM peak rose by 200 KiB" in diff.verdict()
    assert "preloaded_peak" in [doubt.kind for doubt in diff.doubts()]


def test_a_listed_weight_is_not_counted_again(tmp_path):
    with opened(tmp_path, [call(inputs=[1], buffers=[buffer(MIB, WEIGHT_BYTES, "DRAM")])], [weight(1)]) as run:
        assert rows(run, DRAM_PEAK) == [(WEIGHT_BYTES, "measured", False)]


@pytest.mark.parametrize(
    ("second", "third"),
    [
        (call("ttnn.deallocate", inputs=[1]), call()),
        (call(), call(buffers=[buffer(MIB + KIB, 2 * KIB, "DRAM")])),
    ],
    ids=["freed", "room used again"],
)
def test_a_preloaded_tensor_counts_only_while_it_lives(tmp_path, second, third):
    with opened(tmp_path, [call(inputs=[1]), second, third], [weight(1)]) as run:
        assert rows(run, DRAM_USE) == [(WEIGHT_BYTES + 2 * KIB,), (2 * KIB,), (2 * KIB,)]


def test_temporaries_and_later_arrivals_are_not_preloaded(tmp_path):
    ops = [call(buffers=[buffer(MIB + KIB, 2 * KIB, "DRAM")]), call(inputs=[1])]
    with opened(tmp_path, ops, [weight(1), weight(2, 2 * MIB)]) as run:
        assert rows(run, DRAM_PEAK) == [(2 * KIB, "measured", False)]


def test_a_weight_of_unknown_size_makes_the_peak_a_bound(tmp_path):
    with opened(tmp_path, [call(inputs=[1])], [weight(1, dtype="DataType.NEW")]) as run:
        assert rows(run, DRAM_PEAK) == [(2 * KIB, "lower bound", True)]
        assert not run.summary().is_healthy


def test_a_preloaded_shard_takes_its_size_on_every_core_and_is_never_late(tmp_path):
    config = (
        "MemoryConfig(memory_layout=TensorMemoryLayout::HEIGHT_SHARDED,buffer_type=BufferType::L1,"
        "shard_spec=ShardSpec(grid={[(x=0,y=0) - (x=1,y=0)]},shape={64, 32},orientation=ShardOrientation::ROW_MAJOR))"
    )
    sharded = tensor(1, 200_000, shape=(128, 32), memory_config=config)
    with opened(tmp_path, [call(inputs=[1]), call()], [sharded]) as run:
        assert rows(run, "SELECT bytes_per_bank, is_late FROM allocations WHERE memory = 'L1'") == [(4 * KIB, False)]
        assert run.memory_use().peaks["L1"].peak_bytes == 5 * KIB


def test_views_lead_to_their_buffer(tmp_path):
    address = L1_END - 64 * KIB
    held = [buffer(address, 2 * KIB)]
    ops = [call(outputs=[2], buffers=held), call(inputs=[3, 4], buffers=held), call(inputs=[5], buffers=held)]
    tensors = [weight(1), tensor(2, address), tensor(3, None), weight(4, None), weight(5, None)]
    behind = [{"tensor_id": view, "device_id": 0, "address": at} for view, at in ((3, address), (4, MIB), (5, MIB))]
    with opened(tmp_path, ops, tensors, device_tensors=behind) as run:
        assert [(use.operation_id, use.action) for use in run.tensor(1).uses] == [(2, "reads"), (3, "reads")]
        assert [(use.operation_id, use.action) for use in run.tensor(3).uses] == [(1, "returns"), (2, "reads")]
        assert rows(run, "SELECT consumer_ids, last_use_id FROM tensors WHERE tensor_id = 1") == [([2, 3], 3)]
        assert [(edge.source, edge.target) for edge in run.graph().edges] == [("#1", "#2")]
        assert run.tensor_list().frame[["tensor_id", "views"]].to_numpy().tolist() == [[1, "4, 5"], [2, "3"]]
        late = "SELECT tensor_id, last_read_operation_id FROM allocations WHERE is_late"
        assert rows(run, late) == [(2, 2)]


def test_a_new_tensor_in_freed_room_is_no_view(tmp_path):
    ops = [call(outputs=[1]), call(), call(inputs=[2])]
    with opened(tmp_path, ops, [weight(1), weight(2)]) as run:
        assert run.graph().edges == []


def test_a_compiled_model_counts_its_weights_and_follows_its_views(sample_cache):
    with open_run(needs.memory_sample("xla_llm")) as run:
        peak = run.memory_use().peaks["DRAM"]
        assert (peak.peak_bytes / MIB, peak.footing) == (pytest.approx(175, rel=0.01), "inferred")
        assert [use.operation_id for use in run.tensor(1980344).uses] == [61, 751]
        near = run.graph(options=GraphOptions(place=run.find_in_graph("61")[0], hops=1, fold=False))
        assert {("#60", "#61"), ("#61", "#62")} <= {(edge.source, edge.target) for edge in near.edges}
