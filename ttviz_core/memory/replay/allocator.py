"""TT-NN's allocator: one free list for each memory, which holds for all its banks."""

from bisect import bisect_right
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Room:
    """The usable addresses of one bank, and how pages are dealt over the banks."""

    start: int
    end: int
    banks: int | None = None
    page_alignment: int = 1
    alignment: int = 1

    def bytes_per_bank(self, pages: int, page_bytes: int, shard_cores: int | None = None) -> int:
        """The rule of the SQL macro `_bytes_per_bank`, for a buffer that no report has."""
        fullest = -(-pages // (shard_cores or self.banks or 1))
        return _aligned(fullest * _aligned(page_bytes, self.page_alignment), self.alignment)


def _aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


class FreeList:
    """The gaps of one memory, by address. Freed neighbours merge."""

    def __init__(self, room: Room) -> None:
        self._bottom = room.start
        self._starts, self._ends = [room.start], [room.end]

    @property
    def largest(self) -> int:
        return max((end - start for start, end in zip(self._starts, self._ends, strict=True)), default=0)

    @property
    def at_bottom(self) -> int:
        """The room below the lowest buffer, where circular buffers go."""
        return self._ends[0] - self._bottom if self._starts[:1] == [self._bottom] else 0

    def take(self, size: int, *, from_top: bool) -> int | None:
        """First fit: the top of the highest gap that is large enough, or else the bottom of the lowest."""
        gaps = range(len(self._starts))
        for index in reversed(gaps) if from_top else gaps:
            if self._ends[index] - self._starts[index] >= size:
                address = self._ends[index] - size if from_top else self._starts[index]
                self._cut(index, address, size)
                return address
        return None

    def take_at(self, address: int, size: int) -> bool:
        index = bisect_right(self._starts, address) - 1
        is_free = index >= 0 and address + size <= self._ends[index]
        if is_free:
            self._cut(index, address, size)
        return is_free

    def give(self, address: int, size: int) -> None:
        low = high = bisect_right(self._starts, address)
        start, end = address, address + size
        if low and self._ends[low - 1] == start:
            low -= 1
            start = self._starts[low]
        if high < len(self._starts) and self._starts[high] == end:
            end = self._ends[high]
            high += 1
        self._starts[low:high], self._ends[low:high] = [start], [end]

    def _cut(self, index: int, address: int, size: int) -> None:
        pieces = ((self._starts[index], address), (address + size, self._ends[index]))
        left = [(start, end) for start, end in pieces if end > start]
        self._starts[index : index + 1] = [start for start, _ in left]
        self._ends[index : index + 1] = [end for _, end in left]
