"""Searches for repetition in a sequence of ops: exact repeats of an unknown block, and near matches of a known one."""

from bisect import bisect
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

K = TypeVar("K")

_MIN_BLOCK = 4
_MAX_PERIODS_TRIED = 60


class Repeat(NamedTuple):
    """A block of `period` items, followed by copies of itself. `length` includes a last copy that is cut short."""

    period: int
    length: int

    @property
    def copies(self) -> int:
        return self.length // self.period

    @property
    def whole_length(self) -> int:
        return self.copies * self.period


def as_text(items: Iterable[Hashable]) -> str:
    """A character for each item, and the same for equal ones, so that the fast searches of `str` apply."""
    listed = list(items)
    letters = {item: chr(0x10000 + number) for number, item in enumerate(dict.fromkeys(listed))}
    return "".join(map(letters.__getitem__, listed))


def runs(keys: Iterable[K]) -> list[tuple[K, range]]:
    """Each stretch of equal keys, with its indexes."""
    found, start = [], 0
    for key, members in groupby(keys):
        stop = start + len(list(members))
        found.append((key, range(start, stop)))
        start = stop
    return found


def repeats_at(text: str, start: int, end: int, *, opening: int, shortest: int, tries: int) -> Iterator[Repeat]:
    """The blocks from `start` that come at least twice in a row before `end`, the shortest first.

    A block is only sought where the first `opening` items come again, and at no more than `tries` such places.
    """
    from rapidfuzz.distance import Prefix

    head, again = text[start : start + opening], start + shortest - 1
    for _ in range(tries):
        again = text.find(head, again + 1, end)
        if again < 0 or 2 * again - start > end:
            return
        block, reached = text[start:again], again
        while text.startswith(block, reached, end):
            reached += len(block)
        if reached > again:
            reached += Prefix.similarity(block, text[reached : min(end, reached + len(block))])
            yield Repeat(len(block), reached - start)


class Fold(NamedTuple):
    """Items `start` to `end` (exclusive) are `repeats` more copies of the block just before them."""

    start: int
    end: int
    repeats: int


def folds(names: Sequence[Hashable]) -> list[Fold]:
    text = as_text(names)
    return _folds(text, 0, len(text))


def _folds(text: str, start: int, end: int) -> list[Fold]:
    found: list[Fold] = []
    while start < end:
        period, count = repeat_at(text, start, end)
        if count > 1:
            found += [*_folds(text, start, start + period), Fold(start + period, start + period * count, count - 1)]
        start += period * count
    return found


def repeat_at(text: str, start: int, end: int, *, shortest: int = _MIN_BLOCK) -> tuple[int, int]:
    """The block length and count that cover most from `start`; (1, 1) when nothing repeats."""
    best = (1, 1)
    for repeat in repeats_at(text, start, end, opening=shortest, shortest=shortest, tries=_MAX_PERIODS_TRIED):
        # A longer block must cover clearly more, or 33 layers would fold as 3 blocks of 11.
        if repeat.whole_length > 1.2 * best[0] * best[1]:
            best = (repeat.period, repeat.copies)
    return best


def end_distances(pattern: Sequence[Hashable], text: Sequence[Hashable], *, anchored: bool = False) -> list[int]:
    """For each end position in `text`, the fewest edits that make some stretch ending there equal `pattern`.

    If `anchored`, the stretch must begin where `text` does.
    Myers' bit-parallel search. Diff libraries report only the best stretch, not each repeat of it.
    """
    if not pattern:
        return [end if anchored else 0 for end in range(len(text) + 1)]
    masks: dict[Hashable, int] = {}
    for index, item in enumerate(pattern):
        masks[item] = masks.get(item, 0) | 1 << index
    ones, top = (1 << len(pattern)) - 1, 1 << len(pattern) - 1
    up, down, distances = ones, 0, [len(pattern)]
    for item in text:
        equal = masks.get(item, 0)
        diagonal = (((equal & up) + up) ^ up) | equal
        rises, falls = down | (ones & ~(diagonal | up)), up & diagonal
        distances.append(distances[-1] + bool(rises & top) - bool(falls & top))
        rises, vertical = rises << 1 | anchored, equal | down
        up, down = (falls << 1 | ~(vertical | rises)) & ones, rises & vertical
    return distances


def apart(ends: list[int], spacing: int, most: int | None = None) -> list[int]:
    """In ascending order, those that keep their distance from all that were taken before them."""
    taken: list[int] = []
    for end in ends:
        place = bisect(taken, end)
        if len(taken) != most and all(abs(end - other) >= spacing for other in taken[max(0, place - 1) : place + 1]):
            taken.insert(place, end)
    return taken
