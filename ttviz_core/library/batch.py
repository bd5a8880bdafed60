"""Reports that join the library together. All are read and staged before the first is listed."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.source import Source
from ttviz_core.ingest.sqlite_file import journal_beside
from ttviz_core.library import records, report_facts, stored_runs
from ttviz_core.library.labels import Labelling
from ttviz_core.library.records import Report


@dataclass(frozen=True)
class Stored:
    """`earlier` is the record as it was, if the report was listed already. `arrived` has its files as they came."""

    report: Report
    earlier: Report | None
    arrived: Source


@dataclass(frozen=True)
class _Draft:
    """`folder` becomes the report's own. `main` is where its main file can be read meanwhile."""

    report: Report
    folder: Path
    main: Path
    arrived: Source


@contextmanager
def batch() -> Iterator["Batch"]:
    """Whatever is not committed within the block is dropped."""
    with records.staging() as staging:
        yield Batch(staging)


class Batch:
    def __init__(self, staging: Path) -> None:
        self._staging = staging
        self._drafts: list[_Draft] = []
        self._added = datetime.now(UTC).isoformat(timespec="microseconds")

    def stage(self, source: Source, base: Path, *, convert: bool = True, **fields: Any) -> None:
        """Converts the report far enough to show damage. `base` is the searched folder; `fields` go in its record."""
        report_id, arrived = records.new_id(), source
        folder = self._staging / report_id
        folder.mkdir()
        # The journal of a linked database lies beside the real file, and is listed beside the link.
        places = [
            (role, journal_beside(source.main, path) if role == "journal" else path) for role, path in source.files
        ]
        if not (fields["location"] or fields["origin"] == "sync"):
            base = Path(os.path.commonpath([path.parent for _, path in places]))
        files = [[role, path.relative_to(base).as_posix()] for role, path in places]
        if not fields["location"]:
            # A user's own file may be overwritten, and a link would change with it.
            store = _copy if fields["origin"] == "copy" else link
            copies = tuple((role, folder / "files" / relative) for role, relative in files)
            for original, (_, copy) in zip(source.paths(), copies, strict=True):
                store(original, copy)
            source = replace(source, files=copies)
        facts = report_facts.read(source) if convert else report_facts.guess(source)
        report = Report(
            id=report_id,
            name=source.name,
            kind=source.kind,
            files=files,
            added=self._added,
            recorded=facts.recorded.isoformat(timespec="seconds"),
            size_bytes=source.size_bytes(),
            chip=facts.chip,
            is_modelled=facts.is_modelled,
            **fields,
        )
        self._drafts.append(_Draft(report, folder, source.main, arrived))

    def commit(self, labelling: Labelling | None = None) -> list[Stored]:
        """Each report appears with its labels, by one rename. One that is already listed is brought up to date."""
        labelling = labelling or Labelling()
        with records.locked():
            taken = stored_runs.taken_names(stored_runs.runs())
            matches = _earlier_records(self._drafts, records.reports(), labelling)
            stored = []
            # New records are written before any is listed, so that a full disk leaves none of them.
            for draft, earlier in zip(self._drafts, matches, strict=True):
                if earlier:
                    report = _updated(earlier, draft.report)
                else:
                    report = replace(draft.report, name=records.free_name(draft.report.name, taken))
                    taken.add(report.name)
                report = replace(report, labels=labelling.applied_to(report.labels))
                if not earlier:
                    records.write(report, draft.folder)
                stored.append(Stored(report, earlier, draft.arrived))
            for draft, each in zip(self._drafts, stored, strict=True):
                _publish(draft, each)
        return stored


def _earlier_records(drafts: list[_Draft], known: list[Report], labelling: Labelling) -> list[Report | None]:
    """For each draft, the record of the same place or, failing that, of the same content and labels."""
    by_place = {place: report for report in known if (place := _place(report))}
    matches = [by_place.get(_place(draft.report)) for draft in drafts]
    matched = {report.id for report in matches if report}
    by_size: dict[int, list[Report]] = {}
    for report in known:
        if report.id not in matched:
            by_size.setdefault(report.size_bytes, []).append(report)
    for index, draft in enumerate(drafts):
        alike = by_size.get(draft.report.size_bytes, [])
        if not matches[index] and (twin := next((other for other in alike if _is_twin(draft, other, labelling)), None)):
            matches[index] = twin
            alike.remove(twin)
    return matches


def _place(report: Report) -> object:
    """Where a referenced or synced report comes from. An upload or a copy has no place."""
    if report.remote:
        return report.remote["key"], report.main
    return report.location and report.base / report.main


def _is_twin(draft: _Draft, other: Report, labelling: Labelling) -> bool:
    """A retried CI step adds its run again, and a run that counts twice would move a series' accepted level."""
    fresh = draft.report
    is_copied_again = fresh.origin == other.origin == "copy" and fresh.name == other.name
    is_retried = (any(labelling.stated.values()) or is_copied_again) and labelling.repeats(other.labels)
    is_uploaded_again = fresh.origin == other.origin == "upload" and fresh.owner == other.owner
    if not (is_retried or is_uploaded_again):
        return False
    try:
        return filecmp.cmp(draft.main, other.source().main, shallow=False)
    except (ReportError, OSError):
        return False  # Its files are gone, so nothing shows that it was the same.


def _updated(earlier: Report, fresh: Report) -> Report:
    is_same_place = _place(fresh) and _place(fresh) == _place(earlier)
    if not is_same_place and earlier.origin != "path":
        return earlier  # The library already holds this content, more safely than at a user's path.
    kept = {name: getattr(earlier, name) for name in ("id", "name", "added", "owner", "labels", "former_names")}
    if fresh.location:
        return replace(fresh, origin=earlier.origin, **kept)
    return replace(fresh, stored=f"files-{fresh.id}", **kept)


def _publish(draft: _Draft, stored: Stored) -> None:
    report, earlier = stored.report, stored.earlier
    if not earlier:
        draft.folder.rename(report.folder)
    elif report.location or report.stored == earlier.stored:
        records.write(report)
    else:
        # New files go beside the old, and writing the record switches between them.
        (draft.folder / "files").rename(report.base)
        records.write(report)
        for old in report.folder.glob("files*"):
            if old != report.base:
                shutil.rmtree(old, ignore_errors=True)


def link(path: Path, target: Path) -> None:
    """A hard link where the disk allows one, or else a copy."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(path, target)
    except OSError:
        shutil.copy2(path, target)


def _copy(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(path, target)
