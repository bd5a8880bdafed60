"""Whether a change in device time is beyond noise, and whether the ops that were changed account for it."""

from collections import defaultdict
from collections.abc import Sequence

from ttviz_core.basics import noise, units
from ttviz_core.compare import lost_rows
from ttviz_core.compare.answers.traces import UnchangedGain
from ttviz_core.compare.one_pass import Trace
from ttviz_core.compare.pairing import Match, Op, rounding_of, time_of


def is_total_beyond_noise(before: Trace, after: Trace, before_us: float, after_us: float) -> bool:
    model = noise.TOTAL.rounded(rounding_of(before.ops) + rounding_of(after.ops))
    return model.with_spread(max(before.spread, after.spread)).tells_apart(before_us, after_us)


def is_explained(before: list[Op], after: list[Op], matches: list[Match], delta_us: float) -> bool:
    """Whether the ops that were changed, added or removed make up the change, which then has only their noise."""
    kept = _unchanged(before, after, matches)
    old_kept, new_kept = {old for old, _ in kept}, {new for _, new in kept}
    old = [op for index, op in enumerate(before) if index not in old_kept]
    new = [op for index, op in enumerate(after) if index not in new_kept]
    if not delta_us or any(op.device_time_us is None for op in (*old, *new)):
        return False
    model = noise.COLLECTIVE if any(op.category == "CCL" for op in (*old, *new)) else noise.OP
    model = model.ignoring(noise.least_that_matters(time_of(before))).rounded(rounding_of(old) + rounding_of(new))
    explained_us = time_of(new) - time_of(old)
    return model.tells_apart(time_of(old), time_of(new)) and abs(delta_us - explained_us) < abs(explained_us) / 2


def shortfall(before: list[Op], after: list[Op], matches: list[Match]) -> str | None:
    """Completes "The later run …" with why a lower total would be no gain."""
    untimed = sum(
        after[own.after].device_time_us is None
        and (own.before is None or before[own.before].device_time_us is not None)
        for own in matches
        if own.after is not None
    )
    if untimed:
        return f"has no time for {units.count(untimed, 'op')}"
    ends = lost_rows.at_the_ends(before, after, matches)
    if time_of(ends) > noise.least_that_matters(time_of(before)):
        return f"lacks {units.count(len(ends), 'op')} at its start or end, as a file that was cut would"
    return None


def unchanged_gain(before: list[Op], after: list[Op], matches: list[Match], delta_us: float) -> UnchangedGain | None:
    """The part of a gain that lies in ops with the same tensors and settings in both runs, if that is most of it."""
    gains: dict[str, list[float]] = defaultdict(list)
    for old, new in _unchanged(before, after, matches):
        old_us, new_us = before[old].device_time_us, after[new].device_time_us
        if old_us is not None and new_us is not None:
            gains[after[new].op_code].append(old_us - new_us)
    gain_us = sum(map(sum, gains.values()))
    if delta_us >= 0 or gain_us <= -delta_us / 2:
        return None
    op_code = max(gains, key=lambda code: sum(gains[code]))
    # The ops that were changed may have got slower, which leaves the whole gain smaller than its parts.
    return UnchangedGain(
        gain_us=min(gain_us, -delta_us), op_code=op_code, ops=len(gains[op_code]), op_gain_us=sum(gains[op_code])
    )


def _unchanged(before: Sequence[Op], after: Sequence[Op], matches: list[Match]) -> list[tuple[int, int]]:
    return [
        (own.before, own.after)
        for own in matches
        if own.before is not None and own.after is not None and before[own.before].identity == after[own.after].identity
    ]
