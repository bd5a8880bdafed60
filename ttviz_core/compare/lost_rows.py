"""Tells ops that a trace has lost from ops that the program no longer runs."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from ttviz_core.basics import noise, repetition, units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare.pairing import Match, Op, time_of

CUT_OFF = Doubt(
    "cut_off", "The trace is cut off", "The ops CSV is cut off inside a line.", "Copy the profiler's file again."
)
MID_PASS = Doubt(
    "stops_early",
    "The trace stops early",
    "The trace stops in the middle of a pass, so only its last whole pass is compared.",
    "Profile again, to the end of the run.",
)
# A model may lose an op or two at one end, such as a conversion. More looks like a part of a run.
LEAST_LOST_END = 3
# A trace is the beginning of another if this share of its ops is found there, in order.
_LEAST_FOUND_SHARE = 0.8


def find(before: Sequence[Op], after: Sequence[Op], matches: Sequence[Match]) -> Doubt | None:
    """Why `after` looks like only a part of a run, if it does."""
    pairs = _pairs(matches)
    head, tail = _ends(before, after, pairs)
    for lost, kind, verb, where in (
        (tail, "stops_early", "stops", "before the end"),
        (head, "starts_late", "starts", "after the start"),
    ):
        if len(lost) >= LEAST_LOST_END and time_of(lost) > noise.TOTAL.floor * time_of(before):
            return Doubt(
                kind,
                f"The trace {kind.replace('_', ' ')}",
                f"The trace {verb} {units.count(len(lost), 'op')} {where} of the run that it is compared with.",
                "If it was cut short, profile again. If those ops are meant to go, make this run the baseline.",
            )
    if ids := _beside_holes(before, after) or _on_fewer_chips(before, after, pairs):
        fact = f"The trace lacks rows at ID {units.listing(ids)}: its call counts or chips show that more ops ran."
        return Doubt("lost_rows", "Rows are missing", fact, "Use the profiler's whole file, or profile again.")
    return None


def at_the_ends(before: Sequence[Op], after: Sequence[Op], matches: Sequence[Match]) -> list[Op]:
    """The ops of `before` that cutting the file at either end would explain as well as a change of the program."""
    head, tail = _ends(before, after, _pairs(matches))
    removed = {before[own.before].id for own in matches if own.before is not None and own.after is None}
    return [op for op in (*head, *tail) if op.id in removed]


def _pairs(matches: Sequence[Match]) -> dict[int, int]:
    return {own.after: own.before for own in matches if own.before is not None and own.after is not None}


def _ends(before: Sequence[Op], after: Sequence[Op], pairs: dict[int, int]) -> tuple[Sequence[Op], Sequence[Op]]:
    if not pairs or len(pairs) == len(before):
        return [], []
    # Had the program dropped its first ops, it would number the others from where those began.
    first = after[0].call_count, after[0].case
    start = next((index for index, op in enumerate(before) if op.call_count and (op.call_count, op.case) == first), 0)
    # Among equal layers, noise in the times could pass a run that stopped for one that lost an earlier layer.
    if len(after) < len(before) and (reach := _reach(before[start:], after)) is not None:
        return before[:start], before[start + reach :]
    if len(after) - 1 not in pairs or before[pairs[len(after) - 1]].identity != after[-1].identity:
        return before[:start], []
    return before[:start], before[max(pairs.values()) + 1 :]


def _reach(before: Sequence[Op], after: Sequence[Op]) -> int | None:
    """The shortest beginning of `before` that explains `after` up to its last op, if one does."""
    from rapidfuzz.distance import LCSseq

    text = repetition.as_text([op.outline for op in (*before, *after)])
    old, new = text[: len(before)], text[len(before) :]
    if old.startswith(new):
        return len(new)
    most = LCSseq.similarity(old, new)
    if most < _LEAST_FOUND_SHARE * len(new):
        return None
    reach = bisect_left(range(len(old)), most, lo=most, key=lambda end: LCSseq.similarity(old[:end], new))
    return reach if old[reach - 1] == new[-1] else None


def _beside_holes(before: Sequence[Op], after: Sequence[Op]) -> list[int]:
    """The profiler numbers its calls, so an op that no longer runs leaves no hole in them, and a lost row does."""
    counts = [op.call_count for op in before]
    if len(after) >= len(before) or None in counts or any(op.call_count is None for op in after):
        return []
    old_steps, new_steps = (
        [abs((second.call_count or 0) - (first.call_count or 0)) for first, second in pairwise(run)]
        for run in (before, after)
    )
    if not new_steps or not (unit := min(old_steps)):
        return []
    # Some calls take a number and leave no row. Only holes beyond those of the earlier run count.
    old_holes, new_holes = (sum(steps) / unit - len(steps) for steps in (old_steps, new_steps))
    if 2 * (new_holes - old_holes) < len(before) - len(after) and not _is_thinned(before, after):
        return []
    usual = {(first.case, step) for first, step in zip(before, old_steps, strict=False)}
    return [
        second.id
        for (first, second), step in zip(pairwise(after), new_steps, strict=True)
        if step > unit and ((first.case, step) not in usual or not old_holes)
    ]


def _is_thinned(before: Sequence[Op], after: Sequence[Op]) -> bool:
    """Whether each op has the very number that it had, though some are gone."""
    return {(op.call_count, op.case) for op in after} < {(op.call_count, op.case) for op in before}


def _on_fewer_chips(before: Sequence[Op], after: Sequence[Op], pairs: dict[int, int]) -> list[int]:
    """A launch takes as long as its slowest chip, whose row may be the one that is gone."""
    if max((op.devices for op in before), default=0) != max((op.devices for op in after), default=0):
        return []
    return [
        after[new].id
        for new, old in sorted(pairs.items())
        if after[new].devices < before[old].devices and after[new].identity == before[old].identity
    ]
