"""One peak, whoever asks."""

import pytest

from tests.support.build import KIB, L1_SIZE, L1_START, allocate, buffer, cb, launch, memory_report, op, rows, tensor
from ttviz_core import open_run
from ttviz_core.memory.answers.usage import OperationRange


def normal(folder):
    ops = [
        op(buffers=[buffer(L1_START, size * KIB), buffer(64, 8 * KIB, "DRAM")], graph=launch("Add", cb(KIB)))
        for size in (10, 30, 20, 30)
    ]
    return memory_report(folder, ops)


def dry(folder):
    return memory_report(folder, [op(graph=launch("Add", cb(5 * KIB), before=[allocate(0, KIB)]))])


def test_the_view_and_the_answer_agree(tmp_path):
    with open_run(normal(tmp_path)) as run:
        found = rows(run, "SELECT rank, memory, peak_bytes, is_lower_bound, operation_id FROM memory_peaks")
        assert found == [(0, "DRAM", 8 * KIB, False, 1), (0, "L1", 31 * KIB, False, 2)]
        use, third = run.memory_use(), run.memory_use(OperationRange(0, 3, 3))
    l1 = use.peaks["L1"]
    assert (l1.peak_bytes, l1.operations_at_peak, l1.capacity_bytes) == (31 * KIB, 2, L1_SIZE)
    assert (use.between_operations.peak_bytes, use.peaks["DRAM"].peak_bytes) == (30 * KIB, 8 * KIB)
    assert (third.peaks["L1"].peak_bytes, third.peaks["L1"].operation_id) == (21 * KIB, 3)


def test_a_dry_capture_has_one_peak_everywhere(tmp_path, cli):
    report = dry(tmp_path / "dry")
    with open_run(report) as run:
        assert rows(run, "SELECT memory, peak_bytes, is_lower_bound FROM memory_peaks") == [("L1", 5 * KIB, True)]
        tracked = dict(rows(run, "SELECT memory, bytes FROM _tracked_peaks"))
    assert tracked == {"L1": 5 * KIB, "L1_SMALL": None, "DRAM": None}
    assert cli("memory", report, "--json").json()["ranks"][0]["l1_peak"]["level"] == 5 * KIB
    assert cli("summary", report, "--json").json()["figures"]["l1_peak_bytes"] == 5 * KIB
    checked = cli("check", report, "--baseline", normal(tmp_path / "normal"))
    assert checked.status != 0
    assert "at least 5 KiB" in " ".join(checked.err.split())


def test_what_a_dry_capture_cannot_tell_is_not_a_fall_to_zero(tmp_path):
    with open_run(normal(tmp_path / "normal")) as before, open_run(dry(tmp_path / "dry")) as after:
        diff = after.diff(before).memory
    peaks = [(peak["memory"], peak["after_bytes"], peak["delta_bytes"]) for peak in diff.as_json()["peaks"]]
    assert peaks == [("L1", 5 * KIB, None), ("DRAM", None, None)]
    assert diff.verdict().startswith("The memory peaks cannot be compared: one report lists no buffers.")
    assert diff.doubts()[0].kind == "no_buffers"
    assert not any(peak.allocations for peak in diff.peaks if peak.memory == "DRAM")


@pytest.mark.parametrize("fullest", [0, 1])
def test_findings_name_the_buffers_of_the_fullest_chip(tmp_path, fullest):
    held = [buffer(L1_START, 400 * KIB, device=fullest), buffer(L1_START, 100 * KIB, device=1 - fullest)]
    ops = [
        op(outputs=[1], buffers=held, graph=launch("Add", cb(KIB))),
        op(inputs=[1], buffers=held, graph=launch("Add", cb(KIB))),
        op(buffers=held, graph=launch("Matmul", cb(300 * KIB))),
    ]
    with open_run(memory_report(tmp_path, ops, tensors=[tensor(1, L1_START)])) as run:
        places = "SELECT bytes_per_bank FROM findings JOIN finding_places USING (position) WHERE kind = 'late_tensors'"
        assert rows(run, places) == [(400 * KIB,)]
        assert run.buffer_list("L1").frame["bytes_per_bank"].tolist() == [400 * KIB]
        assert run.operations_by_source("File").frame["l1_allocated_bytes"].tolist() == [400 * KIB]
