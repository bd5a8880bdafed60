"""The regression gate: one run against baselines."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from statistics import median, median_low

from ttviz_core.basics import hardware, noise, progress, units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.compare import captures, check_memory, check_time, one_pass
from ttviz_core.compare.answers.check import CheckResult
from ttviz_core.compare.answers.passes import ComparedPasses
from ttviz_core.compare.check_memory import Peaks
from ttviz_core.compare.judge import Rules, Tally
from ttviz_core.compare.one_pass import Trace
from ttviz_core.compare.pairing import Op
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source, one_run
from ttviz_core.memory import dry_capture
from ttviz_core.perf import passes
from ttviz_core.perf.doubts import MODELLED
from ttviz_core.perf.window import resolve

_TRACE_FACTS = """
    SELECT CASE WHEN arch_source != 'assumed' THEN arch END AS arch, devices,
        (SELECT bool_or(is_modelled) FROM _perf_files) AS is_modelled,
        (SELECT count(*) FROM this WHERE kind = 'host') AS host_ops
    FROM _perf_setup"""


@dataclass(frozen=True)
class Measured:
    """`trace` is None without an ops CSV, and `peaks` without a memory report."""

    name: str
    passes: Trace
    trace: Row | None
    peaks: Peaks | None

    @property
    def ops(self) -> list[Op]:
        return self.passes.ops

    @property
    def chip(self) -> str | None:
        """The kind of chip that the trace is of, if that is known."""
        return hardware.chip_label(self.trace["arch"]) if self.trace else None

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
    with closing(Database(one_run(dry_capture.joined(sources)), options)) as database:
        return _measure(database)


def _measure(database: Database) -> Measured:
    sources = database.tables.source_by_role
    name = _name(sources)
    if "ops" not in sources and "db" not in sources:
        raise ReportError(
            f"{name} has no ops CSV and no memory report, so there is nothing to check. Give one of them."
        )
    peaks = Peaks.of(database) if "db" in sources else None
    if "ops" not in sources:
        return Measured(name, one_pass.from_rows([]), None, peaks)
    facts = resolve(database, Window(one_pass=True)).scores().then(_TRACE_FACTS).one()
    return Measured(name, one_pass.read(database), facts, peaks)


def _name(sources: Mapping[str, Source]) -> str:
    """One name for a run's reports, by role. For a memory report with a trace, it is the one that the library gives."""
    if "db" in sources and "ops" in sources and sources["db"].name != sources["ops"].name:
        return f"{sources['db'].name}+trace"
    main = sources.get("db") or sources.get("ops") or next(iter(sources.values()), None)
    return main.name if main else "The run"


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
        if kin := _of_same_chip(tally, run, timed):
            _describe_trace(tally, database, run.trace, [baseline.trace for baseline in kin if baseline.trace])
            check_passes(tally, run.passes, [baseline.passes for baseline in kin], rules)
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


def _of_same_chip(tally: Tally, run: Measured, baselines: list[Measured]) -> list[Measured]:
    """Times from another kind of chip say nothing about a change to the code."""
    kin = [baseline for baseline in baselines if run.chip is None or baseline.chip in (None, run.chip)]
    if not kin:
        fact = f"The traces are of different chips: {baselines[-1].chip}, then {run.chip}. Times are not compared."
        tally.blockers.append(captures.chips_differ(fact))
    elif left_out := len(baselines) - len(kin):
        tally.notes.append(f"The time check leaves out {units.count(left_out, 'baseline')} from another chip.")
    return kin


def check_passes(tally: Tally, run: Trace, baselines: list[Trace], rules: Rules) -> None:
    """Adds the check of device time to `tally`."""
    run, *baselines = one_pass.alike([run, *baselines])
    tally.passes = ComparedPasses(baselines[-1].count(), run.count())
    tally.notes += filter(None, [tally.passes.joining()])
    if run.cut:
        tally.blockers.append(run.cut)
    spread = max(run.spread, median(baseline.spread for baseline in baselines))
    check_time.check(tally, run.ops, [baseline.ops for baseline in baselines], rules, spread)
    as_many = [baseline for baseline in baselines if len(baseline.passes) == len(run.passes)]
    if run.may_be_layers and as_many and not tally.result().regressions:
        _check_as_layers(tally, run, as_many, replace(rules, sweep=False))


def _check_as_layers(tally: Tally, run: Trace, baselines: list[Trace], rules: Rules) -> None:
    """If the repeats are layers, their median would hide an op that got slower in only one of them."""
    first = run.passes[0]
    ratios = [
        own.device_time_us / usual.device_time_us
        for own, usual in zip(first, run.ops, strict=False)
        if own.device_time_us and usual.device_time_us
    ]
    is_warm_up = bool(ratios) and median_low(ratios) > 1 + noise.OP.floor
    warm_up = {op.id for op in first} if is_warm_up else set()
    whole = Tally(run=tally.run, baselines=tally.baselines)
    check_time.check(whole, run.every_pass(), [baseline.every_pass() for baseline in baselines], rules)
    slower = [change for change in whole.result().regressions if change.kind == "op" and change.ids[0] not in warm_up]
    if slower:
        tally.changes += slower
        tally.notes.append(
            "The repeats may be layers, so each was also checked by itself. "
            "If they are passes, put a signpost before each, and only their median counts."
        )


def _describe_trace(tally: Tally, database: Database, trace: Row, baselines: list[Row]) -> None:
    found, span = passes.describe(database), resolve(database, Window(one_pass=True))
    if len(found.passes) > 1:
        tally.notes.append(f"This run: {found.scope()}")
    elif left_out := span.left_out():
        tally.notes.append(f"The check covers {span.label}. {left_out}")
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
