"""Which op of a baseline each op of a run should be timed against."""

from collections import deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ttviz_core.basics.align import Item, align, family


class Op(NamedTuple):
    """A device op, as `_tracked_ops` has it."""

    id: int
    op_code: str
    category: str
    setup: str
    variant: int
    shape: str | None
    device_time_us: float | None
    has_timing: bool

    @property
    def case(self) -> tuple[str, str]:
        return family(self.op_code), self.setup

    @property
    def item(self) -> Item:
        return Item(family(self.op_code), self.variant)


def pair(ops: Sequence[Op], baseline: Sequence[Op]) -> dict[int, int]:
    """Indexes into `baseline`, by index into `ops`. An op whose first input changed its shape does other work."""
    items, baseline_items = [op.item for op in ops], [op.item for op in baseline]
    aligned = align(items, baseline_items)
    pairs: dict[int, int] = {}
    # A sweep may run its cases in any order, so what alignment leaves over is matched wherever it lies.
    _match(pairs, aligned, items, baseline_items)
    _match(pairs, aligned, [op.case for op in ops], [op.case for op in baseline])
    taken = set(pairs.values())
    return pairs | {i: j for i, j in aligned if i not in pairs and j not in taken and ops[i].shape == baseline[j].shape}


def _match(
    pairs: dict[int, int], aligned: list[tuple[int, int]], keys: Sequence[Hashable], others: Sequence[Hashable]
) -> None:
    """Adds the unpaired ops with equal keys: those in aligned places first, then the rest in order."""
    taken = set(pairs.values())
    pairs.update({i: j for i, j in aligned if i not in pairs and j not in taken and keys[i] == others[j]})
    free: dict[Hashable, deque[int]] = {}
    for j in sorted(set(range(len(others))).difference(pairs.values())):
        free.setdefault(others[j], deque()).append(j)
    for i, key in enumerate(keys):
        if i not in pairs and free.get(key):
            pairs[i] = free[key].popleft()
