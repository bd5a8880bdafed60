"""Names and shapes cannot say which of several equal ops or layers is the new one, but their times can."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ttviz_core.basics.align import Item

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# Choosing among equal ops takes the product of their number and the surplus; longer runs are split.
_MAX_CHOICES = 2_000_000
_TICKS = 10**11
_BARRED = 10 * _TICKS
_BREAK_NOISES = 3


def choose(
    pairs: dict[int, int], items: Sequence[Item], times: Sequence[float], partner_times: Sequence[float]
) -> dict[int, int]:
    """Gives each partner the equal item that is nearest in time. `pairs` has the partners by index into `items`.

    Order is kept, and only items that would be left over give a choice, so times cannot trade places.
    """
    if not pairs or len(pairs) == len(items):
        return pairs
    import numpy as np

    numbers: dict[Item, int] = {}
    kinds = np.array([numbers.setdefault(item, len(numbers)) for item in items])
    held = np.array(sorted(pairs))
    partners = [pairs[i] for i in held.tolist()]
    ours, theirs = np.array(times), np.array(partner_times)[partners]
    # Whole numbers keep ties exact, and at this scale no sum of them overflows.
    scale = _TICKS / max(ours.sum() + theirs.sum(), 1)
    ours, theirs = (np.rint(side * scale).astype(np.int64) for side in (ours, theirs))
    # Without a price on each break, noise would scatter one new layer over many.
    break_cost = 1 + _BREAK_NOISES * int(np.median(abs(ours[held] - theirs)))

    def place(first: int, last: int, start: int, end: int) -> list[int]:
        """Indexes within `start:end` for the partners `first:last`."""
        count = last - first
        if count == end - start:
            return list(range(start, end))
        if count > 1 and count * (end - start - count) > _MAX_CHOICES:
            middle = (first + last) // 2
            return place(first, middle, start, int(held[middle])) + place(middle, last, int(held[middle]), end)
        wanted, wanted_times = kinds[held[first:last]], theirs[first:last]

        def costs(skipped: int) -> "NDArray[np.int64]":
            here = slice(start + skipped, start + skipped + count)
            return np.where(kinds[here] == wanted, abs(ours[here] - wanted_times), _BARRED)

        return [start + k + skipped for k, skipped in enumerate(_skips(costs, count, end - start - count, break_cost))]

    return dict(zip(place(0, len(held), 0, len(items)), partners, strict=True))


def _skips(costs: Callable[[int], "NDArray[np.int64]"], count: int, surplus: int, break_cost: int) -> list[int]:
    """For each of `count` partners, how many ops to skip before it, so that the costs add up to the least."""
    import numpy as np

    # best[s, k] is the least cost of the first k partners with at most s ops skipped.
    best = np.zeros((surplus + 1, count + 1), np.int64)

    def stretch(skipped: int) -> tuple["NDArray[np.int64]", "NDArray[np.int64]"]:
        """Running costs at this skip, and what it adds to them to begin it at each partner."""
        running = np.concatenate(([0], np.cumsum(costs(skipped))))
        if not skipped:
            return running, np.zeros(count, np.int64)
        return running, (best[skipped - 1] + break_cost - running)[:-1]

    for skipped in range(surplus + 1):
        running, entries = stretch(skipped)
        reached = running[1:] + np.minimum.accumulate(entries)
        best[skipped, 1:] = np.minimum(reached, best[skipped - 1, 1:]) if skipped else reached
    # Ops left over at the end are a break too.
    skipped = surplus if reached[-1] <= best[surplus - 1, -1] + break_cost else int(best[:surplus, -1].argmin())
    skips = [0] * count
    end = count
    while end and skipped:
        start = int(stretch(skipped)[1][:end].argmin())
        skips[start:end] = [skipped] * (end - start)
        end, skipped = start, int(best[:skipped, start].argmin())
    return skips
