"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject
from ttviz_core.topology import cluster

SUBJECT = Subject(package=Path(__file__).parent, steps=(Step(cluster.TABLES, cluster.convert, ("cluster",)),))
