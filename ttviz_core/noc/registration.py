"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject
from ttviz_core.noc import timeline, timeline_files

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("perf",),
    steps=(
        Step(("_npe_files",), timeline_files.convert_names, ("timeline",)),
        Step(timeline.TABLES, timeline.convert, ("timeline",)),
    ),
)
