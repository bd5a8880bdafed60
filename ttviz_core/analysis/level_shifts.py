"""Finds the runs at which a figure moved to a new level."""

import bisect
import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ttviz_core.analysis.noise import Noise

# The median size of the difference of two normal values, in standard deviations of one.
_MEDIAN_STEP = 0.954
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
    levels, starts, previous = [[values[0]]], [], 0
    for index, value in enumerate(values[1:], 1):
        level = levels[-1]
        centre, limit = _middle(level), noise.limit(spread, len(level), tests)
        if not noise.direction(centre, value, limit):
            bisect.insort(level, value)
        elif index + 1 < len(values) and not noise.direction(centre, values[index + 1], limit):
            continue
        else:
            levels.append([value])
            starts.append((index, previous))
        previous = index
    return [
        Shift(start, last, _middle(old), _middle(new), start + 1 < len(values))
        for (start, last), (old, new) in zip(starts, pairwise(levels), strict=True)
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
    steps = [abs(math.log(b / a)) for a, b in pairwise(values) if a > 0 and b > 0]
    if len(steps) < _MIN_STEPS:
        return 0
    return min(median(steps) / _MEDIAN_STEP, _MOST_TIMES_ASSUMED * max(noise.assumed, noise.floor / 2))
