"""Checks the memory peaks."""

from dataclasses import dataclass, replace

from ttviz_core.basics import noise, units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare import captures
from ttviz_core.compare.captures import Capture
from ttviz_core.compare.judge import Rules, Tally
from ttviz_core.engine.database import Database

_NAMES = {"L1": "L1 peak per core", "L1_BETWEEN": "L1 peak between operations", "L1_SMALL": "L1_SMALL peak per core"}


@dataclass(frozen=True)
class Peaks:
    by_memory: dict[str, Row]
    capture: Capture

    @staticmethod
    def of(database: Database) -> "Peaks":
        rows = database.query("FROM _tracked_peaks").rows()
        return Peaks({row["memory"]: row for row in rows}, Capture.of(database))

    @property
    def has_failed(self) -> bool:
        return self.capture.has_failed

    @property
    def is_measured(self) -> bool:
        """False for a report without buffer snapshots."""
        return any(peak["lists_buffers"] for peak in self.by_memory.values())

    def bytes(self, memory: str) -> int:
        """Only for a measured report, which lists every buffer, so that a memory without a peak was not used."""
        return self.by_memory[memory]["bytes"] if memory in self.by_memory else 0

    def is_bound(self, memory: str) -> bool:
        return memory in self.by_memory and bool(self.by_memory[memory]["is_lower_bound"])


def check(tally: Tally, peaks: Peaks, baselines: list[Peaks], rules: Rules) -> None:
    """Adds its results to `tally`."""
    if not peaks.is_measured:
        remedy = "Record it again with `ttviz record`."
        tally.blockers.append(Doubt("no_buffers", "The peaks are unknown", _unmeasured(peaks), remedy))
        return
    baselines = _comparable(tally, peaks, baselines)
    if not baselines:
        return
    before, after = baselines[-1].capture, peaks.capture
    unlike = captures.unlike_scratch(before, after)
    if unlike:
        tally.blockers.append(unlike)
    elif missing := captures.missing_scratch(before, after):
        tally.notes.append(str(missing))
    memories = {memory for report in (peaks, *baselines) for memory in report.by_memory}
    for memory in sorted(memories - {"L1" if unlike else "L1_BETWEEN"}, key=lambda name: (name[:2] != "L1", name)):
        peak = peaks.by_memory.get(memory)
        change = rules.judge(
            "memory",
            peaks.bytes(memory),
            [baseline.bytes(memory) for baseline in baselines],
            noise.MEMORY,
            name=_NAMES.get(memory, f"{memory} peak per bank"),
            detail=_place(peak) if peak else "",
        )
        if change.outcome == "improved" and not _is_true_fall(tally, memory, peaks, baselines[-1]):
            change = replace(change, outcome="unchanged")
        if change.outcome == "improved" and memory == "L1" and after.lacks_most_scratch:
            change = replace(change, name="Recorded part of the L1 peak")
        tally.changes.append(change)


def _comparable(tally: Tally, peaks: Peaks, baselines: list[Peaks]) -> list[Peaks]:
    """The baselines of the run's family of chips and, if there are any, those captured as it was."""
    kin = [baseline for baseline in baselines if not captures.is_other_family(baseline.capture, peaks.capture)]
    chosen = [baseline for baseline in kin if not captures.unlike_scratch(baseline.capture, peaks.capture)] or kin
    if chosen and (left_out := len(baselines) - len(chosen)):
        tally.notes.append(
            f"The memory check leaves out {units.count(left_out, 'baseline')} from another chip or kind of capture."
        )
    if other_chip := captures.other_chip((chosen or baselines)[-1].capture, peaks.capture):
        if chosen:
            tally.notes.append(str(other_chip))
        else:
            tally.blockers.append(other_chip)
    return chosen


def _is_true_fall(tally: Tally, memory: str, peaks: Peaks, baseline: Peaks) -> bool:
    """If it is not, `tally` is told why, unless the run's failure already says so."""
    before, after = baseline.capture, peaks.capture
    if peaks.has_failed:
        return False
    if early := captures.stops_early(before, after):
        if early not in tally.blockers:
            tally.blockers.append(early)
        return False
    if captures.hides_more(before, after, memory, (baseline.is_bound(memory), peaks.is_bound(memory))):
        tally.notes.append(f"The lower {memory} peak is not counted as a gain: this report shows less of that memory.")
        return False
    return True


def _unmeasured(peaks: Peaks) -> str:
    scratch = peaks.by_memory.get("L1", {}).get("bytes")
    known = f" Its scratch space shows only that it needs at least {units.size(scratch)} of L1." if scratch else ""
    return f"The memory report lists no buffers, so its peaks are unknown.{known}"


def _place(peak: Row) -> str:
    return f"at operation {peak['operation_id']} ({', '.join(filter(None, (peak['name'], peak['source'])))})"
