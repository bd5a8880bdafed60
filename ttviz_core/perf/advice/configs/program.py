"""A program config: read from an op's attributes, and written as Python."""

import re
from dataclasses import dataclass, replace

from ttviz_core.perf.advice.facts import OpFacts

ONE_D = "MatmulMultiCoreReuseMultiCast1DProgramConfig"
TWO_D = "MatmulMultiCoreReuseMultiCastProgramConfig"
BY_BATCH = "MatmulMultiCoreReuseProgramConfig"
DRAM_SHARDED = "MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig"

_SIZES = ("in0_block_w", "out_subblock_h", "out_subblock_w", "per_core_M", "per_core_N")
_REQUIRED = {
    ONE_D: (*_SIZES, "fuse_batch", "mcast_in0"),
    TWO_D: (*_SIZES, "transpose_mcast"),
    BY_BATCH: _SIZES,
    DRAM_SHARDED: ("in0_block_w", "per_core_M", "per_core_N"),
}
_FLAGS = ("fuse_batch", "mcast_in0", "transpose_mcast")
_ORDER = (*_SIZES[:3], "out_block_h", "out_block_w", *_SIZES[3:], *_FLAGS, "num_workers_per_dram_bank")
_GRID = "program_config.compute_with_storage_grid_size"


@dataclass(frozen=True)
class Program:
    """`kind` is ttnn's class, and `values` are its arguments that are numbers or flags. Sizes are in tiles."""

    kind: str
    grid: tuple[int, int] | None
    values: dict[str, int]

    def changed(self, **values: int) -> "Program":
        return replace(self, values=self.values | values)

    @property
    def share(self) -> tuple[int, int]:
        """The rows and columns of the output that one core works out."""
        return self.values["per_core_M"], self.values["per_core_N"]

    @property
    def block(self) -> tuple[int, int]:
        """How much of its share a core holds at a time."""
        return self.values.get("out_block_h", self.share[0]), self.values.get("out_block_w", self.share[1])

    def code(self, activation: str | None) -> str:
        values = dict(self.values)
        # Defaults are left out, since older releases of ttnn lack these arguments.
        if self.block == self.share:
            values.pop("out_block_h", None)
            values.pop("out_block_w", None)
        if values.get("num_workers_per_dram_bank") == 1:
            del values["num_workers_per_dram_bank"]
        arguments = [f"compute_with_storage_grid_size={self.grid}"] if self.grid else []
        arguments += [
            f"{name}={bool(values[name]) if name in _FLAGS else values[name]}" for name in _ORDER if name in values
        ]
        if self.kind != BY_BATCH:
            arguments.append(f"fused_activation={activation}")
        return f"program_config=ttnn.{self.kind}({', '.join(arguments)})"


def present(op: OpFacts) -> Program | None:
    """The op's own config, if the trace has all of it."""
    kind = op.attributes.get("program_config") or ""
    texts = {name: (op.attributes.get(f"program_config.{name}") or "").lower() for name in _ORDER}
    texts = {name: {"true": "1", "false": "0"}.get(text, text) for name, text in texts.items()}
    values = {name: int(text) for name, text in texts.items() if text.isdecimal() and (int(text) or name in _FLAGS)}
    sides = [int(side) for side in re.findall(r"\d+", op.attributes.get(_GRID) or "")]
    grid = (sides[0], sides[1]) if len(sides) == 2 and all(sides) else None
    if kind not in _REQUIRED or not values.keys() >= set(_REQUIRED[kind]) or (not grid and kind != DRAM_SHARDED):
        return None
    return Program(kind, grid, values)


def activation(op: OpFacts, attribute: str) -> str | None:
    """The activation in this attribute as Python, if it can be read."""
    fields = {name.rpartition(".")[2]: value or "" for name, value in op.attributes.items() if attribute + "." in name}
    kind = re.fullmatch(r"UnaryOpType::([A-Z][A-Z0-9_]*)", fields.get("op_type", ""))
    listed = fields.get("params", fields.get("param", "")).strip("{}[] ")
    numbers = [text.strip() for text in listed.split(",")] if listed else []
    if not kind or len(numbers) > 2 or not all(re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d\d?)?", text) for text in numbers):
        return None
    return f"ttnn.UnaryWithParam({', '.join([f'ttnn.UnaryOpType.{kind[1]}', *(str(float(n)) for n in numbers)])})"
