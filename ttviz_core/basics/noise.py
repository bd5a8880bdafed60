"""How far a figure may move between runs before the move means something.

Noise grows with the figure, so the work is done on logarithms: a limit is a ratio, the same up and down.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist, median

# The chance that noise alone trips any one of a family of tests, were it normal. The floors cover its heavier tails.
FALSE_ALARM = 0.005
# With fewer runs than this, an odd one out cannot be told from a wide spread.
_MIN_RUNS_TO_TRIM = 5
# A change of an op or a case matters from this share of a pass.
_LEAST_SHARE = 0.001
# The cores of an op start up to about this far apart, whatever its length. In a very short pass that is not excused.
_JITTER_US, _MOST_JITTER_SHARE = 1.0, 0.005
# The deviation of a median, in deviations of the mean.
_MEDIAN_ERROR = 1.25


@dataclass(frozen=True)
class Noise:
    """`assumed` is the standard deviation granted before any is measured; its weight fades as runs are added.

    A change below the ratio `floor`, or below `least` in the figure's own unit, never counts.
    `rounding` is how much of a change may come from times that were written as whole numbers.
    """

    assumed: float
    floor: float
    least: float = 0
    rounding: float = 0

    def limit(self, spread: float, runs: int, tests: int = 1) -> float:
        """The largest relative rise that noise explains, for a level known from `runs` runs with this spread."""
        deviation = math.sqrt((spread**2 + self.assumed**2 / runs) * (1 + 1 / runs))
        return max(self.floor, math.expm1(_sigmas(tests) * deviation))

    def direction(self, level: float, value: float, limit: float) -> int:
        """1 above the limit, -1 as far below, and otherwise 0."""
        if abs(value - level) <= self.least + self.rounding:
            return 0
        if value - self.rounding > level * (1 + limit):
            return 1
        return -1 if value * (1 + limit) < level - self.rounding else 0

    def with_spread(self, spread: float) -> "Noise":
        """Passes share one process and one chip, so their spread can show more noise than is assumed, but not less."""
        return replace(self, assumed=spread) if spread > self.assumed else self

    def ignoring(self, least: float) -> "Noise":
        return replace(self, least=least) if least > self.least else self

    def rounded(self, rounding: float) -> "Noise":
        return replace(self, rounding=rounding) if rounding else self

    def tells_apart(self, before: float, after: float) -> bool:
        """Whether two single runs differ by more than noise explains."""
        return self.direction(before, after, self.limit(spread=0, runs=1)) != 0


# Against one baseline this allows 3 %, the commonest margin of tt-metal's own tests.
TOTAL = Noise(assumed=0.008, floor=0.02)
# Between real repeats, the noisiest ops deviate by 3.5 % and range over 12 %. `least` covers the jitter of tiny ops.
OP = Noise(assumed=0.035, floor=0.15, least=0.2)
# Several calls average out some of their noise.
GROUP = Noise(assumed=0.025, floor=0.10, least=0.2)
# Calls that follow each other in one process share their chip and its state, and show their own spread.
REPEATS = Noise(assumed=0.025, floor=0.03, least=0.2)
# A collective's time includes waiting for the other chips.
COLLECTIVE = Noise(assumed=0.08, floor=0.25, least=0.2)
# Allocation is deterministic.
MEMORY = Noise(assumed=0, floor=0.01)


def of_ops(category: str | None, calls: int) -> Noise:
    if category == "CCL":
        return COLLECTIVE
    return OP if calls == 1 else GROUP


def of_repeats(category: str | None, calls: int) -> Noise:
    """For the median of these calls of one op, against that of others in the same trace."""
    return REPEATS if calls > 2 and category != "CCL" else of_ops(category, calls)


def least_that_matters(pass_us: float) -> float:
    """The smallest change of an op or a case that counts in a pass of this length, in µs."""
    return max(_LEAST_SHARE * pass_us, min(_JITTER_US, _MOST_JITTER_SHARE * pass_us))


@functools.cache
def _sigmas(tests: int) -> float:
    """Bonferroni's correction: the more figures are tested, the further noise alone takes the worst of them."""
    return NormalDist().inv_cdf(1 - FALSE_ALARM / max(1, tests))


def deviation(values: Sequence[float]) -> float:
    """Standard deviation of the logarithms."""
    logs = [math.log(value) for value in values if value > 0]
    if len(logs) < 2:
        return 0
    mean = sum(logs) / len(logs)
    return math.sqrt(sum((log - mean) ** 2 for log in logs) / (len(logs) - 1))


def spread(values: Sequence[float], noise: Noise, tests: int = 1) -> float:
    """The deviation without a lone outlier, which would otherwise widen the limit enough to hide a regression."""
    return _trimmed(values, noise, tests) if len(values) >= _MIN_RUNS_TO_TRIM else deviation(values)


def between_passes(values: Sequence[float], noise: Noise) -> float:
    """The deviation of the median of these passes. However few they are, an odd one out may be a warm-up."""
    if len(values) < 2:
        return 0
    # A few passes give only a rough spread, so the first two earn no narrowing.
    return _trimmed(values, noise, 1) * min(1, _MEDIAN_ERROR / math.sqrt(max(1, len(values) - 2)))


def _trimmed(values: Sequence[float], noise: Noise, tests: int) -> float:
    centre = median(values)
    *others, farthest = sorted(values, key=lambda value: abs(value - centre))
    is_outlier = noise.direction(median(others), farthest, noise.limit(deviation(others), len(others), tests))
    return deviation(others if is_outlier else values)
