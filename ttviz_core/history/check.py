"""The regression gate: one run against baselines."""

import filecmp
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from ttviz_core import hardware, progress, units
from ttviz_core.analysis.op_pairs import Op
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.errors import ReportError
from ttviz_core.history import check_memory, check_time, series
from ttviz_core.history.check_memory import Peaks
from ttviz_core.history.judge import Rules
from ttviz_core.history.verdict import Verdict
from ttviz_core.ingest.job import Row
from ttviz_core.ingest.source import Source
from ttviz_core.queries import notices
from ttviz_core.queries.window import Window, resolve

# Enough to measure a spread, and recent enough to describe today's code.
SERIES_BASELINES = 10

_TRACE_FACTS = """
    SELECT CASE WHEN arch_source != 'assumed' THEN arch END AS arch, devices,
        (SELECT bool_or(is_modelled) FROM _perf_files) AS is_modelled,
        (SELECT bool_or(cut_off_line IS NOT NULL) FROM _perf_files) AS is_cut_off,
        (SELECT count(*) FROM _tracked_ops WHERE kind = 'host') AS host_ops
    FROM _perf_setup"""


@dataclass(frozen=True)
class _Measured:
    """`trace` is None without an ops CSV, and `peaks` without a memory report."""

    name: str
    ops: list[Op]
    trace: Row | None
    peaks: Peaks | None

    @property
    def is_timed(self) -> bool:
        return any(op.device_time_us for op in self.ops)


def against(database: Database, baselines: Sequence[Sequence[Source]], rules: Rules) -> Verdict:
    """Each baseline is the reports of one run."""
    measured = []
    for done, sources in enumerate(baselines):
        progress.report("Reading the baselines", done, len(baselines))
        measured.append(_measure_sources(sources, database.tables.options))
    return _check(database, measured, rules, [])


def against_series(database: Database, name: str, rules: Rules) -> Verdict:
    """The baselines are the series' latest runs. For a run of the series itself, they are those before it."""
    own = {source.kind: source for source in database.tables.source_by_role.values()}
    runs: list[list[Source]] = []
    problems = []
    for entry in series.require(name):
        runs.append([])
        for report in entry.reports:
            try:
                runs[-1] += [report.source()] if report.kind in own else []
            except ReportError as error:
                problems.append(error)
    place = max((i for i, run in enumerate(runs) if any(_is_same(s, own[s.kind]) for s in run)), default=len(runs))
    others = list(filter(None, runs[:place])) or list(filter(None, runs[place + 1 :]))
    recent = {s for kind in own for s in [s for run in others for s in run if s.kind == kind][-SERIES_BASELINES:]}
    chosen = [sources for run in others if (sources := [source for source in run if source in recent])]
    measured = []
    for done, sources in enumerate(chosen):
        progress.report("Reading the baselines", done, len(chosen))
        try:
            measured.append(_measure_sources(sources, database.tables.options))
        except ReportError as error:
            problems.append(error)
    if not measured:
        advice = problems[-1] if problems else "Add one with `ttviz add PATH --series NAME`."
        raise ReportError(f"The series {name!r} has no other run of this kind to compare with. {advice}")
    notes = [f"Skipped {units.count(len(problems), 'report')} of the series. {error}" for error in problems[-1:]]
    return _check(database, measured, rules, notes)


def _is_same(source: Source, other: Source) -> bool:
    """The same file, or the library's copy of it."""
    first, second = source.main, other.main
    is_twin = (first.name, first.stat().st_mtime_ns) == (second.name, second.stat().st_mtime_ns)
    return first.samefile(second) or (is_twin and filecmp.cmp(first, second, shallow=False))


def _measure_sources(sources: Sequence[Source], options: TraceOptions) -> _Measured:
    with closing(Database(sources, options)) as database:
        return _measure(database)


def _measure(database: Database) -> _Measured:
    sources = database.tables.source_by_role
    name = " and ".join(dict.fromkeys(source.name for source in sources.values())) or "The run"
    if "ops" not in sources and "db" not in sources:
        raise ReportError(
            f"{name} has no ops CSV and no memory report, so there is nothing to check. Give one of them."
        )
    peaks = Peaks.of(database) if "db" in sources else None
    if "ops" not in sources:
        return _Measured(name, [], None, peaks)
    rows = database.query(f"SELECT {', '.join(Op._fields)} FROM _tracked_ops WHERE kind = 'device'").rows()
    return _Measured(name, [Op(**row) for row in rows], database.query(_TRACE_FACTS).one(), peaks)


def _check(database: Database, baselines: list[_Measured], rules: Rules, notes: list[str]) -> Verdict:
    run = _measure(database)
    timed = [baseline for baseline in baselines if run.trace and baseline.is_timed]
    sized = [b for b in baselines if run.peaks and b.peaks and b.peaks.is_measured and not b.peaks.has_failed]
    if not timed and not sized:
        needed = ["an ops CSV with device times"] * bool(run.trace) + [
            "the memory report of a finished run, with its buffers"
        ] * bool(run.peaks)
        raise ReportError(f"No baseline can be compared with {run.name}. Give one that has {' or '.join(needed)}.")
    used = {id(baseline) for baseline in (*timed, *sized)}
    verdict = Verdict(run=run.name, baselines=[b.name for b in baselines if id(b) in used], notes=notes)
    if unused := [baseline.name for baseline in baselines if id(baseline) not in used]:
        verdict.notes.append(f"Not used, as they failed or have no figures to compare: {units.listing(unused)}.")

    if run.trace and timed:
        if not run.is_timed:
            raise ReportError(
                f"{run.name} has no device time, so it cannot pass. "
                "Use a tt-metal build with the profiler, and run under `python -m tracy -r`."
            )
        _describe_trace(verdict, database, run.trace, [baseline.trace for baseline in timed if baseline.trace])
        check_time.check(verdict, run.ops, [baseline.ops for baseline in timed], rules)
    elif run.trace or any(baseline.trace for baseline in baselines):
        verdict.notes.append("Device time is not checked: that needs a timed ops CSV on both sides.")

    if run.peaks and run.peaks.has_failed:
        verdict.doubts.append("The memory report records a failed or unfinished call. `ttviz memory` explains it.")
    if run.peaks and sized:
        check_memory.check(verdict, run.peaks, [baseline.peaks for baseline in sized if baseline.peaks], rules)
    elif run.peaks or any(baseline.peaks for baseline in baselines):
        verdict.notes.append("Memory is not checked: that needs a finished run's memory report on both sides.")
    return verdict


def _describe_trace(verdict: Verdict, database: Database, trace: Row, baselines: list[Row]) -> None:
    span = resolve(database, Window())
    if left_out := span.left_out():
        verdict.notes.append(f"The check covers {span.label}. {left_out}")
    if trace["is_cut_off"]:
        verdict.doubts.append("The ops CSV is cut off inside a line. Copy the profiler's file again.")
    if any(facts["is_modelled"] for facts in (trace, *baselines)):
        verdict.notes.append(notices.MODELLED if trace["is_modelled"] else "A baseline's timings are modelled.")
    chips = {(facts["devices"], facts["arch"]) for facts in (trace, *baselines) if facts["arch"]}
    if len(chips) > 1:
        listed = units.listing([f"{devices} × {hardware.chip_label(arch)}" for devices, arch in sorted(chips)])
        verdict.notes.append(f"The runs used different hardware: {listed}.")
    if (more := trace["host_ops"] - baselines[-1]["host_ops"]) > 0:
        verdict.notes.append(
            f"The run has {units.count(more, 'more host op')} than its last baseline. "
            "Work that moves to the host leaves device time, and usually takes far longer."
        )
