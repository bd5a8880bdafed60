"""The regression gate against the latest runs of a series."""

import filecmp
from dataclasses import replace

from ttviz_core.basics import progress, units
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.kinds import Kind
from ttviz_core.compare import check, one_pass
from ttviz_core.compare.answers.check import CheckResult
from ttviz_core.compare.check import Measured
from ttviz_core.compare.judge import Rules
from ttviz_core.engine.database import Database
from ttviz_core.engine.source import Source
from ttviz_core.history import completeness, level_shifts
from ttviz_core.library import series

# Enough to measure a spread, and recent enough to describe today's code.
_MOST_BASELINES = 10


def against(database: Database, name: str, rules: Rules) -> CheckResult:
    """The baselines are the series' latest runs. For a run of the series itself, they are those before it."""
    own = {source.kind: source for source in database.tables.source_by_role.values()}
    runs: list[list[Source]] = []
    problems = []
    for entry in series.require(name):
        runs.append([])
        for report in entry.reports:
            try:
                if report.kind in own:
                    runs[-1].append(entry.run.source(report))
            except ReportError as error:
                problems.append(error)
    chosen = _baselines(runs, own)
    measured = []
    for done, sources in enumerate(chosen):
        progress.report("Reading the baselines", done, len(chosen))
        try:
            measured.append(check.measure_sources(sources, database.tables.options))
        except ReportError as error:
            problems.append(error)
    if not measured:
        advice = problems[-1] if problems else "Add one with `ttviz add PATH --series NAME`."
        raise ReportError(f"The series {name!r} has no other run of this kind to compare with. {advice}")
    notes = [f"Skipped {units.count(len(problems), 'report')} of the series. {error}" for error in problems[-1:]]
    if not rules.sweep:
        measured = _without_incomplete(measured, notes)
    return check.judge_run(database, measured, replace(rules, settle=level_shifts.settled), notes)


def _baselines(runs: list[list[Source]], own: dict[Kind, Source]) -> list[list[Source]]:
    """The latest reports of each kind before the checked run. The series' first run has only those after it."""
    places = [place for place, run in enumerate(runs) if any(_is_same(source, own[source.kind]) for source in run)]
    place = max(places, default=len(runs))
    others = runs[:place] if any(runs[:place]) else runs[place + 1 :]
    recent = set()
    for kind in own:
        recent.update([source for run in others for source in run if source.kind == kind][-_MOST_BASELINES:])
    return [sources for run in others if (sources := [source for source in run if source in recent])]


def _without_incomplete(baselines: list[Measured], notes: list[str]) -> list[Measured]:
    """A part of a trace is no baseline, though the memory report beside it may be."""
    reviews = completeness.review(baseline.passes for baseline in baselines if baseline.trace)
    kept = []
    for baseline in baselines:
        if baseline.trace and next(reviews).doubt:
            notes.append(f"The trace of {baseline.name} is incomplete, so it is no baseline.")
            if baseline.peaks:
                kept.append(replace(baseline, passes=one_pass.from_rows([]), trace=None))
        else:
            kept.append(baseline)
    return kept


def _is_same(source: Source, other: Source) -> bool:
    """The same file, or the library's copy of it."""
    first, second = source.main, other.main
    is_twin = (first.name, first.stat().st_mtime_ns) == (second.name, second.stat().st_mtime_ns)
    return first.samefile(second) or (is_twin and filecmp.cmp(first, second, shallow=False))
