"""Why the tensors at two peaks differ."""

from collections import defaultdict, deque
from itertools import chain

from ttviz_core.basics.answer import Row
from ttviz_core.compare.answers.memory import AllocationChange, PeakTensor
from ttviz_core.compare.tensors import Partners, differences


def explain(
    changes: list[AllocationChange], partners: Partners, peak_ids: tuple[int | None, int | None]
) -> list[PeakTensor]:
    """`changes` are the allocations that only one peak holds. Two that are one tensor become one row."""
    by_earlier = {old["tensor_id"]: (old, new) for old, new in partners.tensors}
    by_later = {new["tensor_id"]: (old, new) for old, new in partners.tensors}
    arrived: dict[int | None, deque[AllocationChange]] = defaultdict(deque)
    for change in changes:
        if change.change == "new":
            arrived[change.tensor_id].append(change)
    rows = []
    for gone in (change for change in changes if change.change == "gone"):
        pair = by_earlier.get(gone.tensor_id)
        if pair is None:
            rows.append(_row(gone, _alone(gone), gone.bytes_per_bank, 0, None))
            continue
        later_id = pair[1]["tensor_id"]
        if arrived[later_id]:
            now = arrived[later_id].popleft()
            reason = differences(*pair) or "takes another size in each bank"
            rows.append(_row(now, reason, gone.bytes_per_bank, now.bytes_per_bank, later_id))
        else:
            timing = _timing(pair[1], peak_ids[1], "later")
            rows.append(_row(gone, _reason(pair, timing), gone.bytes_per_bank, 0, later_id))
    for new in chain.from_iterable(arrived.values()):
        reason = _alone(new)
        if pair := by_later.get(new.tensor_id):
            timing = _timing(pair[0], peak_ids[0], "earlier")
            reason = _reason(pair, timing)
        rows.append(_row(new, reason, 0, new.bytes_per_bank, new.tensor_id))
    return sorted(rows, key=lambda row: -abs(row.after_bytes - row.before_bytes))


def _alone(change: AllocationChange) -> str:
    side, other = ("earlier", "later") if change.change == "gone" else ("later", "earlier")
    return f"no tensor; only at the {side} peak" if change.tensor_id is None else f"no match in the {other} run"


def _timing(tensor: Row, peak_id: int | None, side: str) -> str:
    is_made_after = peak_id is not None and (tensor["producer_id"] or 0) > peak_id
    return f"in both runs, but {'made after' if is_made_after else 'freed before'} the {side} peak"


def _reason(pair: tuple[Row, Row], timing: str) -> str:
    """A tensor that went to another memory is missing from this one's peak whenever it lives."""
    if pair[0]["memory"] != pair[1]["memory"]:
        return differences(*pair)
    return "; ".join(filter(None, (timing, differences(*pair))))


def _row(change: AllocationChange, reason: str, before: int, after: int, tensor_id: int | None) -> PeakTensor:
    return PeakTensor(
        change.written_as, reason, before, after, change.shape, change.made_by, change.source, change.module, tensor_id
    )
