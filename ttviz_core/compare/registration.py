"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Subject

SUBJECT = Subject(package=Path(__file__).parent, reads=("memory", "perf", "structure"))
