"""The stored reports: one folder each under `TTVIZ_HOME/library`, with a small JSON record.

A report opened by path is only referenced. One that was uploaded keeps its files in its folder.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import orjson

from ttviz_core import settings
from ttviz_core.errors import ReportError, first_line
from ttviz_core.ingest import archive, detect
from ttviz_core.ingest.sniff import Content, NotAnInput, sniff
from ttviz_core.ingest.source import Kind, Source
from ttviz_core.queries import report_facts

FORMAT_VERSION = 1

_RECORD = "report.json"
_MAX_NAME_CHARS = 120
_ABANDONED_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True, kw_only=True)
class Report:
    """`files` are roles and paths, relative to `location`: a folder or archive of the user's, or else the stored files."""

    id: str
    name: str
    kind: Kind
    origin: str
    location: str | None
    files: list[list[str]]
    added: str
    recorded: str
    size_bytes: int
    chip: str | None = None
    is_modelled: bool = False
    former_names: list[str] = field(default_factory=list)

    @property
    def main(self) -> str:
        return self.files[0][1]

    @property
    def folder(self) -> Path:
        return root() / self.id

    def source(self) -> Source:
        base = Path(self.location) if self.location else self.folder / "files"
        if base.is_file():
            base = archive.unpacked(base)
        if not (base / self.main).is_file():
            raise ReportError(
                f"{self.name} is no longer at {Path(self.location or base, self.main)}. "
                "Put it back, or remove it from the library and open it again."
            )
        return detect.reopen(Source(self.kind, self.name, tuple((role, base / path) for role, path in self.files)))


@dataclass
class Added:
    """`problems` are the files that were passed over while others were added."""

    reports: list[Report] = field(default_factory=list)
    problems: list[ReportError] = field(default_factory=list)


def root() -> Path:
    return settings.home() / "library"


def reports() -> list[Report]:
    """Newest first."""
    found = (_read(record) for record in root().glob(f"[!.]*/{_RECORD}"))
    return sorted((report for report in found if report), key=lambda report: (report.added, report.name), reverse=True)


def find(name: str) -> Report | None:
    """By name; failing that by a former name, so that links outlive a rename."""
    known = reports()
    return next((r for r in known if r.name == name), None) or next((r for r in known if name in r.former_names), None)


def require(name: str) -> Report:
    if report := find(name):
        return report
    raise ReportError(f"The library has no report named {name!r}. Run `ttviz list` to see the names.")


def add_path(path: Path, *, name: str | None = None) -> Added:
    """References every report in a file, folder or archive."""
    search = detect.search(path)
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 - keeps the user's own links unresolved
    is_archive = path.is_file() and search.folder != path.parent
    return _add_all(search, origin="path", location=path if is_archive else search.folder, name=name)


def add_files(files: Iterable[tuple[str, IO[bytes]]], *, origin: str = "upload") -> Added:
    """Stores a copy of every report among these files. Names may hold folders; archives are unpacked."""
    with _staging() as staging:
        received = staging / "received"
        unpacker = archive.Unpacker(received, "The upload")
        for name, stream in files:
            unpacker.add(name, stream)
        paths = [path for path in received.rglob("*") if path.is_file()]
        if not paths:
            raise ReportError("The upload holds no files. Choose a report's folder, file or archive.")
        if len(paths) == 1:
            sniff(paths[0])  # A lone file gets its own message, not the one for a folder.
        for path in paths:
            if _is_archive(path):
                packed = path.rename(staging / path.name)
                archive.unpack(packed, path.with_name(detect.archive_stem(path.name)))
                packed.unlink()
        search = detect.search_folder(received, paths[0].name if len(paths) == 1 else "upload")
        return _add_all(search, origin=origin, location=None, name=None)


def rename(report: Report, name: str) -> Report:
    name = _tidy_name(name)
    if not name:
        raise ReportError("A report needs a name. Type at least one character.")
    with _locked():
        if any(other.name == name and other.id != report.id for other in reports()):
            raise ReportError(f"The library already has a report named {name!r}. Choose another name.")
        report = _read(report.folder / _RECORD) or report
        former = [old for old in dict.fromkeys([*report.former_names, report.name]) if old != name]
        renamed = replace(report, name=name, former_names=former)
        _write(renamed, renamed.folder)
    return renamed


def remove(report: Report) -> None:
    """Deletes the record and any stored copy. Files that the record only points to are never touched."""
    with _staging() as staging, _locked():
        if report.folder.is_dir():
            report.folder.rename(staging / "removed")


def _is_archive(path: Path) -> bool:
    try:
        return sniff(path) is Content.ARCHIVE
    except ReportError:
        return False


def _add_all(search: detect.Search, *, origin: str, location: Path | None, name: str | None) -> Added:
    added = Added(problems=[problem for problem in search.problems if not isinstance(problem, NotAnInput)])
    failures: list[ReportError] = []
    for source in search.sources:
        try:
            added.reports.append(_add(replace(source, name=name or source.name), search.folder, origin, location))
        except ReportError as failure:
            failures.append(failure)
    if not added.reports:
        raise failures[0]
    added.problems += failures
    return added


def _add(source: Source, base: Path, origin: str, location: Path | None) -> Report:
    relative = {path: path.relative_to(base if location else source.main.parent) for path in source.paths()}
    facts = report_facts.read(source)
    report = Report(
        id=os.urandom(6).hex(),
        name=source.name,
        kind=source.kind,
        origin=origin,
        location=str(location) if location else None,
        files=[[role, relative[path].as_posix()] for role, path in source.files],
        added=datetime.now(UTC).isoformat(timespec="seconds"),
        recorded=facts.recorded.isoformat(timespec="seconds"),
        size_bytes=source.size_bytes(),
        chip=facts.chip,
        is_modelled=facts.is_modelled,
    )
    with _staging() as staging:
        folder = staging / "report"
        folder.mkdir()
        for path in [] if location else source.paths():
            _store(path, folder / "files" / relative[path])
        with _locked():
            known = reports()
            if location and (same := next((other for other in known if _same_file(other, report)), None)):
                return same
            report = replace(report, name=_free_name(source.name, {other.name for other in known}))
            _write(report, folder)
            folder.rename(report.folder)
    return report


def _same_file(one: Report, other: Report) -> bool:
    return bool(one.location) and Path(one.location or "", one.main) == Path(other.location or "", other.main)


def _store(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(path, target)
    except OSError:
        shutil.copy2(path, target)


def _tidy_name(name: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in name).split())[:_MAX_NAME_CHARS]


def _free_name(wanted: str, taken: set[str]) -> str:
    base = _tidy_name(wanted) or "report"
    return next(name for n in range(1, len(taken) + 2) if (name := base if n == 1 else f"{base} ({n})") not in taken)


def _read(record: Path) -> Report | None:
    """None when the record was removed meanwhile."""
    try:
        data = orjson.loads(record.read_bytes())
        if data["format_version"] > FORMAT_VERSION:
            raise ReportError(
                f"{record} was written by a newer ttviz, and was left untouched. "
                "Upgrade ttviz, or set TTVIZ_HOME to another folder."
            )
        known = {key.name: data[key.name] for key in fields(Report) if key.name in data}
        # The folder's own name is the id, so that no record can point a deletion elsewhere.
        return Report(**known | {"id": record.parent.name})
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ReportError(
            f"The library record {record} is damaged ({first_line(error)}). Move its folder out of the library."
        ) from error


def _write(report: Report, folder: Path) -> None:
    draft = folder / f".{_RECORD}"
    with draft.open("wb") as file:
        file.write(orjson.dumps({"format_version": FORMAT_VERSION, **asdict(report)}, option=orjson.OPT_INDENT_2))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / _RECORD)


@contextmanager
def _writable() -> Iterator[None]:
    try:
        root().mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise ReportError(
            f"The library in {root()} could not be changed: {first_line(error)}. "
            "Free some space, or set TTVIZ_HOME to a writable folder."
        ) from error


@contextmanager
def _locked() -> Iterator[None]:
    from filelock import FileLock

    with _writable(), FileLock(settings.home() / "library.lock"):
        yield


@contextmanager
def _staging() -> Iterator[Path]:
    """A scratch folder on the library's disk. A report appears, or goes, by one rename from or to it."""
    with _writable():
        parent = settings.home() / "staging"
        parent.mkdir(exist_ok=True)
        _sweep(parent)
        with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as staging:
            yield Path(staging)


def _sweep(parent: Path) -> None:
    """Clears what killed processes left behind."""
    for leftover in parent.iterdir():
        try:
            if datetime.now(UTC).timestamp() - leftover.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(leftover, ignore_errors=True)
        except FileNotFoundError:
            continue
