"""Why a run failed, what was in memory then, and what to change."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.memory.answers.usage import Allocation

Cause = Literal["capacity", "fragmentation", "clash", "circular_buffers", "capacity_or_fragmentation"]


@dataclass(frozen=True, kw_only=True)
class Request(Answer):
    """What a message says. Sizes are per bank; None is what it does not say."""

    kind: Literal["allocation", "clash", "circular_buffers"]
    memory: str = "L1"
    total_bytes: int | None = None
    banks: int | None = None
    needed_bytes: int | None = None
    bank_bytes: int | None = None
    allocated_bytes: int | None = None
    free_bytes: int | None = None
    largest_block_bytes: int | None = None
    core_range: str | None = None
    buffer_address: int | None = None
    region_end: int | None = None

    @property
    def cause(self) -> Cause:
        if self.kind != "allocation":
            return self.kind
        room = self.bank_bytes if self.free_bytes is None else self.free_bytes
        if room is not None and (self.needed_bytes or 0) > room:
            return "capacity"
        return "capacity_or_fragmentation" if self.free_bytes is None else "fragmentation"

    @property
    def bank(self) -> str:
        return units.bank(self.memory)

    def explanation(self) -> str:
        if self.kind == "clash":
            overlap = units.size((self.region_end or 0) - (self.buffer_address or 0))
            return (
                "The program's circular buffers clash with a tensor. "
                f"They fill L1 from the bottom up to address {self.region_end:,}, "
                f"but tensors reach down to {self.buffer_address:,}: an overlap of {overlap} per core."
            )
        if self.kind == "circular_buffers":
            excess = units.size((self.region_end or 0) - (self.bank_bytes or 0))
            return (
                f"The program's circular buffers alone need {excess} "
                f"more than a core's {units.size(self.bank_bytes)} of L1."
            )
        wanted = f"The operation asked for {_exact(self.needed_bytes)} of {self.memory} per {self.bank}"
        if self.cause == "fragmentation":
            return (
                f"{self.memory} is fragmented. {wanted}. {_exact(self.free_bytes)} were free, "
                f"but the largest free block was only {_exact(self.largest_block_bytes)}."
            )
        if self.bank_bytes is not None and (self.needed_bytes or 0) > self.bank_bytes:
            return f"The buffer can never fit. {wanted}, and a whole {self.bank} holds {_exact(self.bank_bytes)}."
        if self.cause == "capacity":
            return f"{self.memory} is full. {wanted}, and only {_exact(self.free_bytes)} were free."
        return f"{wanted}. The message does not say how much was free, so {self.memory} was either full or fragmented."

    def general_remedy(self) -> str:
        """What the message's numbers alone suggest."""
        if self.kind == "clash":
            return "Move the lowest L1 tensors to DRAM or free them, or shrink the program config's block sizes."
        if self.kind == "circular_buffers":
            return (
                "No tensor is in the way, so freeing one cannot help. "
                "Shrink the program config's block sizes, or use more cores."
            )
        if self.memory == "L1_SMALL":
            return "Open the device with a larger l1_small_size."
        if self.memory == "TRACE":
            return "Open the device with a larger trace_region_size."
        smaller = "use a smaller data type, or split the work"
        if self.bank_bytes is not None and (self.needed_bytes or 0) > self.bank_bytes:
            place = (
                "Put this tensor in DRAM, spread it over more cores"
                if self.memory == "L1"
                else "Spread it over more chips"
            )
            return f"No amount of freeing would make it fit. {place}, {smaller}."
        if self.cause == "fragmentation":
            return (
                "Free or move a tensor that splits the free room, "
                "or close the holes with ttnn.reallocate before this call."
            )
        short = (
            f" at least {units.size((self.needed_bytes or 0) - self.free_bytes)} per {self.bank}"
            if self.free_bytes is not None
            else " some"
        )
        move = ", move tensors to DRAM" if self.memory == "L1" else ""
        return f"Free{short} before this call{move}, {smaller}."


def _exact(count: int | None) -> str:
    return f"{count:,} bytes ({units.size(count)})" if count and count >= 1024 else f"{count} bytes"


@dataclass(frozen=True)
class Resident(Allocation):
    """A buffer at the time of a failure. An input of the failed call is never late."""

    is_input: bool


@dataclass(frozen=True)
class Removal(Resident):
    """A buffer to free or move, and how."""

    action: str


@dataclass(frozen=True, kw_only=True)
class Failure(Answer):
    """`resident` is what was allocated after operation `snapshot_id`; `proposal` is the part of it to free or move.

    `addresses` are the ends of the memory, where the report gives them.
    """

    cause: str
    headline: str
    explanation: str
    remedy: str
    operation_id: int | None = None
    message: str | None = None
    request: Request | None = None
    memory: str = "L1"
    snapshot_id: int | None = None
    resident: list[Resident] = field(default_factory=list)
    proposal: list[Removal] | None = None
    gap_after_bytes: int | None = None
    addresses: tuple[int, int] | None = None

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().as_json().items() if key != "addresses"}
