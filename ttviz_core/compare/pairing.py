"""Which op of one run is which op of another."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ttviz_core.analysis.align import Item, align

# Choosing among equal ops takes the product of their number and the surplus.
_MAX_CHOICES = 1_000_000


class Match(NamedTuple):
    """Indexes into the two runs. One is None for an op that was added or removed."""

    before: int | None
    after: int | None
    has_moved: bool = False


def match(
    before: Sequence[Item], after: Sequence[Item], before_times: Sequence[float], after_times: Sequence[float]
) -> list[Match]:
    """Every op of both runs, once."""
    pairs = _by_time(dict(align(before, after)), before, before_times, after_times)
    pairs = _flipped(_by_time(_flipped(pairs), after, after_times, before_times))
    matches = [Match(i, j) for i, j in pairs.items()]
    taken = set(pairs.values())
    spare: dict[Item, deque[int]] = defaultdict(deque)
    for j, item in enumerate(after):
        if j not in taken:
            spare[item].append(j)
    for i, item in enumerate(before):
        if i not in pairs:
            matches.append(Match(i, spare[item].popleft(), True) if spare[item] else Match(i, None))
    return matches + [Match(None, j) for rest in spare.values() for j in rest]


def _flipped(pairs: dict[int, int]) -> dict[int, int]:
    return {j: i for i, j in pairs.items()}


def _by_time(
    pairs: dict[int, int], items: Sequence[Item], times: Sequence[float], partner_times: Sequence[float]
) -> dict[int, int]:
    """Names and shapes cannot say which of several equal neighbours is the new one, but their times can."""
    if len(pairs) == len(items):
        return pairs
    chosen = dict(pairs)
    for _, group in groupby(range(len(items)), key=items.__getitem__):
        equal = list(group)
        partners = [pairs[i] for i in equal if i in pairs]
        if 0 < len(partners) * (len(equal) - len(partners)) <= _MAX_CHOICES:
            kept = _closest([times[i] for i in equal], [partner_times[j] for j in partners])
            for i in equal:
                chosen.pop(i, None)
            chosen.update((equal[k], j) for k, j in zip(kept, partners, strict=True))
    return chosen


def _closest(longer: list[float], shorter: list[float]) -> list[int]:
    """The ascending indexes into `longer` whose values differ least from `shorter`."""
    surplus = len(longer) - len(shorter)
    costs = [[0.0] * (surplus + 1)]
    for k, value in enumerate(shorter):
        row: list[float] = []
        for skipped in range(surplus + 1):
            cost = costs[-1][skipped] + abs(longer[k + skipped] - value)
            row.append(min(cost, row[-1]) if row else cost)
        costs.append(row)
    kept, skipped = [], surplus
    for k in range(len(shorter), 0, -1):
        while skipped and costs[k][skipped - 1] <= costs[k][skipped]:
            skipped -= 1
        kept.append(k - 1 + skipped)
    return kept[::-1]
