"""Finds the fewest buffers whose removal makes a request fit."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ttviz_core.memory.answers.failures import Resident


class Held(NamedTuple):
    address: int
    size: int
    is_late: bool = False
    is_input: bool = False


def held(row: Resident) -> Held:
    return Held(row.address, row.bytes_per_bank, row.is_late, row.is_input)


def largest_gap(buffers: Sequence[Held], low: int, high: int) -> int:
    return max((end - start for start, end in _gaps(buffers, low, high)), default=0)


def _gaps(buffers: Sequence[Held], low: int, high: int) -> list[tuple[int, int]]:
    gaps, free_from = [], low
    for buffer in sorted(buffers):
        gaps.append((free_from, min(buffer.address, high)))
        free_from = max(free_from, buffer.address + buffer.size)
    return [(start, end) for start, end in [*gaps, (free_from, high)] if end > start]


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
