"""A host's program, checked against its report and ready to be played with changes, many times over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from ttviz_core.basics import units
from ttviz_core.engine.database import Database
from ttviz_core.memory import peaks
from ttviz_core.memory.answers.changes import Change
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.request import Request
from ttviz_core.memory.replay.allocator import Room
from ttviz_core.memory.replay.continued import Sequel
from ttviz_core.memory.replay.playback import Outcome, play
from ttviz_core.memory.replay.program import Allocate, Call, Launch, Program
from ttviz_core.memory.replay.recorded import Recording, as_buffer
from ttviz_core.memory.scope import HostOperations

_NO_ADDRESSES = "the report lists no buffers with addresses"
# Each pasted error makes another.
_MOST_KEPT = 16
_MADE: WeakKeyDictionary[Database, dict[object, "Replayer"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Replayer:
    """`program` has only the memories whose recorded addresses the replay gives. `mismatches` says why not the others.

    `baseline` is its outcome with no changes. `main_memory` is the one in which the run failed, or else L1.
    """

    program: Program
    baseline: Outcome
    mismatches: dict[str, str]
    main_memory: str = "L1"

    def play(self, changes: Iterable[Change]) -> Outcome:
        return play(self.program, changes)


def can_replay(failure: Failure) -> bool:
    """Whether its message gives a request that the allocator refused."""
    request = failure.request
    if request is None or failure.addresses is None:
        return False
    if request.kind in ("clash", "circular_buffers"):
        return request.region_end is not None
    return request.kind == "allocation" and request.needed_bytes is not None


def of(scope: HostOperations, failure: Failure | None = None) -> Replayer:
    """`failure` is the one that ended the run, if `can_replay` it. The report is read only the first time."""
    made = _MADE.setdefault(scope.database, {})
    key = (scope.rank, failure and (failure.operation_id, failure.request))
    if key not in made:
        made = _MADE[scope.database] = dict(list(made.items())[-_MOST_KEPT:])
        made[key] = _read(scope, failure)
    return made[key]


def of_snapshot(failure: Failure, steps: list[int | Launch]) -> Replayer:
    """Only the failed call, on what the last snapshot holds. Each of `steps` is a size to allocate, or a launch."""
    assert failure.addresses is not None
    start, end = failure.addresses
    program = Program(rooms={failure.memory: Room(start=start, end=end)}, is_whole=False)
    before, failed = Call(failure.snapshot_id or 0, ""), Call((failure.snapshot_id or 0) + 1, "")
    common = {"memory": failure.memory, "first_operation_id": before.operation_id}
    for one in failure.resident:
        program.buffers[one.allocation_id] = as_buffer(
            common | {"buffer_id": one.allocation_id, "address": one.address, "bytes_per_bank": one.bytes_per_bank}
        )
        before.steps.append(Allocate(one.allocation_id, is_pinned=True))
    for number, step in enumerate(steps, max(program.buffers, default=0) + 1):
        if isinstance(step, int):
            program.buffers[number] = as_buffer(common | {"buffer_id": number, "bytes_per_bank": step})
        failed.steps.append(Allocate(number) if isinstance(step, int) else step)
    program.calls, program.failed_step = [before, failed], (failed.operation_id, len(steps) - 1)
    return Replayer(program, play(program), {}, failure.memory)


def _read(scope: HostOperations, failure: Failure | None) -> Replayer:
    recording = Recording(scope, failure)
    if peaks.is_dry_run(scope) or not (recording.allocations or failure):
        return Replayer(Program(rooms={}), Outcome(), dict.fromkeys(("L1", "DRAM"), _NO_ADDRESSES))
    tries = [_checked(program, failure) for program in _readings(recording)]
    return min(tries, key=lambda replayer: len(replayer.mismatches))


def _readings(recording: Recording) -> Iterator[Program]:
    """Ways to read the report, best first."""
    if not recording.failure:
        yield recording.program()
        return
    programs = [recording.program(), recording.program(trusts_source=True)]
    if Sequel.is_possible(recording):
        yield from map(Sequel(recording).added_to, programs)
    yield from programs


def _checked(program: Program, failure: Failure | None) -> Replayer:
    """Memories do not affect each other, so one that is not reproduced is left out and the rest are played again."""
    request = failure.request if failure else None
    mismatches = {
        memory: "the report does not give its size" for memory in ("L1", "DRAM") if memory not in program.rooms
    }
    while True:
        outcome = play(program)
        found = next(_mismatches(program, outcome, request), None)
        if found is None:
            return Replayer(program, outcome, mismatches, request.memory if request else "L1")
        memory, reason = found
        mismatches[memory] = reason
        program = replace(program, rooms={name: room for name, room in program.rooms.items() if name != memory})


def _mismatches(program: Program, outcome: Outcome, request: Request | None) -> Iterator[tuple[str, str]]:
    """Each is a memory, and where its replay departs from the report."""
    for placed in sorted(outcome.placements, key=lambda placed: (placed.first_operation_id, placed.buffer_id or 0)):
        recorded = None if placed.buffer_id is None else program.buffers[placed.buffer_id].address
        if recorded not in (None, placed.address):
            where = f"at {recorded:#x}, where the replay puts it at {placed.address:#x}"
            yield placed.memory, f"operation {placed.first_operation_id} got a buffer {where}"
    stop = outcome.stop
    if stop and outcome.room_at_failure is None and not outcome.request_fits:
        yield stop.memory, f"the replay finds that {stop}, although it ran"
    elif request and request.memory in program.rooms:
        room = _stated_room(request, program)
        used = sum(placed.bytes_per_bank for placed in outcome.held if placed.memory == request.memory)
        if outcome.request_fits or not stop:
            yield request.memory, "the request that failed finds room in the replay"
        elif room not in (None, stop.room_bytes):
            sizes = f"{units.size(room)} of room, and the replay {units.size(stop.room_bytes)}"
            yield request.memory, f"the error gives the failed request {sizes}"
        elif request.allocated_bytes not in (None, used):
            sizes = f"{units.size(request.allocated_bytes)} in use, and the replay {units.size(used)}"
            yield request.memory, f"the error has {sizes}"


def _stated_room(request: Request, program: Program) -> int | None:
    if request.kind == "allocation":
        return request.largest_block_bytes
    return None if request.buffer_address is None else request.buffer_address - program.rooms["L1"].start
