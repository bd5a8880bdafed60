"""Numbers the layers of a transformer and names their parts, and its head and sampling."""

from collections.abc import Iterator

from ttviz_core.structure.layers import blocks
from ttviz_core.structure.layers.blocks import Block, Sequenced
from ttviz_core.structure.layers.ops import MULTIPLYING, NOWHERE, Kind, Place

Layer = list[Block]

# Word, position and segment.
_BERT_EMBEDDINGS = 3


def places(ops: Sequenced) -> list[Place] | None:
    """None unless attention and MLP blocks explain most of the matmuls."""
    size = len(ops.kinds)
    found = blocks.find(ops)
    if not found:
        return None
    if _is_post_norm(ops, found):
        _end_at_norms(ops, found)
    placed = [NOWHERE] * size
    passes = _passes(ops, _layers(found))
    limits = [*(layers[0][0].start for layers in passes[1:]), size]
    for layers, limit in zip(passes, limits, strict=True):
        for start, stop, place in _stretches(ops, layers, limit):
            placed[start:stop] = [place] * (stop - start)
    matmuls = ops.matmuls(0, size)
    return placed if 2 * sum(placed[at] != NOWHERE for at in matmuls) >= len(matmuls) else None


def _is_post_norm(ops: Sequenced, found: list[Block]) -> bool:
    """Both orders can run the same op codes, so a model is pre-norm unless something shows otherwise."""
    first, size = found[0], len(ops.kinds)
    if not first.has_mlp or ops.kinds[first.middle] is not Kind.NORM or ops.find(0, size, Kind.POSITIONAL):
        return False
    if (
        found[-1].stop == size
        or ops.kinds[found[-1].stop] is not Kind.NORM
        or "rms" in ops.ops[first.middle].name.lower()
    ):
        return False
    return (
        ops.ops[first.middle].joins_residual
        or ops.kinds[first.start] is not Kind.NORM
        or len(ops.find(0, first.start, Kind.EMBEDDING)) == _BERT_EMBEDDINGS
    )


def _end_at_norms(ops: Sequenced, found: list[Block]) -> None:
    def after(cut: int) -> int:
        return cut + 1 if cut < len(ops.kinds) and ops.kinds[cut] is Kind.NORM else cut

    for block in found:
        block.start, block.middle, block.stop = after(block.start), after(block.middle), after(block.stop)


def _layers(found: list[Block]) -> list[Layer]:
    """An attention with no MLP shares the layer of the next, as self-attention does with cross-attention."""
    has_mlps = any(block.has_mlp for block in found)
    layers = [[found[0]]]
    for block in found[1:]:
        before = layers[-1][-1]
        if has_mlps and not before.has_mlp and before.stop == block.start:
            layers[-1].append(block)
        else:
            layers.append([block])
    return layers


def _passes(ops: Sequenced, layers: list[Layer]) -> list[list[Layer]]:
    """The count starts again where a head or an embedding is followed by a layer like the first."""

    def sort(layer: Layer) -> tuple[int, object]:
        shape = ops.ops[layer[0].start].shape
        return len(layer), shape and shape[-1]

    passes = [[layers[0]]]
    for layer in layers[1:]:
        between = passes[-1][-1][-1].stop, layer[0].start
        has_end = ops.find(*between, *MULTIPLYING, Kind.EMBEDDING) and len(ops.find(*between, Kind.CONV)) <= 1
        if ops.find(*between, Kind.SAMPLING) or (has_end and sort(layer) == sort(passes[-1][0])):
            passes.append([])
        passes[-1].append(layer)
    return passes


def _stretches(ops: Sequenced, layers: list[Layer], limit: int) -> Iterator[tuple[int, int, Place]]:
    ending = list(_head_and_sampling(ops, layers[-1][-1].stop, limit))
    is_lone_attention = len(layers) == 1 and not layers[0][-1].has_mlp and not ending
    for number, layer in enumerate(layers):
        for block in layer:
            yield block.start, block.middle, Place(None if is_lone_attention else number, "attention")
            part = "moe" if blocks.is_moe(ops, block.middle, block.stop) else "mlp"
            yield block.middle, block.stop, Place(number, part)
    yield from ending


def _head_and_sampling(ops: Sequenced, start: int, limit: int) -> Iterator[tuple[int, int, Place]]:
    """Gathering the logits, and laying them out for the choice, count as sampling."""
    limit = ops.first(start, limit, Kind.EMBEDDING)
    choices = ops.find(start, limit, Kind.SAMPLING, Kind.TOP_K)
    matmuls = ops.matmuls(start, choices[0] if choices else limit)
    if not matmuls or ops.find(start, matmuls[-1], Kind.CONV):
        return
    if choices:
        stop = ops.first(matmuls[-1], choices[0], Kind.COLLECTIVE, Kind.UNTILIZE, Kind.SOFTMAX)
        yield stop, choices[-1] + 1, Place(None, "sampling")
    else:
        stop = ops.skip(matmuls[-1] + 1, limit, Kind.ADD, Kind.COLLECTIVE, Kind.MOVE, Kind.SPLIT, Kind.CONCAT)
    yield start, stop, Place(None, "head")
