"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.registry import Step, Subject, later

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("perf",),
    steps=(
        Step(("_npe_files",), later("noc.timeline_files:convert_names"), ("timeline",)),
        Step(
            ("_npe_info", "_npe_chips", "_npe_cells", "_npe_zones", "_npe_transfers", "_npe_steps", "_npe_demand"),
            later("noc.timeline:convert"),
            ("timeline",),
        ),
    ),
)
