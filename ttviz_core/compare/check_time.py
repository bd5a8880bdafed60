"""Checks device time: in total, by case and by op."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median
from typing import Any

from ttviz_core.basics import noise, units
from ttviz_core.basics.align import family
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import added_ops, baseline_pairing, lost_rows
from ttviz_core.compare.answers.check import Change, OpTypePart
from ttviz_core.compare.baseline_pairing import Pairing
from ttviz_core.compare.judge import Rules, Tally
from ttviz_core.compare.pairing import RELATED_SHARE, Op, rounding_of, time_of

# The profiler corrupts an odd timing in healthy runs too. Beyond this share of the time, too much is unknown.
_MOST_CORRUPT_SHARE = 0.1
# The sum of a few ops is as noisy as they are.
_LEAST_SHARED_SHARE = 0.5


def check(tally: Tally, ops: list[Op], baselines: list[list[Op]], rules: Rules, spread: float = 0) -> None:
    """Adds its results to `tally`. `spread` is the noise of the total between passes."""
    pairing = baseline_pairing.of(ops, baselines)
    compared = [i for i, op in enumerate(pairing.ops) if op.device_time_us is not None and pairing.usual[i]]
    if not compared:
        raise ReportError(
            f"{tally.run} has no timed op in common with its baselines. Give baselines of the same model or sweep."
        )
    tally.compared_ops = len(compared)
    untimed = _account_for_untimed(tally, pairing)
    _account_for_op_changes(tally, pairing, rules)
    may_be_cut = not rules.sweep and _account_for_lost_rows(tally, pairing)
    totals = list(_totals(pairing, compared, rules, spread))
    if untimed or may_be_cut or tally.blockers:
        # The ops that are not seen may hold what the others gained.
        tally.has_unsure_gain = any(total.outcome == "improved" for total in totals)
        totals = [replace(total, outcome="unchanged") if total.outcome == "improved" else total for total in totals]
    totals = [replace(total, location=None) if total.outcome == "unchanged" else total for total in totals]
    moved = sorted(_ops_and_cases(pairing, compared, rules), key=lambda change: -abs(change.value - change.baseline))
    if tally.blockers:
        # With rows missing, an op may have been paired with a slower one of its kind.
        moved = [change for change in moved if change.outcome != "improved"]
    tally.changes += [*totals, *moved]
    if tally.added or tally.has_unsure_gain or any(total.outcome != "unchanged" for total in totals):
        tally.parts = _parts(pairing, rules)


def _account_for_untimed(tally: Tally, pairing: Pairing) -> bool:
    """Whether the run lacks a time that it should have."""
    ops, usual = pairing.ops, pairing.usual
    lost = [i for i, op in enumerate(ops) if op.device_time_us is None and (usual[i] or pairing.is_new(i))]
    if unknown := [op.id for i, op in enumerate(ops) if not usual[i] and not pairing.is_new(i)]:
        tally.notes.append(
            f"No baseline has a time for {units.count(len(unknown), 'op')}, which went unchecked: "
            f"ID {units.listing(unknown)}."
        )
    if not lost:
        return False
    share = sum(usual[i] or 0 for i in lost) / sum(filter(None, usual))
    which = (
        f"{len(lost):,} of {len(ops):,} ops (ID {units.listing([ops[i].id for i in lost])}), "
        f"worth {units.percent(100 * share)} of the baselines' device time"
    )
    if not all(ops[i].has_timing for i in lost):
        remedy = (
            "The profiler's buffer probably overflowed: "
            "call ttnn.ReadDeviceProfiler(device) more often, and profile again."
        )
        tally.blockers.append(
            Doubt("missing_timings", "Some ops have no time", f"Timings are missing for {which}.", remedy)
        )
    elif share > _MOST_CORRUPT_SHARE or not all(usual[i] for i in lost):
        fact = f"Timings are corrupt for {which}."
        tally.blockers.append(Doubt("corrupt_timings", "Some timings are corrupt", fact, "Profile again."))
    else:
        tally.notes.append(f"Timings are corrupt for {which}. Those ops are left out on both sides.")
    return True


def _account_for_op_changes(tally: Tally, pairing: Pairing, rules: Rules) -> None:
    ops, last, pairs, matches = pairing.ops, pairing.baselines[-1], pairing.pairs[-1], pairing.last_matches
    added = [ops[m.after] for m in matches if m.before is None and m.after is not None]
    removed = [last[m.before] for m in matches if m.after is None and m.before is not None]
    treatment = "are left out of" if rules.sweep else "count in"
    if added or removed:
        tally.notes.append(
            f"Against the last baseline, the run adds {units.count(len(added), 'op')} and drops {len(removed):,}. "
            f"They {treatment} the total."
        )
    if not rules.sweep:
        tally.added = added_ops.costly(added, time_of(ops))
    if {op.identity for op in (*added, *removed)} & {ops[i].identity for i in pairs}:
        tally.notes.append(
            "Some of those equal ops that stayed, so their times decided which came or went. "
            "An op that slowed to the time of an equal one beside it cannot be told from that one."
        )
    if reworked := [ops[m.after].id for m in matches if m.after is not None and not m.is_same_work]:
        tally.notes.append(
            "Ops that do other work than in the last baseline, on another shape or in place of removed ops, "
            f"are not judged one by one: ID {units.listing(reworked)}. They {treatment} the total."
        )


def _account_for_lost_rows(tally: Tally, pairing: Pairing) -> bool:
    """Whether the run may lack rows."""
    ops, last, matches = pairing.ops, pairing.baselines[-1], pairing.last_matches
    shared = max(map(len, pairing.pairs))
    if doubt := lost_rows.find(last, ops, matches):
        tally.blockers.append(doubt)
    elif shared < RELATED_SHARE * min(len(ops), len(last)):
        fact = f"Only {shared:,} of its {len(ops):,} ops do the same work as in a baseline."
        remedy = "Give baselines of the same model and input size, or make this run the baseline."
        tally.blockers.append(Doubt("few_pairs", "The runs have little in common", fact, remedy))
    return time_of(lost_rows.at_the_ends(last, ops, matches)) > noise.least_that_matters(time_of(last))


def _totals(pairing: Pairing, compared: list[int], rules: Rules, spread: float) -> Iterator[Change]:
    ops = pairing.ops
    if not rules.sweep:
        new = [i for i in range(len(ops)) if pairing.is_new(i)]
        value, earlier = pairing.sums([*compared, *new])
        earlier = [time + time_of(pairing.removed(baseline)) for baseline, time in enumerate(earlier)]
        model = noise.TOTAL.rounded(rounding_of(ops) + max(map(rounding_of, pairing.baselines)))
        total = rules.judge("total", value, earlier, model.with_spread(spread), name="Total device time")
        yield replace(total, location=pairing.location([*compared, *new], pairing.removed(-1)))
        if all(len(ops) == len(own) == len(b) for own, b in zip(pairing.pairs, pairing.baselines, strict=True)):
            return
    # Without this second total, dropping ops would pay for slowing the rest.
    shared = [i for i in compared if all(i in pairs for pairs in pairing.pairs)]
    value, earlier = pairing.sums(shared)
    is_most = value >= _LEAST_SHARED_SHARE * time_of(ops)
    if shared and (is_most or rules.sweep):
        model = (noise.TOTAL if is_most else noise.GROUP).rounded(pairing.rounding(shared))
        name = "Device time of the ops in all runs"
        yield rules.judge(
            "total", value, earlier, model.with_spread(spread), name=name, location=pairing.location(shared)
        )


def _ops_and_cases(pairing: Pairing, compared: list[int], rules: Rules) -> Iterator[Change]:
    """Those that moved. A case stands for its calls when most of them moved with it."""
    ops = pairing.ops
    cases: dict[tuple[str, str], list[int]] = {}
    for index in compared:
        cases.setdefault(ops[index].case, []).append(index)
    tests = len(compared) + sum(len(calls) > 1 for calls in cases.values())
    # A few baselines can agree on one op by luck, so no op counts as steadier than the typical one.
    typical = median(noise.deviation(pairing.known(i)) for i in compared)
    # Each case of a sweep is a program of its own, and a fixed margin is meant as it is given.
    is_literal = rules.sweep or rules.op_margin_pct is not None
    least = 0 if is_literal else noise.least_that_matters(median(map(time_of, pairing.baselines)))
    for calls in cases.values():
        first = ops[calls[0]]
        naming: dict[str, Any] = {"name": first.op_code, "tests": tests, "least_spread": typical}
        single = noise.of_ops(first.category, 1).ignoring(least)
        changes = [
            rules.judge(
                "op",
                ops[i].device_time_us or 0,
                pairing.known(i),
                single.with_spread(pairing.spread(i)).rounded(pairing.rounding([i])),
                detail=_detail(pairing, i),
                ids=[ops[i].id],
                location=ops[i].module and f"in {ops[i].module}",
                **naming,
            )
            for i in calls
        ]
        covered = ["unchanged"]
        if len(calls) > 1 and (case := _case(pairing, calls, changes, rules, naming, least)):
            covered.append(case.outcome)
            yield case
        yield from (change for change in changes if change.outcome not in covered)


def _case(
    pairing: Pairing, calls: list[int], changes: list[Change], rules: Rules, naming: dict[str, Any], least: float
) -> Change | None:
    first = pairing.ops[calls[0]]
    model = noise.of_ops(first.category, len(calls)).with_spread(median(map(pairing.spread, calls)))
    value, sums = pairing.sums(calls)
    earlier = [time for time, pairs in zip(sums, pairing.pairs, strict=True) if all(i in pairs for i in calls)]
    if not earlier:
        return None
    whole = model.ignoring(least).rounded(pairing.rounding(calls))
    case = rules.judge("case", value, earlier, whole, detail=_detail(pairing, calls[0]), **naming)
    sign = {"regressed": 1, "improved": -1}.get(case.outcome)
    agreeing = sum(model.direction(c.baseline, c.value, case.limit_pct / 200) == sign for c in changes)
    if not sign or 2 * agreeing <= len(calls):
        return None
    ids = [c.ids[0] for c in sorted(changes, key=lambda c: sign * (c.baseline - c.value))]
    return replace(case, ids=ids, location=pairing.location(calls))


def _detail(pairing: Pairing, index: int) -> str:
    op, place = pairing.ops[index], pairing.pairs[-1].get(index)
    before = op if place is None else pairing.baselines[-1][place]
    if not op.is_described_like(before):
        return op.setup
    if before.setup != op.setup:
        return f"{op.setup} (was {before.setup})"
    return op.setup if before.variant == op.variant else f"{op.setup} (its attributes changed)".strip()


def _parts(pairing: Pairing, rules: Rules) -> list[OpTypePart]:
    last, ops = pairing.baselines[-1], pairing.ops
    parts: dict[str, OpTypePart] = {}

    def add(op: Op, delta_us: float, *, removed_ops: int = 0) -> OpTypePart:
        key = family(op.op_code)
        part = parts.get(key) or OpTypePart(op_type=op.op_code, delta_us=0, added_ids=[], removed_ops=0)
        parts[key] = replace(part, delta_us=part.delta_us + delta_us, removed_ops=part.removed_ops + removed_ops)
        return parts[key]

    # Removed ops come last, so that a type has the name that the run gives it.
    for own in sorted(pairing.last_matches, key=lambda m: len(ops) if m.after is None else m.after):
        before = None if own.before is None else last[own.before]
        after = None if own.after is None else ops[own.after]
        if rules.sweep and not (before and after and own.is_same_work):
            continue
        if before and after:
            if after.device_time_us is not None and before.device_time_us:
                add(after, after.device_time_us - before.device_time_us)
        elif after:
            add(after, after.device_time_us or 0).added_ids.append(after.id)
        elif before:
            add(before, -(before.device_time_us or 0), removed_ops=1)
    return sorted((part for part in parts.values() if part.delta_us), key=lambda part: -abs(part.delta_us))
