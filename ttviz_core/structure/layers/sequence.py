"""Finds the layers of a model in its sequence of ops alone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from ttviz_core.basics import repetition
from ttviz_core.structure.layers import blocks, transformer
from ttviz_core.structure.layers.blocks import Sequenced
from ttviz_core.structure.layers.ops import NOWHERE, WEIGHTED, Kind, Op, Place

# Equal layers differ in these, with the layout that their input happens to have.
_LAYOUT = (Kind.MOVE, Kind.UNTILIZE, Kind.SPLIT, Kind.CONCAT)
# A weighted op and what follows it.
_SHORTEST_LAYER = 2


def places(ops: Sequence[Op]) -> list[Place]:
    sequenced = Sequenced(ops)
    return transformer.places(sequenced) or _lone_moe(sequenced) or _equal_layers(sequenced)


def _lone_moe(ops: Sequenced) -> list[Place] | None:
    """One router and its experts, profiled alone."""
    size = len(ops.kinds)
    choices = ops.find(0, size, Kind.TOP_K)
    if choices and len(ops.matmuls(0, choices[-1])) == 1 and blocks.is_moe(ops, 0, size):
        return None if ops.find(0, size, Kind.CONV, Kind.ATTENTION, Kind.SAMPLING) else [Place(None, "moe")] * size
    return None


def _equal_layers(ops: Sequenced) -> list[Place]:
    """Blocks that come several times in a row, if they hold most of the model's matmuls and convolutions."""
    size = len(ops.kinds)
    stacks = list(_stacks(ops))
    layers = [layer for stack in stacks for layer in stack]
    inside, weighted = sum(len(ops.find(*layer, *WEIGHTED)) for layer in layers), len(ops.find(0, size, *WEIGHTED))
    # A sweep repeats each of its cases, and has nothing that leads from one to the next.
    is_sweep = len(stacks) > 1 and inside == weighted
    placed = [NOWHERE] * size
    if 2 * inside >= weighted and not is_sweep:
        for number, (start, stop) in enumerate(layers):
            placed[start:stop] = [Place(number)] * (stop - start)
    return placed


def _stacks(ops: Sequenced) -> Iterator[list[tuple[int, int]]]:
    """The start and stop of each layer, for each run of equal ones."""
    kept = [index for index, kind in enumerate(ops.kinds) if kind not in _LAYOUT]
    kinds = [ops.kinds[index] for index in kept]
    text = repetition.as_text(ops.ops[index] for index in kept)
    at = 0
    while at < len(text):
        period, copies = 1, 1
        if kinds[at] in (Kind.NORM, *WEIGHTED):
            period, copies = repetition.repeat_at(text, at, len(text), shortest=_SHORTEST_LAYER)
        block = set(kinds[at : at + period])
        # One op that is run again and again, or slice by slice, is no layer.
        is_layer = block & set(WEIGHTED) and block - {*WEIGHTED, Kind.COLLECTIVE} and Kind.SLICING not in block
        stop = at + period * copies
        if copies > 1 and is_layer:
            around = range(kept[at - 1] if at else 0, kept[stop] if stop < len(kept) else len(ops.kinds))
            if not _is_chunked(ops, around, last=kept[stop - 1]):
                yield list(pairwise([*kept[at:stop:period], kept[stop - 1] + 1]))
        at = stop


def _is_chunked(ops: Sequenced, around: range, *, last: int) -> bool:
    """Whether the repeats work on the chunks of one tensor, which is cut up for them and joined after the `last` op."""
    joins = ops.find(around.start, around.stop, Kind.CONCAT)
    return bool(joins and joins[0] > last and ops.find(around.start, last, Kind.SPLIT))
