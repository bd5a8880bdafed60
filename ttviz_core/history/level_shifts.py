"""Finds the runs at which a figure moved to a new level."""

import bisect
import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ttviz_core.basics.noise import Noise

# The lower quartile and the median size of the difference of two normal values, in standard deviations of one.
_QUARTILE_STEP, _MEDIAN_STEP = 0.451, 0.954
# With fewer steps than this, real changes may be most of them.
_MIN_STEPS = 4
# A series in which every commit changes the figure must not be taken for a noisy one.
_MOST_TIMES_ASSUMED = 4


class Shift(NamedTuple):
    """`start` and `previous` index the first value at the new level and the last at the old."""

    start: int
    previous: int
    before: float
    after: float
    is_confirmed: bool


def find(values: Sequence[float], noise: Noise, tests: int = 1) -> list[Shift]:
    """A value beyond the noise starts a new level, unless the next one is back at the old: that is a one-off."""
    if not values or not noise.direction(min(values), max(values), noise.floor):
        return []
    spread = _step_spread(values, noise)
    levels: list[list[int]] = [[0]]
    ordered = [values[0]]
    for index, value in enumerate(values[1:], 1):
        centre, limit = _middle(ordered), noise.limit(spread, len(ordered), tests)
        if not noise.direction(centre, value, limit):
            levels[-1].append(index)
            bisect.insort(ordered, value)
        elif index + 1 == len(values) or noise.direction(centre, values[index + 1], limit):
            old, new = levels[-1], [index]
            # A shift about as large as the limit is noticed late: its first runs still fitted the old level.
            while len(old) > 1 and abs(values[old[-1]] - value) < abs(values[old[-1]] - centre) / 2:
                new.insert(0, old.pop())
            levels.append(new)
            ordered = sorted(values[i] for i in new)
    return [
        Shift(new[0], old[-1], median(values[i] for i in old), median(values[i] for i in new), new[0] + 1 < len(values))
        for old, new in pairwise(levels)
    ]


def settled(values: Sequence[float], noise: Noise, tests: int = 1) -> Sequence[float]:
    """The values of the latest level that a second run has confirmed."""
    shifts = find(values, noise, tests)
    start = max((shift.start for shift in shifts if shift.is_confirmed), default=0)
    return values[start : -1 if shifts and not shifts[-1].is_confirmed else None]


def _middle(ordered: list[float]) -> float:
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _step_spread(values: Sequence[float], noise: Noise) -> float:
    """From the steps between neighbours, of which a shift spoils only one."""
    steps = sorted(abs(math.log(b / a)) for a, b in pairwise(values) if a > 0 and b > 0)
    if len(steps) < _MIN_STEPS:
        return 0
    # The median is the steadier guide, but the quartile still holds when half of the steps are real changes.
    spread = min(median(steps) / _MEDIAN_STEP, 2 * steps[len(steps) // 4] / _QUARTILE_STEP)
    return min(spread, _MOST_TIMES_ASSUMED * max(noise.assumed, noise.floor / 2))
