"""Ops that came or went between a baseline and a run: what they cost, and which op took over their work."""

from collections.abc import Sequence

from ttviz_core.basics import units
from ttviz_core.basics.align import family
from ttviz_core.compare.pairing import Match, Op, time_of

# Added ops of one type are named from this share of a pass.
_NAMED_SHARE = 0.01
# Ops that can be fused are neighbours, or have only a few views and conversions between them.
_FUSION_REACH = 8


def fused(before: Sequence[Op], after: Sequence[Op], matches: Sequence[Match]) -> list[Match]:
    """The pairs whose op was changed and got slower, by less than the ops that went from around it took.

    There are none unless the whole got faster.
    """
    if time_of(after) >= time_of(before):
        return []
    spare = {
        own.before: before[own.before].device_time_us or 0
        for own in matches
        if own.before is not None and own.after is None
    }
    found = []
    for own in matches:
        if own.before is None or own.after is None or before[own.before].identity == after[own.after].identity:
            continue
        old, new = before[own.before].device_time_us, after[own.after].device_time_us
        near = [i for i in range(own.before - _FUSION_REACH, own.before + _FUSION_REACH + 1) if i in spare]
        if old and new and 0 < (rise := new - old) < sum(spare[i] for i in near):
            found.append(own)
            # The time of a removed op pays for one rise only.
            for index in near:
                paid = min(rise, spare[index])
                spare[index], rise = spare[index] - paid, rise - paid
    return found


def costly(added: Sequence[Op], pass_us: float) -> str | None:
    """A sentence that names the added ops that matter to a pass, by type."""
    types: dict[str, list[Op]] = {}
    for op in added:
        types.setdefault(family(op.op_code), []).append(op)
    named = [
        f"{units.count(len(ops), ops[0].op_code + ' op')} (ID {units.listing([op.id for op in ops], most=4)}), "
        f"{units.duration(time_of(ops))} or {units.percent(100 * time_of(ops) / pass_us)} of a pass"
        for ops in sorted(types.values(), key=time_of, reverse=True)
        if time_of(ops) > _NAMED_SHARE * pass_us
    ]
    return f"Added: {'; '.join(named)}." if named else None
