"""Two runs, compared in whatever both have."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import memory, traces
from ttviz_core.compare.answers.memory import MemoryDiff
from ttviz_core.compare.answers.traces import TraceDiff
from ttviz_core.compare.timelines import TimelineDiff
from ttviz_core.engine.database import Database
from ttviz_core.perf.window import Window, resolve

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Diff:
    """A part is None unless both runs have its report."""

    trace: TraceDiff | None
    memory: MemoryDiff | None
    timeline: TimelineDiff | None

    def verdict(self) -> str:
        return " ".join(part.verdict() for part in (self.trace, self.memory, self.timeline) if part)

    def doubts(self) -> list[str]:
        return [str(text) for part in (self.trace, self.memory, self.timeline) if part for text in part.doubts()]

    def ops(self) -> "pd.DataFrame":
        """The ops that differ, the largest change first. `delta_us` adds up to the change in device time."""
        if self.trace is None:
            raise ReportError("Ops can be compared only when both runs have an ops CSV.")
        return self.trace.changes().frame


def between(before: Database, after: Database, window: Window, rank: int | None = None) -> Diff:
    """Of a multi-host memory report, the host with the highest L1 peak is compared unless `rank` names one."""
    shared = {role for role in ("ops", "db", "timeline") if before.has(role) and after.has(role)}
    if not shared:
        old, new = (
            " and ".join(dict.fromkeys(source.name for source in run.tables.source_by_role.values())) or "nothing"
            for run in (before, after)
        )
        raise ReportError(
            f"{old} and {new} have no kind of report in common. Compare two ops CSVs, "
            "two memory reports or two timelines."
        )
    old_data, new_data = before, after
    return Diff(
        traces.between(resolve(old_data, window), resolve(new_data, window)) if "ops" in shared else None,
        memory.between(before, after, rank) if "db" in shared else None,
        TimelineDiff(old_data, new_data) if "timeline" in shared else None,
    )
