"""Parquet has no checksum of its own, so a changed byte in a cached table could pass for another figure."""

import functools
import hashlib
from pathlib import Path


def publish(finished: Path, target: Path) -> None:
    """Moves a finished table into the cache. The caller holds the lock for it."""
    _record(target).write_bytes(_checksum(finished))
    finished.replace(target)


def is_whole(path: Path) -> bool:
    """Whether the table is as it was published. Each version of a file is read once in a process."""
    try:
        status = path.stat()
        return _record(path).read_bytes() == _known(path, status.st_ino, status.st_size, status.st_mtime_ns)
    except OSError:
        return False


def _record(path: Path) -> Path:
    return path.with_suffix(".sha256")


@functools.lru_cache(maxsize=4096)
def _known(path: Path, *_version: int) -> bytes:
    return _checksum(path)


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
