"""Tips for matmuls, convolutions and attention."""

from collections.abc import Iterator

from ttviz_core.basics import padding, units
from ttviz_core.basics.hardware import REACHABLE_PCT, TILE
from ttviz_core.perf.advice.configs import blocks, proposals
from ttviz_core.perf.advice.configs.matmul import shard_width
from ttviz_core.perf.advice.facts import OpFacts
from ttviz_core.perf.answers.ops import Tip

WIDE_TYPES = ("BFLOAT16", "FLOAT32")
_LARGEST_CHUNK = 512
_BLOCK_GAIN = "going from 1 to 2 has cut a sparse matmul by a third"
# With less of its time in arithmetic, an op gains nothing from doing less of it.
_BUSY_PCT = 10


def matmul(op: OpFacts) -> Iterator[Tip]:
    """Follows the op's advice codes, so that it agrees with `ttviz perf`."""
    # A 1×1 convolution runs as a matmul, but takes none of a matmul's arguments.
    is_direct = "conv" not in (op.recorded_call or "")
    if "A-BLOCK-SMALL" in op.advice_codes and is_direct:
        yield from _inner_block(op)
    if op.waits_for_weights:
        yield from _weights(op)
    if op.leaves_cores_idle and not op.is_dram_sharded and op.bound not in ("DRAM", "BOTH") and is_direct:
        yield from _grid(op)
    if op.named("Sparse") and op.inner_block is None and not op.attributes:
        yield Tip("blocks", "See that in0_block_w in program_config, which is not recorded, is 2 or more", _BLOCK_GAIN)
    yield from _fidelity(op)
    if op.bound in ("SLOW", "DRAM", "BOTH") and not op.waits_for_weights:
        yield from _activations(op)
    if is_direct:
        yield from _blocks(op)
    if op.waits_for_weights and "A-L1" in op.advice_codes:
        yield from _input_in_l1(op)
    yield from _padding(op)
    if op.bound == "SLOW" and op.is_off("packer_l1_acc") and op.sizes and op.sizes[1] > TILE * (op.inner_block or 1):
        yield Tip("blocks", "Set packer_l1_acc=True in compute_kernel_config")
    if op.bound == "SLOW" and op.input_0_memory == "L1_INTERLEAVED":
        yield Tip(
            "memory", "Shard input 0 over the op's cores, with a memory_config from ttnn.create_sharded_memory_config"
        )


def _inner_block(op: OpFacts) -> Iterator[Tip]:
    if larger := blocks.deeper(op):
        name, config = ("K_block_size", "config") if op.named("Minimal") else ("in0_block_w", "program_config")
        action = f"Set {name}={larger[0]} in {config} in place of 1{_if_shards_allow(op, larger[0])}"
        yield Tip("blocks", action, _BLOCK_GAIN)


def _weights(op: OpFacts) -> Iterator[Tip]:
    if op.input_1_dtype in WIDE_TYPES:
        yield Tip(
            "weights",
            f"Reading the weights is the cost: load them with dtype=ttnn.bfloat8_b in place of {op.input_1_dtype}, "
            "and check accuracy",
        )
    # That config takes one row of tiles, and one matrix of weights.
    if op.sizes and op.sizes[0] <= TILE and "b={" not in op.label and not (op.is_dram_sharded or op.named("Sparse")):
        how = "call ttnn.linear with" if op.named("Minimal") else "pass"
        yield Tip(
            "weights",
            f"Shard the weights by width over the DRAM banks, and {how} "
            "program_config=ttnn.MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig",
        )
    elif op.input_1_dtype == "BFLOAT8_B":
        yield Tip("weights", "Reading the weights is the cost: try dtype=ttnn.bfloat4_b for them, if accuracy allows")


def _grid(op: OpFacts) -> Iterator[Tip]:
    if not op.sizes:
        return
    is_batched = "b={" in op.label
    if not is_batched and op.sizes[0] * op.sizes[2] < 2 * (op.cores or 0) * TILE**2:
        return
    uses = f"It runs on {op.cores} of {op.grid_cores} cores"
    if op.inner_block is None and not op.named("Minimal|Sparse"):
        unknown = "" if op.attributes else ", or widen the grid of its program_config if it has one"
        if not op.setting("user_core_coord"):
            yield Tip("cores", f"{uses}: pass core_grid=device.core_grid{unknown}")
    elif (layout := proposals.first_layout(op)) and layout.cores > (op.cores or 0):
        share = blocks.spelled(dict(zip(("per_core_M", "per_core_N"), layout.config.share, strict=True)))
        grid = f"compute_with_storage_grid_size={layout.config.grid}"
        yield Tip("cores", f"{uses}: pass a {layout.config.kind} with {grid}, {share}, which uses {layout.cores}")
    else:
        yield Tip(
            "cores",
            f"{uses}: set compute_with_storage_grid_size=device.compute_with_storage_grid_size() in its config, "
            "with a smaller share of the output for each core",
        )


def enough_fidelity(op: OpFacts) -> str:
    return "LoFi" if op.input_1_dtype == "BFLOAT4_B" and op.input_0_dtype != "BFLOAT16" else "HiFi2"


def _fidelity(op: OpFacts) -> Iterator[Tip]:
    change = (
        f"Set math_fidelity=ttnn.MathFidelity.{enough_fidelity(op)} in compute_kernel_config in place of {op.fidelity}"
    )
    if op.fidelity_verdict == "high" and (op.flops_pct or 0) >= _BUSY_PCT:
        yield Tip("fidelity", f"{change}: its data types need no more")
    elif (
        op.waits_for_math and (op.fidelity, op.input_0_dtype) == ("HiFi4", "BFLOAT16") and op.input_1_dtype != "FLOAT32"
    ):
        yield Tip("fidelity", f"{change}, and check accuracy: that drops the last bit of the activations")


def _activations(op: OpFacts) -> Iterator[Tip]:
    first, result = op.tensors.get("INPUT_0"), op.tensors.get("OUTPUT_0")
    yield from _input_in_l1(op)
    if result and result.in_dram and op.fits_l1(result):
        yield Tip(
            "memory", f"Pass memory_config=ttnn.L1_MEMORY_CONFIG for its output of {units.size(result.size_bytes)}"
        )
    too_large = [tensor for tensor in (first, result) if tensor and tensor.in_dram and not op.fits_l1(tensor)]
    if too_large and (op.dram_pct or 0) > (op.flops_pct or 0):
        total = sum(tensor.size_bytes for tensor in op.tensors.values())
        weights = op.tensors.get("INPUT_1")
        share = f"Input 1 is {units.size(weights.size_bytes)} of {units.size(total)}, so " if weights else "Its "
        smaller = ", or pass dtype=ttnn.bfloat8_b and check accuracy" if op.output_dtype in WIDE_TYPES else ""
        yield Tip(
            "memory",
            f"{share}activations are the limit: work on blocks of rows with "
            f"memory_config=ttnn.L1_MEMORY_CONFIG{smaller}",
        )


def _input_in_l1(op: OpFacts) -> Iterator[Tip]:
    first = op.tensors.get("INPUT_0")
    if "DRAM" in (op.input_0_memory or "") and (first is None or op.fits_l1(first)):
        size = units.size(first.size_bytes) if first else "if it fits"
        yield Tip(
            "memory", f"Keep input 0 in L1, {size}: pass memory_config=ttnn.L1_MEMORY_CONFIG to the op that makes it"
        )


def _blocks(op: OpFacts) -> Iterator[Tip]:
    if "A-SUB-SMALL" in op.advice_codes and (larger := blocks.larger_subblock(op)):
        changed = {name: size for name, size in larger.items() if size > 1}
        yield Tip("blocks", f"Set {blocks.spelled(changed)} in program_config in place of 1")
    if "A-NOCONFIG" in op.advice_codes and op.sizes:
        layout = proposals.first_layout(op)
        depth = layout.config.values["in0_block_w"] if layout else max(blocks.usable_depths(op), default=1)
        config = (
            "config=ttnn.MinimalMatmulConfig with K_block_size"
            if op.named("Minimal")
            else "a program_config with in0_block_w"
        )
        yield Tip("blocks", f"Pass {config}={depth}{_if_shards_allow(op, depth)}, so that you choose the block sizes")


def _if_shards_allow(op: OpFacts, depth: int) -> str:
    if depth > 1 and "SHARDED" in (op.input_0_memory or "") and not shard_width(op):
        return f", if the width of input 0's shards is a multiple of {depth * TILE}"
    return ""


def _padding(op: OpFacts) -> Iterator[Tip]:
    first, result = op.tensors.get("INPUT_0"), op.tensors.get("OUTPUT_0")
    if not (first and result) or (op.flops_pct or 0) < _BUSY_PCT:
        return
    for tensor, axis, noun in ((result, 2, "rows"), (first, 3, "input channels"), (result, 3, "output channels")):
        used, stored = tensor.logical[axis], tensor.padded[axis]
        if used < (1 - padding.WASTEFUL_SHARE) * stored:
            yield Tip(
                "padding", f"Its {used} {noun} are padded to {stored}: use ttnn.reshape or a larger batch to fill them"
            )


def convolution(op: OpFacts) -> Iterator[Tip]:
    yield from _fidelity(op)
    if (op.flops_pct or 0) >= REACHABLE_PCT:
        return
    is_by_height = "HEIGHT" in (op.input_0_memory or "")
    buffers = ["enable_act_double_buffer", *([] if is_by_height else ["enable_weights_double_buffer"])]
    if off := [f"{name}=True" for name in buffers if op.is_off(name)]:
        yield Tip("buffers", f"Set {' and '.join(off)} in Conv2dConfig, if L1 has room")
    block = op.number("act_block_h_ntiles")
    height = op.number("per_core_out_matrix_height_ntile") or (op.number("per_core_out_matrix_height") or 0) // TILE
    if block and (larger := _next_divisor(height, block, most=4 * block)):
        yield Tip("blocks", f"Set act_block_h_override={larger * TILE} in Conv2dConfig in place of {block * TILE}")
    if op.input_1_dtype in WIDE_TYPES and op.fidelity in ("LoFi", "HiFi2"):
        yield Tip("weights", "Set weights_dtype=ttnn.bfloat8_b in Conv2dConfig, and check accuracy")
    if op.cores and op.cores < 0.75 * op.grid_cores:
        other = "BLOCK_SHARDED" if "BLOCK" not in (op.input_0_memory or "") else "HEIGHT_SHARDED"
        yield Tip(
            "cores",
            f"It runs on {op.cores} of {op.grid_cores} cores: "
            f"try shard_layout=ttnn.TensorMemoryLayout.{other} in Conv2dConfig",
        )
    yield from _padding(op)


def is_unbalanced(op: OpFacts) -> bool:
    return op.named("^Ring") and op.is_on("is_causal") and not op.is_on("is_balanced")


def attention(op: OpFacts) -> Iterator[Tip]:
    if is_unbalanced(op):
        yield Tip(
            "balance",
            "It has is_causal without is_balanced: pass is_balanced=True, and deal each chip an early and a late "
            "chunk of the sequence",
            "without it, the later chips work about twice as long",
        )
        return
    queries, keys = op.tensors.get("INPUT_0"), op.tensors.get("INPUT_1")
    if queries and keys and op.flops_pct is not None and op.flops_pct < REACHABLE_PCT and op.attributes:
        changes = []
        for name, length in (("q_chunk_size", queries.padded[2]), ("k_chunk_size", keys.padded[2])):
            size = op.number(name)
            if (larger := 2 * size if size else 4 * TILE) <= min(length, _LARGEST_CHUNK):
                changes.append(f"{name}={larger}" + (f" in place of {size}" if size else ""))
        if changes:
            yield Tip("blocks", f"Set {' and '.join(changes)} in SDPAProgramConfig, if L1 has room")
    if op.input_1_dtype in WIDE_TYPES:
        yield Tip("weights", "Store the keys and values with dtype=ttnn.bfloat8_b, and check accuracy")


def _next_divisor(whole: int, above: int, *, most: int) -> int | None:
    return next((size for size in blocks.divisors(whole, most) if size > above), None)
