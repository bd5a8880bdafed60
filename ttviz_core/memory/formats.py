"""How a memory report is recognised, and which files belong to it."""

from pathlib import Path

from ttviz_core.engine.source import Source
from ttviz_core.ingest import side_files, sniff, sqlite_file
from ttviz_core.ingest.formats import Format, Head
from ttviz_core.memory import dry_capture, raw_capture
from ttviz_core.memory.memory_db import is_large

_FACTS = """
    SELECT arch, chips, false AS is_modelled,
        (SELECT max(try_cast(value AS BIGINT)) / 1e9 FROM _metadata WHERE key = 'capture_timestamp_ns') AS recorded
    FROM _memory_facts"""


def _recognises(head: Head) -> bool:
    if not head.data.startswith(sqlite_file.SIGNATURE):
        return False
    with sqlite_file.connect(head.path) as connection:
        if {"operation_id", "name"} <= sqlite_file.columns(connection, "operations"):
            return True
    raise sniff.unusable(head.path, "is a SQLite database, but has no TT-NN operations. Choose a report's db.sqlite")


def _explain(head: Head) -> str | None:
    if head.text.lstrip().startswith(("[", "{")) and '"node_type"' in head.text and '"captured_graph"' not in head.text:
        return (
            "is a graph capture that has not been imported. "
            f"Run `python -m ttnn.graph_report {head.path.name} <folder>` and open that folder."
        )
    return None


def _describe(path: Path, folder_name: str) -> Source:
    files = [("db", path), *(("journal", journal) for journal in sqlite_file.journals(path))]
    if path.stem != "db":
        return Source("memory", path.stem, tuple(files))
    beside = side_files.find(path.parent)
    if (capture := path.with_name(raw_capture.NAME)).is_file():
        beside.append(("capture", capture))
    # Each host of a multi-host run has a config, and a name, of its own.
    is_one_host = sum(role == "config" for role, _ in beside) == 1
    stated_name = side_files.report_name(beside) if is_one_host else None
    return Source("memory", stated_name or folder_name or path.stem, (*files, *beside, *dry_capture.beside(path)))


def _checked(source: Source) -> tuple[str, ...]:
    return ("_calls", "_call_sites") if is_large(source) else ("operations", "tensors", "allocations")


FORMATS = (
    Format(
        role="db",
        recognises=_recognises,
        describe=_describe,
        explain=_explain,
        missing="memory report. Give a db.sqlite, or the folder that holds one. `ttviz record` makes one.",
        facts=_FACTS,
        checked=_checked,
        usual_name="db.sqlite",
        is_live=True,
    ),
)
