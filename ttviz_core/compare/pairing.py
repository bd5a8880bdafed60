"""Which op of one run is which op of another. Both `diff` and `check` go by this."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

from ttviz_core.basics.align import Item, align, family
from ttviz_core.basics.answer import Row
from ttviz_core.compare import equal_ops

# With fewer pairs than this, two runs are probably of different models.
RELATED_SHARE = 0.3


class Op(NamedTuple):
    """A device op, as `_compared` has it. `shape` is that of its first input, and `shapes` of its first two.

    `spread` is the noise of its time, where several passes show it. `rounding_us` is how far a printed time can be off.
    """

    id: int
    op_code: str
    category: str
    setup: str
    variant: int
    shape: str | None
    shapes: str | None
    device_time_us: float | None
    has_timing: bool
    call_count: int | None = None
    devices: int = 1
    launch_position: int = 0
    rounding_us: float = 0
    spread: float = 0
    module: str | None = None

    @classmethod
    def of(cls, row: Row) -> "Op":
        return cls(**{name: row[name] for name in cls._fields if name in row})

    @property
    def identity(self) -> tuple[str, int]:
        """The same for ops that only their place and time tell apart."""
        return family(self.op_code), self.variant

    def is_described_like(self, other: "Op") -> bool:
        """False between a table and a raw trace, which say different things of one op."""
        return self.rounding_us == other.rounding_us and (self.shape is None) == (other.shape is None)

    @property
    def case(self) -> tuple[str, str]:
        return family(self.op_code), self.setup

    @property
    def outline(self) -> tuple[str, str | None]:
        return family(self.op_code), self.shapes


class Match(NamedTuple):
    """Indexes into the two runs. One is None for an op that was added or removed.

    `is_same_work` is false for a pair that changed too much for one's time to be a limit for the other's.
    """

    before: int | None
    after: int | None
    has_moved: bool = False
    is_same_work: bool = True


def time_of(ops: Sequence[Op]) -> float:
    """Of the ops that have a time."""
    return sum(op.device_time_us or 0 for op in ops)


def rounding_of(ops: Sequence[Op]) -> float:
    """How far rounding can take the sum of these times. Equal ops err the same way, and others cancel out in part."""
    alike = Counter((op.case, op.device_time_us, op.rounding_us) for op in ops if op.rounding_us)
    errors = [calls * rounding_us for (*_, rounding_us), calls in alike.items()]
    return min(sum(errors), 2 * math.hypot(*errors))


def match(before: Sequence[Op], after: Sequence[Op]) -> list[Match]:
    """Every op of both runs, once."""
    aligned = _aligned(before, after)
    pairs: dict[int, int] = {}

    def pair_in_place(key: Callable[[Op], Hashable]) -> None:
        taken = set(pairs.values())
        for i, j in aligned.items():
            if i not in pairs and j not in taken and key(before[i]) == key(after[j]):
                pairs[i] = j

    def pair_anywhere(key: Callable[[Op], Hashable]) -> None:
        taken = set(pairs.values())
        spare: dict[Hashable, deque[int]] = defaultdict(deque)
        for j, op in enumerate(after):
            if j not in taken:
                spare[key(op)].append(j)
        for i, op in enumerate(before):
            if i not in pairs and spare[key(op)]:
                pairs[i] = spare[key(op)].popleft()

    # A sweep may run its cases in any order, so an equal op elsewhere comes before a merely similar one in place.
    for key in (attrgetter("identity"), attrgetter("case")):
        pair_in_place(key)
        pair_anywhere(key)
    pair_in_place(attrgetter("shape"))
    same_work = set(pairs)
    # Without shapes, an op that looks the same elsewhere may well be another one.
    same_work -= {i for i, j in pairs.items() if aligned.get(i) != j and before[i].shapes is None}
    placed = set(pairs)
    pair_in_place(lambda op: None)
    # A shape that one trace does not record has not been seen to change.
    same_work.update(
        i
        for i, j in pairs.items()
        if None in (before[i].shape, after[j].shape) and (i not in placed or aligned.get(i) == j)
    )
    pair_anywhere(attrgetter("outline"))

    paired = [Match(i, j, aligned.get(i) != j, i in same_work) for i, j in sorted(pairs.items())]
    removed = [Match(i, None) for i in range(len(before)) if i not in pairs]
    added = [Match(None, j) for j in sorted(set(range(len(after))).difference(pairs.values()))]
    return [*paired, *removed, *added]


def have_little_in_common(before: Sequence[Op], after: Sequence[Op], matches: Sequence[Match]) -> bool:
    paired = sum(own.before is not None and own.after is not None for own in matches)
    return paired < RELATED_SHARE * max(len(before), len(after))


def _aligned(before: Sequence[Op], after: Sequence[Op]) -> dict[int, int]:
    """The pairs that keep the order of both runs."""
    # Releases spell attributes differently, so an op that the other run lacks is known by its shapes alone.
    shared = {op.identity for op in before} & {op.identity for op in after}
    old_items, new_items = (
        [Item(*(op.identity if op.identity in shared else op.outline)) for op in run] for run in (before, after)
    )
    old_times, new_times = ([op.device_time_us or 0 for op in run] for run in (before, after))
    pairs = equal_ops.choose(dict(align(old_items, new_items)), old_items, old_times, new_times)
    return _flipped(equal_ops.choose(_flipped(pairs), new_items, new_times, old_times))


def _flipped(pairs: dict[int, int]) -> dict[int, int]:
    return {j: i for i, j in pairs.items()}
