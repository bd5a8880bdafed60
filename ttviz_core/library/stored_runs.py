"""The library's runs, as its records and `runs.json` make them. Every report is in exactly one."""

import os
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.kinds import KIND_LABELS, Kind
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.library import records, run_file
from ttviz_core.library.names import natural_key
from ttviz_core.library.records import Report
from ttviz_core.library.run_file import Entry, RunSettings
from ttviz_core.memory import dry_capture

_KINDS = list(KIND_LABELS)
_SUFFIXES: dict[Kind, str] = {"memory": "dry", "perf": "trace", "npe": "noc", "cluster": "cluster"}
_TRACKED_ROLES = ("ops", "db")


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """At most one report of each kind, but for a dry capture, which follows the memory report that it completes.

    `labels` holds `series`, `commit`, `date`, `note`, `pcc`, `min_pcc` and `wall_ms`, and is kept on its reports.
    """

    id: str
    name: str
    reports: tuple[Report, ...]
    labels: dict[str, str] = field(default_factory=dict)
    settings: RunSettings = field(default_factory=RunSettings)
    owner: str | None = None
    added: str
    former_names: tuple[str, ...] = ()

    def report(self, kind: Kind) -> Report | None:
        return next((report for report in self.reports if report.kind == kind), None)

    def sources(self) -> list[Source]:
        return [report.source() for report in self.reports]

    @property
    def dry_capture(self) -> Report | None:
        return next(iter([report for report in self.reports if report.kind == "memory"][1:]), None)

    def source(self, report: Report) -> Source:
        """The files of one of its reports. Those of the memory report include its dry capture."""
        if report.kind == "memory" and self.dry_capture:
            return dry_capture.joined([report.source(), self.dry_capture.source()])[0]
        return report.source()

    def options(self) -> TraceOptions:
        return TraceOptions(**asdict(self.settings))


@dataclass(frozen=True)
class _Assembled:
    stored: tuple[list[Report], list[Entry]]
    runs: list[StoredRun]


_latest = _Assembled(([], []), [])


def is_trackable(report: Report) -> bool:
    """Whether a series can follow it."""
    return report.files[0][0] in _TRACKED_ROLES


def runs() -> list[StoredRun]:
    """Newest first."""
    global _latest
    stored = records.reports(), run_file.read()[0]
    latest = _latest
    # This runs on every page view, and comparing what is stored costs far less than assembling it.
    if latest.stored != stored:
        latest = _latest = _Assembled(stored, _assemble(*stored))
    return list(latest.runs)


def find_run(name: str) -> StoredRun | None:
    """By its name or that of one of its reports; failing that by a former one, so that links outlive a rename."""
    known = runs()
    return (
        next((run for run in known if run.name == name), None)
        or next((run for run in known for own in run.reports if own.name == name), None)
        or next((run for run in known if name in taken_names([run])), None)
    )


def require_run(name: str) -> StoredRun:
    if run := find_run(name):
        return run
    raise ReportError(f"The library has no run or report named {name!r}. Run `ttviz list` to see the names.")


def run_of(reports: Iterable[Report]) -> StoredRun | None:
    """The run that holds exactly these reports."""
    ids = {report.id for report in reports}
    return next((run for run in runs() if {report.id for report in run.reports} == ids), None)


def runs_holding(reports: Iterable[Report]) -> list[StoredRun]:
    """The runs that these reports are in, each once, in the order of the reports."""
    by_report = {report.id: run for run in runs() for report in run.reports}
    found = [by_report[report.id] for report in reports if report.id in by_report]
    return list({run.id: run for run in found}.values())


def named(name: str, *, prefer_report: bool = False) -> StoredRun | None:
    """What a name stands for as a PATH: a run, or one report alone with the settings of its run.

    A run shares its name with one of several reports only if a user named or arranged it so.
    """
    run = find_run(name)
    if run is None or (run.name == name and not prefer_report):
        return run
    alone = tuple(report for report in run.reports if name in (report.name, *report.former_names))
    return replace(run, reports=alone[:1]) if alone else run


def stored_as(path: str, *, prefer_report: bool = False) -> StoredRun | None:
    """As `named`, unless there is a file or folder of that name, which comes first."""
    # pathlib raises for an unknown ~user, and for a name that is too long.
    return None if os.path.lexists(os.path.expanduser(path)) else named(path, prefer_report=prefer_report)  # noqa: PTH111


def taken_names(known: Iterable[StoredRun]) -> set[str]:
    """Former names count, so that an old link never shows something else."""
    names: set[str] = set()
    for run in known:
        names.update([run.name], run.former_names)
        for report in run.reports:
            names.update([report.name], report.former_names)
    return names


def joint_name(reports: Sequence[Report]) -> str:
    """Such as `bert+trace`. It differs from each report's name, which keeps meaning that report alone."""
    first, *others = in_order(reports)
    second = next((report for report in others if report.kind != "memory"), others[0])
    suffix = f"+{_SUFFIXES[second.kind]}"
    return first.name[: records.MAX_NAME_CHARS - len(suffix)] + suffix


def in_order(reports: Iterable[Report]) -> list[Report]:
    return sorted(reports, key=lambda report: _KINDS.index(report.kind))


@dataclass
class _Group:
    entry: Entry
    reports: list[Report]

    @property
    def labels(self) -> dict[str, str]:
        """They differ between its reports only after a change that was cut short. Then the first report's count."""
        return {key: value for report in reversed(self.reports) for key, value in report.labels.items()}


def _assemble(reports: list[Report], entries: list[Entry]) -> list[StoredRun]:
    free = {report.id: report for report in reports}
    groups = []
    for entry in entries:
        listed = [own for own in dict.fromkeys(entry.reports) if own in free]
        captures = [own for own in listed if free[own].kind == "memory"][:2]
        others = {free[own].kind: own for own in listed if free[own].kind != "memory"}
        if listed:
            groups.append(_Group(entry, in_order(free.pop(own) for own in (*captures, *others.values()))))
    groups += [_Group(Entry(id=report.id, reports=(report.id,)), [report]) for report in free.values()]
    _pair_within_series(groups)
    taken = {report.name for report in reports} | {entry.name for entry in entries if entry.name}
    found = [_run(group, taken) for group in groups if group.reports]
    return sorted(found, key=lambda run: (run.added, run.name), reverse=True)


def _run(group: _Group, taken: set[str]) -> StoredRun:
    entry, reports = group.entry, group.reports
    name, former_names = entry.name, entry.former_names
    if not name and len(reports) == 1:
        name, former_names = reports[0].name, (*former_names, *reports[0].former_names)
    elif not name:
        name = records.free_name(joint_name(reports), taken)
        taken.add(name)
    return StoredRun(
        id=entry.id,
        name=name,
        reports=tuple(reports),
        labels=group.labels,
        settings=entry.settings,
        owner=reports[0].owner,
        added=max(report.added for report in reports),
        former_names=former_names,
    )


def _pair_within_series(groups: list[_Group]) -> None:
    """A memory report joins the trace of its series with its commit and date, or failing that with its commit."""
    halves: dict[Kind, list[_Group]] = {"perf": [], "memory": []}
    for group in groups:
        tracked = {report.kind for report in group.reports if is_trackable(report)}
        if len(tracked) == 1 and group.labels.get("series"):
            halves[tracked.pop()].append(group)
    for half in halves.values():
        half.sort(key=lambda g: (g.labels.get("date", ""), g.reports[0].added, natural_key(g.reports[0].name)))
    for keys in (("commit", "date"), ("commit",)):
        waiting: dict[tuple[str | None, ...], deque[_Group]] = {}
        for trace in halves["perf"]:
            if trace.reports[0].kind == "perf" and any(map(trace.labels.get, keys)):
                waiting.setdefault(tuple(map(trace.labels.get, ("series", *keys))), deque()).append(trace)
        for memory in halves["memory"]:
            partners = waiting.get(tuple(map(memory.labels.get, ("series", *keys))))
            if partners and {r.kind for r in memory.reports}.isdisjoint(r.kind for r in partners[0].reports):
                _merge(memory, partners.popleft())


def _merge(memory: _Group, trace: _Group) -> None:
    names = [name for name in (trace.entry.name, memory.entry.name) if name]
    former_names = (*names[1:], *trace.entry.former_names, *memory.entry.former_names)
    trace.entry = replace(trace.entry, name=names[0] if names else None, former_names=former_names)
    trace.reports, memory.reports = in_order(trace.reports + memory.reports), []
