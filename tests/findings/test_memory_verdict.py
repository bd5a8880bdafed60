"""The memory verdict claims only what the report shows."""

import json

import pytest

from tests.support.build import KIB, L1_START, allocate, buffer, cb, launch, memory_report, op, row, tensor, trace
from ttviz_core import open_run

HELD = [buffer(L1_START, 10 * KIB)]
COMPLETE = [op(buffers=HELD, graph=launch("Add", cb(KIB)))]


def summary_of(*paths):
    with open_run(*paths) as run:
        return run.summary()


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (
            op(buffers=[buffer(0, KIB, "DRAM")], graph=launch("Add", cb(KIB), before=[allocate(0, KIB)])),
            "adds a normal capture",
        ),
        (op(graph=launch("Add", before=[allocate(0, KIB)])), "adds a normal capture"),
        (op(graph=launch("Add", cb(KIB))), "`ttviz record`, which turns on"),
        (op(), "`ttviz record`, which turns on"),
    ],
)
def test_a_report_without_buffers_cannot_be_judged(tmp_path, call, remedy):
    summary = summary_of(memory_report(tmp_path, [call]))
    assert not summary.is_healthy
    assert "cannot be judged: no tensors were recorded" in summary.verdict
    assert "dram_peak_bytes" not in summary.as_json()["figures"]
    assert [remedy in finding.next_step for finding in summary.findings] == [True]


def test_a_trace_does_not_make_such_a_report_healthy(tmp_path):
    summary = summary_of(memory_report(tmp_path / "memory", [op()]), trace(tmp_path / "ops.csv", [row()]))
    assert "no_buffers" in [finding.kind for finding in summary.findings]
    assert not summary.is_healthy


@pytest.mark.parametrize("memory", ["L1", "DRAM"])
def test_missing_scratch_space_is_said_with_how_to_record_it(tmp_path, memory):
    summary = summary_of(memory_report(tmp_path, [op(buffers=[buffer(L1_START, KIB, memory)], graph=launch("Add"))]))
    assert not summary.is_healthy
    assert "no use of L1" not in summary.verdict
    assert "NO_DISPATCH" in summary.scope


@pytest.mark.parametrize("is_fast", [True, False])
def test_fast_runtime_mode_is_never_healthy(tmp_path, is_fast):
    memory_report(tmp_path, COMPLETE)
    (tmp_path / "config.json").write_text(json.dumps({"enable_fast_runtime_mode": is_fast}))
    summary = summary_of(tmp_path)
    assert summary.is_healthy != is_fast
    assert ("turns fast runtime mode off" in summary.scope) == is_fast


@pytest.mark.parametrize(
    ("shape", "evidence"),
    [
        ((32, 1, 131_072), ["Of the 256 MiB of tensor 1, 248 MiB is padding"]),
        ((1, 32, 131_072), []),
        ((32, 1, 2048), []),
    ],
)
def test_a_large_dram_tensor_that_is_mostly_padding(tmp_path, shape, evidence):
    ops = [op(outputs=[1], buffers=[buffer(64, 22_370_304, "DRAM")], graph=launch("Add", cb(KIB)))]
    summary = summary_of(memory_report(tmp_path, ops, tensors=[tensor(1, 64, "DRAM", shape)]))
    assert [finding.evidence.split(":")[0] for finding in summary.findings] == evidence
    assert ("mostly padding" in summary.verdict) == bool(evidence)
    assert summary.is_healthy == (not evidence)


@pytest.mark.thorough(every=2)
@pytest.mark.slow
@pytest.mark.parametrize(("captured_ns", "kinds"), [(1000, []), (2000, ["lost_report"])])
def test_a_capture_left_beside_the_database_is_a_doubt_when_it_is_another(tmp_path, captured_ns, kinds):
    memory_report(tmp_path, COMPLETE, report_metadata=[{"key": "capture_timestamp_ns", "value": "1000"}])
    assert summary_of(tmp_path).is_healthy
    capture = {"graph": [{"node_type": "capture_start"}], "metadata": {"capture_timestamp_ns": captured_ns}}
    (tmp_path / "graph_capture.json").write_text(json.dumps(capture))
    assert [finding.kind for finding in summary_of(tmp_path).findings] == kinds
