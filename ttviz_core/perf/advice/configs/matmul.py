"""What decides whether a config is legal for a matmul: its sizes in tiles, its memories, and the room in L1."""

import math
import re
from dataclasses import dataclass

from ttviz_core.basics import hardware
from ttviz_core.basics.hardware import TILE, TILE_BYTES
from ttviz_core.perf.advice.configs import program
from ttviz_core.perf.advice.configs.program import Program
from ttviz_core.perf.advice.facts import OpFacts, Tensor

# Firmware and kernels lie at the bottom of L1.
_RESERVED_BYTES = 128 * 1024
# A trace does not show the model's other tensors in L1, so part of it is left to them.
_USABLE_SHARE = 0.7
_OPERANDS = ("INPUT_0", "INPUT_1", "OUTPUT_0")
_TIES_TO_CORES = ("global_cb", "sub_device_id")


@dataclass(frozen=True)
class Matmul:
    """`m`, `k` and `n` are the tiles of one matrix of the batch."""

    op: OpFacts
    m: int
    k: int
    n: int
    first: Tensor
    second: Tensor
    result: Tensor
    present: Program | None

    @property
    def batch(self) -> int:
        return math.prod(self.first.padded[:2])

    @property
    def shares_weights(self) -> bool:
        return self.second.is_one_matrix

    def fits(self, config: Program) -> bool:
        """Whether the config's circular buffers fit in L1 beside the op's own tensors."""
        sizes = {arch: size for size, arch in hardware.ARCH_BY_L1_SIZE.items()}
        l1_bytes = sizes.get(self.op.arch or "", sizes[hardware.WORMHOLE.name])
        return self._buffer_bytes(config) <= _USABLE_SHARE * (l1_bytes - _RESERVED_BYTES - self._tensor_bytes(config))

    def _buffer_bytes(self, config: Program) -> int:
        height, width = config.block
        first_copies, second_copies = 4 if self.op.is_on("transpose_a") else 2, 2
        if is_sharded(self.first):
            height = config.share[0]
        if config.kind == program.DRAM_SHARDED:
            # One core reads each bank, and pads its columns to whole subblocks.
            arch = hardware.find_architecture(self.op.arch or "")
            banks = min(hardware.DRAM_BANK_CHOICES.get(arch.name if arch else "", (7,)))
            width, second_copies = math.ceil(self.n / banks) + 7, 3
        inputs = first_copies * height * _tile(self.first) + second_copies * width * _tile(self.second)
        partial_sum = TILE_BYTES["BFLOAT16" if self.op.is_off("fp32_dest_acc_en") else "FLOAT32"]
        outputs = height * width * (_tile(self.result) + max(partial_sum, _tile(self.result)))
        bias = self.op.tensors.get("INPUT_2")
        return config.values["in0_block_w"] * inputs + outputs + (width * _tile(bias) if bias else 0)

    def _tensor_bytes(self, config: Program) -> int:
        rows, columns = config.share
        total = 0
        for tensor in self.op.tensors.values():
            if tensor.in_dram:
                continue
            tiles = math.ceil(math.prod(tensor.padded) / TILE**2 / self.op.grid_cores)
            if is_sharded(tensor):
                tiles = rows * (columns if tensor is self.result else shard_width(self.op) or self.k)
            total += tiles * _tile(tensor)
        return total


def is_sharded(tensor: Tensor) -> bool:
    return "INTERLEAVED" not in (tensor.memory or "")


def shard_width(op: OpFacts) -> int | None:
    """The tiles of K that lie together in input 0, which in0_block_w must divide. Only a memory report has shards."""
    if op.sizes and re.search("INTERLEAVED|HEIGHT", op.input_0_memory or ""):
        return op.sizes[1] // TILE
    return op.input_0_shard[1] // TILE if op.input_0_shard else None


def read(op: OpFacts) -> Matmul | str:
    """The matmul, or else why no config can be known to be legal for it."""
    if not op.sizes or not all(slot in op.tensors for slot in _OPERANDS):
        return (
            "This file does not give the op's tensors and its whole config, so no config can be known to be legal. "
            "The ops CSV of `python -m tracy -r` has them."
        )
    first, second, result = (op.tensors[slot] for slot in _OPERANDS)
    tile = re.findall(r"\d+", op.setting("tile_shape") or "")
    if (
        any(size % TILE or not size for size in op.sizes)
        or any(int(side) != TILE for side in tile)
        or any(own.layout != "TILE" or own.dtype not in TILE_BYTES or not own.memory for own in (first, second, result))
    ):
        return "Configs are worked out only for tensors in tiles of 32×32, of a known type and memory."
    if op.is_on("gather_in0") or op.is_on("untilize_out") or any(map(op.setting, _TIES_TO_CORES)):
        return "Its config is tied to a prefetcher, a sub-device or an untilized output, whose rules are not known."
    m, k, n = (size // TILE for size in op.sizes)
    return Matmul(op, m, k, n, first, second, result, program.present(op))


def _tile(tensor: Tensor) -> int:
    return TILE_BYTES.get(tensor.dtype or "", TILE_BYTES["FLOAT32"])
