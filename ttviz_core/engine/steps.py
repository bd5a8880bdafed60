"""The Python steps that fill the model's declared tables."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ttviz_core.analysis import cluster, device_merge, iterations, link, sections, trace_setup
from ttviz_core.ingest import (
    captured_graph,
    device_log,
    memory_buffers,
    memory_db,
    ops_csv,
    timeline,
    timeline_files,
)
from ttviz_core.ingest.job import Job

if TYPE_CHECKING:
    from ttviz_core.engine.database import Database


@dataclass(frozen=True)
class Step:
    """`roles` are the files it cannot run without; while one is absent, its tables are empty.

    `needs` are the relations that it queries.
    """

    tables: tuple[str, ...]
    run: Callable[[Job], None]
    roles: tuple[str, ...]
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Derivation:
    """A step of a higher layer, which may query any view of the run. It depends on every report and option."""

    tables: tuple[str, ...]
    run: Callable[[Job, "Database"], None]
    roles: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()


_STEPS = (
    *(
        Step((table,), functools.partial(memory_db.copy_table, table=table), ("db",))
        for table in memory_db.COPIED_TABLES
    ),
    Step(("_tensors",), memory_db.convert_tensors, ("db",)),
    Step(("_config", "_operation_history", "_memory_facts"), memory_db.convert_side_files, ("db",), ("_devices",)),
    Step(("_buffer_spans",), memory_buffers.convert_buffers, ("db",)),
    Step(("_chunk_spans",), memory_buffers.convert_chunks, ("db",)),
    Step(("_graph_events", "_graph_scopes"), captured_graph.convert_graphs, ("db",)),
    Step(("_perf_rows", "_perf_files"), ops_csv.convert_rows, ("ops",)),
    Step(("_perf_cells",), ops_csv.convert_cells, ("ops",)),
    Step(("_device_markers", "_device_log_facts"), device_log.convert_markers, ("device_log",)),
    Step(("_npe_files",), timeline_files.convert_names, ("timeline",)),
    Step(timeline.TABLES, timeline.convert, ("timeline",)),
    Step(cluster.TABLES, cluster.convert, ("cluster",)),
    Step(("_perf_setup",), trace_setup.choose, ("ops",), ("_perf_rows", "_options")),
    Step(("_perf_groups",), device_merge.group_rows, ("ops",), device_merge.NEEDS),
    Step(("_perf_sections", "_perf_stretches", "_perf_default_window"), sections.find, ("ops",), sections.NEEDS),
    Step(("_perf_iterations",), iterations.find, ("ops",), iterations.NEEDS),
    Step(("_links", "_link_status"), link.link_reports, ("ops", "db"), link.NEEDS),
)

STEP_BY_TABLE: dict[str, Step | Derivation] = {table: step for step in _STEPS for table in step.tables}


def add(step: Derivation) -> None:
    STEP_BY_TABLE.update(dict.fromkeys(step.tables, step))
