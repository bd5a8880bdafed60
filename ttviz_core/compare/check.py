"""The regression gate: one run against baselines."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from ttviz_core.basics import hardware, progress, units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import check_memory, check_time
from ttviz_core.compare.answers.check import CheckResult
from ttviz_core.compare.check_memory import Peaks
from ttviz_core.compare.judge import Rules, Tally
from ttviz_core.compare.pairing import Op
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source, one_run
from ttviz_core.perf.doubts import MODELLED
from ttviz_core.perf.window import Window, resolve

_TRACE_FACTS = """
    SELECT CASE WHEN arch_source != 'assumed' THEN arch END AS arch, devices,
        (SELECT bool_or(is_modelled) FROM _perf_files) AS is_modelled,
        (SELECT bool_or(cut_off_line IS NOT NULL) FROM _perf_files) AS is_cut_off,
        (SELECT count(*) FROM this WHERE kind = 'host') AS host_ops
    FROM _perf_setup"""


@dataclass(frozen=True)
class Measured:
    """`trace` is None without an ops CSV, and `peaks` without a memory report."""

    name: str
    ops: list[Op]
    trace: Row | None
    peaks: Peaks | None

    @property
    def is_timed(self) -> bool:
        return any(op.device_time_us for op in self.ops)


def against(database: Database, baselines: Sequence[Sequence[Source]], rules: Rules) -> CheckResult:
    """Each baseline is the reports of one run."""
    measured = []
    for done, sources in enumerate(baselines):
        progress.report("Reading the baselines", done, len(baselines))
        measured.append(measure_sources(sources, database.tables.options))
    return judge_run(database, measured, rules, [])


def measure_sources(sources: Sequence[Source], options: TraceOptions) -> Measured:
    with closing(Database(one_run(sources), options)) as database:
        return _measure(database)


def _measure(database: Database) -> Measured:
    sources = database.tables.source_by_role
    name = " and ".join(dict.fromkeys(source.name for source in sources.values())) or "The run"
    if "ops" not in sources and "db" not in sources:
        raise ReportError(
            f"{name} has no ops CSV and no memory report, so there is nothing to check. Give one of them."
        )
    peaks = Peaks.of(database) if "db" in sources else None
    if "ops" not in sources:
        return Measured(name, [], None, peaks)
    rows = database.query(f"SELECT {', '.join(Op._fields)} FROM _tracked_ops").rows()
    facts = resolve(database, Window()).scores().then(_TRACE_FACTS).one()
    return Measured(name, [Op(**row) for row in rows], facts, peaks)


def judge_run(database: Database, baselines: list[Measured], rules: Rules, notes: list[str]) -> CheckResult:
    run = _measure(database)
    timed = [baseline for baseline in baselines if run.trace and baseline.is_timed]
    sized = [b for b in baselines if run.peaks and b.peaks and b.peaks.is_measured and not b.peaks.has_failed]
    if not timed and not sized:
        needed = []
        if run.trace:
            needed.append("an ops CSV with device times")
        if run.peaks:
            needed.append("the memory report of a finished run, with its buffers")
        raise ReportError(f"No baseline can be compared with {run.name}. Give one that has {' or '.join(needed)}.")
    used = {id(baseline) for baseline in (*timed, *sized)}
    tally = Tally(run=run.name, baselines=[b.name for b in baselines if id(b) in used], notes=notes)
    if unused := [baseline.name for baseline in baselines if id(baseline) not in used]:
        tally.notes.append(f"Not used, as they failed or have no figures to compare: {units.listing(unused)}.")

    if run.trace and timed:
        if not run.is_timed:
            raise ReportError(
                f"{run.name} has no device time, so it cannot pass. "
                "Use a tt-metal build with the profiler, and run under `python -m tracy -r`."
            )
        _describe_trace(tally, database, run.trace, [baseline.trace for baseline in timed if baseline.trace])
        check_time.check(tally, run.ops, [baseline.ops for baseline in timed], rules)
    elif run.trace or any(baseline.trace for baseline in baselines):
        tally.notes.append("Device time is not checked: that needs a timed ops CSV on both sides.")

    if run.peaks and run.peaks.has_failed:
        fact = "The memory report records a failed or unfinished call."
        tally.blockers.append(Doubt("failed_run", "The run failed", fact, "`ttviz memory` explains it."))
    if run.peaks and sized:
        check_memory.check(tally, run.peaks, [baseline.peaks for baseline in sized if baseline.peaks], rules)
    elif run.peaks or any(baseline.peaks for baseline in baselines):
        tally.notes.append("Memory is not checked: that needs a finished run's memory report on both sides.")
    return tally.result()


def _describe_trace(tally: Tally, database: Database, trace: Row, baselines: list[Row]) -> None:
    span = resolve(database, Window())
    if left_out := span.left_out():
        tally.notes.append(f"The check covers {span.label}. {left_out}")
    if trace["is_cut_off"]:
        fact = "The ops CSV is cut off inside a line."
        tally.blockers.append(Doubt("cut_off", "The trace is cut off", fact, "Copy the profiler's file again."))
    if any(facts["is_modelled"] for facts in (trace, *baselines)):
        tally.notes.append(MODELLED if trace["is_modelled"] else "A baseline's timings are modelled.")
    chips = {(facts["devices"], facts["arch"]) for facts in (trace, *baselines) if facts["arch"]}
    if len(chips) > 1:
        listed = units.listing([f"{devices} × {hardware.chip_label(arch)}" for devices, arch in sorted(chips)])
        tally.notes.append(f"The runs used different hardware: {listed}.")
    if (more := trace["host_ops"] - baselines[-1]["host_ops"]) > 0:
        tally.notes.append(
            f"The run has {units.count(more, 'more host op')} than its last baseline. "
            "Work that moves to the host leaves device time, and usually takes far longer."
        )
