"""Keeps the cache within its limit. A running total spares most conversions from measuring every folder."""

import functools
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ttviz_core.basics import settings
from ttviz_core.engine import cache

# Leaves room, or a full cache would be measured again at the next conversion.
_FILL_AFTER_EVICTING = 0.9
# The total misses what was deleted by hand, and what a killed process had not yet added.
_TRUSTED_SECONDS = 3600


def evict(keep: Iterable[Path]) -> None:
    """Removes the least recently used folders if the cache is over its limit.

    Folders in `keep`, and those being written, stay even if that leaves it over.
    """
    _sweep_once(cache.root())
    limit = settings.max_cache_bytes()
    with suppress(OSError), cache.running_total() as total:
        if total.size_bytes > limit or abs(time.time() - total.measured_at) > _TRUSTED_SECONDS:
            cache.sweep()
            total.size_bytes, total.measured_at = _shrink(limit, set(keep)), time.time()


@functools.cache
def _sweep_once(_root: Path) -> None:
    cache.sweep()


def _shrink(limit: int, kept: set[Path]) -> int:
    """Returns the bytes that are left."""
    folders = []
    for folder in cache.root().iterdir():
        with suppress(OSError):
            folders.append((folder.stat().st_mtime, cache.size_of(folder), folder))
    left = sum(size for _, size, _ in folders)
    if left <= limit:
        return left
    for _, size, folder in sorted(folders):
        is_being_written = any(folder.glob(".*.tmp"))
        if left > limit * _FILL_AFTER_EVICTING and folder not in kept and not is_being_written:
            shutil.rmtree(folder, ignore_errors=True)
            left -= size
    return left
