"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject, later

SUBJECT = Subject(
    package=Path(__file__).parent,
    steps=(
        Step(
            ("_cluster_chips", "_cluster_links", "_cluster_hosts", "_cluster_notes"),
            later("topology.cluster:convert"),
            ("cluster",),
        ),
    ),
)
