"""Turns the running graph capture into a report's folder, with ttnn's own importer."""

from __future__ import annotations

import contextlib
import os
import re
import sqlite3
import sysconfig
from pathlib import Path
from typing import Any

_FRAME = re.compile(r'^\s*File "([^"]+)", line \d+', re.MULTILINE)


class _WarningsOnly:
    def __init__(self, logger: Any) -> None:
        self._logger = logger

    def __getattr__(self, name: str) -> Any:
        return (lambda *_, **__: None) if name in ("debug", "info") else getattr(self._logger, name)


def quieten(ttnn: Any) -> None:
    """Recording would otherwise add two lines to the program's output for every operation."""
    for module in (ttnn.decorators, ttnn.graph_report):
        module.logger = _WarningsOnly(module.logger)


def write(ttnn: Any, folder: Path, *, is_outermost: bool, stopped_by: str | None) -> None:
    folder.mkdir()
    capture = folder / "graph_capture.json"
    ttnn.graph.end_graph_capture_to_file(str(capture))
    # Captures nest, and an interrupted operation leaves its own open. Ours ends last, and overwrites the others.
    while is_outermost and ttnn.graph.is_graph_capture_active():
        ttnn.graph.end_graph_capture_to_file(str(capture))
    ttnn.graph_report.import_report(capture, folder)
    ttnn.save_config_to_json_file(folder / "config.json")
    facts = {
        "working_directory": str(Path.cwd()),
        "mock_chip": os.environ.get("TTVIZ_RECORD_MOCK"),
        "stopped_by": stopped_by,
    }
    with contextlib.closing(sqlite3.connect(folder / "db.sqlite")) as database, database:
        known = [(key, value.encode(errors="replace").decode()) for key, value in facts.items() if value]
        database.executemany("INSERT INTO report_metadata (key, value) VALUES (?, ?)", known)
        _add_callers(database)
    for leftover in folder.glob("graph_capture*.json"):
        leftover.unlink()


def _add_callers(database: sqlite3.Connection) -> None:
    """ttnn stores only the files that call it directly, while a tensor may be owned further up the stack."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'source_files'").fetchone():
        return
    traces = database.execute("SELECT DISTINCT stack_trace FROM stack_traces")
    names = {name for (trace,) in traces for name in _FRAME.findall(trace or "")}
    installed = [Path(sysconfig.get_path(kind)).resolve() for kind in ("stdlib", "purelib", "platlib")]
    for path in sorted({Path(name).resolve() for name in names}):
        if path.suffix == ".py" and not any(map(path.is_relative_to, installed)):
            with contextlib.suppress(OSError, UnicodeError):
                row = (path.read_bytes().decode(), str(path))
                database.execute("INSERT OR IGNORE INTO source_files (contents, path) VALUES (?, ?)", row)
                # ttnn's own copy has lost the file's line ends, which a patch needs.
                database.execute("UPDATE source_files SET contents = ? WHERE path = ?", row)
