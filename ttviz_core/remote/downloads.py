"""Where fetched files wait until their report is whole. What has arrived outlives a cancel, a cut or a crash."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ttviz_core.basics import progress, settings
from ttviz_core.engine import cache
from ttviz_core.remote.listing import RemoteReport, Stamp

_ABANDONED_SECONDS = 14 * 24 * 3600


def root() -> Path:
    return settings.home() / "downloads"


class Downloads:
    """One report's files. Each is named for its version and appears by a rename, so being there means being whole."""

    def __init__(self, report: RemoteReport) -> None:
        self.folder = root() / cache.digest([report.key])

    def path(self, name: str, stamp: Stamp) -> Path:
        return self.folder / cache.digest([name, *stamp])

    def keep_only(self, files: dict[str, Stamp]) -> None:
        wanted = {self.path(name, stamp) for name, stamp in files.items()}
        for path in set(self.folder.glob("*")) - wanted:
            path.unlink()

    def write(self, name: str, stamp: Stamp, chunks: Iterable[bytes]) -> None:
        self.folder.mkdir(exist_ok=True)
        part = self.folder / "part"
        try:
            with part.open("wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            os.utime(part, ns=(stamp.mtime_ns, stamp.mtime_ns))
            part.replace(self.path(name, stamp))
        finally:
            part.unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def held(report: RemoteReport) -> Iterator[Downloads]:
    """Waits for any other sync of the same report, whose work then need not be done again."""
    waiting = Downloads(report)
    root().mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{waiting.folder}.lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            progress.report(f"Waiting for another sync of {report.name}", 0)
    try:
        yield waiting
    finally:
        lock.release()


def sweep() -> None:
    """Drops what was left by syncs that nobody came back to."""
    for folder in root().glob("*/"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                with FileLock(f"{folder}.lock", timeout=0):
                    shutil.rmtree(folder)
