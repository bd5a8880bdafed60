"""What the allocator would do with a run after some changes."""

from dataclasses import dataclass
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt
from ttviz_core.memory.answers.changes import Change, Free, FreeLate, MoveToDram, Retype


@dataclass(frozen=True, kw_only=True)
class Buffer(Answer):
    """One request to the allocator. `buffer_id` is its `allocation_id`, if the `allocations` view has it.

    The others lived only inside one operation, or lie past a failure. Those have the `tensor_id` of the dry capture,
    and no `address`. `pages`, `page_bytes` and `shard_cores` are None where no tensor tells them.
    """

    buffer_id: int
    memory: str
    bytes_per_bank: int
    first_operation_id: int
    address: int | None = None
    last_operation_id: int | None = None
    last_read_operation_id: int | None = None
    tensor_id: int | None = None
    written_as: str | None = None
    role: str | None = None
    dtype: str | None = None
    layout: str | None = None
    pages: int | None = None
    page_bytes: int | None = None
    shard_cores: int | None = None
    is_preloaded: bool = False
    is_dry: bool = False

    @property
    def name(self) -> str:
        return self.written_as or (f"buffer {self.buffer_id}" if self.tensor_id is None else f"tensor {self.tensor_id}")

    def is_held_at(self, operation_id: int) -> bool:
        return self.first_operation_id <= operation_id <= (self.last_operation_id or operation_id)

    @property
    def is_late(self) -> bool:
        """Whether freeing it after its last read is a change, and one that a later pass is unlikely to mind."""
        last_read, last = self.last_read_operation_id, self.last_operation_id
        is_held_on = last_read is not None and (last is None or last > last_read)
        return is_held_on and self.memory == "L1" and not self.is_preloaded and self.role not in ("weight", "cache")


@dataclass(frozen=True)
class Placement(Answer):
    """Where a buffer lies, and during which operations. Circular buffers have no `buffer_id`."""

    buffer_id: int | None
    memory: str
    address: int
    bytes_per_bank: int
    first_operation_id: int
    last_operation_id: int


@dataclass(frozen=True)
class Stop(Answer):
    """A request that is refused: a buffer with `no_room`, or circular buffers that `clash` with a tensor.

    `room_bytes` is the largest free block or, for a clash, the free stretch at the bottom of L1.
    """

    kind: Literal["no_room", "clash"]
    operation_id: int
    name: str
    memory: str
    needed_bytes: int
    room_bytes: int

    def __str__(self) -> str:
        place, bank = f"operation {self.operation_id} ({self.name})", units.bank(self.memory)
        needed, room = units.size(self.needed_bytes), units.size(self.room_bytes)
        if self.kind == "clash":
            return f"the circular buffers of {place} need {needed} per core, and only {room} is free below the tensors"
        return f"{place} needs {needed} of {self.memory} per {bank}, and the largest free block is {room}"


@dataclass(frozen=True, kw_only=True)
class Replayed(Answer):
    """One replay. `peaks` is what each memory needs per bank, counted on past a `stop`; `placements` end there.

    The L1 peak includes circular buffers and temporaries, and `l1_tensor_peak_bytes` is the most between operations.
    """

    peaks: dict[str, int]
    l1_peak_operation_id: int | None
    l1_tensor_peak_bytes: int
    is_lower_bound: bool
    stop: Stop | None
    placements: list[Placement]

    def peak_text(self, memory: str) -> str:
        return ("at least " if self.is_lower_bound and memory == "L1" else "") + units.size(self.peaks.get(memory))


@dataclass(frozen=True, kw_only=True)
class WhatIf(Answer):
    """`before` and `after` are None if the replay does not reproduce the report; then `doubts` say why.

    `request_fits` is about the request at which the run failed. It, `clashes` and `runs_to_end` are None where the
    replay cannot know. `is_estimated` if it goes past a failure, or other buffers may follow a changed one.
    `addresses` are the ends of each memory that was replayed.
    """

    changes: list[Change]
    doubts: list[Doubt]
    before: Replayed | None = None
    after: Replayed | None = None
    request_fits: bool | None = None
    clashes: bool | None = None
    runs_to_end: bool | None = None
    is_estimated: bool = False
    buffers: dict[int, Buffer]
    addresses: dict[str, tuple[int, int]]

    @property
    def changed_ids(self) -> set[int]:
        ids = {change.buffer_id for change in self.changes if not isinstance(change, FreeLate)}
        if FreeLate() in self.changes:
            ids.update(key for key, buffer in self.buffers.items() if buffer.is_late)
        return ids

    def describe(self, change: Change) -> str:
        if isinstance(change, FreeLate):
            return "Free every tensor after its last read"
        buffer = self.buffers.get(change.buffer_id)
        name = buffer.name if buffer else f"buffer {change.buffer_id}"
        if isinstance(change, MoveToDram):
            return f"Move {name} to DRAM"
        if isinstance(change, Retype):
            return f"Make {name} {change.dtype}"
        moment = "its last read" if change.after is None else f"operation {change.after}"
        return f"{'Free' if isinstance(change, Free) else 'Reallocate'} {name} after {moment}"

    def sentence(self) -> str:
        before, after = self.before, self.after
        if before is None or after is None:
            return "The replay cannot predict this run."
        if not self.changes:
            return f"As recorded, {before.stop}." if before.stop else "The replay gives the recorded addresses."
        if after.stop and not self.request_fits:
            return f"The run {'still fails' if before.stop else 'now fails'}: {after.stop}."
        if after.stop:
            return f"The failed request now fits, but then {after.stop}."
        if before.stop and self.runs_to_end:
            return "The failed request now fits, and the run should reach its end."
        if before.stop:
            return "The failed request now fits. Whether the rest of the run does, the replay cannot tell."
        changed = {self.buffers[key].memory for key in self.changed_ids}
        memories = [
            name for name in ("L1", "DRAM") if name in changed or before.peaks.get(name) != after.peaks.get(name)
        ]
        peaks = " ".join(_peak_change(memory, before, after) for memory in memories or ["L1"])
        return peaks if self.runs_to_end else f"{peaks} Whether the run fits, the replay cannot tell."

    def as_json(self) -> dict[str, Any]:
        found = super().as_json()
        return {"summary": self.sentence(), **found, "buffers": list(found["buffers"].values())}


def _peak_change(memory: str, before: Replayed, after: Replayed) -> str:
    new = f"{after.peak_text(memory)} per {units.bank(memory)}"
    if before.peaks.get(memory) == after.peaks.get(memory):
        return f"The {memory} peak does not change: {new}."
    return f"The {memory} peak goes from {before.peak_text(memory)} to {new}."
