"""What each run of a series gained, and whether its accuracy held."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ttviz_core.basics.answer import Row
from ttviz_core.compare import attribution, pairing
from ttviz_core.compare.one_pass import Trace
from ttviz_core.library import labels
from ttviz_core.library.series import SeriesEntry


def noted(entries: Iterable[SeriesEntry]) -> Iterator[Row]:
    """For each run of one series, what its labels say. A bar for the PCC holds until a later run sets another."""
    bar = None
    for entry in entries:
        numbers = labels.numbers(entry.run.labels)
        bar = numbers.get("min_pcc", bar)
        pcc, wall_ms = numbers.get("pcc"), numbers.get("wall_ms")
        yield {
            "note": entry.run.labels.get("note"),
            "pcc": pcc,
            "min_pcc": bar,
            "is_accurate": None if pcc is None or bar is None else pcc >= bar,
            "wall_time_us": wall_ms and 1000 * wall_ms,
        }


class Gains:
    """Follows the traces of one series in order.

    A run is set against the latest one that could be kept: a whole one, whose PCC is not below the bar.
    """

    def __init__(self) -> None:
        self._kept: tuple[Row, Trace] | None = None

    def of(self, run: Row, trace: Trace) -> Row:
        """The gain columns of `_history_runs`. The run's row says how complete and how accurate it is."""
        if run["incomplete"] or not pairing.time_of(trace.ops):
            return {}
        kept = self._kept
        if run["is_accurate"] is not False:
            self._kept = run, trace
        if kept is None or kept[0]["stretch"] != run["stretch"] or _untimed(kept[1]) != _untimed(trace):
            return {}
        return {"against_run_number": kept[0]["run_number"]} | _gain(kept[1], trace)


def _untimed(trace: Trace) -> Counter[tuple[str, str]]:
    """An op that has a time in only one of two runs would pass for a gain or a loss."""
    return Counter(op.case for op in trace.ops if op.device_time_us is None)


def _gain(before: Trace, after: Trace) -> Row:
    """As `diff` judges it."""
    before_us, after_us = pairing.time_of(before.ops), pairing.time_of(after.ops)
    gain_us = before_us - after_us
    is_beyond_noise = attribution.is_total_beyond_noise(before, after, before_us, after_us)
    doubt = None
    if before.chip and after.chip and before.chip != after.chip:
        doubt = "The chips differ"
    elif [op.identity for op in before.ops] != [op.identity for op in after.ops]:
        matches = pairing.match(before.ops, after.ops)
        is_beyond_noise = is_beyond_noise or attribution.is_explained(before.ops, after.ops, matches, -gain_us)
        is_slower = is_beyond_noise and gain_us < 0
        if not is_slower and (shortfall := attribution.shortfall(before.ops, after.ops, matches)):
            doubt = f"It {shortfall}"
        elif pairing.have_little_in_common(before.ops, after.ops, matches):
            doubt = "The runs have little in common"
    return {
        "gain_us": gain_us,
        "gain_pct": 100 * gain_us / before_us,
        "is_beyond_noise": None if doubt else is_beyond_noise,
        "gain_doubt": doubt,
    }
