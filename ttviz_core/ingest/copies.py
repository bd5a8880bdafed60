"""Unpacked copies of a user's files, kept in the cache and made again if anything has changed them."""

import shutil
from collections.abc import Callable
from pathlib import Path

from ttviz_core import cache
from ttviz_core.errors import ReportError, first_line


def kept(original: Path, key: str, fill: Callable[[Path], object]) -> Path:
    """The cached folder that `fill` has written into."""
    folder = cache.root() / key / "files"
    seal = folder.with_name("seal")
    if _is_sealed(folder, seal):
        return folder
    try:
        with cache.writing(folder) as scratch:
            if not _is_sealed(folder, seal):
                (fresh := scratch / "files").mkdir()
                fill(fresh)
                shutil.rmtree(folder, ignore_errors=True)
                seal.write_bytes(_state(fresh))
                fresh.rename(folder)
    except OSError as error:
        raise ReportError(
            f"{original.name} could not be unpacked into {cache.root()}: {first_line(error)}. "
            "Free some space, or set TTVIZ_HOME to a writable folder."
        ) from error
    return folder


def _state(folder: Path) -> bytes:
    return cache.fingerprint(sorted(path for path in folder.rglob("*") if path.is_file())).encode()


def _is_sealed(folder: Path, seal: Path) -> bool:
    try:
        return folder.is_dir() and seal.read_bytes() == _state(folder)
    except OSError:
        return False
