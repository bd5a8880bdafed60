"""Adding reports. Each is converted far enough to show damage before its record is written."""

import io
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.source import Source
from ttviz_core.ingest import detect
from ttviz_core.library import grouping, records, run_changes, stored_runs, uploads
from ttviz_core.library.batch import Batch, Stored, batch, link
from ttviz_core.library.fates import Added, Ledger, as_named
from ttviz_core.library.grouping import Arrival
from ttviz_core.library.labels import Labelling
from ttviz_core.library.records import Report
from ttviz_core.library.stored_runs import StoredRun
from ttviz_core.perf.tables import files as tables


def add_path(path: Path, *, name: str | None = None) -> Added:
    """References every report in a file, folder or archive."""
    return add_paths([path], name=name)


def add_paths(
    paths: Iterable[Path], *, name: str | None = None, copy: bool = False, labelling: Labelling | None = None
) -> Added:
    """References or copies the reports at all these paths. If one of them has no usable report, none is added."""
    searches = [detect.search(path) for path in paths]
    # Runs that overwrite the same files have the same name, so their copies are told apart by commit.
    commit = labelling.stated.get("commit", "") if labelling and copy else ""
    ledger = Ledger()
    seen: set[Path] = set()
    with batch() as pending:
        for search in searches:
            new = [source for source in search.sources if source.main not in seen]
            seen.update(source.main for source in new)
            named = [replace(source, name=name or f"{source.name} {commit[:8]}".rstrip()) for source in new]
            place = search.packed or search.folder
            ledger.note(search, shown=PurePosixPath(place.name))
            fields = {"origin": "copy", "location": None} if copy else {"origin": "path", "location": str(place)}
            _stage_all(pending, named, search.folder, ledger, **fields)
        stored = pending.commit(labelling)
    relabelled = [each.report for each in stored if each.earlier and each.earlier.labels != each.report.labels]
    if labelling and relabelled:
        run_changes.label_reports(relabelled, labelling)
    group(stored, name=name)
    return ledger.added(stored)


def add_pasted_table(text: str, *, owner: str | None = None) -> Added:
    """Stores tt-perf-report's table, printed or as CSV, as if it were an uploaded file."""
    return add_files([("pasted_table.txt", io.BytesIO(f"{text}\n".encode(errors="replace")))], owner=owner)


def is_table(text: str) -> bool:
    """Whether the text holds such a table, or a part of one that `add_pasted_table` can say more about."""
    return tables.is_in_text(text)


def add_files(files: Iterable[tuple[str, IO[bytes]]], *, origin: str = "upload", owner: str | None = None) -> Added:
    """Stores a copy of every report among these files. Names may hold folders; archives are unpacked."""
    with records.staging() as staging:
        ledger = Ledger()
        try:
            search = uploads.receive(files, staging, ledger)
        except ReportError as problem:
            raise ledger.refusal(problem) from problem
        with batch() as pending:
            _stage_all(pending, search.sources, search.folder, ledger, origin=origin, location=None, owner=owner)
            stored = pending.commit()
    group(stored)
    return ledger.added(stored)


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
        search = detect.look_through(folder, name)
        for path, problem in search.refused.items():
            if problem in search.damage:
                raise as_named(problem, path, path.relative_to(folder).as_posix())
        if not search.sources:
            raise detect.why_empty(search, name)
        first, *others = search.sources
        # Files that no report reads are kept too, or the next sync would fetch them again.
        read = {path for source in search.sources for path in source.paths()}
        unread = [("unread", folder / relative) for relative in files if folder / relative not in read]
        # A trace with a new time stamp in a folder such as `latest` is another run, and goes by its own name.
        earlier = {copy.main for copy in records.reports() if copy.remote and copy.remote["key"] == remote["key"]}
        is_successor = bool(earlier) and first.main.relative_to(folder).as_posix() not in earlier
        sources = [
            replace(first, name=first.name if others or is_successor else name, files=(*first.files, *unread)),
            *others,
        ]
        fields = {"origin": "sync", "location": None, "remote": remote | {"parts": len(sources)}, "owner": owner}
        with batch() as pending:
            for source in sources:
                try:
                    pending.stage(source, folder, convert=convert, **fields)
                except ReportError as failure:
                    shown = source.main.relative_to(folder).as_posix()
                    raise as_named(failure, source.main, shown) from failure
            return [stored.report for stored in pending.commit()]


def group_synced(reports: Iterable[Report], *, known_ids: Set[str]) -> list[StoredRun]:
    """Makes runs of the reports of one sync, and returns them newest first. `known_ids` were listed before it."""
    arrivals = [
        Arrival(report, PurePosixPath(report.remote["folder"], report.main), is_new=report.id not in known_ids)
        for report in reports
        if report.remote
    ]
    grouping.join(arrivals)
    return stored_runs.runs_holding(sorted((each.report for each in arrivals), key=_written, reverse=True))


def _written(copy: Report) -> tuple[float, str]:
    """When the host wrote a synced report's main file. Names hold time stamps, and settle a tie."""
    _, modified = (copy.remote or {})["files"].get(copy.main, (0, 0))
    return modified, copy.main


def group(stored: list[Stored], *, name: str | None = None) -> None:
    """Makes runs of the reports of one batch."""
    grouping.join([Arrival(each.report, each.arrived.main, is_new=not each.earlier) for each in stored], name=name)


def _stage_all(pending: Batch, sources: list[Source], folder: Path, ledger: Ledger, **fields: Any) -> None:
    """One bad report in a folder does not stop the others; it is an error only if all are bad."""
    failures: list[ReportError] = []
    for source in sources:
        try:
            pending.stage(source, folder, **fields)
        except ReportError as failure:
            failures.append(ledger.skip(source.main, failure))
    if failures and len(failures) == len(sources):
        raise ledger.refusal(failures[0]) from failures[0]
