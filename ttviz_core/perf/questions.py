"""What a run can be asked about its trace and device log."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ttviz_core import outputs
from ttviz_core.basics import lazy
from ttviz_core.basics.answer import Table
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.engine.database import Query
from ttviz_core.engine.questions import Questions
from ttviz_core.perf import perf_report, performance, stacked
from ttviz_core.perf.answers.ops import (
    OpAdvice,
    OpCharts,
    OpFilter,
    OpPart,
    PerfDocument,
    PerfTable,
    ReportLine,
    Roofline,
    TraceOp,
)
from ttviz_core.perf.answers.stacked import MEANINGS, SideBySide, StackedReport, TreemapLeaf
from ttviz_core.perf.answers.time import ChipTimes, TimeSplit
from ttviz_core.perf.answers.trace import Coverage, TraceOutline
from ttviz_core.perf.doubts import trace_doubts
from ttviz_core.perf.window import ResolvedWindow, resolve

if TYPE_CHECKING:
    import pandas as pd

    from ttviz_core.perf import device_log, passes, perf_charts, program_cache, side_by_side, sweeps
    from ttviz_core.perf.advice import choice
    from ttviz_core.perf.answers.configs import MatmulConfigs
    from ttviz_core.perf.answers.device_log import DeviceLog, LaunchCores, LoggedCore, LoggedLaunch
    from ttviz_core.perf.answers.passes import Passes
    from ttviz_core.perf.answers.program_cache import ProgramCache
    from ttviz_core.perf.answers.sweeps import Sweep
else:
    device_log, passes, perf_charts, program_cache, side_by_side, sweeps = lazy.modules(
        "ttviz_core.perf", "device_log passes perf_charts program_cache side_by_side sweeps"
    )
    (choice,) = lazy.modules("ttviz_core.perf.advice", "choice")


class PerfQuestions(Questions):
    """Where a `window` is not given, the default window is meant. `only` narrows its ops further."""

    def performance(self, window: Window | None = None) -> pd.DataFrame:
        """The trace's ops in a window, in execution order. The default is the default window."""
        return self._resolve(window).ops().then("FROM this ORDER BY position").df()

    def stacked(self, window: Window | None = None, *, by: str = "op") -> pd.DataFrame:
        """Device time by `op`, `memory`, `category`, `section`, `device`, `operation` or `source`.

        Or by the model's `module`, `layer` or `part`. A module in every layer is one group: `layers[*].mlp`.
        """
        return stacked.summary(self._resolve(window), by=by).df()

    def passes(self) -> Passes:
        """How often the trace runs its model, how long each pass takes, and which one is judged."""
        return passes.describe(self._database)

    def pass_difference(self, window: Window | None = None) -> str | None:
        """A sentence on the pass that is judged, if the window holds other ops than its."""
        return passes.difference(self._database, window or Window())

    def trace_outline(self) -> TraceOutline:
        """The sections, iterations and signposts that a window can name."""
        return performance.outline(self._database)

    def trace_coverage(self, window: Window | None = None) -> Coverage:
        """What a window holds and leaves out, how it is scored, and the doubts about it."""
        if not self.has("ops"):
            raise ReportError("The run has no trace. Open it with an ops CSV.")
        resolved = self._resolve(window)
        return Coverage(
            label=resolved.label,
            left_out=resolved.left_out(),
            ops=performance.count(resolved.scores()),
            setup=performance.setup(self._database),
            doubts=list(trace_doubts(self._database, resolved)),
        )

    def time_split(self, window: Window | None = None) -> TimeSplit:
        """Device time, gaps, host ops and compilation."""
        return performance.time_split(self._resolve(window))

    def program_cache(self) -> ProgramCache:
        """Programs, cache hits and compilation over the whole trace, by op code."""
        return program_cache.describe(self._database)

    def chip_times(self, window: Window | None = None, only: OpFilter | None = None) -> ChipTimes:
        """Each chip's own work and its collectives."""
        return performance.chip_times(self._resolve(window), only)

    def perf_table(self, window: Window | None = None, *, signposts: bool = False) -> PerfTable:
        """What `ttviz perf` prints."""
        resolved = self._resolve(window)
        lines = perf_report.lines(perf_report.table(resolved, signposts=signposts))
        peak_gb_s = performance.setup(self._database).dram_gb_s if lines else None
        return PerfTable(lines, performance.time_split(resolved), peak_gb_s)

    def perf_document(self, window: Window | None = None, *, by: str | None = "op") -> PerfDocument:
        """What `ttviz perf --json` prints. With `by` None, it has no stacked report."""
        resolved = self._resolve(window)
        ops = resolved.ops().then("FROM this ORDER BY position").rows()
        groups = stacked.groups(resolved, by=by) if by else []
        return PerfDocument(resolved.label, performance.time_split(resolved), ops, groups)

    def save_perf_csv(
        self,
        path: Path,
        window: Window | None = None,
        *,
        signposts: bool = False,
        advice: bool = True,
        raw_op_codes: bool = False,
    ) -> None:
        """Writes the table in the layout of tt-perf-report."""
        with outputs.writing(path, self.sources) as draft:
            perf_report.write_table(
                self._resolve(window), draft, signposts=signposts, advice=advice, raw_op_codes=raw_op_codes
            )

    def save_stacked_csv(self, path: Path, window: Window | None = None, *, by: str = "op") -> None:
        """Writes the stacked report in the layout of tt-perf-report."""
        with outputs.writing(path, self.sources) as draft:
            perf_report.write_summary(self._resolve(window), draft, by=by)

    def slowest_ops(self, window: Window | None = None, *, most: int = 10) -> list[ReportLine]:
        """The ops that take the most device time, the slowest first."""
        rows = perf_report.table(self._resolve(window), signposts=False)
        return perf_report.lines(rows, f"device_time_us DESC NULLS LAST, position LIMIT {most:d}")

    def op_filter_choices(self, window: Window | None = None) -> dict[str, list[str]]:
        """The values that an `OpFilter` can choose from, by column."""
        return performance.filter_choices(self._resolve(window))

    def op_modules(self, window: Window | None = None) -> list[str]:
        """The modules that an `OpFilter` can name: folded ones first, and each in the order of the run."""
        return performance.module_choices(self._resolve(window))

    def op_count(self, window: Window | None = None, only: OpFilter | None = None) -> int:
        """How many ops pass the filter."""
        return performance.count(self._filtered(window, only))

    def op_table(
        self,
        window: Window | None = None,
        only: OpFilter | None = None,
        *,
        slowest_first: bool = False,
        rows: range | None = None,
    ) -> Table:
        """The ops with their main figures, or only these `rows`. Shares are of the window, whatever the filter."""
        return performance.table(self._filtered(window, only), slowest_first=slowest_first, rows=rows).table(MEANINGS)

    def op_table_columns(self, window: Window | None = None, only: OpFilter | None = None) -> list[str]:
        """The columns of `op_table` that have a value for any op."""
        return performance.filled_columns(self._filtered(window, only))

    def op_timeline(
        self, window: Window | None = None, only: OpFilter | None = None, *, gap_cap_us: float | None = None
    ) -> Table:
        """Device ops laid end to end, with gaps cut to `gap_cap_us`. In a long trace, neighbours are merged."""
        per_device = window is not None and not window.merge_devices
        return perf_charts.timeline(self._filtered(window, only), gap_cap_us=gap_cap_us, per_device=per_device).table()

    def op_charts(self, window: Window | None = None, only: OpFilter | None = None) -> OpCharts:
        """How device time is spread over the ops."""
        ops = self._filtered(window, only)
        return OpCharts(
            perf_charts.points(ops).table(),
            perf_charts.count_against_time(ops).table(),
            perf_charts.histogram(ops).table(),
        )

    def roofline(self, window: Window | None = None, only: OpFilter | None = None) -> Roofline:
        """Compute rate against FLOPs per DRAM byte."""
        ops = self._filtered(window, only)
        return Roofline(
            points=perf_charts.points(ops, "tflops > 0").table(),
            matmuls=perf_charts.points(ops, "model = 'matmul'").table(),
            convolutions=perf_charts.points(ops, "model = 'conv'").table(),
        )

    def trace_op(self, op_id: int, *, merged: bool = True) -> TraceOp | None:
        """The op with this ID, if the trace has one."""
        return performance.op(self._database, op_id, merged=merged)

    def op_advice(self, op_id: int, *, merged: bool = True) -> OpAdvice | None:
        """What to try on the op with this ID. Findings give the same advice."""
        return choice.for_row(self._database, op_id, merged=merged)

    def matmul_configs(self, op_id: int, *, merged: bool = True) -> MatmulConfigs | None:
        """Up to three program configs to try on the op with this ID, if it is a slow matmul."""
        advice = self.op_advice(op_id, merged=merged)
        return advice.configs if advice else None

    def sweeps(self) -> list[Sweep]:
        """The ops that the whole trace times with several configs, each with its winner."""
        return sweeps.find(self._database)

    def trace_op_part(self, op_id: int, part: OpPart) -> Table:
        """An op's `tensors`, or the names and values of its `attributes`, `kernels` or `other_columns`."""
        return performance.op_part(self._database, op_id, part).table()

    def stacked_report(self, window: Window | None = None, *, by: str = "op") -> StackedReport:
        """The groups of `stacked`, as an answer."""
        return StackedReport(stacked.groups(self._resolve(window), by=by))

    def model_groupings(self, window: Window | None = None) -> list[str]:
        """Which of `module`, `layer` and `part` the ops can be grouped by."""
        return stacked.model_groupings(self._resolve(window))

    def stacked_ops(self, name: str, window: Window | None = None, *, by: str = "op") -> Table:
        """The ops of one group, the slowest first."""
        return stacked.members(self._resolve(window), by=by, name=name).table()

    def stacked_beside(
        self, others: Mapping[str, PerfQuestions], window: Window | None = None, *, name: str, by: str = "op"
    ) -> SideBySide:
        """This run's stacked report, under `name`, beside those of other runs.

        One pass is set beside one pass of each. Any other window is set beside their default windows.
        """
        theirs = Window(one_pass=window is not None and window.one_pass)
        traces = {other: run._resolve(theirs) for other, run in others.items()}  # noqa: SLF001
        return side_by_side.stack({name: self._resolve(window), **traces}, by=by)

    def time_treemap(self, window: Window | None = None, *, by_section: bool = False) -> list[TreemapLeaf]:
        """Device time by category or section, then by op code, then by op."""
        return perf_charts.treemap(self._resolve(window), by_section=by_section).records(TreemapLeaf)

    def device_log(self) -> DeviceLog:
        """The statistics of each zone, and the slowest launches."""
        from ttviz_core.perf.answers.device_log import DeviceLog

        facts = device_log.facts(self._database)
        statistics = device_log.zone_statistics(self._database, in_cycles=not facts.mhz).table()
        return DeviceLog(facts, statistics, device_log.slowest_launches(self._database))

    def logged_launch(self, op_id: int) -> LoggedLaunch | None:
        """The device log's launch for an op of the trace."""
        return device_log.launch_of_row(self._database, op_id)

    def logged_cores(self, launch: LoggedLaunch) -> list[LoggedCore]:
        """The cores that have zones in a launch, the one whose kernels run longest first."""
        return device_log.cores(self._database, launch.launch_id)

    def launch_cores(self, launch: LoggedLaunch, core: LoggedCore | None = None) -> LaunchCores:
        """One launch, core by core. With a `core`, the zones are that core's alone."""
        return device_log.by_core(self._database, launch, core)

    def _resolve(self, window: Window | None) -> ResolvedWindow:
        return resolve(self._database, window or Window())

    def _filtered(self, window: Window | None, only: OpFilter | None) -> Query:
        return performance.filtered(self._resolve(window), only or OpFilter())
