"""Reads TT-NN's allocation errors, and finds the fewest buffers whose removal makes a request fit."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ttviz_core.memory.answers.failures import Request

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
