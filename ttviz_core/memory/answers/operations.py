"""The memory report's operations."""

import math
from dataclasses import dataclass, field
from typing import Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.memory.answers.usage import Allocation, L1Usage

ORDERS = ("Call order", "L1 peak", "Device time", "Host time")
SOURCE_LEVELS = ("Line", "Function", "File")
OperationTopic = Literal["tensors", "linked_ops", "steps", "arguments", "accuracy"]


@dataclass(frozen=True)
class Inaccuracy(Answer):
    """An operation that failed the accuracy check: by itself if `is_local`, else only with the errors before it."""

    operation_id: int
    name: str
    pcc: float | None
    is_local: bool

    def __str__(self) -> str:
        pcc = units.UNKNOWN if self.pcc is None else f"{self.pcc:.5f}"
        return f"{self.operation_id} {self.name} (PCC {pcc})"


@dataclass(frozen=True)
class OperationCounts(Answer):
    """`device_ops` and `files` are the values that a filter can choose from."""

    operations: int
    failed: int
    device_time_us: float | None
    device_ops: list[str]
    files: list[str]
    inaccurate: list[Inaccuracy] = field(default_factory=list)

    def suspects(self) -> dict[str, Inaccuracy]:
        """The first and the worst of those that are inaccurate by themselves, or else of all inaccurate ones."""
        found = [one for one in self.inaccurate if one.is_local] or self.inaccurate
        if not found:
            return {}
        # A PCC that is not a number comes from a result that is none either.
        worst = min(found, key=lambda one: -math.inf if one.pcc is None or math.isnan(one.pcc) else one.pcc)
        return {"First and worst": worst} if worst == found[0] else {"First": found[0], "Worst": worst}

    def sentence(self) -> str:
        failed = f", of which {self.failed} failed or never returned" if self.failed else ""
        timed = f" They took {units.duration(self.device_time_us)} on the chip." if self.device_time_us else ""
        sentence = f"The program made {units.count(self.operations, 'TT-NN call')}{failed}.{timed}"
        if self.inaccurate:
            own = sum(one.is_local for one in self.inaccurate)
            sentence += f" {len(self.inaccurate):,} failed the accuracy check, {own:,} by their own error."
        return sentence


@dataclass(frozen=True, kw_only=True)
class OperationFilter:
    """`order` is one of `ORDERS`."""

    text: str = ""
    device_op: str | None = None
    file: str | None = None
    module: str | None = None
    only_failed: bool = False
    deallocations: bool = True
    order: str = ORDERS[0]


@dataclass(frozen=True, kw_only=True)
class Operation(Answer):
    """A row of the `operations` view, with its use of L1 and its neighbours."""

    rank: int
    operation_id: int
    name: str
    source_file: str | None
    source_line: int | None
    source_function: str | None
    source_code: str | None
    module: str | None
    host_time_us: float | None
    device_time_us: float | None
    status: str
    error: str | None
    stack_trace: str | None
    previous_id: int | None
    next_id: int | None
    has_accuracy: bool
    is_dry_run: bool
    l1: L1Usage


@dataclass(frozen=True, kw_only=True)
class MemoryStates(Answer):
    """What one memory held `Before` and `After` an operation. `scratch` is where its circular buffers lay."""

    memory: str
    states: dict[str, list[Allocation]]
    addresses: tuple[int, int]
    scratch: tuple[int, int] | None
    free_bytes: int | None = None
    largest_gap_bytes: int | None = None

    def summary(self) -> str:
        sizes = {label: sum(one.bytes_per_bank for one in held) for label, held in self.states.items()}
        text = ", ".join(f"{units.size(size)} {label.lower()}" for label, size in sizes.items())
        if self.free_bytes is None:
            return f"{text}."
        return (
            f"{text}. That leaves {units.size(self.free_bytes)} free, "
            f"with a largest gap of {units.size(self.largest_gap_bytes)}."
        )


@dataclass(frozen=True)
class CoreContent(Answer):
    """What to weigh on the cores: the buffer at `address`, the circular buffers of launch `step`, or all tensors."""

    rank: int
    operation_id: int
    address: int | None = None
    step: int | None = None
