"""Adding reports. Each is converted far enough to show damage before its record is written."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.source import Source
from ttviz_core.ingest import archive, detect
from ttviz_core.ingest.compression import Allowance
from ttviz_core.ingest.sniff import ARCHIVE, sniff
from ttviz_core.library import records, report_facts
from ttviz_core.library.records import Report


@dataclass
class Added:
    """`problems` are the files that were passed over while others were added."""

    reports: list[Report] = field(default_factory=list)
    problems: list[ReportError] = field(default_factory=list)


def add_path(path: Path, *, name: str | None = None) -> Added:
    """References every report in a file, folder or archive."""
    search = detect.search(path)
    path = Path(os.path.normpath(path.expanduser().absolute()))
    is_archive = path.is_file() and search.folder != path.parent
    search.sources = [replace(source, name=name or source.name) for source in search.sources]
    return _add_all(search, origin="path", location=str(path if is_archive else search.folder))


def add_files(files: Iterable[tuple[str, IO[bytes]]], *, origin: str = "upload", owner: str | None = None) -> Added:
    """Stores a copy of every report among these files. Names may hold folders; archives are unpacked."""
    with records.staging() as staging:
        received = staging / "received"
        unpacker = archive.Unpacker(received, Allowance("The upload"))
        for name, stream in files:
            unpacker.add(name, stream)
        paths = [path for path in received.rglob("*") if path.is_file()]
        if not paths:
            raise ReportError("The upload holds no files. Choose a report's folder, file or archive.")
        if len(paths) == 1:
            sniff(paths[0])  # A lone file gets its own message, not the one for a folder.
        (staging / "packed").mkdir()
        archives = list(filter(_is_archive, paths))
        # They share one allowance, or many small ones would multiply the limits.
        allowance = Allowance("The upload", sum(path.stat().st_size for path in archives))
        for path in archives:
            packed = path.rename(staging / "packed" / path.name)
            archive.unpack(packed, path.with_name(detect.archive_stem(path.name)), allowance)
            packed.unlink()
        search = detect.search_folder(received, paths[0].name if len(paths) == 1 else "upload")
        return _add_all(search, origin=origin, location=None, owner=owner)


def store_synced(
    files: Mapping[str, Path], *, name: str, remote: dict[str, Any], owner: str | None = None, convert: bool = True
) -> list[Report]:
    """Stores the reports among fetched files, in place of the earlier copies with the same `remote["key"]`.

    `files` gives each one's path within the report's folder, and where it is now. They are hard-linked or copied.
    Names and labels of earlier copies are kept. `remote["parts"]` is set to the number of reports.
    """
    with records.staging() as folder:
        for relative, path in files.items():
            _store(path, folder / relative)
        search = detect.search_folder(folder, name)
        if search.damage:
            raise search.damage[0]
        first, *others = search.sources
        # Files that no report reads are kept too, or the next sync would fetch them again.
        read = {path for source in search.sources for path in source.paths()}
        unread = [("unread", folder / relative) for relative in files if folder / relative not in read]
        sources = [replace(first, name=first.name if others else name, files=(*first.files, *unread)), *others]
        fields = {"origin": "sync", "location": None, "remote": remote | {"parts": len(sources)}, "owner": owner}
        return [add(source, folder, convert=convert, **fields) for source in sources]


def _is_archive(path: Path) -> bool:
    try:
        return sniff(path) == ARCHIVE
    except ReportError:
        return False


def _add_all(search: detect.Search, **fields: Any) -> Added:
    def add_one(source: Source) -> Report:
        base = search.folder if fields["location"] else Path(os.path.commonpath([p.parent for p in source.paths()]))
        return add(source, base, **fields)

    return add_each(search, add_one)


def add_each(search: detect.Search, add_one: Callable[[Source], Report]) -> Added:
    """One bad report does not stop the others. It is an error only if none could be added."""
    added = Added(problems=search.damage)
    failures: list[ReportError] = []
    for source in search.sources:
        try:
            added.reports.append(add_one(source))
        except ReportError as failure:
            failures.append(failure)
    if not added.reports:
        raise failures[0]
    added.problems += failures
    return added


def add(source: Source, base: Path, *, convert: bool = True, **fields: Any) -> Report:
    """`fields` are those of the record. A report that is already listed is brought up to date instead."""
    facts = report_facts.read(source) if convert else report_facts.guess(source)
    report = Report(
        id=os.urandom(6).hex(),
        name=source.name,
        kind=source.kind,
        files=[[role, path.relative_to(base).as_posix()] for role, path in source.files],
        added=datetime.now(UTC).isoformat(timespec="microseconds"),
        recorded=facts.recorded.isoformat(timespec="seconds"),
        size_bytes=source.size_bytes(),
        chip=facts.chip,
        is_modelled=facts.is_modelled,
        **fields,
    )
    with records.staging() as staging:
        for _, relative in [] if report.location else report.files:
            _store(base / relative, staging / report.stored / relative)
        with records.locked():
            known = records.reports()
            if earlier := next(
                (other for other in known if _identity(report) and _identity(other) == _identity(report)), None
            ):
                return _update(earlier, report, staging / report.stored)
            report = records.write(replace(report, name=records.free_name(source.name, known)), staging)
            staging.rename(report.folder)
    return report


def _identity(report: Report) -> object:
    """What makes two records the same report. Each upload is one of its own."""
    if report.remote:
        return report.remote["key"], report.main
    return report.location and report.base / report.main


def _update(earlier: Report, fresh: Report, staged: Path) -> Report:
    """New files go beside the old, and writing the record switches between them."""
    kept = {
        name: getattr(earlier, name) for name in ("id", "name", "origin", "added", "owner", "labels", "former_names")
    }
    report = replace(fresh, **kept)
    if report.location:
        return records.write(report)
    report = replace(report, stored=f"files-{fresh.id}")
    staged.rename(report.base)
    records.write(report)
    for old in report.folder.glob("files*"):
        if old != report.base:
            shutil.rmtree(old, ignore_errors=True)
    return report


def _store(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(path, target)
    except OSError:
        shutil.copy2(path, target)
