"""Folders that the operator shares. Their reports join and leave the library by themselves."""

import threading
import time
from pathlib import Path

from ttviz_core.basics import settings
from ttviz_core.engine.source import Source
from ttviz_core.ingest import detect
from ttviz_core.library import adding, records, run_changes
from ttviz_core.library.batch import batch

_RESCAN_SECONDS = 20
# Linking converts, and a page waits for the scan. What is larger stays apart until a user attaches it.
_MOST_LINKED_BYTES = 64 << 20

_scanning = threading.Lock()
_due: dict[tuple[Path, ...], float] = {}


def refresh_watched(*, force: bool = False) -> None:
    """Cheap to call on every page view: one caller scans now and then, and the others do not wait for it."""
    folders = settings.watched_folders()
    key = (settings.home(), *folders)
    if (not force and time.monotonic() < _due.get(key, 0)) or not _scanning.acquire(blocking=key not in _due):
        return
    try:
        started = time.monotonic()
        _scan(folders)
        # A slow tree is scanned less often, so scanning never takes more than a twentieth of the time.
        _due[key] = time.monotonic() + max(_RESCAN_SECONDS, 20 * (time.monotonic() - started))
    finally:
        _scanning.release()


def _scan(folders: list[Path]) -> None:
    known = {report.base / report.main: report for report in records.reports() if report.location}
    for folder in folders:
        sources = detect.look_through(folder, folder.name, any_yaml=True).sources
        if changed := [source for source in sources if _is_due(source, known.get(source.main))]:
            with batch() as pending:
                for source in changed:
                    pending.stage(source, folder, convert=False, origin="folder", location=str(folder))
                stored = pending.commit()
            if sum(each.report.size_bytes for each in stored) <= _MOST_LINKED_BYTES:
                adding.group(stored)
    if gone := [report for report in known.values() if report.origin == "folder" and _has_left(report, folders)]:
        run_changes.remove(*gone)


def _has_left(report: records.Report, folders: list[Path]) -> bool:
    if report.base not in folders:
        return True
    # A folder that is missing or empty may only be unmounted, so its reports keep their names and labels.
    return not (report.base / report.main).exists() and report.base.is_dir() and any(report.base.iterdir())


def _is_due(source: Source, listed: records.Report | None) -> bool:
    return listed is None or (listed.origin == "folder" and len(listed.files) != len(source.files))
