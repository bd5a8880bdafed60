"""Bringing the library's copies up to date. A copy is replaced only by one that is whole and can be read."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ttviz_core import library
from ttviz_core.basics import progress, settings, units
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.remote import downloads, listing, transfer
from ttviz_core.remote.downloads import Downloads
from ttviz_core.remote.errors import RemoteError
from ttviz_core.remote.listing import Copies, RemoteReport, Stamp
from ttviz_core.remote.session import Session

# Reports that share a stream. Each holds a lock, and so an open file, meanwhile.
_BATCH = 64


@dataclass
class Synced:
    """The outcome for one remote report. With an `error`, any earlier copy is as it was. `runs` are newest first."""

    remote: RemoteReport
    reports: list[library.Report] = field(default_factory=list)
    runs: list[library.StoredRun] = field(default_factory=list)
    fetched_files: int = 0
    fetched_bytes: int = 0
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass
class _Plan:
    outcome: Synced
    downloads: Downloads
    files: dict[str, Stamp]
    # Where each file is, or will be once it has arrived.
    places: dict[str, Path]
    is_update: bool


def sync(
    session: Session,
    reports: Sequence[RemoteReport],
    *,
    with_tracy: bool = False,
    owner: str | None = None,
    convert: bool = False,
) -> list[Synced]:
    """Progress goes to the thread's listener, which cancels by raising. One bad report does not stop the others.

    Converting takes longer than fetching, so without `convert` it waits until a report is first opened.
    One that replaces a copy is always converted, since that is what shows it to be sound.
    """
    outcomes = {report.key: Synced(report) for report in reports}
    # Locks are always taken in this order, so two syncs cannot wait for each other.
    ordered = [outcomes[key] for key in sorted(outcomes)]
    try:
        known_ids = {report.id for report in library.reports()}
        downloads.sweep()
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            with ExitStack() as stack:
                held = [stack.enter_context(downloads.held(outcome.remote)) for outcome in batch]
                if plans := _plan(session, batch, held, with_tracy):
                    _Fetch(session, plans).run()
                    after = _look_again(session, [plan.outcome for plan in plans])
                    for number, plan in enumerate(plans):
                        progress.report(f"Storing {plan.outcome.remote.name}", number, len(plans))
                        now = after.get(plan.outcome.remote.key)
                        _store(session, plan, now, owner, convert=convert or plan.is_update)
    except OSError as error:
        raise _no_room(first_line(error)) from error
    runs = library.group_synced((copy for outcome in ordered for copy in outcome.reports), known_ids=known_ids)
    for outcome in ordered:
        ids = {copy.id for copy in outcome.reports}
        outcome.runs = [run for run in runs if any(report.id in ids for report in run.reports)]
    return list(outcomes.values())


def bytes_to_fetch(report: RemoteReport, copies: Copies) -> int:
    waiting = Downloads(report)
    return sum(
        stamp.size
        for name, stamp in report.files.items()
        if not (copies.holding(report, name, stamp) or waiting.path(name, stamp).exists())
    )


def _no_room(reason: str) -> RemoteError:
    return RemoteError(
        f"The files could not be saved in {settings.home()}: {reason}. "
        "Free some space, or set TTVIZ_HOME to a writable folder, and sync again; earlier copies are whole."
    )


def _look_again(session: Session, outcomes: Sequence[Synced]) -> dict[str, RemoteReport]:
    def pulse() -> None:
        progress.report(f"Checking the files on {session.host}", 0)

    found = listing.refresh_folders(session, (outcome.remote.folder for outcome in outcomes), pulse)
    return {report.key: report for report in found}


def _plan(session: Session, batch: Sequence[Synced], held: Sequence[Downloads], with_tracy: bool) -> list[_Plan]:
    """The list that the user chose from may be old, so the host is asked again."""
    current, copies = _look_again(session, batch), Copies()
    plans = []
    for outcome, waiting in zip(batch, held, strict=True):
        report = current.get(outcome.remote.key)
        if report is None:
            outcome.error = f"{outcome.remote.folder} on {session.host} no longer holds a report. Refresh the list."
            continue
        outcome.remote = report
        if report.refused:
            outcome.warnings.append(
                f"{report.name} came without {units.listing(list(report.refused), 3)}: "
                "links, and anything else but readable plain files, are refused."
            )
        if report.has_journal:
            outcome.warnings.append(_still_writing(report, "its database has an open journal"))
        files = report.files | {n: s for n, s in report.captures.items() if with_tracy or copies.holding(report, n, s)}
        holders = {name: copies.holding(report, name, stamp) for name, stamp in files.items()}
        outcome.reports = copies.current(report) if all(holders.values()) else []
        outcome.error = None if outcome.reports else _over_limit(report, files)
        if outcome.reports or outcome.error:
            waiting.discard()
            continue
        waiting.keep_only(files)
        places = {n: copy.base / n if copy else waiting.path(n, files[n]) for n, copy in holders.items()}
        plans.append(_Plan(outcome, waiting, files, places, bool(copies.of(report))))
    return plans


def _still_writing(report: RemoteReport, sign: str) -> str:
    return f"The run may still be writing {report.name}: {sign}. Sync again once it has finished."


def _over_limit(report: RemoteReport, files: dict[str, Stamp]) -> str | None:
    if len(files) > settings.max_files():
        limit = f"{settings.max_files():,} files (TTVIZ_MAX_FILES)"
    elif sum(stamp.size for stamp in files.values()) > settings.max_unpacked_bytes():
        limit = f"{units.size(settings.max_unpacked_bytes())} (TTVIZ_MAX_UNPACKED_GB)"
    else:
        return None
    return f"{report.name} was not fetched: it is over the limit of {limit}. Query it in place, or raise the limit."


class _Fetch:
    def __init__(self, session: Session, plans: Sequence[_Plan]) -> None:
        self._session = session
        missing = [(plan, name) for plan in plans for name, place in plan.places.items() if not place.exists()]
        # Small files first: they are then safe if the link fails during a large one.
        missing.sort(key=lambda item: item[0].files[item[1]].size)
        self._wanted = {f"{plan.outcome.remote.folder.rstrip('/')}/{name}": (plan, name) for plan, name in missing}
        self._total = sum(plan.files[name].size for plan, name in missing)
        self._done = 0

    def run(self) -> None:
        if not self._wanted:
            return
        if (free := shutil.disk_usage(downloads.root()).free) < self._total:
            raise _no_room(f"they take {units.size(self._total)}, and only {units.size(free)} is free")
        self._report()
        transfer.fetch(self._session, self._wanted, self._receive, self._report)

    def _report(self) -> None:
        total = max(self._total, self._done)
        progress.report(f"Fetching {units.size(self._done)} of {units.size(total)}", self._done, total)

    def _receive(self, path: str, chunks: Iterator[bytes]) -> None:
        plan, name = self._wanted[path]
        plan.downloads.write(name, plan.files[name], self._counted(plan, name, chunks))
        plan.outcome.fetched_files += 1

    def _counted(self, plan: _Plan, name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """The limit is held against what arrives, since a file can outgrow its listed size."""
        limit = settings.max_unpacked_bytes()
        for chunk in chunks:
            self._done += len(chunk)
            plan.outcome.fetched_bytes += len(chunk)
            if plan.outcome.fetched_bytes > limit:
                raise RemoteError(
                    f"{name} of {plan.outcome.remote.name} grew past the limit of {units.size(limit)} "
                    "(TTVIZ_MAX_UNPACKED_GB). Query it in place, or raise the limit."
                )
            self._report()
            yield chunk


def _store(session: Session, plan: _Plan, now: RemoteReport | None, owner: str | None, *, convert: bool) -> None:
    outcome, report = plan.outcome, plan.outcome.remote
    absent = [name for name, place in plan.places.items() if not place.exists()]
    # A journal goes away when its run ends. Any other file that is still listed should have come.
    if lacking := [name for name in absent if now is None or name in now.files | now.captures]:
        outcome.error = (
            f"{units.listing(lacking, 3)} in {report.folder} could not be read on {session.host}. "
            "Check the permissions there; containers often write as root."
        )
        return
    if now is None or now.files != report.files:
        outcome.warnings.append(_still_writing(report, "its files changed while they were fetched"))
    record = {
        "key": report.key,
        "connection": asdict(session.connection),
        "folder": report.folder,
        # As they were before the transfer, so a file that moved meanwhile is seen to be stale.
        "files": {name: list(stamp) for name, stamp in plan.files.items() if name not in absent},
    }
    files = {name: place for name, place in plan.places.items() if name not in absent}
    try:
        outcome.reports = library.store_synced(files, name=report.name, remote=record, owner=owner, convert=convert)
    except ReportError as error:
        kept = ", and its earlier copy is kept" if plan.is_update else ""
        outcome.error = f"{report.name} was not stored{kept}: {error}"
    else:
        plan.downloads.discard()
