"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject
from ttviz_core.structure import link
from ttviz_core.structure.stacks import tables as stacks

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("memory", "perf"),
    steps=(
        Step(stacks.TABLES, stacks.read_stacks, ("db",), stacks.NEEDS),
        Step(("_links", "_link_status"), link.link_reports, ("ops", "db"), link.NEEDS),
    ),
)
