"""The timelines of a folder, and what their names and manifest say about them."""

import re
from pathlib import Path

from ttviz_core.basics.hardware import CALLS_PER_PROGRAM
from ttviz_core.engine.job import Job
from ttviz_core.ingest import documents, side_files

FOLDER = "npe_viz"

_MANIFEST = "manifest.json"
_EXTENSION = re.compile(r"(\.(json|npeviz|zst|gz))+$", re.IGNORECASE)
_PART = re.compile(r"_split_\d+$")
_NAME = re.compile(r"(.*)_ID(\d{1,15})(?:_traceID(\d{1,18}))?(?:_split_\d+)?")
_MAX_CALL_COUNT = 1 << 53


def stem(path: Path) -> str:
    return _EXTENSION.sub("", path.name) or path.name


def listed(folder: Path, timelines: list[Path]) -> list[tuple[str, Path]]:
    """In op order. The parts of a split timeline lose transfers, so they are hidden when the whole file is there."""
    stems = {stem(path) for path in timelines}
    kept = [path for path in timelines if not (_PART.search(stem(path)) and _PART.sub("", stem(path)) in stems)]
    kept.sort(key=lambda path: (int(match[2]) if (match := _NAME.fullmatch(stem(path))) else 0, path.name))
    manifest = [("manifest", folder / _MANIFEST)] if (folder / _MANIFEST).is_file() else []
    return [*(("timeline", path) for path in kept), *manifest]


def beside_trace(report_folder: Path) -> list[tuple[str, Path]]:
    folder = report_folder / FOLDER
    paths = folder.iterdir() if folder.is_dir() else ()
    timelines = [
        p for p in paths if p.is_file() and p.name != _MANIFEST and p.name[0] != "." and _EXTENSION.search(p.name)
    ]
    return listed(folder, timelines) if timelines else []


def convert_names(job: Job) -> None:
    counts = {}
    notes: list[str] = []
    for manifest in job.source.paths("manifest"):
        entries = side_files.read(manifest, list, notes)
        for entry in entries:
            count = documents.number(entry.get("global_call_count")) if isinstance(entry, dict) else None
            if count is not None and count.is_integer() and 0 <= count < _MAX_CALL_COUNT:
                counts[str(entry.get("file"))] = int(count)
        if len(counts) < len(entries):
            notes.append(
                f"{manifest.name} lacks a call count in some entries, so file names tell those timelines' ops."
            )
    rows = []
    for number, path in enumerate(job.source.paths("timeline"), 1):
        match = _NAME.fullmatch(stem(path))
        trace = divmod(int(match[3]), 1 << 32) if match and match[3] else (None, None)
        rows.append(
            {
                "timeline_id": number,
                "name": stem(path),
                "call_count": counts.get(path.name, int(match[2]) * CALLS_PER_PROGRAM if match else None),
                "trace_id": trace[0],
                "replay_id": trace[1],
                "notes": notes,
            }
        )
    job.write_rows("_npe_files", rows)
