"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject
from ttviz_core.perf import attributes, device_log_csv, device_merge, ops_csv, pass_choice, sections, trace_setup

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("structure",),
    steps=(
        Step(("_perf_rows", "_perf_files"), ops_csv.convert_rows, ("ops",)),
        Step(("_perf_cells",), ops_csv.convert_cells, ("ops",)),
        Step(("_device_markers", "_device_log_facts"), device_log_csv.convert_markers, ("device_log",)),
        Step(("_attribute_fields",), attributes.write, ("ops",), attributes.NEEDS),
        Step(("_perf_setup",), trace_setup.choose, ("ops",), ("_perf_rows", "_perf_files", "_options")),
        Step(("_perf_groups",), device_merge.group_rows, ("ops",), device_merge.NEEDS),
        Step(("_perf_sections", "_perf_stretches", "_perf_default_window"), sections.find, ("ops",), sections.NEEDS),
        Step(pass_choice.TABLES, pass_choice.write, ("ops",), pass_choice.NEEDS),
    ),
)
