"""The cache folder. Anything in it can be deleted at any time and is made again when needed."""

import functools
import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb

from ttviz_core.basics import settings
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine import checksum, resources

# Nothing in these can change a cached table. All other code counts, so that a new or moved file cannot be missed.
_FRONT_ENDS = {"_app", "agent", "charts", "cli", "demo", "export", "remote", "ui"}
_OWN_FOLDERS = ("cache", "library", "staging")


def root() -> Path:
    return settings.home() / "cache"


@functools.cache
def version() -> str:
    """A digest of the code that writes the cache, so that no change to it can leave stale tables in use."""
    folders = [folder for folder in Path(__file__).parents[1].iterdir() if folder.name not in _FRONT_ENDS]
    files = sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".sql"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode(errors="backslashreplace")).hexdigest()[:20]


def fingerprint(paths: Iterable[Path]) -> str:
    """Changes when one of the files is written, replaced, renamed or removed.

    A file is known by its inode rather than its folder, so an upload that was converted while staged
    keeps its tables when it moves into the library. That move changes its ctime, which therefore counts only for
    the user's own files: one of those can get a deleted file's inode, and from an archive its size and time too.
    """
    own_folders = [settings.home() / name for name in _OWN_FOLDERS]
    states: list[object] = []
    for path in paths:
        try:
            status = path.stat()
        except OSError:
            continue
        changed = None if any(map(path.is_relative_to, own_folders)) else status.st_ctime_ns
        states.append((path.name, status.st_ino or str(path), status.st_size, status.st_mtime_ns, changed))
    return digest(states)


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Holds the lock for `target` and lends a scratch folder beside it, to rename finished work from.

    Readers take no lock. The caller checks again whether another writer finished first.
    """
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        # Under the lock, any scratch folder of this target was left by a killed writer.
        for leftover in target.parent.glob(f".{target.name}.*.tmp"):
            shutil.rmtree(leftover, ignore_errors=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{target.name}.", suffix=".tmp", dir=target.parent))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def ensure_published(targets: Sequence[Path], fill: Callable[[Path], None], *, failure: str) -> None:
    """Makes sure that these Parquet files, all of one folder, are in the cache.

    `fill` writes files of the same names into the folder that it is given. `failure` opens the message of an error.
    """
    if all(map(checksum.is_whole, targets)):
        return
    try:
        with resources.explaining_lack_of_memory(failure), writing(targets[0].with_suffix("")) as scratch:
            if not all(map(checksum.is_whole, targets)):
                fill(scratch)
                count_added(size_of(scratch))
                for target in targets:
                    checksum.publish(scratch / target.name, target)
    except (OSError, duckdb.IOException) as error:
        raise ReportError(
            f"{failure}: {first_line(error)}. Check that {root()} is writable and has space (TTVIZ_HOME moves it)."
        ) from error


def sweep() -> None:
    """Removes the scratch folders of writers that were killed. A live writer holds its target's lock."""
    from filelock import FileLock

    for scratch in root().glob("*/.*.tmp"):
        target = scratch.with_name(scratch.name[1:].rsplit(".", 2)[0])
        with suppress(OSError), FileLock(f"{target}.lock", timeout=0):
            shutil.rmtree(scratch, ignore_errors=True)
    for spill in Path(tempfile.gettempdir()).glob(f"{_spill_prefix()}*"):
        owner = spill.name.split("-")[-2]
        if owner.isdecimal() and _has_ended(int(owner)):
            shutil.rmtree(spill, ignore_errors=True)


def _has_ended(process_id: int) -> bool:
    # Only on POSIX is signal 0 a harmless question.
    if os.name != "posix":
        return False
    try:
        os.kill(process_id, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, ProcessLookupError)
    return False


def touch(folder: Path) -> None:
    """Marks a folder of the cache as just used."""
    with suppress(OSError):
        os.utime(folder)


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@dataclass
class Total:
    """The size of the cache when it was last measured, plus all that was added since."""

    size_bytes: int = 0
    measured_at: float = 0


@contextmanager
def running_total() -> Iterator[Total]:
    """Lends the total, which all processes share, and stores it again."""
    from filelock import FileLock

    path = settings.home() / "cache.size"
    with FileLock(f"{path}.lock"):
        try:
            size, measured_at = path.read_text(encoding="ascii").split()
            total = Total(int(size), float(measured_at))
        except (FileNotFoundError, ValueError):
            total = Total()
        yield total
        path.write_text(f"{total.size_bytes} {total.measured_at}", encoding="ascii")


def count_added(size_bytes: int) -> None:
    with suppress(OSError), running_total() as total:
        total.size_bytes += size_bytes


def spill_folder() -> Path:
    """A private name for one database's temporary files. DuckDB creates and removes the folder."""
    return Path(tempfile.gettempdir()) / f"{_spill_prefix()}{os.getpid()}-{os.urandom(12).hex()}"


def _spill_prefix() -> str:
    # Containers can share a temporary folder, but not their process ids.
    return f"ttviz-spill-{digest([platform.node()])}-"
