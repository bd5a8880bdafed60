"""Finds the copies of one block in a sequence of ops, through a few extra ops before, between and inside them."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import compress, pairwise, product
from typing import NamedTuple

# A copy may differ from the block by this share of its items.
TOLERANCE = 0.1
# After a difference, this many items must agree again.
_AGREEING = 3
_SKIPS = sorted(product(range(9), repeat=2), key=sum)[1:]
_COUNTS_TRIED, _ANCHORS_TRIED = 12, 2
_NEARLY_ALL = 0.95


class Cycle(NamedTuple):
    """`copies` are index ranges in the text, in order."""

    block: str
    copies: list[range]

    @property
    def covered(self) -> int:
        return sum(map(len, self.copies))


class _Reach(NamedTuple):
    in_pattern: int
    in_text: int
    edits: int


def outermost(text: str, accepts: Callable[[Cycle], bool], may_lie_between: Callable[[str], bool]) -> Cycle | None:
    """The longest block that `accepts` takes, unless a shorter one explains far more of the text.

    `may_lie_between` says whether items that part the copies, but do not follow the last, can be left out of them.
    """
    found: list[Cycle] = []
    judged: set[tuple[object, ...]] = set()
    most_copies = float(len(text))

    def is_wanted(count: int) -> bool:
        return count <= most_copies

    for places in _anchors(text, is_wanted):
        cycle = _around(text, places, may_lie_between)
        # Many anchors lead to the same copies, which need to be judged only once.
        if cycle is None or (key := (cycle.block, *cycle.copies)) in judged:
            continue
        judged.add(key)
        if accepts(cycle):
            found.append(cycle)
            if cycle.covered >= _NEARLY_ALL * len(text):
                # Anchors that come much more often can only give a block too short to be chosen.
                most_copies = min(most_copies, 2 * len(text) / len(cycle.block))
    if not found:
        return None
    most = max(cycle.covered for cycle in found)
    found = [cycle for cycle in found if cycle.covered >= 0.75 * most]
    longest = max(len(cycle.block) for cycle in found)
    return max((cycle for cycle in found if len(cycle.block) >= 0.75 * longest), key=lambda cycle: cycle.covered)


def _anchors(text: str, is_wanted: Callable[[int], bool]) -> Iterator[list[int]]:
    """The places of rare items, and of rare runs of three. What occurs once in a block marks each of its copies.

    `is_wanted` is asked about each number of places when its turn comes.
    """
    for size in (1, _AGREEING):
        runs = list(map("".join, zip(*(text[start:] for start in range(size)), strict=False)))
        counts = Counter(runs)
        for count in filter(is_wanted, sorted(set(counts.values()) - {1})[:_COUNTS_TRIED]):
            places: dict[str, list[int]] = {run: [] for run, own in counts.items() if own == count}
            for index in compress(range(len(runs)), map(places.__contains__, runs)):
                places[runs[index]].append(index)
            widest = sorted(places.values(), key=lambda own: -min(map(operator.sub, own[1:], own)))
            yield from (own for own in widest[:_ANCHORS_TRIED] if is_wanted(count))


def _around(text: str, anchors: list[int], may_lie_between: Callable[[str], bool]) -> Cycle | None:
    """From one anchor to the next lie the end of a copy and the start of the next. The ends of the text say where."""
    turns = Counter(text[before:after] for before, after in pairwise(anchors))
    turn = min(turns, key=lambda own: (-turns[own], len(own)))
    start = _backward(turn, text, anchors[0]).in_pattern
    end = _forward(turn, text, anchors[-1]).in_pattern
    cuts = [(start, len(turn) - start), (len(turn) - end, end)]
    if start + end < len(turn) and may_lie_between(turn[end : len(turn) - start]):
        cuts.append((start, end))
    cycles = (_copies(text, anchors, turn[len(turn) - before :], turn[:after]) for before, after in cuts)
    best = max(cycles, key=lambda cycle: (len(cycle.copies), -len(cycle.block)))
    return best if len(best.copies) > 1 else None


def _copies(text: str, anchors: list[int], head: str, tail: str) -> Cycle:
    """`head` comes before the anchor in a copy, and `tail` from it on."""
    copies: list[range] = []
    # In a long run, most anchors have the same surroundings as an earlier one.
    extents: dict[tuple[str, str], tuple[int, int] | None] = {}
    for anchor in anchors:
        around = text[max(0, anchor - 2 * len(head)) : anchor], text[anchor : anchor + 2 * len(tail)]
        if around not in extents:
            before, after = _backward(head, text, anchor), _forward(tail, text, anchor)
            is_whole = (before.in_pattern, after.in_pattern) == (len(head), len(tail))
            extents[around] = (before.in_text, after.in_text) if is_whole else None
        if extent := extents[around]:
            copy = range(anchor - extent[0], anchor + extent[1])
            if copy and (not copies or copy.start >= copies[-1].stop):
                copies.append(copy)
    return Cycle(head + tail, copies)


def _forward(pattern: str, text: str, start: int) -> _Reach:
    return _reach(pattern, text[start : start + 2 * len(pattern)])


def _backward(pattern: str, text: str, end: int) -> _Reach:
    return _reach(pattern[::-1], text[max(0, end - 2 * len(pattern)) : end][::-1])


def _reach(pattern: str, text: str) -> _Reach:
    """How far the two agree from their starts."""
    from rapidfuzz.distance import Prefix

    ours = theirs = edits = 0
    while True:
        same = Prefix.similarity(pattern[ours:], text[theirs:])
        ours, theirs = ours + same, theirs + same
        if ours == len(pattern):
            return _Reach(ours, theirs, edits)
        for dropped, added in _SKIPS:
            if edits + max(dropped, added) > TOLERANCE * len(pattern):
                continue
            following = pattern[ours + dropped : ours + dropped + _AGREEING]
            if len(following) == min(_AGREEING, len(pattern) - ours) and text.startswith(following, theirs + added):
                ours, theirs, edits = ours + dropped, theirs + added, edits + max(dropped, added)
                break
        else:
            return _Reach(ours, theirs, edits)
