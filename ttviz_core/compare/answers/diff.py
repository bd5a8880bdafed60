"""What changed between two runs, in whatever both have."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare.answers.memory import MemoryDiff
from ttviz_core.compare.answers.network import TimelineDiff
from ttviz_core.compare.answers.traces import TraceDiff

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Diff(Answer):
    """A part is None unless both runs have its report."""

    trace: TraceDiff | None
    memory: MemoryDiff | None
    timeline: TimelineDiff | None

    def verdict(self) -> str:
        return " ".join(part.verdict() for part in (self.trace, self.memory, self.timeline) if part)

    def doubts(self) -> list[str]:
        """The caveats, as sentences."""
        return [str(doubt) for doubt in self.caveats()]

    def caveats(self) -> list[Doubt]:
        return [doubt for part in (self.trace, self.memory, self.timeline) if part for doubt in part.doubts()]

    def ops(self) -> "pd.DataFrame":
        """The ops that differ, the largest change first. `delta_us` adds up to the change in device time."""
        if self.trace is None:
            raise ReportError("Ops can be compared only when both runs have an ops CSV.")
        return self.trace.changes().frame

    def as_json(self) -> dict[str, Any]:
        found: dict[str, Any] = {"verdict": self.verdict(), "device_time_delta_us": None, "ops": []}
        found["memory"] = self.memory.as_json() if self.memory else None
        found["npe"] = self.timeline.as_json() if self.timeline else None
        if self.trace:
            found |= self.trace.as_json()
        return found
