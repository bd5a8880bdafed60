"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject
from ttviz_core.structure import link

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("memory", "perf"),
    steps=(Step(("_links", "_link_status"), link.link_reports, ("ops", "db"), link.NEEDS),),
)
