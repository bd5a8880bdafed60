"""Checks the memory peaks."""

from dataclasses import dataclass, replace

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare import noise
from ttviz_core.compare.judge import Rules, Tally
from ttviz_core.engine.database import Database

# A report that shows fewer circular buffers than another would seem to need less L1.
LEAST_RELATIVE_COVERAGE = 0.5

_NAMES = {"L1": "L1 peak per core", "L1_BETWEEN": "L1 peak between operations", "L1_SMALL": "L1_SMALL peak per core"}


@dataclass(frozen=True)
class Peaks:
    by_memory: dict[str, Row]
    has_failed: bool
    l1_coverage_pct: float

    @staticmethod
    def of(database: Database) -> "Peaks":
        rows = database.query("FROM _tracked_peaks").rows()
        return Peaks({row["memory"]: row for row in rows}, **database.query("FROM _tracked_state").one())

    @property
    def is_measured(self) -> bool:
        """False for a report without buffer snapshots."""
        return any(peak["lists_buffers"] for peak in self.by_memory.values())

    def bytes(self, memory: str) -> int:
        """Only for a measured report, which lists every buffer, so that a memory without a peak was not used."""
        return self.by_memory[memory]["bytes"] if memory in self.by_memory else 0


def check(tally: Tally, peaks: Peaks, baselines: list[Peaks], rules: Rules) -> None:
    """Adds its results to `tally`."""
    if not peaks.is_measured:
        remedy = "Record it with the baselines' settings."
        tally.blockers.append(Doubt("no_buffers", "The peaks are unknown", _unmeasured(peaks), remedy))
        return
    coverages = [report.l1_coverage_pct for report in (peaks, *baselines)]
    is_alike = min(coverages) >= LEAST_RELATIVE_COVERAGE * max(coverages)
    if not is_alike:
        tally.notes.append(
            "Some of the reports show far fewer circular buffers than others, so L1 is compared without them. "
            "Capture all runs with the same settings."
        )
    memories = {memory for report in (peaks, *baselines) for memory in report.by_memory}
    for memory in sorted(memories - {"L1_BETWEEN" if is_alike else "L1"}, key=lambda name: (name[:2] != "L1", name)):
        peak = peaks.by_memory.get(memory)
        change = rules.judge(
            "memory",
            peaks.bytes(memory),
            [baseline.bytes(memory) for baseline in baselines],
            noise.MEMORY,
            name=_NAMES.get(memory, f"{memory} peak per bank"),
            detail=_place(peak) if peak else "",
        )
        # A run that stopped early never reached its later peaks.
        is_unproven = peaks.has_failed and change.outcome == "improved"
        tally.changes.append(replace(change, outcome="unchanged") if is_unproven else change)


def _unmeasured(peaks: Peaks) -> str:
    scratch = peaks.by_memory.get("L1", {}).get("bytes")
    known = f" Its scratch space shows only that it needs at least {units.size(scratch)} of L1." if scratch else ""
    return f"The memory report lists no buffers, so its peaks are unknown.{known}"


def _place(peak: Row) -> str:
    return f"at operation {peak['operation_id']} ({', '.join(filter(None, (peak['name'], peak['source'])))})"
