"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject
from ttviz_core.structure import link, twins
from ttviz_core.structure.frees import tables as frees
from ttviz_core.structure.layers import in_report, in_trace
from ttviz_core.structure.stacks import lines
from ttviz_core.structure.stacks import tables as stacks

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("memory", "perf"),
    steps=(
        Step(stacks.TABLES, stacks.read_stacks, ("db",), stacks.NEEDS),
        Step(frees.TABLES, frees.write, ("db",), frees.NEEDS),
        Step(("_stack_lines",), lines.write, ("db",), lines.NEEDS),
        Step(("_links", "_link_status"), link.link_reports, ("ops", "db"), link.NEEDS),
        Step(("_link_twins",), twins.write, ("ops", "db"), twins.NEEDS),
        Step(("_call_layers",), in_report.write, ("db",), in_report.NEEDS),
        Step(("_trace_modules",), in_trace.write, ("ops",), in_trace.NEEDS),
    ),
)
