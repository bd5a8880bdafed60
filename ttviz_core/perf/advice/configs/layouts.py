"""Ways to deal a matmul's output out to the cores. Only interleaved tensors leave that open."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ttviz_core.basics import hardware, units
from ttviz_core.basics.hardware import TILE
from ttviz_core.perf.advice.configs import blocks, program
from ttviz_core.perf.advice.configs.matmul import Matmul, is_sharded
from ttviz_core.perf.advice.configs.program import Program

# A layout that gives a core more than this many times the work that it need have is not worth a run.
_MOST_WORK = 2
_LARGEST_BLOCK = 64


@dataclass(frozen=True)
class Layout:
    """`work` is the output tiles of the busiest core, and `how` completes a sentence."""

    config: Program
    cores: int
    work: int
    how: str

    @property
    def reason(self) -> str:
        depth = units.count(self.config.values["in0_block_w"], "tile")
        return f"{self.how}, on {units.count(self.cores, 'core')}, with {depth} of K at a time."


def is_open(matmul: Matmul) -> bool:
    """Whether the tensors leave the layout open. Shards fix it, and broadcasts have rules of their own."""
    op, bias = matmul.op, matmul.op.tensors.get("INPUT_2")
    return (
        not any(map(is_sharded, op.tensors.values()))
        and not (op.named("Sparse") or op.is_on("transpose_a"))
        and (matmul.shares_weights or matmul.first.padded[:2] == matmul.second.padded[:2])
        and (bias is None or bias.padded[:3] == [1, 1, TILE])
    )


def grid(matmul: Matmul) -> tuple[int, int] | None:
    """The chip's columns and rows of cores. Where a trace does not count them, the fewest that it can have."""
    op = matmul.op
    grids = hardware.CORE_GRIDS.get(op.arch or "", ())
    if op.recorded_cores:
        return next((own for own in grids if math.prod(own) == op.recorded_cores), None)
    return next((own for own in grids if math.prod(own) >= (op.most_cores or 0)), None)


def others(matmul: Matmul, *, has_activation: bool) -> list[Layout]:
    """The layouts that differ from the op's own and fit in L1, the best spread first."""
    if not is_open(matmul) or not (chip := grid(matmul)):
        return []
    found = [*_by_columns(matmul, chip), *_by_blocks(matmul, chip), *_by_rows(matmul, chip)]
    if not (matmul.shares_weights or has_activation or "INPUT_2" in matmul.op.tensors):
        found += _by_batch(matmul, chip)
    fitted = [replace(own, config=config) for own in found if (config := _with_blocks(matmul, own.config))]
    least = min((own.work for own in fitted), default=0)
    distinct = {_identity(own.config): own for own in reversed(fitted) if own.work <= _MOST_WORK * least}
    if matmul.present:
        distinct.pop(_identity(matmul.present), None)
    # Of equal shares, a square one reads the fewest tiles.
    return sorted(distinct.values(), key=lambda own: (own.work, sum(own.config.share)))


def _identity(config: Program) -> tuple[object, ...]:
    return config.kind, config.share


def _rows(matmul: Matmul) -> tuple[int, int]:
    """The rows of tiles to deal out, and how often. With shared weights, the batch is one tall matrix."""
    return (matmul.batch * matmul.m, 1) if matmul.shares_weights else (matmul.m, matmul.batch)


def _by_columns(matmul: Matmul, chip: tuple[int, int]) -> Iterator[Layout]:
    rows, rounds = _rows(matmul)
    for share, cores in _splits(matmul.n, chip):
        values = {"per_core_M": rows, "per_core_N": share, "fuse_batch": matmul.shares_weights, "mcast_in0": True}
        how = f"1D multicast: {_dealt(matmul.n, share, 'columns')}"
        yield Layout(Program(program.ONE_D, _smallest_grid(cores, chip), values), cores, rounds * rows * share, how)


def _by_rows(matmul: Matmul, chip: tuple[int, int]) -> Iterator[Layout]:
    rows, rounds = _rows(matmul)
    for share, cores in _splits(rows, chip):
        values = {"per_core_M": share, "per_core_N": matmul.n, "fuse_batch": matmul.shares_weights, "mcast_in0": False}
        how = f"1D multicast: {_dealt(rows, share, 'rows')}"
        yield Layout(Program(program.ONE_D, _smallest_grid(cores, chip), values), cores, rounds * share * matmul.n, how)


def _by_blocks(matmul: Matmul, chip: tuple[int, int]) -> Iterator[Layout]:
    rows, rounds = _rows(matmul)
    height, width = math.ceil(rows / chip[1]), math.ceil(matmul.n / chip[0])
    used = math.ceil(matmul.n / width), math.ceil(rows / height)
    if min(used) > 1:
        values = {"per_core_M": height, "per_core_N": width, "transpose_mcast": 0, "fuse_batch": matmul.shares_weights}
        how = f"2D multicast: the output's {rows}×{matmul.n} tiles are cut into blocks of {height}×{width}"
        yield Layout(Program(program.TWO_D, used, values), math.prod(used), rounds * height * width, how)


def _by_batch(matmul: Matmul, chip: tuple[int, int]) -> Iterator[Layout]:
    cores = min(matmul.batch, math.prod(chip))
    config = Program(program.BY_BATCH, chip, {"per_core_M": matmul.m, "per_core_N": matmul.n})
    how = f"No multicast: each of the batch's {matmul.batch} matrices goes to one core"
    yield Layout(config, cores, math.ceil(matmul.batch / cores) * matmul.m * matmul.n, how)


def _splits(tiles: int, chip: tuple[int, int]) -> list[tuple[int, int]]:
    """Tiles for each core, and the cores that this takes: the most cores, an even split, and half as many."""
    least = math.ceil(tiles / math.prod(chip))
    even = next((share for share in range(least, _MOST_WORK * least) if tiles % share == 0), least)
    return [(share, math.ceil(tiles / share)) for share in (least, even, _MOST_WORK * least) if share < tiles]


def _dealt(tiles: int, share: int, noun: str) -> str:
    evenly = "evenly, " if tiles % share == 0 else ""
    return f"the output's {tiles} {noun} of tiles are dealt out {evenly}{share} to a core"


def _smallest_grid(cores: int, chip: tuple[int, int]) -> tuple[int, int]:
    grids = [(x, math.ceil(cores / x)) for x in range(chip[0], 0, -1) if math.ceil(cores / x) <= chip[1]]
    return min(grids, key=math.prod)


def _with_blocks(matmul: Matmul, config: Program) -> Program | None:
    """The blocks that fit in L1 and do most in one step. Inputs are read again for each block of the output."""
    rows, columns = config.share
    shapes = [(h, w) for h in blocks.divisors(rows, _LARGEST_BLOCK) for w in blocks.divisors(columns, _LARGEST_BLOCK)]
    if config.kind == program.BY_BATCH:
        shapes = [config.share]
    choices = [
        config.changed(in0_block_w=depth, out_block_h=height, out_block_w=width)
        for depth in blocks.depths(matmul.k)
        for height, width in shapes
    ]

    def merit(own: Program) -> tuple[bool, float, int]:
        depth = own.values["in0_block_w"]
        return depth > 1, math.prod(own.block) / sum(own.block), depth

    best = max(filter(matmul.fits, choices), key=merit, default=None)
    return best.changed(**blocks.subblock(matmul.op, *best.block)) if best else None
