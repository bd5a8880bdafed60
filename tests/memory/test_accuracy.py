"""Accuracy checks in the list of operations, and addresses as the charts give them."""

import pandas as pd
import pytest

from tests.support.build import memory_report, op, tensor
from ttviz_core import open_run
from ttviz_core.charts import memory as charts
from ttviz_core.memory.answers.operations import OperationFilter


def checks(*pccs):
    return [
        {"tensor_id": number, "matches": int(pcc >= 0.99), "actual_pcc": pcc, "desired_pcc": 0.99}
        for number, pcc in enumerate(pccs, 1)
    ]


def test_the_first_and_the_worst_inaccurate_operations_are_named_and_listed(tmp_path):
    report = memory_report(
        tmp_path / "r",
        [op(outputs=[number]) for number in (1, 2, 3, 4)],
        tensors=[tensor(number, 4096 * number) for number in (1, 2, 3, 4)],
        local_tensor_comparison_records=checks(1.0, 0.9, 0.5, 1.0),
        global_tensor_comparison_records=checks(1.0, 0.9, 0.4, 0.3),
    )
    with open_run(report) as run:
        counts = run.operation_counts()
        failed = run.operation_list(wanted=OperationFilter(only_failed=True)).frame
        (finding,) = (one for one in run.summary().findings if one.kind == "failed_pcc")
    assert {role: one.operation_id for role, one in counts.suspects().items()} == {"First": 2, "Worst": 3}
    assert "3 failed the accuracy check, 2 by their own error" in counts.sentence()
    assert failed[["own_pcc", "model_pcc"]].to_numpy().tolist() == [[0.9, 0.9], [0.5, 0.4], [1.0, 0.3]]
    assert "The worst is operation 3" in finding.evidence


@pytest.mark.parametrize(("addresses", "step"), [((103_712, 1_499_136), 0x40000), ((32, 1 << 30), 0x8000000)])
def test_an_address_axis_ticks_at_round_hex_values(addresses, step):
    axis = charts.snapshots({"After": []}, addresses=addresses).layout.xaxis
    assert (axis.tick0, axis.dtick) == (0, step)


def test_a_long_run_is_drawn_as_steps_with_a_hole_for_a_missing_operation():
    ids = [*range(1, 100), *range(101, 200)]
    levels = pd.DataFrame({"operation_id": ids, "name": "add", "operations": len(ids)})
    levels = levels.assign(level=3072, resident_bytes=1024, late_bytes=0, circular_buffer_bytes=2048)
    tensors, scratch, clicks = charts.usage(levels, capacity=None, bank="core", to_capacity=False).data
    assert (tensors.name, scratch.name) == ("Tensors", "Circular buffers")
    assert list(zip(scratch.x, scratch.y, strict=True))[98:101] == [(98.5, 2), (99.5, 0), (100.5, 2)]
    assert [point[0] for point in clicks.customdata] == ids
    assert clicks.hovertext[0] == "<b>1 add</b><br>Tensors: 1 KiB<br>Circular buffers: 2 KiB<br>In all: 3 KiB"
