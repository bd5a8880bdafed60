"""The library's records. A report appears, changes or goes by one rename, so a crash never leaves half of one."""

import functools
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Set
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import orjson

from ttviz_core.basics import atomic, settings
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.basics.kinds import KIND_LABELS, Kind
from ttviz_core.engine import cache
from ttviz_core.engine.source import Source
from ttviz_core.ingest import archive, detect
from ttviz_core.library import run_file

# Of one record. The library as a whole has the format of its `run_file`.
FORMAT_VERSION = 1
MAX_NAME_CHARS = 120

_RECORD = "report.json"
_REMEMBERED_RECORDS = 8192


@dataclass(frozen=True, kw_only=True)
class Report:
    """`files` are roles and paths within `location`, a folder or archive of the user's, or else within `stored`.

    `origin` is `path`, `copy`, `upload`, `demo`, `sync`, or `folder` for a folder that the operator shares.
    `remote` is where a synced report came from. `labels` are those of its run.
    """

    id: str
    name: str
    kind: Kind
    origin: str
    location: str | None
    stored: str = "files"
    files: list[list[str]]
    added: str
    recorded: str
    size_bytes: int
    chip: str | None = None
    is_modelled: bool = False
    owner: str | None = None
    remote: dict[str, Any] | None = None
    labels: dict[str, str] = field(default_factory=dict)
    former_names: list[str] = field(default_factory=list)

    @property
    def main(self) -> str:
        return self.files[0][1]

    @property
    def folder(self) -> Path:
        return root() / self.id

    @property
    def base(self) -> Path:
        return Path(self.location) if self.location else self.folder / self.stored

    def source(self) -> Source:
        base = archive.unpacked(self.base) if self.base.is_file() else self.base
        if not (base / self.main).is_file():
            raise ReportError(
                f"{self.name} is no longer at {self.base / self.main}. "
                "Put it back, or remove it from the library and open it again."
            )
        return detect.reopen(Source(self.kind, self.name, tuple((role, base / path) for role, path in self.files)))


class _Damaged(ReportError):
    pass


def root() -> Path:
    return settings.home() / "library"


def _read_all() -> tuple[list[Report], list[ReportError]]:
    found: list[Report] = []
    problems = [problem] if (problem := run_file.read()[1]) else []
    library = root()
    for folder in library.glob("[!.]*"):
        try:
            if report := _read(library, folder.name):
                found.append(report)
        except _Damaged as damage:
            problems.append(damage)
    return found, problems


def reports() -> list[Report]:
    """Newest first. A damaged record does not hide the others; `damaged` names it."""
    return sorted(_read_all()[0], key=lambda report: (report.added, report.name), reverse=True)


def damaged() -> list[ReportError]:
    return _read_all()[1]


def find(name: str) -> Report | None:
    """By name; failing that by a former name, so that links outlive a rename."""
    known = reports()
    return next((r for r in known if r.name == name), None) or next((r for r in known if name in r.former_names), None)


def require(name: str) -> Report:
    if report := find(name):
        return report
    raise ReportError(f"The library has no report named {name!r}. Run `ttviz list` to see the names.")


def renamed(report: Report, name: str) -> Report:
    former = [old for old in dict.fromkeys([*report.former_names, report.name]) if old != name]
    return replace(report, name=name, former_names=former)


def new_id() -> str:
    return os.urandom(6).hex()


def remove(removed: Iterable[Report]) -> None:
    """Deletes the records and any stored copies. Files that a record only points to are never touched."""
    with staging() as scratch, locked():
        for report in removed:
            if report.folder.is_dir():
                report.folder.rename(scratch / report.id)


def current(report: Report) -> Report:
    if found := _read(root(), report.id):
        return found
    raise ReportError(f"{report.name} has been removed from the library meanwhile. Add it again.")


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def tidy_name(name: str) -> str:
    return one_line(name)[:MAX_NAME_CHARS]


def free_name(wanted: str, taken: Set[str]) -> str:
    """`taken` includes former names, so that an old link never shows another report."""
    name = base = tidy_name(wanted) or "report"
    number = 1
    while name in taken:
        number += 1
        name = f"{base} ({number})"
    return name


def _read(library: Path, report_id: str) -> Report | None:
    """None when the record was removed meanwhile."""
    # Plain strings, because this runs for every record on every page view, and making a Path costs as much as reading.
    record = f"{library}{os.sep}{report_id}{os.sep}{_RECORD}"
    try:
        with open(record, "rb", buffering=0) as file:  # noqa: PTH123
            return _parse(record, report_id, file.read())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise _Damaged(
            f"The library record {record} is damaged ({first_line(error)}). "
            "Add its report again, then delete that folder."
        ) from error


@functools.lru_cache(maxsize=_REMEMBERED_RECORDS)
def _parse(record: str, report_id: str, content: bytes) -> Report:
    data = orjson.loads(content)
    if data["format_version"] > FORMAT_VERSION:
        raise run_file.newer(record)
    known: dict[str, Any] = {key.name: data[key.name] for key in fields(Report) if key.name in data}
    # The folder's own name is the id, so that no record can point a deletion elsewhere.
    report = replace(Report(**known), id=report_id)
    if not _is_sound(report):
        raise ValueError("a field has the wrong type")
    return report


def _is_sound(report: Report) -> bool:
    texts = (report.name, report.added, report.recorded, report.stored, report.main, report.location or "")
    files = [part for role, path in report.files for part in (role, path)]
    return (
        report.kind in KIND_LABELS
        and isinstance(report.size_bytes, int)
        and isinstance(report.labels, dict)
        and isinstance(report.remote, dict | None)
        and all(isinstance(text, str) for text in (*texts, *files, *report.labels.values(), *report.former_names))
    )


def write(report: Report, folder: Path | None = None) -> Report:
    with atomic.replacing((folder or report.folder) / _RECORD) as draft:
        draft.write_bytes(
            orjson.dumps({"format_version": FORMAT_VERSION, **asdict(report)}, option=orjson.OPT_INDENT_2)
        )
    return report


@contextmanager
def _writable() -> Iterator[None]:
    try:
        reports()  # Refuses a library of a newer version before anything in it is touched.
        root().mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise ReportError(
            f"The library in {root()} could not be changed: {first_line(error)}. "
            "Free some space, or set TTVIZ_HOME to a writable folder."
        ) from error


@contextmanager
def locked() -> Iterator[None]:
    from filelock import FileLock

    with _writable(), FileLock(settings.home() / "library.lock"):
        yield


def recover() -> None:
    """Clears away what killed processes left half done. A library that cannot be changed is left as it is."""
    with suppress(OSError, ReportError):
        if any(_staging_root().iterdir()):
            with _writable(), _staging_lock():
                _clear_leftovers()


def _staging_lock() -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(settings.home() / "staging.lock")


def _staging_root() -> Path:
    return settings.home() / "staging"


def _clear_leftovers() -> None:
    from filelock import FileLock

    has_cleared = False
    for leftover in _staging_root().iterdir():
        with suppress(OSError), FileLock(leftover / "lock", timeout=0):
            shutil.rmtree(leftover, ignore_errors=True)
            has_cleared = True
    if has_cleared:
        with suppress(OSError):
            cache.sweep()  # Their processes may have died while converting.


@contextmanager
def staging() -> Iterator[Path]:
    """A scratch folder on the library's disk. Its lock tells it from those that killed processes left behind."""
    from filelock import FileLock

    parent = _staging_root()
    with _writable():
        parent.mkdir(exist_ok=True)
        with _staging_lock():
            _clear_leftovers()
            folder = Path(tempfile.mkdtemp(dir=parent))
            lock = FileLock(folder / "lock")
            lock.acquire()
        try:
            (folder / "work").mkdir()
            yield folder / "work"
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.release()
