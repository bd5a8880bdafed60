"""A series of runs: its figures, their level shifts, and what they come to in a few sentences."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from statistics import median_low
from typing import TYPE_CHECKING

from ttviz_core.basics import hardware, noise, units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare.answers.passes import ComparedPasses, PassCount

if TYPE_CHECKING:
    import pyarrow as pa

VIEWS = {"runs": "history", "op_types": "history_op_types", "cases": "history_cases", "shifts": "history_shifts"}
PEAKS = {"l1_peak": "L1 peak", "l1_small_peak": "L1_SMALL peak", "dram_peak": "DRAM peak"}


@dataclass(frozen=True)
class SeriesRun(Answer):
    """A row of `history`. `short_name` stands for the run on charts and in sentences."""

    run_number: int
    short_name: str
    short_commit: str | None
    date: datetime
    perf_report: str | None
    memory_report: str | None
    device_time_us: float | None
    ops: int | None
    untimed_ops: int | None
    l1_peak_bytes: int | None
    l1_small_peak_bytes: int | None
    dram_peak_bytes: int | None
    has_failed: bool | None
    comparable_peaks: list[str]
    problem: str | None
    passes: int | None
    may_be_layers: bool | None
    incomplete: str | None
    run_name: str
    note: str | None
    pcc: float | None
    min_pcc: float | None
    is_accurate: bool | None
    wall_time_us: float | None
    against_run_number: int | None
    gain_us: float | None
    gain_pct: float | None
    is_beyond_noise: bool | None
    gain_doubt: str | None
    chip: str | None

    def peak_bytes(self, measure: str) -> int | None:
        """`measure` is one of `PEAKS`."""
        peaks = (self.l1_peak_bytes, self.l1_small_peak_bytes, self.dram_peak_bytes)
        return dict(zip(PEAKS, peaks, strict=True))[measure]

    def report(self, kind: str) -> str | None:
        return self.perf_report if kind == "perf" else self.memory_report

    def as_json(self) -> dict[str, object]:
        """The run as a table lists it."""
        return {
            "run_number": self.run_number,
            "run": self.run_name,
            "commit": self.short_commit,
            "date": f"{self.date:%Y-%m-%d %H:%M}",
            "device_time_us": self.device_time_us,
            "l1_peak_bytes": self.l1_peak_bytes,
            "l1_small_peak_bytes": self.l1_small_peak_bytes or None,
            "dram_peak_bytes": self.dram_peak_bytes,
            "passes": self.passes,
            "ops": self.ops,
            "untimed_ops": self.untimed_ops or None,
            "perf_report": self.perf_report,
            "memory_report": self.memory_report,
            "note": "The run failed." if self.has_failed else self.problem or (self.incomplete and "Incomplete."),
        }


@dataclass(frozen=True)
class LevelShift(Answer):
    """A row of `history_shifts`. `name` is the op type that shifted, or that of the case."""

    run_number: int
    measure: str
    subject: str | None
    name: str | None
    level_before: float
    level_after: float
    change_pct: float | None
    is_confirmed: bool
    call_number: int | None
    location: str | None = None


@dataclass(frozen=True)
class OpTypeTime(Answer):
    """One op type in one run. `types` is how many the series has in all."""

    run_number: int
    op_type: str
    device_time_us: float | None
    untimed_ops: int
    types: int


@dataclass(frozen=True)
class CaseTime(Answer):
    """One case in one run."""

    run_number: int
    case_key: str
    op_type: str
    setup: str
    time_per_call_us: float | None
    untimed_ops: int


@dataclass(frozen=True)
class HistoryRows(Answer):
    """The rows of one of `VIEWS`, to export."""

    rows: "pa.Table"

    def parquet(self) -> bytes:
        import pyarrow as pa
        import pyarrow.parquet as pq

        sink = pa.BufferOutputStream()
        pq.write_table(self.rows, sink)
        return bytes(sink.getvalue())

    def as_json(self) -> dict[str, object]:
        return {"rows": self.rows.to_pylist()}


@dataclass(frozen=True)
class Series(Answer):
    """`runs` has the oldest first. `shifts` has the latest first, and within a run the largest.

    `ordering` says which rule gave the runs their order.
    """

    name: str
    runs: list[SeriesRun]
    shifts: list[LevelShift]
    ordering: str = ""

    def verdict(self) -> str:
        runs, shifts = self.runs, self.shifts
        names = {"device_time": "device time"} | {measure: f"the {name}" for measure, name in PEAKS.items()}
        sentences, steady = [], []
        for measure, name in names.items():
            if steps := _steps(measure, shifts):
                sentences.append(_net_change(name[0].upper() + name[1:], steps, runs, shifts))
            elif len(_compared(measure, runs)) > 1:
                steady.append(name)
        if steady:
            listed = " or ".join(filter(None, (", ".join(steady[:-1]), steady[-1])))
            sentences.append(f"Over {len(runs):,} runs, there is no lasting change in {listed}.")
        if not sentences:
            sentences = ["There is nothing to compare yet. Add another run to this series to see what changes."]
        if runs[-1].incomplete:
            sentences.append("The latest run is incomplete, so its time is not judged.")
        if runs[-1].is_accurate is False:
            sentences.append(
                f"The latest run is not accurate enough: its PCC of {runs[-1].pcc} is below {runs[-1].min_pcc}."
            )
        return " ".join([*sentences, *_about_chips(runs), *_about_cases(runs, shifts), *_about_passes(runs)])

    def doubts(self) -> list[Doubt]:
        found, latest = [], self.runs[-1]
        if unreadable := [run for run in self.runs if run.problem]:
            numbers = units.listing([run.run_number for run in unreadable])
            fact = f"Figures are missing for run {numbers}. {unreadable[-1].problem}"
            found.append(Doubt("unreadable_run", "A report could not be read", fact))
        if unlike := [
            run.run_number
            for run in self.runs
            if run.l1_peak_bytes is not None and not run.has_failed and "l1_peak" not in run.comparable_peaks
        ]:
            fact = (
                f"The L1 peak of run {units.listing(unlike)} cannot be compared with the rest: "
                "it is from another chip or another kind of capture."
            )
            found.append(Doubt("unlike_captures", "Some peaks are left out", fact, "Record all runs alike."))
        if partial := [run for run in self.runs if run.incomplete]:
            numbers = units.listing([run.run_number for run in partial])
            fact = f"Left out as incomplete: run {numbers}. {partial[-1].incomplete}"
            found.append(Doubt("incomplete_run", "A run is incomplete", fact))
        if latest.has_failed:
            fact = "The latest run failed, so its memory peaks cover only part of it."
            found.append(Doubt("failed_run", "The run failed", fact))
        if untimed := latest.untimed_ops:
            fact = f"The latest run has no time for {untimed:,} of its {latest.ops:,} ops, so its total is too low."
            found.append(Doubt("missing_timings", "Some ops have no time", fact))
        return found


def _compared(measure: str, runs: list[SeriesRun]) -> list[SeriesRun]:
    """The runs in which a shift of this figure would have been seen."""
    if measure in PEAKS:
        return [run for run in runs if run.peak_bytes(measure) and measure in run.comparable_peaks]
    whole = [run for run in runs if run.device_time_us and not run.incomplete]
    usual = median_low([run.untimed_ops or 0 for run in whole] or [0])
    return [run for run in whole if (run.untimed_ops or 0) <= usual]


def _place(shift: LevelShift, runs: list[SeriesRun]) -> str:
    run = runs[shift.run_number - 1]
    return f"{'the latest run' if run is runs[-1] else 'run ' + str(run.run_number)} ({run.short_name})"


def _steps(measure: str, shifts: list[LevelShift]) -> list[LevelShift]:
    """The shifts of a figure, oldest first, as far back as its levels can be compared with the latest."""
    steps: list[LevelShift] = []
    for shift in shifts:
        if shift.measure == measure:
            if steps and shift.level_after != steps[0].level_before:
                break
            steps.insert(0, shift)
    return steps


def _net_change(name: str, steps: list[LevelShift], runs: list[SeriesRun], shifts: list[LevelShift]) -> str:
    """From the first level to the last, then the step that did most of that, and the latest step."""
    is_time = steps[0].measure == "device_time"
    worded = units.duration if is_time else units.size
    first, last = steps[0].level_before, steps[-1].level_after
    ends = f"from {worded(first)} to {worded(last)}"

    def step(shift: LevelShift) -> str:
        return f"{_moved(shift.level_before, shift.level_after)} at {_place(shift, runs)}"

    if len(steps) == 1:
        return f"{name} {step(steps[0])}, {ends}{_cause(steps[0], shifts)}."
    model = noise.TOTAL if is_time else noise.MEMORY
    if model.direction(first, last, model.floor):
        net = f"{name} {_moved(first, last)} overall, {ends}."
        sign = 1 if last > first else -1
        largest = max(steps, key=lambda shift: sign * (shift.level_after - shift.level_before))
    else:
        net = f"{name} is back where it began, at {worded(last)}."
        largest = max(steps[:-1], key=lambda shift: abs(shift.level_after - shift.level_before))
    latest = "" if largest is steps[-1] else f" Most recently it {step(steps[-1])}."
    return f"{net} In its largest step it {step(largest)}{_cause(largest, shifts)}.{latest}"


def _moved(before: float, after: float) -> str:
    verb = "rose" if after > before else "fell"
    return f"{verb} {units.percent(100 * abs(after - before) / before)}" if before else verb


def _cause(total: LevelShift, shifts: list[LevelShift]) -> str:
    """The op type whose own shift at that run is most of the total's, and where in the model."""
    delta = total.level_after - total.level_before
    causes = (
        f", mostly in {shift.name}"
        for shift in shifts
        if (total.measure, shift.measure, shift.run_number) == ("device_time", "op_type", total.run_number)
        and (shift.level_after - shift.level_before) / delta > 0.5
    )
    cause = next(causes, "") if delta else ""
    if total.location:
        return f"{cause}{' and' if cause else ','} {total.location}"
    return cause


def _about_chips(runs: list[SeriesRun]) -> list[str]:
    """Where the traces last came from another chip."""
    known = [run for run in runs if run.chip]
    changes = [
        f"The chip went from {hardware.chip_label(old.chip)} to {hardware.chip_label(new.chip)} at run "
        f"{new.run_number}, which by itself changes the times."
        for old, new in pairwise(known)
        if old.chip != new.chip
    ]
    return changes[-1:]


def _about_cases(runs: list[SeriesRun], shifts: list[LevelShift]) -> list[str]:
    """Slower cases that no shift of the total draws attention to."""
    since = max((shift.run_number for shift in shifts if shift.measure == "device_time"), default=0)
    latest = {
        (shift.subject, shift.call_number): shift for shift in reversed(shifts) if shift.measure in ("case", "call")
    }
    # A call's own shift is named even beside one of the total, which it may explain.
    slower = [
        shift
        for shift in latest.values()
        if shift.level_after > shift.level_before
        and (shift.run_number >= since if shift.measure == "call" else shift.run_number > since)
    ]
    if not slower:
        return []
    worst = max(slower, key=lambda shift: shift.level_after - shift.level_before)
    cases = len({shift.subject for shift in slower})
    which = "One case" if cases == 1 else f"{cases:,} cases got slower. The worst"
    call = f" in its call number {worst.call_number}" if worst.call_number else ""
    return [f"{which}, of {worst.name}, got {units.percent(worst.change_pct)} slower{call} at {_place(worst, runs)}."]


def _about_passes(runs: list[SeriesRun]) -> list[str]:
    """How many passes the runs have, and where that last changed."""
    traced = [run for run in runs if run.passes and not run.incomplete]
    counts = [PassCount(run.passes or 1, bool(run.may_be_layers)) for run in traced]
    changes = [place for place in range(1, len(counts)) if counts[place].passes != counts[place - 1].passes]
    if changes:
        place = changes[-1]
        return [ComparedPasses(counts[place - 1], counts[place]).sentence(f" at run {traced[place].run_number}")]
    return [ComparedPasses(own, own).sentence() for own in counts[:1] if own.passes > 1]
