"""Cuts a sequence of ops at its norms into the blocks of a transformer: each attention, and the MLP that follows it."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ttviz_core.structure.layers.ops import MULTIPLYING, Kind, Op, kind_of

# A norm that a compiler spells out has its mean within this many ops before its root.
_SPELLED_OUT_OPS = 5
# An attention has at most two matmuls after its core. More belong to an MLP that shares its norm.
_MOST_OUTPUT_MATMULS = 2
_MOST_INPUT_MATMULS = 6


class Sequenced:
    """Ops, with quick searches by kind. Every stretch is from `start` up to, and without, `stop`."""

    def __init__(self, ops: Sequence[Op]) -> None:
        self.ops = ops
        self.kinds = [kind_of(op.name) for op in ops]
        self._mark_norms()
        self._places: dict[Kind, list[int]] = {kind: [] for kind in Kind}
        for index, kind in enumerate(self.kinds):
            self._places[kind].append(index)

    def find(self, start: int, stop: int, *kinds: Kind) -> list[int]:
        lists = (self._places[kind] for kind in kinds)
        return sorted(index for own in lists for index in own[bisect_left(own, start) : bisect_left(own, stop)])

    def first(self, start: int, stop: int, *kinds: Kind) -> int:
        """`stop` if there is none."""
        lists = (self._places[kind] for kind in kinds)
        return min([stop, *(own[at] for own in lists if (at := bisect_left(own, start)) < len(own))])

    def matmuls(self, start: int, stop: int) -> list[int]:
        return self.find(start, stop, *MULTIPLYING)

    def skip(self, start: int, stop: int, *kinds: Kind) -> int:
        return next((index for index in range(start, stop) if self.kinds[index] not in kinds), stop)

    def _mark_norms(self) -> None:
        """Leaves one NORM at the first op of each norm, also where it is distributed or spelled out."""
        is_open = False
        for index, kind in enumerate(self.kinds):
            if kind is Kind.NORM_END and not is_open:
                self.kinds[index] = Kind.NORM
            elif kind is Kind.ROOT:
                near = range(index - 1, max(0, index - _SPELLED_OUT_OPS - 1), -1)
                if mean := next((before for before in near if self.kinds[before] is Kind.MEAN), None):
                    self.kinds[mean - 1] = Kind.NORM
            is_open = kind is Kind.NORM or (is_open and kind not in (Kind.NORM_END, *MULTIPLYING))


@dataclass
class Block:
    """An attention from `start` to `middle`, around its `core`, and then its MLP, if any, up to `stop`."""

    core: range
    start: int = 0
    middle: int = 0
    stop: int = 0

    @property
    def has_mlp(self) -> bool:
        return self.middle < self.stop


def find(ops: Sequenced) -> list[Block]:
    blocks = [Block(core) for core in _cores(ops)]
    if not blocks:
        return []
    limits = [*(block.core.start for block in blocks[1:]), len(ops.kinds)]
    for block, limit in zip(blocks, limits, strict=True):
        _cut_after_core(ops, block, limit)
    _trim_ends(ops, blocks, limits)
    _cut_before_cores(ops, blocks)
    return blocks


def is_moe(ops: Sequenced, start: int, stop: int) -> bool:
    routed = ops.first(start, stop, Kind.TOP_K, Kind.ROUTING)
    return bool(ops.find(start, stop, Kind.EXPERTS) or ops.matmuls(routed, stop))


def _cores(ops: Sequenced) -> list[range]:
    """Fused attention ops, and softmaxes between two matmuls. Those with no norm between them are chunks of one."""
    size = len(ops.kinds)
    cores: list[range] = []
    cuts = [0, *ops.find(0, size, Kind.NORM), size]
    for start, stop in pairwise(cuts):
        own = [range(at, at + 1) for at in ops.find(start, stop, Kind.ATTENTION)]
        if not own and not is_moe(ops, start, stop):
            before, inside = ops.first(start, stop, Kind.MATMUL), ops.find(start, stop, Kind.SOFTMAX)
            own = [
                range(at, end + 1) for at in inside if before < at and (end := ops.first(at, stop, Kind.MATMUL)) < stop
            ]
        if own and len(cuts) > 2:
            cores.append(range(own[0].start, own[-1].stop))
    return cores


def _cut_after_core(ops: Sequenced, block: Block, limit: int) -> None:
    """The MLP is the next stretch between norms with matmuls, unless the next attention needs them for its inputs."""
    block.middle = block.stop = ops.first(block.core.stop, limit, Kind.NORM)
    first = ops.first(block.middle, limit, *MULTIPLYING)
    stop = ops.first(first, limit, Kind.NORM)
    is_spare = limit == len(ops.kinds) or bool(ops.matmuls(stop, limit))
    outputs = ops.matmuls(block.core.stop, block.middle)
    if is_spare and (is_moe(ops, first, stop) or len(ops.matmuls(first, stop)) > 1):
        block.middle, block.stop = ops.find(block.middle, first, Kind.NORM)[-1], stop
    elif len(outputs) > _MOST_OUTPUT_MATMULS:
        block.middle = outputs[1]


def _trim_ends(ops: Sequenced, blocks: list[Block], limits: list[int]) -> None:
    """Where no norm closes a block, it ends at its residual add, after as many matmuls as its fellows have."""

    def last_part(block: Block) -> tuple[int, tuple[bool, bool]]:
        start = block.middle if block.has_mlp else block.core.stop
        return start, (block.has_mlp, is_moe(ops, start, block.stop))

    def is_closed(block: Block, limit: int) -> bool:
        return block.stop < limit and not ops.find(last_part(block)[0], block.stop, Kind.SAMPLING, Kind.EMBEDDING)

    closed = [is_closed(block, limit) for block, limit in zip(blocks, limits, strict=True)]
    counts: dict[tuple[bool, bool], int] = {}
    for block, has_end in zip(blocks, closed, strict=True):
        start, sort = last_part(block)
        count = len(ops.matmuls(start, block.stop))
        if has_end:
            counts[sort] = count
            continue
        matmuls = ops.matmuls(start, ops.first(start, block.stop, Kind.SAMPLING))
        followed = [at for at, after in pairwise([*matmuls, block.stop]) if ops.find(at, after, Kind.ADD)]
        own = matmuls[: counts[sort]] if sort in counts else followed or matmuls
        last = own[-1] if own else start - 1
        limit = ops.first(last + 1, block.stop, *MULTIPLYING, Kind.SAMPLING, Kind.EMBEDDING)
        add = ops.first(last + 1, limit, Kind.ADD)
        block.stop = ops.skip(add, limit, Kind.ADD) if add < limit else ops.skip(last + 1, limit, Kind.COLLECTIVE)
        block.middle = min(block.middle, block.stop)


def _cut_before_cores(ops: Sequenced, blocks: list[Block]) -> None:
    """An attention may hold norms of its own. Its opening one has the MLP's shape, or lies as far back as is usual."""
    floors = [0, *(block.stop for block in blocks[:-1])]
    openers = [_openers(ops, floor, block.core.start) for floor, block in zip(floors, blocks, strict=True)]
    depth = _commonest(len(own) for own in openers[1:] if own) or 1
    for block, floor, own in zip(blocks, floors, openers, strict=True):
        closing = ops.first(block.core.stop, len(ops.kinds), Kind.NORM)
        shape = ops.ops[closing].shape if closing < len(ops.kinds) else None
        alike = [at for at in own if shape and ops.ops[at].shape == shape]
        inputs = ops.matmuls(floor, block.core.start)
        if alike:
            block.start = alike[-1]
        elif own and (len(blocks) > 1 or block.has_mlp or len(inputs) > _MOST_INPUT_MATMULS):
            block.start = own[-depth:][0]
        else:
            block.start = min([*own, *inputs[-_MOST_INPUT_MATMULS:], block.core.start])
    for block, following in pairwise(blocks):
        # A norm of the block's own output, and the add after it.
        if not ops.find(block.stop, following.start, *MULTIPLYING, Kind.CONV, Kind.EMBEDDING, Kind.SAMPLING):
            block.middle = block.middle if block.has_mlp else following.start
            block.stop = following.start


def _openers(ops: Sequenced, start: int, stop: int) -> list[int]:
    """The norms whose output goes into a matmul."""
    return [at for at, after in pairwise([*ops.find(start, stop, Kind.NORM), stop]) if ops.matmuls(at, after)]


def _commonest(counts: Iterable[int]) -> int | None:
    tally = Counter(counts)
    return min(tally, key=lambda count: (-tally[count], count), default=None)
