"""Chooses the tips for an op."""

from collections.abc import Iterable

from ttviz_core.engine.database import Database
from ttviz_core.perf.advice import arithmetic, calls, collectives, facts, movement, spreading
from ttviz_core.perf.advice.configs import proposals
from ttviz_core.perf.advice.facts import OpFacts
from ttviz_core.perf.answers.ops import OpAdvice, Tip

# The lines of `ttviz perf` that ask for more accuracy or more input, and not for speed.
_NOTE_CODES = ("A-SPARSE", "F2", "F3", "F7", "F10", "F11", "F13")
# An op that comes this near DRAM's limit is as fast as its kind gets.
POOR_PCT = 50


def for_row(database: Database, op_id: int, *, merged: bool) -> OpAdvice | None:
    """Falls back on the unmerged row, since a link may name a row that merging dropped."""
    found = facts.load(database, [op_id], merged=merged) or facts.load(database, [op_id], merged=False)
    return advise(found[0]) if found else None


def advise(op: OpFacts) -> OpAdvice:
    lines = zip(op.advice_codes, (op.advice or "").split(" • "), strict=False)
    notes = [f"{line}." for code, line in lines if code in _NOTE_CODES]
    if rate := collectives.link_rate(op):
        notes.append(f"It reaches {rate}.")
    return OpAdvice(calls.of(op), list(_tips(op)) if op.device_time_us else [], notes, proposals.propose(op))


def _tips(op: OpFacts) -> Iterable[Tip]:
    if op.model == "matmul":
        return arithmetic.matmul(op)
    if op.model == "conv":
        return arithmetic.convolution(op)
    if op.model == "attention":
        return arithmetic.attention(op)
    if op.category == "CCL":
        return collectives.tips(op)
    if op.named(movement.LAYOUT_CONVERSIONS) and not op.named("Halo"):
        return movement.layout_conversion(op)
    if op.named(movement.SHARDING_CONVERSIONS):
        return movement.sharding_conversion(op)
    if (op.dram_pct or 0) >= POOR_PCT:
        return []
    if op.named(f"{movement.TRANSPOSES}|{movement.RESHAPES}|{movement.COPIES}"):
        return movement.rearranging(op)
    return spreading.norm(op) if op.named(spreading.ROW_NORMS) else spreading.other(op)
