"""Adding reports. Each is converted far enough to show damage before its record is written."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.source import Source
from ttviz_core.ingest import archive, detect
from ttviz_core.ingest.compression import Allowance
from ttviz_core.ingest.sniff import ARCHIVE, sniff
from ttviz_core.library import records
from ttviz_core.library.batch import Batch, Stored, batch, link
from ttviz_core.library.labels import Labelling
from ttviz_core.library.records import Report


@dataclass
class Added:
    """`problems` are the files that were passed over while others were added.

    `earlier` holds, by id, the former records of the reports that were listed already.
    """

    reports: list[Report] = field(default_factory=list)
    problems: list[ReportError] = field(default_factory=list)
    earlier: dict[str, Report] = field(default_factory=dict)


def add_path(path: Path, *, name: str | None = None) -> Added:
    """References every report in a file, folder or archive."""
    return add_paths([path], name=name)


def add_paths(
    paths: Iterable[Path], *, name: str | None = None, copy: bool = False, labelling: Labelling | None = None
) -> Added:
    """References or copies the reports at all these paths. If one of them has no usable report, none is added."""
    searches = [(Path(os.path.normpath(path.expanduser().absolute())), detect.search(path)) for path in paths]
    # Runs that overwrite the same files have the same name, so their copies are told apart by commit.
    commit = labelling.stated.get("commit", "") if labelling and copy else ""
    problems: list[ReportError] = []
    seen: set[Path] = set()
    with batch() as pending:
        for path, search in searches:
            new = [source for source in search.sources if source.main not in seen]
            seen.update(source.main for source in new)
            named = [replace(source, name=name or f"{source.name} {commit[:8]}".rstrip()) for source in new]
            is_archive = path.is_file() and search.folder != path.parent
            location = None if copy else str(path if is_archive else search.folder)
            problems += search.damage
            problems += _stage_all(pending, named, search.folder, origin="copy" if copy else "path", location=location)
        return _added(pending.commit(labelling), problems)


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
        with batch() as pending:
            failures = _stage_all(pending, search.sources, received, origin=origin, location=None, owner=owner)
            return _added(pending.commit(), search.damage + failures)


def store_synced(
    files: Mapping[str, Path], *, name: str, remote: dict[str, Any], owner: str | None = None, convert: bool = True
) -> list[Report]:
    """Stores the reports among fetched files, in place of the earlier copies with the same `remote["key"]`.

    `files` gives each one's path within the report's folder, and where it is now. They are hard-linked or copied.
    Names and labels of earlier copies are kept. `remote["parts"]` is set to the number of reports.
    """
    with records.staging() as folder:
        for relative, path in files.items():
            link(path, folder / relative)
        search = detect.search_folder(folder, name)
        if search.damage:
            raise search.damage[0]
        first, *others = search.sources
        # Files that no report reads are kept too, or the next sync would fetch them again.
        read = {path for source in search.sources for path in source.paths()}
        unread = [("unread", folder / relative) for relative in files if folder / relative not in read]
        sources = [replace(first, name=first.name if others else name, files=(*first.files, *unread)), *others]
        fields = {"origin": "sync", "location": None, "remote": remote | {"parts": len(sources)}, "owner": owner}
        with batch() as pending:
            for source in sources:
                pending.stage(source, folder, convert=convert, **fields)
            return [stored.report for stored in pending.commit()]


def _is_archive(path: Path) -> bool:
    try:
        return sniff(path) == ARCHIVE
    except ReportError:
        return False


def _stage_all(pending: Batch, sources: list[Source], folder: Path, **fields: Any) -> list[ReportError]:
    """Returns the failures. One bad report in a folder does not stop the others; it is an error only if all are bad."""
    failures: list[ReportError] = []
    for source in sources:
        try:
            pending.stage(source, folder, **fields)
        except ReportError as failure:
            failures.append(failure)
    if failures and len(failures) == len(sources):
        raise failures[0]
    return failures


def _added(stored: list[Stored], problems: list[ReportError]) -> Added:
    earlier = {each.report.id: each.earlier for each in stored if each.earlier}
    return Added([each.report for each in stored], problems, earlier)
