"""Plays a program through the allocator, with changes. It reads nothing else, and takes time linear in the requests."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ttviz_core.basics import hardware
from ttviz_core.basics.errors import ReportError
from ttviz_core.memory.answers.changes import Change, Free, FreeLate, MoveToDram, Reallocate, Retype
from ttviz_core.memory.answers.what_if import Buffer, Placement, Stop
from ttviz_core.memory.replay.allocator import FreeList
from ttviz_core.memory.replay.program import Allocate, Call, Launch, Program, Release


class Launched(NamedTuple):
    """A launch, and the room that it had at the bottom of L1."""

    call: Call
    launch: Launch
    room_bytes: int

    @property
    def is_sized(self) -> bool:
        """False also where the op had too little room for its usual blocks, and so would choose others."""
        size = self.launch.scratch_bytes
        return size is not None and not (self.launch.adapts and size > self.room_bytes)


@dataclass
class Outcome:
    """`peaks` go on past a `stop`, which needs no addresses. `held` is what was in memory at the stop.

    `room_at_failure` is the room that the recorded run's failed request finds, if the replay gets that far.
    """

    peaks: dict[str, int] = field(default_factory=dict)
    l1_peak_operation_id: int | None = None
    l1_tensor_peak_bytes: int = 0
    stop: Stop | None = None
    held: list[Placement] = field(default_factory=list)
    placements: list[Placement] = field(default_factory=list)
    launches: list[Launched] = field(default_factory=list)
    room_at_failure: int | None = None
    request_fits: bool = False


def play(program: Program, changes: Iterable[Change] = ()) -> Outcome:
    """Raises `ReportError` for a change that cannot be made, such as a free before the last read."""
    buffers = dict(program.buffers)
    afterwards: dict[int, list[Free | Reallocate]] = {}
    for change in _spelled_out(program, changes):
        buffer = buffers.get(change.buffer_id)
        if buffer is None:
            raise ReportError(f"The replay has no buffer {change.buffer_id}. Choose one of L1 or DRAM from this run.")
        if isinstance(change, Free | Reallocate):
            afterwards.setdefault(_moment(change, buffer), []).append(change)
        else:
            buffers[change.buffer_id] = _remade(program, change, buffer)
    player = _Player(program, buffers)
    due = sorted(afterwards, reverse=True)
    for call in program.calls:
        player.run(call)
        while due and due[-1] <= call.operation_id:
            for change in afterwards[due.pop()]:
                if player.release(change.buffer_id, call) and isinstance(change, Reallocate):
                    player.allocate(Allocate(change.buffer_id), call)
    return player.finish()


def _spelled_out(program: Program, changes: Iterable[Change]) -> Iterator[Free | MoveToDram | Retype | Reallocate]:
    for change in changes:
        if isinstance(change, FreeLate):
            yield from (Free(buffer.buffer_id) for buffer in program.buffers.values() if buffer.is_late)
        else:
            yield change


def _moment(change: Free | Reallocate, buffer: Buffer) -> int:
    last_read = buffer.last_read_operation_id
    if change.after is None:
        return buffer.first_operation_id if last_read is None else last_read
    if change.after < buffer.first_operation_id:
        raise ReportError(f"Operation {buffer.first_operation_id} makes {buffer.name}. Choose that or a later one.")
    if isinstance(change, Free) and last_read is not None and change.after < last_read:
        raise ReportError(f"Operation {last_read} still reads {buffer.name}. Free it after that one.")
    return change.after


def _remade(program: Program, change: MoveToDram | Retype, buffer: Buffer) -> Buffer:
    if buffer.pages is None or buffer.page_bytes is None:
        raise ReportError(f"The report does not give the shape of {buffer.name}, so it can only be freed.")
    page_bytes = buffer.page_bytes
    if isinstance(change, MoveToDram):
        if buffer.memory == "DRAM":
            raise ReportError(f"DRAM already holds {buffer.name}. Choose a buffer in L1.")
        buffer = replace(buffer, memory="DRAM", shard_cores=None)
    else:
        if change.dtype not in hardware.TILE_BYTES:
            raise ReportError(f"{change.dtype} is no number format. Choose one of: {', '.join(hardware.TILE_BYTES)}.")
        if buffer.dtype not in hardware.TILE_BYTES:
            raise ReportError(f"The report does not give the type of {buffer.name}. Try freeing or moving it.")
        if change.dtype.endswith("_B") and buffer.layout != "TILE":
            raise ReportError(f"{change.dtype} needs tiles, and {buffer.name} has rows. Choose another format.")
        page_bytes = page_bytes * hardware.TILE_BYTES[change.dtype] // hardware.TILE_BYTES[buffer.dtype]
        buffer = replace(buffer, dtype=change.dtype, page_bytes=page_bytes)
    room = program.rooms.get(buffer.memory)
    if room is None:
        return buffer  # That memory is not replayed, so the buffer's size there does not matter.
    if not (room.banks or buffer.shard_cores):
        raise ReportError(f"The report does not say how many banks {buffer.memory} has. Try freeing {buffer.name}.")
    size = room.bytes_per_bank(buffer.pages or 0, page_bytes, buffer.shard_cores)
    return replace(buffer, address=None, bytes_per_bank=size)


class _Player:
    def __init__(self, program: Program, buffers: dict[int, Buffer]) -> None:
        self._program, self._buffers = program, buffers
        self._free = {memory: FreeList(room) for memory, room in program.rooms.items()}
        self._levels = dict.fromkeys(program.rooms, 0)
        # Each live buffer's address and first operation. After a stop, new ones have no address.
        self._live: dict[int, tuple[int | None, int]] = {}
        self._outcome = Outcome(peaks=dict(self._levels))

    def run(self, call: Call) -> None:
        outcome = self._outcome
        for index, step in enumerate(call.steps):
            is_failed_step = (call.operation_id, index) == self._program.failed_step and not outcome.stop
            if is_failed_step:
                outcome.room_at_failure = self._room_for(step)
            if isinstance(step, Allocate):
                self.allocate(step, call)
            elif isinstance(step, Release):
                self.release(step.buffer_id, call)
            else:
                self._launch(step, call)
            if is_failed_step:
                outcome.request_fits = not outcome.stop
        for memory, level in self._levels.items():
            outcome.peaks[memory] = max(outcome.peaks[memory], level)
        outcome.l1_tensor_peak_bytes = max(outcome.l1_tensor_peak_bytes, self._levels.get("L1", 0))
        for buffer_id in call.dropped:
            self.release(buffer_id, call)

    def allocate(self, step: Allocate, call: Call) -> None:
        buffer = self._buffers[step.buffer_id]
        memory, size, address = buffer.memory, buffer.bytes_per_bank, None
        if memory not in self._free:
            return
        if not self._outcome.stop:
            free = self._free[memory]
            if step.is_pinned and buffer.address is not None and free.take_at(buffer.address, size):
                address = buffer.address
            elif (address := free.take(size, from_top=memory != "DRAM")) is None:
                self._halt(Stop("no_room", call.operation_id, call.name, memory, size, free.largest))
        self._live[step.buffer_id] = address, call.operation_id
        self._levels[memory] += size
        if memory == "L1":
            self._note_l1(self._levels[memory], call)

    def release(self, buffer_id: int, call: Call) -> bool:
        """False if it is not allocated, as when a change has freed it already."""
        if buffer_id not in self._live:
            return False
        buffer = self._buffers[buffer_id]
        if not self._outcome.stop and (placed := self._placement(buffer_id, call.operation_id)):
            self._outcome.placements.append(placed)
            self._free[buffer.memory].give(placed.address, buffer.bytes_per_bank)
        del self._live[buffer_id]
        self._levels[buffer.memory] -= buffer.bytes_per_bank
        return True

    def finish(self) -> Outcome:
        if self._program.calls and not self._outcome.stop:
            self._outcome.placements += self._held(self._program.calls[-1].operation_id)
        return self._outcome

    def _launch(self, launch: Launch, call: Call) -> None:
        if "L1" not in self._free:
            return
        size, number = launch.scratch_bytes or 0, call.operation_id
        if not self._outcome.stop:
            launched = Launched(call, launch, self._free["L1"].at_bottom)
            self._outcome.launches.append(launched)
            size = size if launched.is_sized else 0
            if size:
                start = self._program.rooms["L1"].start
                self._outcome.placements.append(Placement(None, "L1", start, size, number, number))
            if size > launched.room_bytes:
                self._halt(Stop("clash", number, call.name, "L1", size, launched.room_bytes))
        elif launch.adapts:
            size = 0  # With no addresses, nothing says which blocks it would choose.
        self._note_l1(self._levels["L1"] + size, call)

    def _room_for(self, step: Allocate | Release | Launch) -> int | None:
        if isinstance(step, Launch):
            return self._free["L1"].at_bottom if "L1" in self._free else None
        free = self._free.get(self._buffers[step.buffer_id].memory)
        return free.largest if free else None

    def _note_l1(self, level: int, call: Call) -> None:
        if level > self._outcome.peaks["L1"]:
            self._outcome.peaks["L1"], self._outcome.l1_peak_operation_id = level, call.operation_id

    def _halt(self, stop: Stop) -> None:
        self._outcome.stop, self._outcome.held = stop, self._held(stop.operation_id)
        self._outcome.placements += self._outcome.held

    def _held(self, operation_id: int) -> list[Placement]:
        return [placed for buffer_id in self._live if (placed := self._placement(buffer_id, operation_id))]

    def _placement(self, buffer_id: int, last_id: int) -> Placement | None:
        (address, first_id), buffer = self._live[buffer_id], self._buffers[buffer_id]
        if address is None:
            return None
        return Placement(buffer_id, buffer.memory, address, buffer.bytes_per_bank, first_id, last_id)
