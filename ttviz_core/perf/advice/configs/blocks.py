"""The legal block sizes of a matmul. Tips and whole configs both take their values from here."""

import math

from ttviz_core.basics.hardware import TILE
from ttviz_core.perf.advice.configs import matmul, program
from ttviz_core.perf.advice.facts import OpFacts

# In published sweeps, deeper blocks than this gained nothing.
_DEEPEST = 8


def divisors(whole: int, most: int) -> list[int]:
    return [size for size in range(1, min(whole, most) + 1) if whole % size == 0]


def depths(tiles: int) -> list[int]:
    """The values of in0_block_w worth trying on this many tiles of K, rising."""
    usual = divisors(tiles, _DEEPEST)
    return usual if len(usual) > 1 else divisors(tiles, 2 * _DEEPEST)


def usable_depths(op: OpFacts) -> list[int]:
    """Those that suit the op's K and its shards. Shards that are not known may rule some out."""
    return depths(math.gcd(op.sizes[1] // TILE, matmul.shard_width(op) or 0)) if op.sizes else []


def deeper(op: OpFacts) -> list[int]:
    """The values of in0_block_w above the op's own that its config has room for."""
    larger = [depth for depth in usable_depths(op) if op.inner_block and depth > op.inner_block]
    known = matmul.read(op)
    if isinstance(known, str) or not known.present:
        return larger
    if known.present.kind != program.DRAM_SHARDED and matmul.is_sharded(known.second):
        return []
    if known.present.kind == program.BY_BATCH and matmul.is_sharded(known.first):
        return []
    return [depth for depth in larger if known.fits(known.present.changed(in0_block_w=depth))]


def subblock(op: OpFacts, height: int, width: int, *, in_rows: bool = False) -> dict[str, int]:
    """The largest subblock of a block, and of equal ones the widest. A sharded output must be written `in_rows`."""
    most = 8 if op.is_off("fp32_dest_acc_en") else 4
    shapes = [
        (rows, columns)
        for rows in divisors(height, most)
        for columns in divisors(width, most // rows)
        if not in_rows or rows == 1 or columns == op.number("per_core_N")
    ]
    rows, columns = max(shapes, key=lambda shape: (math.prod(shape), shape[1]))
    return {"out_subblock_h": rows, "out_subblock_w": columns}


def larger_subblock(op: OpFacts) -> dict[str, int] | None:
    """None for a sparse matmul, whose kernel a larger subblock has hung."""
    height = op.number("out_block_h") or op.number("per_core_M")
    width = op.number("out_block_w") or op.number("per_core_N")
    if not (height and width and op.subblock_h and op.subblock_w and op.sizes) or op.named("Sparse"):
        return None
    if op.attributes.get("program_config") == program.BY_BATCH:
        height = math.gcd(height, op.sizes[0] // TILE)
    result = op.tensors.get("OUTPUT_0")
    best = subblock(op, height, width, in_rows=result is None or matmul.is_sharded(result))
    return best if math.prod(best.values()) > op.subblock_h * op.subblock_w else None


def spelled(values: dict[str, int]) -> str:
    return " and ".join(f"{name}={value}" for name, value in values.items())
