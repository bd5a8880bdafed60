"""Unpacked copies of a user's files, kept in the cache and made again if anything has changed them."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine import cache

_recipes: dict[Path, tuple[Path, str, Callable[[Path], object]]] = {}


def restore(paths: Iterable[Path]) -> None:
    """Makes again any of these files that is such a copy and has left the cache since."""
    for folder in _recipes.keys() & {folder for path in paths for folder in path.parents}:
        original, key, fill = _recipes[folder]
        if original.is_file() and key.endswith(cache.fingerprint([original])):
            kept(original, key, fill)


def kept(original: Path, key: str, fill: Callable[[Path], object]) -> Path:
    """The cached folder that `fill` has written into. `key` ends in the fingerprint of the original."""
    folder = cache.root() / key / "files"
    _recipes[folder] = (original, key, fill)
    seal = folder.with_name("seal")
    if _is_sealed(folder, seal):
        return folder
    try:
        with cache.writing(folder) as scratch:
            if not _is_sealed(folder, seal):
                (fresh := scratch / "files").mkdir()
                fill(fresh)
                cache.count_added(cache.size_of(fresh))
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
