"""Tips for ops that move data and compute nothing."""

import math
from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.hardware import TILE
from ttviz_core.perf.advice import calls
from ttviz_core.perf.advice.facts import OpFacts, Tensor
from ttviz_core.perf.answers.ops import Tip

TRANSPOSES = "^(Transpose|Permute)"
RESHAPES = "^Reshape"
COPIES = "^(Slice|Concat|Pad|Repeat|Split|Fold|Copy|Clone|Move)(Device|Operation|$)"
LAYOUT_CONVERSIONS = "^(Tilize|Untilize)"
SHARDING_CONVERSIONS = "^(Reshard|InterleavedToSharded|ShardedToInterleaved)"

# Small enough per core for several blocks to wait in L1 until they are joined.
_BLOCK_BYTES = 128 * 1024
# Each row of a row-major tensor is a transfer of its own.
_NARROW_ROW = 16
_IN_L1 = "memory_config=ttnn.L1_MEMORY_CONFIG"


def rearranging(op: OpFacts) -> Iterator[Tip]:
    source, result = op.tensors.get("INPUT_0"), op.tensors.get("OUTPUT_0")
    if not (source and result):
        if "DRAM" in (op.input_0_memory or ""):
            yield Tip("memory", f"Pass {_IN_L1} to it and to the op before it, if the tensor fits")
        return
    yield from _one_core(op)
    if not op.named(COPIES):
        yield from _awkward_shape(source, result)
    if op.named(RESHAPES) and source.layout == "TILE" and source.logical[3] != result.logical[3]:
        heads = "nlp_create_qkv_heads" if source.logical[3] > result.logical[3] else "nlp_concat_heads"
        yield Tip(
            "shape",
            f"Changing the last dimension from {source.logical[3]} to {result.logical[3]} rewrites every tile: "
            f"keep it, or for attention heads call ttnn.experimental.{heads} in place of reshape and transpose",
        )
    if op.named("^Slice") and source.logical[3] != result.logical[3] and "Matmul" in (op.previous_op_code or ""):
        yield Tip(
            "shape", f"It cuts up a matmul's output: split the weights instead, into parts {result.logical[3]} wide"
        )
    if result.in_dram and op.fits_l1(result):
        yield Tip("memory", f"Pass {_IN_L1} for its output of {units.size(result.size_bytes)}")
    elif result.in_dram and op.named(TRANSPOSES) and not op.fits_l1(source):
        yield _in_blocks(op, source)
    elif source.in_dram and op.fits_l1(source):
        yield Tip("memory", f"Pass {_IN_L1} to the op that makes its input of {units.size(source.size_bytes)}")


def _in_blocks(op: OpFacts, source: Tensor) -> Tip:
    blocks = 2
    while source.size_bytes / blocks > op.grid_cores * _BLOCK_BYTES:
        blocks *= 2
    return Tip(
        "memory",
        f"Its {units.size(source.size_bytes)} are too much for L1, so do it in blocks: cut the input into "
        f"{blocks} with ttnn.slice, transpose each block with {_IN_L1}, and join them with ttnn.concat",
        "that has cut a transpose of 128 MiB by a quarter",
    )


def _awkward_shape(source: Tensor, result: Tensor) -> Iterator[Tip]:
    """For an op that keeps every value. Older traces give only padded sizes, so the smaller side counts the values."""
    values = min(math.prod(source.logical), math.prod(result.logical))
    for tensor in (result, source):
        if tensor.size_bytes <= _BLOCK_BYTES:
            continue
        shape = " × ".join(map(str, tensor.logical))
        padding_pct = 100 - 100 * values / math.prod(tensor.padded)
        if tensor.layout == "ROW_MAJOR" and tensor.logical[3] < _NARROW_ROW:
            remedy = f"order the dimensions so that the last has {TILE} values or more"
            yield Tip("shape", f"Each row of {shape} is moved on its own: {remedy}")
            return
        if padding_pct > 50:
            remedy = f"keep short dimensions out of the last two, which are padded to {TILE}"
            yield Tip("shape", f"{units.percent(padding_pct)} of {shape} is padding: {remedy}")
            return


def _one_core(op: OpFacts) -> Iterator[Tip]:
    if op.cores != 1:
        return
    if op.is_off("use_multicore"):
        yield Tip("cores", "It runs on one core: pass use_multicore=True, calling the op directly if need be")
    elif op.named(LAYOUT_CONVERSIONS) and not op.is_on("use_multicore"):
        yield Tip("cores", "It runs on one core: see that use_multicore=True, which this trace does not record")


def layout_conversion(op: OpFacts) -> Iterator[Tip]:
    yield from _one_core(op)
    source, result = op.tensors.get("INPUT_0"), op.tensors.get("OUTPUT_0")
    if source and result:
        yield from _awkward_shape(source, result)
    if op.named("^Tilize"):
        yield Tip(
            "layout", "Make its input with layout=ttnn.TILE_LAYOUT. For a weight or a constant, do so once, at loading"
        )
    else:
        yield Tip(
            "layout", "Stay in layout=ttnn.TILE_LAYOUT: slices, joins and reshapes at multiples of 32 need no rows"
        )


def sharding_conversion(op: OpFacts) -> Iterator[Tip]:
    if op.named("^ShardedToInterleaved"):
        yield Tip("memory", "Give the next op the sharded tensor as it is, with memory_config=x.memory_config()")
    elif op.previous_op_code:
        result = op.tensors.get("OUTPUT_0")
        kinds = (kind for kind in ("HEIGHT", "WIDTH", "BLOCK") if result and kind in (result.memory or ""))
        wanted = next(
            (f"ttnn.L1_{kind}_SHARDED_MEMORY_CONFIG with this op's shard spec" for kind in kinds), "this op's"
        )
        yield Tip(
            "memory",
            f"Have the op before it, {calls.by_op_code(op.previous_op_code)}, write there: memory_config={wanted}",
        )
