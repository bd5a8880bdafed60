"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject, later

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("structure",),
    steps=(
        Step(("_perf_rows", "_perf_files"), later("perf.ops_csv:convert_rows"), ("ops",)),
        Step(("_perf_cells",), later("perf.ops_csv:convert_cells"), ("ops",)),
        Step(("_device_markers", "_device_log_facts"), later("perf.device_log_csv:convert_markers"), ("device_log",)),
        Step(("_attribute_fields",), later("perf.attributes:write"), ("ops",), ("_attribute_pairs",)),
        Step(("_perf_setup",), later("perf.trace_setup:choose"), ("ops",), ("_perf_rows", "_perf_files", "_options")),
        Step(
            ("_perf_groups",),
            later("perf.device_merge:group_rows"),
            ("ops",),
            ("_perf_sorted", "_perf_setup", "_perf_cases", "_is_collective", "_shape_key"),
        ),
        Step(
            ("_perf_sections", "_perf_stretches", "_perf_default_window"),
            later("perf.sections:find"),
            ("ops",),
            ("_perf_setup", "_merged_scores"),
        ),
        Step(
            ("_perf_iterations", "_perf_passes"),
            later("perf.pass_choice:write"),
            ("ops",),
            ("_perf_rows", "_merged_scores", "_perf_cases", "_perf_sections", "_perf_default_window", "_options"),
        ),
    ),
)
