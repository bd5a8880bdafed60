"""How the memory peaks of two runs differ, and which allocations are behind that."""

from dataclasses import dataclass
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.basics.doubt import Doubt

# The caveats that belong in the verdict, in short.
_IN_VERDICT = {
    "stops_early": "The later run may have stopped early.",
    "unlike_captures": "The runs were captured differently.",
    "most_scratch_missing": "Most circular buffers were not recorded, so L1 use may have changed unseen.",
}
_FAILURES = {
    (True, False): "The earlier run failed and the later one does not.",
    (False, True): "The later run fails, which the earlier one did not.",
    (True, True): "Both runs failed.",
}


@dataclass(frozen=True)
class AllocationChange(Answer):
    """An allocation that only one of the two runs has."""

    change: Literal["gone", "new"]
    bytes_per_bank: int
    tensor_id: int | None
    shape: str | None
    dtype: str | None
    made_by: str | None
    source: str | None
    is_late: bool


@dataclass(frozen=True)
class ScratchChange(Answer):
    """An operation of the later run whose circular buffers changed in size."""

    operation_id: int
    name: str
    source: str | None
    before_bytes: int
    after_bytes: int


@dataclass(frozen=True)
class MemoryLevel(Answer):
    operation_id: int
    name: str
    level: int


@dataclass(frozen=True, kw_only=True)
class PeakChange(Answer):
    """`delta_bytes` is None when the reports cannot show how the peak moved.

    For L1, `parts` has the change in each part. `allocations` are those that only one of the peaks holds, and
    `curves` are both runs' use of the memory.
    """

    memory: str
    before_bytes: int | None
    after_bytes: int | None
    delta_bytes: int | None
    before_operation_id: int | None
    after_operation_id: int | None
    is_lower_bound: bool
    counts_preloaded: bool
    is_scratch_only: bool
    parts: dict[str, int | None]
    allocations: list[AllocationChange]
    curves: tuple[list[MemoryLevel], list[MemoryLevel]]

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().as_json().items() if key != "curves"}

    def sentence(self) -> str:
        if self.delta_bytes is None:
            return f"The {self.memory} peaks cannot be compared."
        subject = "The peak of scratch space in L1" if self.is_scratch_only else f"The {self.memory} peak"
        if self.delta_bytes == 0:
            return f"{subject} did not change."
        verb = "rose" if self.delta_bytes > 0 else "fell"
        bound = ", as far as the reports show" if self.is_lower_bound else ""
        return (
            f"{subject} {verb} by {units.size(abs(self.delta_bytes))} per {units.bank(self.memory)}, "
            f"from {units.size(self.before_bytes)} to {units.size(self.after_bytes)}{bound}."
        )


@dataclass(frozen=True, kw_only=True)
class MemoryDiff(Answer):
    """`peaks` has each memory that either run uses, L1 first. `late` has late L1 allocations that are gone or new.

    `failed` and `lists_buffers` are of the earlier run, then the later. `caveats` limit the comparison.
    `scratch` is for two reports that show nothing else, and has the largest change first.
    """

    peaks: list[PeakChange]
    late: list[AllocationChange]
    scratch: list[ScratchChange]
    failed: tuple[bool, bool]
    lists_buffers: tuple[bool, bool]
    caveats: list[Doubt]

    def at_peak(self, memory: str) -> list[AllocationChange]:
        """The allocations that only one of the two peaks holds."""
        return next((peak.allocations for peak in self.peaks if peak.memory == memory), [])

    def as_json(self) -> dict[str, Any]:
        return {
            "peaks": to_json(self.peaks),
            "late_allocations": to_json(self.late),
            "scratch": to_json(self.scratch),
            "doubts": to_json(self.doubts()),
        }

    def verdict(self) -> str:
        sentences = [doubt.fact for doubt in self.caveats if doubt.kind == "other_chip"]
        sentences += [_FAILURES.get(self.failed, ""), *self._about_peaks()]
        sentences += [_IN_VERDICT.get(doubt.kind, "") for doubt in self.caveats]
        for change in ("gone", "new"):
            if count := sum(allocation.change == change for allocation in self.late):
                sentences.append(f"{units.count(count, 'late allocation')} {'is' if count == 1 else 'are'} {change}.")
        return " ".join(filter(None, sentences))

    def _about_peaks(self) -> list[str]:
        if not all(self.lists_buffers):
            lacking = "one report lists no" if any(self.lists_buffers) else "neither report lists"
            moved = [peak.sentence() for peak in self.peaks if peak.delta_bytes]
            return [f"The memory peaks cannot be compared: {lacking} buffers.", *moved, self._about_scratch()]
        unknown = [peak.memory for peak in self.peaks if peak.delta_bytes is None]
        sentences = [peak.sentence() for peak in self.peaks if peak.delta_bytes]
        if unknown:
            reason = ": a failed run stops before its peak" if any(self.failed) else ""
            sentences.append(f"The {' and '.join(unknown)} peaks cannot be compared{reason}.")
        return sentences or ["No memory peak changed."]

    def _about_scratch(self) -> str:
        if not self.scratch:
            return ""
        most = self.scratch[0]
        return (
            f"Circular buffers changed in {units.count(len(self.scratch), 'operation')}, most at operation "
            f"{most.operation_id} ({', '.join(filter(None, (most.name, most.source)))}): "
            f"from {units.size(most.before_bytes)} to {units.size(most.after_bytes)} per core."
        )

    def doubts(self) -> list[Doubt]:
        doubts = []
        for side, is_listed in zip(("earlier", "later"), self.lists_buffers, strict=True):
            if not is_listed:
                fact = f"The {side} memory report lists no buffers, so what its tensors take is unknown."
                remedy = "Record both runs with the same settings, and without NO_DISPATCH."
                doubts.append(Doubt("no_buffers", "A memory report lists no buffers", fact, remedy))
        for peak in self.peaks:
            if peak.counts_preloaded:
                fact = f"The {peak.memory} peak is partly inferred: it counts tensors loaded before the capture."
                doubts.append(Doubt("preloaded_peak", f"Part of the {peak.memory} peak is inferred", fact))
        return doubts + self.caveats
