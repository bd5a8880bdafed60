"""How full each memory gets, and the buffers that fill it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.figure import Footing

L1_PARTS = {
    "resident_bytes": "Tensors",
    "late_bytes": "Late tensors",
    "temporary_bytes": "Temporaries",
    "circular_buffer_bytes": "Circular buffers",
}
# Columns that the questions compute, and so no view describes.
MEANINGS = {
    "source": "The Python line that made the call.",
    "made_by": "The operation that made it. Blank when the report does not say.",
    "written_at": "The line of the function that owns it, where its variable is assigned.",
    "module": "The part of the model that it belongs to, such as layers[2].mlp.",
    "views": "Other tensors that are this one's memory under a new id. Their readers count as its own.",
    "own_pcc": "How closely the result follows PyTorch's from the same inputs; 1 is a perfect match.",
    "model_pcc": "The same for the model up to here, so the errors of earlier operations add up.",
    "spans_peak": "It is allocated at the L1 peak, so freeing it sooner can lower the peak.",
    "of_l1_pct": "The peak as a share of one core's usable L1.",
    "l1_level_bytes": "L1 in use on the busiest core after this step.",
    "l1_allocated_bytes": "L1 per core that these calls allocated and kept, summed over the calls.",
    "late_allocated_bytes": "The part of that which was held past its last read.",
    "dram_allocated_bytes": "DRAM per bank that these calls allocated and kept, summed over the calls.",
}
# The level of L1 between operations, which is asked for as if it were a memory.
L1_BETWEEN = "L1_BETWEEN"
SCRATCH_REMEDY = "For the rest, record the model with `ttviz record`, which adds a dry (NO_DISPATCH) capture."


@dataclass(frozen=True)
class OperationRange(Answer):
    """One host's operations, from `first` to `last`."""

    rank: int
    first: int
    last: int


@dataclass(frozen=True)
class L1Usage(Answer):
    """One operation's row of the `l1_usage` view."""

    rank: int
    operation_id: int
    peak_bytes: int | None
    resident_bytes: int | None
    late_bytes: int | None
    temporary_bytes: int | None
    circular_buffer_bytes: int
    is_inferred: bool
    is_lower_bound: bool
    recorded_peak_bytes: int | None
    after_bytes: int | None
    l1_capacity_bytes: int | None
    peak_pct: float | None

    @property
    def parts(self) -> dict[str, int | None]:
        return {part: getattr(self, part) for part in L1_PARTS}


@dataclass(frozen=True, kw_only=True)
class Peak(Answer):
    """The most that one bank of a memory held, and the first operation at which it did. Only L1 has `l1`."""

    rank: int
    memory: str
    peak_bytes: int
    is_lower_bound: bool
    footing: Footing
    preloaded_bytes: int
    unsized_tensors: int
    capacity_bytes: int | None
    operation_id: int
    name: str
    source: str | None
    operations_at_peak: int
    incomplete_operations: int
    is_scratch_only: bool
    lists_buffers: bool
    has_dry_capture: bool = False
    module: str | None = None
    l1: L1Usage | None = None

    @property
    def full_pct(self) -> float | None:
        return 100 * self.peak_bytes / self.capacity_bytes if self.capacity_bytes else None

    @property
    def parts(self) -> dict[str, int | None]:
        """What an L1 peak is made of, by the keys of `L1_PARTS`."""
        return self.l1.parts if self.l1 else {}

    @property
    def place(self) -> str:
        module = f" in {self.module}" if self.module else ""
        return f"operation {self.operation_id} ({', '.join(filter(None, (self.name, self.source)))}){module}"

    @property
    def short_place(self) -> str:
        """For a caption of one line."""
        return f"{self.module}, operation {self.operation_id}" if self.module else self.place

    def sentence(self) -> str:
        place, size = self.place, units.size(self.peak_bytes)
        if self.operations_at_peak > 1:
            place += f" and {units.count(self.operations_at_peak - 1, 'later one')}"
        if self.is_scratch_only:
            return (
                "The report shows no allocations, so only scratch space is known: "
                f"it reaches {size} per core at {place}."
            )
        share = f", {units.percent(self.full_pct)} of {units.size(self.capacity_bytes)}," if self.capacity_bytes else ""
        bound = " or more" if self.is_lower_bound else ""
        if self.preloaded_bytes and not self.is_lower_bound:
            size = f"about {size}"
        return f"{self.memory} peaks at {size}{bound} per {units.bank(self.memory)}{share} at {place}."

    def preloading_doubts(self) -> list[Doubt]:
        """What is uncertain about tensors that were loaded before the capture."""
        doubts = []
        if self.preloaded_bytes:
            fact = (
                f"Of the {self.memory} peak, {units.size(self.preloaded_bytes)} per {units.bank(self.memory)} was "
                "loaded before the capture. That is inferred from the tensors that operations read; others do not show."
            )
            doubts.append(Doubt("preloaded_peak", f"Part of the {self.memory} peak is inferred", fact))
        if self.unsized_tensors:
            tensors = units.count(self.unsized_tensors, "tensor")
            fact = f"The {self.memory} peak leaves out {tensors} of unknown size, loaded before the capture."
            remedy = "Begin the capture before the weights are loaded, as `ttviz record` does."
            doubts.append(Doubt("unsized_tensors", f"The true {self.memory} peak may be higher", fact, remedy))
        return doubts

    def doubts(self) -> list[Doubt]:
        doubts = self.preloading_doubts()
        if not self.lists_buffers:
            fact = "Whether the run fits cannot be judged."
            remedy = "Record it again with `ttviz record`."
            doubts.append(Doubt("no_buffers", "The memory report lists no buffers", fact, remedy))
        if self.l1 and self.l1.is_inferred:
            fact = "The circular buffers at the peak are inferred from an earlier, identical launch."
            doubts.append(Doubt("inferred_peak", "Part of the L1 peak is inferred", fact))
        if self.incomplete_operations:
            operations = units.count(self.incomplete_operations, "operation")
            fact = f"This is a lower bound: the report lacks the circular buffers of {operations}."
            remedy = "" if self.has_dry_capture else SCRATCH_REMEDY
            doubts.append(Doubt("incomplete_peak", "The true L1 peak may be higher", fact, remedy))
        return doubts


@dataclass(frozen=True)
class MemoryUse(Answer):
    """`peaks` has each memory in use, and `between_operations` is the L1 peak without what lives only inside one."""

    peaks: dict[str, Peak]
    between_operations: Peak | None
    is_dry_run: bool

    @property
    def lists_buffers(self) -> bool:
        return any(peak.lists_buffers for peak in self.peaks.values())

    @property
    def memories(self) -> list[str]:
        return in_order({"L1", *self.peaks})


def in_order(memories: set[str]) -> list[str]:
    """L1 first."""
    return sorted(memories, key=lambda memory: (not memory.startswith("L1"), memory))


@dataclass(frozen=True)
class Allocation(Answer):
    """A row of the `allocations` view, with its tensor and the calls that made it and last read it."""

    allocation_id: int
    rank: int
    device_id: int
    memory: str
    address: int
    bytes_per_bank: int
    first_operation_id: int
    last_operation_id: int
    tensor_id: int | None
    last_read_operation_id: int | None
    is_late: bool
    is_never_read: bool
    is_preloaded: bool
    shape: str | None
    dtype: str | None
    memory_layout: str | None
    made_by: str | None
    source: str | None
    last_read_source: str | None
    role: str | None
    written_as: str | None
    written_at: str | None
    module: str | None

    @property
    def label(self) -> str:
        """Its name in the source, or else its number."""
        if self.written_as:
            return self.written_as
        name = f"the buffer at {self.address:#x}" if self.tensor_id is None else f"tensor {self.tensor_id}"
        return f"{name} in {self.module}" if self.module else name

    @property
    def end(self) -> int:
        return self.address + self.bytes_per_bank

    def is_spent_at(self, operation_id: int) -> bool:
        """Whether it is still held then, after its last read."""
        return (self.last_read_operation_id or 0) < operation_id <= self.last_operation_id

    @property
    def last_read(self) -> str:
        place = f" ({self.last_read_source})" if self.last_read_source else ""
        return f"operation {self.last_read_operation_id}{place}"


def extent(allocations: Sequence[Allocation]) -> tuple[int, int]:
    """The lowest and highest address that they take."""
    return min(one.address for one in allocations), max(one.end for one in allocations)


@dataclass(frozen=True)
class ListedAllocation(Allocation):
    """One of a list that is all of one host, chip and memory."""

    spans_peak: bool | None

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().as_json().items() if key not in ("rank", "device_id", "memory")}


@dataclass(frozen=True)
class CoreLoads(Answer):
    """The `bytes` of L1 on each core, and the columns and rows of the chip's grid."""

    loads: Table
    grid: tuple[int | None, int | None]

    def as_json(self) -> dict[str, Any]:
        return {"loads": self.loads.frame.to_dict("records"), "grid": list(self.grid)}


@dataclass(frozen=True)
class Use(Answer):
    """An operation that `returns`, `reads` or `frees` a tensor or a buffer."""

    operation_id: int
    name: str
    action: str
    tensor_id: int
    source: str | None
    module: str | None


@dataclass(frozen=True)
class AllocationLife(Answer):
    """For a late buffer, `advice` says where to free it."""

    allocation: Allocation
    uses: list[Use]
    placement: CoreLoads | None
    advice: str | None
