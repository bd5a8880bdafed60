"""Changing runs. Which reports make a run changes by one rename, so a crash leaves each report in exactly one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.kinds import kind_noun
from ttviz_core.library import records, run_file, stored_runs
from ttviz_core.library.labels import Labelling
from ttviz_core.library.records import Report
from ttviz_core.library.run_file import Entry, RunSettings
from ttviz_core.library.stored_runs import StoredRun
from ttviz_core.memory import dry_capture


def rename_run(run: StoredRun, name: str) -> StoredRun:
    """A lone report that gives the run its name is renamed with it."""
    name = records.tidy_name(name)
    if not name:
        raise ReportError("A run needs a name. Type at least one character.")
    with records.locked():
        known = stored_runs.runs()
        run = _current(run, known)
        others = [other for other in known if other.id != run.id]
        if any(name == other.name or name in (own.name for own in other.reports) for other in others):
            raise ReportError(f"The library already has a run or report named {name!r}. Choose another name.")
        entry = _entry(run)
        if entry.name is None:
            records.write(records.renamed(run.reports[0], name))
        else:
            former = tuple(old for old in dict.fromkeys([*run.former_names, run.name]) if old != name)
            save([replace(entry, name=name, former_names=former)])
        return _current(run)


def label_run(run: StoredRun, **labels: str | None) -> StoredRun:
    """Sets labels such as `series`, `commit` and `date`. An empty one is removed, and None leaves one as it is."""
    stated = Labelling.of(**labels).stated
    with records.locked():
        run = _current(run)
        _write_labels(run.reports, {**run.labels, **stated})
        return _current(run)


def label_reports(reports: Sequence[Report], labelling: Labelling) -> list[Report]:
    """Labels the runs that hold these reports. One that is given another series or commit than its run leaves it."""
    ids = {report.id for report in reports}
    with records.locked():
        for run in stored_runs.runs_holding(reports):
            given = [report for report in run.reports if report.id in ids]
            others = [report for report in run.reports if report.id not in ids]
            # A report that has just been added again already carries its new labels.
            labels = labelling.applied_to(given[0].labels or run.labels)
            if any(_is_placed_elsewhere(other, labels) for other in others):
                save([_new_entry(given), _without(run, given)])
                others = []
            _write_labels([*given, *others], labels)
        return [records.current(report) for report in reports]


def configure_run(run: StoredRun, **settings: Any) -> StoredRun:
    """Sets `arch` or `active_experts`. None clears one, and one that is left out stays as it is."""
    with records.locked():
        run = _current(run)
        checked = replace(run, settings=replace(run.settings, **settings)).options()
        save([replace(_entry(run), settings=RunSettings(arch=checked.arch, active_experts=checked.active_experts))])
        return _current(run)


def attach(run: StoredRun, report: Report) -> StoredRun:
    """Moves the report out of its run and into this one, whose labels it takes."""
    with records.locked():
        known = stored_runs.runs()
        run, report = _current(run, known), records.current(report)
        if any(own.id == report.id for own in run.reports):
            return run
        reports = _with(run, report)
        left = _holding(report, known)
        is_emptied = len(left.reports) == 1
        joined = replace(
            _entry(run),
            name=run.name,
            reports=tuple(own.id for own in reports),
            former_names=run.former_names,
            settings=left.settings if report.kind == "perf" and run.settings == RunSettings() else run.settings,
            is_arranged=True,
        )
        save([joined] if is_emptied else [joined, _without(left, [report])])
        _write_labels([*run.reports, report], run.labels or (report.labels if is_emptied else {}))
        return _current(run)


def _with(run: StoredRun, report: Report) -> list[Report]:
    """The run's reports and this one. A normal capture comes before its dry one."""
    held = run.report(report.kind)
    if held is None:
        return [*run.reports, report]
    if report.kind == "memory" and not run.dry_capture:
        source = report.source()
        whole, *apart = dry_capture.joined([held.source(), source])
        if not apart:
            return [report, *run.reports] if whole.main == source.main else [*run.reports, report]
    raise ReportError(f"{run.name} already has {held.name} as its {kind_noun(report.kind)}. Detach that first.")


def detach(run: StoredRun, report: Report) -> StoredRun:
    """Makes the report a run of its own, outside any series. Returns that run."""
    with records.locked():
        run = _current(run)
        if report.id not in (own.id for own in run.reports):
            raise ReportError(f"{run.name} does not hold {report.name}. Run `ttviz list` to see what it holds.")
        if len(run.reports) == 1:
            raise ReportError(f"{report.name} is the only report of {run.name}, so it is a run of its own already.")
        report = records.current(report)
        save([replace(_new_entry([report]), settings=run.settings), _without(run, [report])])
        _write_labels([report], {**report.labels, "series": ""})
        return _holding(report, stored_runs.runs())


def remove(*reports: Report) -> None:
    """Deletes the records and any stored copies. The rest of each run stays, and so do files of the user's."""
    records.remove(reports)
    gone = {report.id: report for report in reports}
    with records.locked():
        remaining = {run.id: run for run in stored_runs.runs()}
        touched = [entry for entry in run_file.read()[0] if not gone.keys().isdisjoint(entry.reports)]
        shrunk = []
        for entry in touched:
            if run := remaining.get(entry.id):
                # These were gone before the run was read, so they are put back to tell whether they named it.
                left = [gone[own] for own in entry.reports if own in gone]
                rest = _without(replace(run, reports=(*run.reports, *left)), left)
                shrunk.append(replace(rest, is_arranged=entry.is_arranged))
        if touched:
            save(shrunk)


def rename(report: Report, name: str) -> Report:
    name = records.tidy_name(name)
    if not name:
        raise ReportError("A report needs a name. Type at least one character.")
    with records.locked():
        for run in stored_runs.runs():
            others = [own.name for own in run.reports if own.id != report.id]
            if name in others or (name == run.name and len(others) == len(run.reports)):
                raise ReportError(f"The library already has a run or report named {name!r}. Choose another name.")
        return records.write(records.renamed(records.current(report), name))


def save(changed: Sequence[Entry]) -> None:
    """Writes these entries, and takes their reports out of all others. The caller holds the library's lock."""
    moved = {own for entry in changed for own in entry.reports}
    ids = {entry.id for entry in changed}
    kept = []
    for entry in run_file.read()[0]:
        rest = tuple(own for own in entry.reports if own not in moved and (records.root() / own).is_dir())
        if rest and entry.id not in ids:
            kept.append(replace(entry, reports=rest))
    run_file.write([*kept, *changed])


def _current(run: StoredRun, known: list[StoredRun] | None = None) -> StoredRun:
    known = known or stored_runs.runs()
    # A run that a shared series and commit has merged into another lives on in that one.
    return next((other for other in known if other.id == run.id), None) or _holding(run.reports[0], known)


def _holding(report: Report, known: list[StoredRun]) -> StoredRun:
    for run in known:
        if any(own.id == report.id for own in run.reports):
            return run
    raise ReportError(f"{report.name} has been removed from the library meanwhile. Add it again.")


def _entry(run: StoredRun) -> Entry:
    is_named_by_report = [report.name for report in run.reports] == [run.name]
    return Entry(
        id=run.id,
        reports=tuple(report.id for report in run.reports),
        name=None if is_named_by_report else run.name,
        former_names=tuple(dict.fromkeys(run.former_names)),
        settings=run.settings,
        is_arranged=any(entry.id == run.id and entry.is_arranged for entry in run_file.read()[0]),
    )


def _new_entry(reports: Sequence[Report]) -> Entry:
    return Entry(id=records.new_id(), reports=tuple(report.id for report in reports), is_arranged=True)


def _without(run: StoredRun, leaving: Sequence[Report]) -> Entry:
    """The run keeps its name, unless that was made from what leaves."""
    names = {name for report in leaving for name in (report.name, *report.former_names)}
    rest = tuple(report for report in run.reports if report.name not in names)
    former = tuple(name for name in run.former_names if name not in names)
    entry = replace(_entry(replace(run, reports=rest, former_names=former)), is_arranged=True)
    if run.name in names:
        return replace(entry, name=None)
    if run.name.startswith(stored_runs.joint_name(run.reports)):
        return replace(entry, name=None, former_names=(*former, run.name))
    return entry


def _is_placed_elsewhere(report: Report, labels: Mapping[str, str]) -> bool:
    differs = any(report.labels.get(key) != labels.get(key) for key in ("series", "commit"))
    return differs and "series" in report.labels and stored_runs.is_trackable(report)


def _write_labels(reports: Iterable[Report], labels: Mapping[str, str]) -> None:
    kept = {key: value for key, value in labels.items() if value}
    for report in reports:
        if report.labels != kept:
            records.write(replace(report, labels=kept))
