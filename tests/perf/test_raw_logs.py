"""What the profiler and the compiler's runner leave beside, or in place of, an ops CSV."""

import json

import pytest

from tests.support import build, saved
from tests.support.build import row, rows
from ttviz_core import ReportError, library, open_run

TIMES_HEADER = "GLOBAL CALL COUNT,METAL TRACE ID,METAL TRACE REPLAY SESSION ID,DEVICE ID,DEVICE KERNEL DURATION [ns]"
TENSOR = {
    "shape": {"W": "1[1]", "Z": "1[1]", "Y": "32[19]", "X": "64[64]"},
    "layout": "TILE",
    "dtype": "BFLOAT16",
    "storage_type": {"device_id": 0, "memory_config": {"buffer_type": "L1", "memory_layout": "INTERLEAVED"}},
}


def launch(code, call, *, is_repeat=False):
    line = f'TT_DNN_DEVICE_OP: "{code}", {ord(code)}, 0, {str(is_repeat).lower()}, {call}'
    details = {"attributes": {"note": "a;b"}, "input_tensors": [TENSOR]}
    return f"`{line}`" if is_repeat else f"`{line} ->\n{json.dumps(details, indent=4)}`"


def messages(folder, *texts):
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["MessageName;total_ns", *(f"{text};{1000 * number}" for number, text in enumerate(texts, 1))]
    (folder / "tracy_ops_data.csv").write_text("\n".join(lines) + "\n")


@pytest.fixture
def logs(tmp_path):
    """Two plain ops and two replays of two ops. Each of the two parts has lost one time."""
    folder = tmp_path / "profiler" / ".logs"
    messages(
        folder,
        *(launch("A", 1), launch("B", 2), "`TT_METAL_TRACE_BEGIN: 0, 7`"),
        *(launch("A", 3, is_repeat=True), launch("B", 4, is_repeat=True), "`TT_METAL_TRACE_END: 0, 7`"),
        *("`TT_SIGNPOST: start`", "`TT_METAL_TRACE_REPLAY: 0, 7`", "`TT_METAL_TRACE_REPLAY: 0, 7`"),
    )
    times = [TIMES_HEADER, "1,,,0,1000", "3,7,1,0,3000", "4,7,1,0,4000", "3,7,2,0,5000"]
    (folder / "cpp_device_perf_report.csv").write_text("\n".join(times) + "\n")
    return folder


def test_the_two_logs_of_an_overflow_open_as_a_partial_trace(logs):
    run = open_run(logs.parent)
    ops = rows(run, "SELECT op_code, device_time_us FROM perf_ops ORDER BY position")
    assert ops == [("A", 1), ("B", None), ("A", 3), ("B", 4), ("A", 5), ("B", None)]
    assert rows(run, "SELECT shape, memory FROM perf_tensors") == [([1, 1, 19, 64], "L1")] * 6
    assert run.performance()["device_time_us"].sum() == 12  # The window starts at the signpost.
    (doubt,) = [doubt for doubt in run.doubts() if doubt.kind == "raw_logs"]
    assert ("2 of 6 ops" in doubt.fact, "--op-support-count" in doubt.remedy) == (True, True)
    assert [open_run(path).sources for path in sorted(logs.iterdir())] == [run.sources] * 2


def test_uploaded_logs_are_one_report(logs):
    with (logs / "tracy_ops_data.csv").open("rb") as one, (logs / "cpp_device_perf_report.csv").open("rb") as other:
        (report,) = library.add_files([("tracy_ops_data.csv", one), ("cpp_device_perf_report.csv", other)]).reports
    assert rows(open_run(report.name), "SELECT count(*) FROM perf_ops") == [(6,)]


@pytest.mark.parametrize("missing", ["tracy_ops_data.csv", "cpp_device_perf_report.csv"])
def test_one_log_alone_names_the_other(logs, missing):
    (logs / missing).unlink()
    with pytest.raises(ReportError, match=f"{missing}, which is missing"):
        open_run(logs)


def test_a_trace_is_preferred_to_the_logs_beside_it(logs):
    trace = build.trace(logs / "ops_perf_results.csv", [row()])
    assert [source.paths() for source in open_run(logs).sources] == [[trace]]


def test_a_folder_of_the_compilers_runner_is_one_run_without_its_one_time_work(tmp_path, cli):
    folder = tmp_path / "ttrt-artifacts" / "model.ttnn" / "perf"
    ops = [row("Tilize", 1_300_000, cells={"CONST_EVAL_OP": "true"}), row("Add", 120_000)]
    trace = build.trace(folder / "ops_perf_results.csv", ops)
    build.trace(folder / "ops_perf_results_minus_const_eval.csv", ops[1:])
    (folder / "ops_perf_results_minus_everything.csv").write_text("OP CODE,OP TYPE\n")
    (folder / "profile_log_device.csv").write_text(f"{saved.LOG_HEADER}\n0,1,1,BRISC\n")
    (source,) = open_run(tmp_path / "ttrt-artifacts").sources
    assert (source.name, [role for role, _ in source.files]) == ("model", ["ops", "device_log"])
    assert open_run(trace).sources == (source,)
    said = cli("summary", tmp_path / "ttrt-artifacts").out
    assert ("worked for 120 µs" in said, "one-time work (1.30 ms" in said) == (True, True)


def test_one_time_work_is_read_from_the_messages_beside_a_trace(tmp_path):
    on, off = "MLIR_CONST_EVAL_OP;true", "MLIR_CONST_EVAL_OP;false"
    messages(tmp_path, on, launch("A", 1), launch("B", 2), off, launch("C", 3), on, launch("D", 4), off, launch("E", 5))
    ops = [row(code, cells={"GLOBAL CALL COUNT": call}) for call, code in enumerate("ABCDE", 1)]
    run = open_run(build.trace(tmp_path / "ops_perf_results.csv", ops))
    assert rows(run, "SELECT op_code FROM _perf_sorted WHERE is_one_time ORDER BY 1") == [("A",), ("B",), ("D",)]
