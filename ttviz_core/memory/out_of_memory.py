"""Reads TT-NN's allocation errors, and finds the fewest buffers whose removal makes a request fit."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from ttviz_core.basics import units

Cause = Literal["capacity", "fragmentation", "clash", "circular_buffers", "capacity_or_fragmentation"]

_N = r"(\d{1,18})"
_OUT_OF_MEMORY = re.compile(
    rf"Not enough space to allocate {_N} B (\w+) buffer across {_N} banks, where each bank needs to store {_N} B"
    rf"(?:, but bank size is (?:only )?{_N} B)?(?: \(allocated: {_N} B, free: {_N} B, largest free block: {_N} B\))?"
)
_CLASH = re.compile(
    r"Statically allocated \w+ buffers in program \d+ clash with L1 buffers on core range (.{1,400}?)\. "
    rf"L1 buffer allocated at {_N} and static \w+ buffer region ends at {_N}"
)
_TOO_LARGE = re.compile(
    rf"Statically allocated \w+ buffers on core range (.{{1,400}}?) grow to {_N} B "
    rf"which is beyond max L1 size of {_N} B"
)


@dataclass(frozen=True, kw_only=True)
class Request:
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
        return f"Free{short} before this call{', move tensors to DRAM' * (self.memory == 'L1')}, {smaller}."


def _exact(count: int | None) -> str:
    return f"{count:,} bytes ({units.size(count)})" if count and count >= 1024 else f"{count} bytes"


def parse(message: str) -> Request | None:
    """Finds a known error anywhere in the text, however a terminal wrapped it."""
    text = " ".join(message.split())
    if match := _OUT_OF_MEMORY.search(text):
        total, banks, needed, bank, allocated, free, largest = (
            int(n) if n else None for n in match.group(1, 3, 4, 5, 6, 7, 8)
        )
        return Request(
            kind="allocation",
            memory=match[2],
            total_bytes=total,
            banks=banks,
            needed_bytes=needed,
            bank_bytes=bank,
            allocated_bytes=allocated,
            free_bytes=free,
            largest_block_bytes=largest,
        )
    if match := _CLASH.search(text):
        return Request(kind="clash", core_range=match[1], buffer_address=int(match[2]), region_end=int(match[3]))
    if match := _TOO_LARGE.search(text):
        return Request(kind="circular_buffers", core_range=match[1], region_end=int(match[2]), bank_bytes=int(match[3]))
    return None


class Held(NamedTuple):
    address: int
    size: int
    is_late: bool = False
    is_input: bool = False


def largest_gap(buffers: Sequence[Held], low: int, high: int) -> int:
    largest, free_from = 0, low
    for buffer in sorted(buffers):
        largest = max(largest, min(buffer.address, high) - free_from)
        free_from = max(free_from, buffer.address + buffer.size)
    return max(largest, high - free_from)


def clearing(buffers: Sequence[Held], low: int, high: int, needed: int) -> list[Held] | None:
    """The best buffers to remove so that `needed` contiguous bytes are free in [low, high). None if none would do.

    Late buffers cost nothing to free, so sets are ranked by how many others they take, then by their size.
    """
    ordered = sorted(buffers)
    addresses = [buffer.address for buffer in ordered]
    ends = list(accumulate((buffer.address + buffer.size for buffer in ordered), max))
    # Running totals price each stretch at once; DRAM can hold many thousands of buffers.
    costs = zip(*((not b.is_late, 1, b.is_input, b.size) for b in ordered), strict=True)
    totals = [list(accumulate(column, initial=0)) for column in costs]
    stretches = [
        slice(bisect_right(ends, start), bisect_left(addresses, start + needed))
        for start in (low, *ends)
        if low <= start <= high - needed
    ]
    best = min(stretches, key=lambda part: [total[part.stop] - total[part.start] for total in totals], default=None)
    return None if best is None else ordered[best]
