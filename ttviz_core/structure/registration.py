"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject, later

_STACKS = ("_stack_traces", "_source_files", "_operations", "_input_tensors", "_output_tensors")

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("memory", "perf"),
    steps=(
        Step(
            ("_stack_modules", "_tensor_names", "_tensor_holds"),
            later("structure.stacks.tables:read_stacks"),
            ("db",),
            _STACKS,
        ),
        Step(("_source_edits", "_output_holds"), later("structure.frees.tables:write"), ("db",), _STACKS),
        Step(("_stack_lines",), later("structure.stacks.lines:write"), ("db",), ("_stack_traces", "_source_files")),
        Step(
            ("_links", "_link_status"),
            later("structure.link:link_reports"),
            ("ops", "db"),
            ("_graph_scopes", "_executions", "_devices", "_perf_sequence", "_shape_key"),
        ),
        Step(
            ("_link_twins",),
            later("structure.twins:write"),
            ("ops", "db"),
            ("_links", "_perf_sequence", "_perf_passes"),
        ),
        Step(
            ("_call_layers",),
            later("structure.layers.in_report:write"),
            ("db",),
            ("_calls", "_input_tensors", "_output_tensors", "_tensors"),
        ),
        Step(
            ("_module_runs",),
            later("structure.layers.in_trace:write"),
            ("ops",),
            ("_merged_scores", "_perf_rows", "_perf_cases", "_perf_sections", "_perf_stretches", "_perf_passes"),
        ),
    ),
)
