"""The memory report's tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.memory.answers.usage import CoreLoads, Use

FILTER_COLUMNS = ("memory", "memory_layout", "layout", "dtype")


@dataclass(frozen=True)
class TensorCounts(Answer):
    """Views are counted apart from the tensors behind them. `choices` has the values of each of `FILTER_COLUMNS`."""

    tensors: int
    views: int
    in_l1: int
    sharded: int
    late: int
    with_many_consumers: int
    padding_bytes: int
    padding_pct: float | None
    choices: dict[str, list[str]]

    def sentence(self) -> str:
        views = f" (and {units.count(self.views, 'view')} of them)" if self.views else ""
        tensors = units.count(self.tensors, "tensor")
        return f"Of {tensors}{views}, {self.in_l1:,} live in L1 and {self.sharded:,} are sharded."


@dataclass(frozen=True, kw_only=True)
class TensorFilter:
    """`chosen` has the values to keep, for any of `FILTER_COLUMNS`."""

    text: str = ""
    chosen: Mapping[str, list[str]] = field(default_factory=dict)
    module: str | None = None
    min_bytes: int = 0
    only_late: bool = False
    only_many_consumers: bool = False
    only_padded: bool = False


@dataclass(frozen=True, kw_only=True)
class Tensor(Answer):
    """A row of the `tensors` view, with the life of the buffer behind it."""

    tensor_id: int
    written_as: str | None
    module: str | None
    role: str | None
    shape: list[int] | None
    shape_text: str | None
    padded_shape: list[int] | None
    dtype: str | None
    layout: str | None
    memory: str | None
    memory_layout: str | None
    memory_config: str | None
    shard_shape: list[int] | None
    shard_grid: list[list[int]] | None
    shard_cores: int | None
    shard_orientation: str | None
    address: int | None
    size_bytes: int | None
    padding_bytes: int | None
    allocation_id: int | None
    first_operation_id: int | None
    last_operation_id: int | None
    is_late: bool
    is_preloaded: bool
    view_of: int | None
    view_ids: list[int]
    uses: list[Use] = field(default_factory=list)
    placement: CoreLoads | None = None

    def description(self) -> str:
        shape = " × ".join(map(str, self.shape)) if self.shape else self.shape_text
        return ", ".join(filter(None, (shape, self.dtype, self.layout, self.memory, self.memory_layout)))
