"""How the memory peaks of two runs differ, and which allocations are behind that."""

from dataclasses import dataclass
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.basics.doubt import Doubt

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
class MemoryLevel(Answer):
    operation_id: int
    name: str
    level: int


@dataclass(frozen=True, kw_only=True)
class PeakChange(Answer):
    """`delta_bytes` is None when the two peaks do not count the same things.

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
    parts: dict[str, int | None]
    allocations: list[AllocationChange]
    curves: tuple[list[MemoryLevel], list[MemoryLevel]]

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().as_json().items() if key != "curves"}

    def sentence(self) -> str:
        if self.delta_bytes is None:
            return f"The {self.memory} peaks cannot be compared."
        if self.delta_bytes == 0:
            return f"The {self.memory} peak did not change."
        verb = "rose" if self.delta_bytes > 0 else "fell"
        return (
            f"The {self.memory} peak {verb} by {units.size(abs(self.delta_bytes))} per {units.bank(self.memory)}, "
            f"from {units.size(self.before_bytes)} to {units.size(self.after_bytes)}."
        )


@dataclass(frozen=True, kw_only=True)
class MemoryDiff(Answer):
    """`peaks` has each memory that either run uses, L1 first. `late` has late L1 allocations that are gone or new.

    `failed` and `lists_buffers` are of the earlier run, then the later.
    """

    peaks: list[PeakChange]
    late: list[AllocationChange]
    failed: tuple[bool, bool]
    lists_buffers: tuple[bool, bool]

    def at_peak(self, memory: str) -> list[AllocationChange]:
        """The allocations that only one of the two peaks holds."""
        return next((peak.allocations for peak in self.peaks if peak.memory == memory), [])

    def as_json(self) -> dict[str, Any]:
        return {"peaks": to_json(self.peaks), "late_allocations": to_json(self.late)}

    def verdict(self) -> str:
        moved = [peak.sentence() for peak in self.peaks if peak.delta_bytes != 0]
        sentences = [_FAILURES.get(self.failed), *(moved or ["No memory peak changed."])]
        for change in ("gone", "new"):
            if count := sum(allocation.change == change for allocation in self.late):
                sentences.append(f"{units.count(count, 'late allocation')} {'is' if count == 1 else 'are'} {change}.")
        return " ".join(filter(None, sentences))

    def doubts(self) -> list[Doubt]:
        doubts = []
        for side, is_listed in zip(("earlier", "later"), self.lists_buffers, strict=True):
            if not is_listed:
                fact = f"The {side} memory report lists no buffers, so what its tensors take is unknown."
                remedy = "Record both runs with the same settings, and without NO_DISPATCH."
                doubts.append(Doubt("no_buffers", "A memory report lists no buffers", fact, remedy))
        if all(self.lists_buffers) and any(peak.is_lower_bound for peak in self.peaks):
            fact = "An L1 peak is a lower bound here: a report lacks the circular buffers of some operations."
            doubts.append(Doubt("incomplete_peak", "The true L1 peak may be higher", fact))
        return doubts
