"""What the engine is told about this subject."""

import functools
from pathlib import Path

from ttviz_core.engine.registry import Step, Subject
from ttviz_core.memory import captured_graph, dry_capture, memory_buffers, memory_db

SUBJECT = Subject(
    package=Path(__file__).parent,
    reads=("structure",),
    steps=(
        *(
            Step((table,), functools.partial(memory_db.copy_table, table=table), ("db",))
            for table in memory_db.COPIED_TABLES
        ),
        Step(("_tensors",), memory_db.convert_tensors, ("db",)),
        Step(
            ("_config", "_operation_history", "_memory_facts"),
            memory_db.convert_side_files,
            ("db",),
            ("_devices", "_metadata"),
        ),
        Step(("_buffer_spans",), memory_buffers.convert_buffers, ("db",)),
        Step(("_chunk_spans",), memory_buffers.convert_chunks, ("db",)),
        Step(("_graph_events", "_graph_scopes"), captured_graph.convert_graphs, ("db",)),
        Step(("_dry_matches", "_dry_launches", "_dry_scratch"), dry_capture.convert, ("db", dry_capture.ROLE)),
        Step(("_dry_twins",), dry_capture.pair_launches, ("db", dry_capture.ROLE), ("_paired_launches",)),
    ),
)
