"""The ops of a run, each with its partners and their times in the baselines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from ttviz_core.basics import module_paths
from ttviz_core.basics.align import family
from ttviz_core.compare import added_ops
from ttviz_core.compare.pairing import Match, Op, match, rounding_of


@dataclass(frozen=True)
class Pairing:
    """`pairs` has, for each baseline, the index of each op's partner there, if the two do the same work.

    `earlier` has each op's time in each baseline, or None, and `usual` their median.
    `last_matches` is the whole pairing with the last baseline.
    """

    ops: list[Op]
    baselines: list[list[Op]]
    pairs: list[dict[int, int]]
    earlier: list[list[float | None]]
    usual: list[float | None]
    last_matches: list[Match]

    def known(self, index: int) -> list[float]:
        return [time for time in self.earlier[index] if time is not None]

    def spread(self, index: int) -> float:
        """The op's noise between passes, in the run or in its usual baseline."""
        earlier = [
            own[pairs[index]].spread for own, pairs in zip(self.baselines, self.pairs, strict=True) if index in pairs
        ]
        return max(self.ops[index].spread, median(earlier))

    def rounding(self, indexes: Sequence[int]) -> float:
        """How much of a change in these ops' time may be only rounding."""
        earlier = (
            rounding_of([own[pairs[i]] for i in indexes if i in pairs])
            for own, pairs in zip(self.baselines, self.pairs, strict=True)
        )
        return rounding_of([self.ops[i] for i in indexes]) + max(earlier) if self.is_rounded else 0

    @cached_property
    def is_rounded(self) -> bool:
        return any(own and own[0].rounding_us for own in (self.ops, *self.baselines))

    def is_new(self, index: int) -> bool:
        return not any(index in pairs for pairs in self.pairs)

    def removed(self, baseline: int) -> list[Op]:
        taken = set(self.pairs[baseline].values())
        return [op for index, op in enumerate(self.baselines[baseline]) if index not in taken]

    def location(self, indexes: Sequence[int], removed: Sequence[Op] = ()) -> str | None:
        """Where in the model these ops moved from their usual times, with the time of `removed` ops taken off."""
        moves = [(self.ops[i].module, (self.ops[i].device_time_us or 0) - (self.usual[i] or 0)) for i in indexes]
        # A baseline that was recorded another way has other names for the same modules.
        names = {module_paths.folded(op.module) for op in self.ops if op.module} if removed else ()
        for op in removed:
            is_known = op.module and module_paths.folded(op.module) in names
            moves.append((op.module if is_known else None, -(op.device_time_us or 0)))
        return module_paths.location(moves)

    def sums(self, indexes: Sequence[int]) -> tuple[float, list[float]]:
        """These ops' time in the run and in each baseline. A time that a baseline lacks is taken from the others."""
        return sum(self.ops[i].device_time_us or 0 for i in indexes), [
            sum(self.earlier[i][baseline] or self.usual[i] or 0 for i in indexes if i in pairs)
            for baseline, pairs in enumerate(self.pairs)
        ]


def of(ops: list[Op], baselines: list[list[Op]]) -> Pairing:
    ops, *baselines = (_above_zero(own) for own in (ops, *baselines))
    matches = [_match(baseline, ops) for baseline in baselines]
    pairs = [_same_work(own) for own in matches]
    earlier = [
        [baseline[own[i]].device_time_us if i in own else None for baseline, own in zip(baselines, pairs, strict=True)]
        for i in range(len(ops))
    ]
    usual = [median(known) if (known := [time for time in times if time]) else None for times in earlier]
    return Pairing(ops, baselines, pairs, earlier, usual, matches[-1])


def _above_zero(ops: list[Op]) -> list[Op]:
    """A time of 0 counts as missing, but in a printed table it only says that the op took under half a µs."""
    return [
        op._replace(device_time_us=op.rounding_us / 2) if op.rounding_us and op.device_time_us == 0 else op
        for op in ops
    ]


def _match(baseline: list[Op], ops: list[Op]) -> list[Match]:
    matches = match(baseline, ops)
    fused = {*added_ops.fused(baseline, ops, matches), *_coalesced(baseline, ops, matches)}
    return [own._replace(is_same_work=False) if own in fused else own for own in matches]


def _coalesced(baseline: list[Op], ops: list[Op], matches: list[Match]) -> Iterator[Match]:
    """Without shapes, an op that at least doubled may be doing the work of the calls of its type that are gone."""
    gone_us: dict[str, float] = defaultdict(float)
    for own in matches:
        if own.before is not None and own.after is None:
            gone_us[family(baseline[own.before].op_code)] += baseline[own.before].device_time_us or 0
    for own in matches:
        if own.before is not None and own.after is not None and ops[own.after].shapes is None:
            old_us, new_us = baseline[own.before].device_time_us or 0, ops[own.after].device_time_us or 0
            if 0 < old_us <= new_us - old_us <= gone_us[family(ops[own.after].op_code)]:
                yield own


def _same_work(matches: list[Match]) -> dict[int, int]:
    return {m.after: m.before for m in matches if m.before is not None and m.after is not None and m.is_same_work}
