"""Tips for norms and other ops that could be spread better over the cores."""

from collections.abc import Iterator

from ttviz_core.basics.hardware import TILE, WORMHOLE
from ttviz_core.perf.advice.facts import OpFacts
from ttviz_core.perf.answers.ops import Tip

ROW_NORMS = "(?i)^(Layer|RMS)Norm"
_SOME_TRAFFIC_PCT = 10
_SHORT_US = 50
_SHARDED_NORM_GAIN = "that has cut such a norm to a quarter, from 26 to 5.6 µs"


def norm(op: OpFacts) -> Iterator[Tip]:
    """Unless it is sharded, a norm gives each core whole rows of tiles."""
    source = op.tensors.get("INPUT_0")
    if op.cores != 1 or "WIDTH_SHARDED" in (op.input_0_memory or "") or (source and source.padded[:3] != [1, 1, TILE]):
        yield from other(op)
        return
    config = "program_config=ttnn.LayerNormShardedMultiCoreProgramConfig"
    if not source:
        action = f"Shard its input by width in L1, with strategy=ttnn.ShardStrategy.WIDTH, and pass {config}"
        yield Tip("cores", action, _SHARDED_NORM_GAIN)
        return
    tiles = source.padded[3] // TILE
    widest = 8 if op.grid_cores >= WORMHOLE.worker_cores - 8 else 4
    grids = [(x * y, x, y) for x in range(1, widest + 1) for y in range(1, 5) if tiles % (x * y) == 0]
    cores, x, y = max(grids)
    if cores > 1 and tiles:
        yield Tip(
            "cores",
            f"Shard its input by width in L1, to ttnn.create_sharded_memory_config(({TILE}, {source.padded[3]}), "
            f"ttnn.CoreGrid(x={x}, y={y}), ttnn.ShardStrategy.WIDTH), and pass {config}("
            f"compute_with_storage_grid_size=({x}, {y}), subblock_w=1, block_h=1, "
            f"block_w={tiles // cores}, inplace=False)",
            _SHARDED_NORM_GAIN,
        )


def other(op: OpFacts) -> Iterator[Tip]:
    source, result = op.tensors.get("INPUT_0"), op.tensors.get("OUTPUT_0")
    if op.named("^GridSample") and op.is_off("use_precomputed_grid"):
        yield Tip(
            "setup",
            "If the grid is constant, make it with ttnn.prepare_grid_sample_grid and pass use_precomputed_grid=True",
        )
    if op.cores == 1 and op.is_off("use_multicore"):
        yield Tip("cores", "It runs on one core: pass use_multicore=True")
    elif op.leaves_cores_idle and "SHARDED" in (op.input_0_memory or ""):
        yield Tip(
            "cores",
            f"It runs on the {op.cores} cores that hold its input: shard that over more of the {op.grid_cores}, with a "
            "larger core_grid in ttnn.create_sharded_memory_config",
        )
    # A long op that hardly uses DRAM is slow for another reason.
    may_wait = (op.dram_pct or 0) >= _SOME_TRAFFIC_PCT or (op.device_time_us or 0) < _SHORT_US
    if may_wait and source and result and all(tensor.in_dram and op.fits_l1(tensor) for tensor in (source, result)):
        yield Tip("memory", "Pass memory_config=ttnn.L1_MEMORY_CONFIG to it and to the op before it")
    elif source and source.in_dram and op.named("^GroupNorm"):
        yield Tip("memory", "Shard its input in L1, a few groups at a time if it does not fit, and pass inplace=True")
