"""Makes a program of what a normal capture recorded."""

import itertools
from collections import defaultdict
from dataclasses import fields, replace

from ttviz_core.basics.answer import Row
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.what_if import Buffer
from ttviz_core.memory.replay.allocator import Room
from ttviz_core.memory.replay.program import Allocate, Call, Launch, Program, Release
from ttviz_core.memory.scope import HostOperations

_BUFFER_FIELDS = {own.name for own in fields(Buffer)}
_ALLOCATIONS = """
    SELECT allocation_id AS buffer_id, a.*, f.* EXCLUDE (rank, tensor_id, memory)
    FROM allocations a SEMI JOIN _shown_chips USING (rank, memory, device_id)
    LEFT JOIN _tensor_forms f USING (rank, tensor_id)
    WHERE rank = $rank AND bytes_per_bank > 0 ORDER BY allocation_id"""
_CALLS = """
    SELECT operation_id, c.name, status, seq IS NOT NULL AS has_snapshot
    FROM _calls c LEFT JOIN _snapshots USING (rank, operation_id) WHERE rank = $rank ORDER BY operation_id"""
# DRAM fills from the bottom, so the lowest address that was ever given out is its start.
_ROOMS = """
    SELECT memory, if(memory = 'DRAM', coalesce(lowest, 0), start_address) AS start,
        start_address + capacity_bytes AS "end", banks, page_alignment, alignment
    FROM _memory_rooms JOIN _bank_rules USING (rank, memory) LEFT JOIN (
        SELECT rank, memory, min(address) AS lowest FROM (
            SELECT rank, memory, address FROM allocations UNION ALL SELECT rank, memory, address FROM _buffer_requests
        ) GROUP BY ALL
    ) USING (rank, memory)
    WHERE rank = $rank AND start_address IS NOT NULL ORDER BY memory"""


def as_buffer(row: Row) -> Buffer:
    return Buffer(**{name: value for name, value in row.items() if name in _BUFFER_FIELDS})


def requests(scope: HostOperations) -> dict[int, list[Row]]:
    """Each operation's allocations, deallocations and launches, in order."""
    found = defaultdict(list)
    for row in scope.query("FROM _requests WHERE rank = $rank ORDER BY operation_id, step, kind").rows():
        found[row["operation_id"]].append(row)
    return found


class Recording:
    """Reads one host's requests once. `failure` is the memory error that ended it, if one did."""

    def __init__(self, scope: HostOperations, failure: Failure | None) -> None:
        self.scope, self.failure = scope, failure
        self.rooms = {row.pop("memory"): Room(**row) for row in scope.query(_ROOMS).rows()}
        if failure and failure.addresses and (room := self.rooms.get(failure.memory)):
            start, end = failure.addresses
            self.rooms[failure.memory] = replace(room, start=start, end=end)
        self.allocations = [row for row in scope.query(_ALLOCATIONS).rows() if row["memory"] in self.rooms]
        self.requests = requests(scope)
        self.calls = scope.query(_CALLS).rows()
        self.first_new_id = scope.query("SELECT coalesce(max(allocation_id), 0) + 1 FROM allocations").column()[0]
        self.is_whole = not scope.query("SELECT 1 FROM _ranks_lacking_a_call WHERE rank = $rank").rows() and all(
            call["status"] == "ok" for call in self.calls[-1:]
        )
        if failure and failure.operation_id is None:
            lost = {"operation_id": scope.last + 1, "name": "the call that failed", "has_snapshot": False}
            self.calls.append(lost)
        elif failure:
            self.calls = [call for call in self.calls if call["operation_id"] <= failure.operation_id]

    def program(self, *, trusts_source: bool = False) -> Program:
        """A failed call may have no snapshot to show what Python freed just before it. Then the source can be asked."""
        return _Builder(self, trusts_source=trusts_source).program


class _Builder:
    def __init__(self, recording: Recording, *, trusts_source: bool) -> None:
        self.program = Program(rooms=dict(recording.rooms), is_whole=recording.is_whole and not recording.failure)
        self._ids = itertools.count(recording.first_new_id)
        self._live: dict[tuple[str, int | None], Buffer] = {}
        starting, ending = defaultdict(list), defaultdict(list)
        for row in recording.allocations:
            buffer = self.program.buffers[row["buffer_id"]] = as_buffer(row)
            starting[buffer.first_operation_id].append(buffer)
            ending[buffer.last_operation_id].append(buffer)
        named_until = {row["buffer_id"]: row["held_until"] for row in recording.allocations if row["held_until"]}
        gone: list[Buffer] = []
        for row in recording.calls:
            call = Call(row["operation_id"], row["name"])
            steps = [step for step in recording.requests.get(call.operation_id, []) if self._is_replayed(step)]
            failure = recording.failure if row is recording.calls[-1] else None
            if failure:
                steps = _before_unwinding(steps)
            if failure and not row["has_snapshot"]:
                # Nothing is known to be gone, although the last snapshot is where every buffer's record ends.
                unnamed = [
                    one
                    for one in gone
                    if max(named_until.get(one.buffer_id, call.operation_id), one.last_read_operation_id or 0)
                    < call.operation_id
                ]
                self._drop(unnamed if trusts_source else [], steps)
            elif row["has_snapshot"]:
                self._drop(gone, steps)
                gone = []
            self._add(call, steps, starting[call.operation_id], is_final=failure is not None)
            gone += ending[call.operation_id]
            if failure:
                self._add_refused(call, failure)
        if not self.program.is_whole:
            for buffer in self._live.values():
                self.program.buffers[buffer.buffer_id] = replace(buffer, last_operation_id=None)

    def _is_replayed(self, step: Row) -> bool:
        return step["kind"] == "launch" or step["memory"] in self.program.rooms

    def _drop(self, gone: list[Buffer], steps: list[Row]) -> None:
        """A buffer that the next snapshot lacks was freed before the call, unless a step of the call frees it."""
        left = {one.buffer_id: one for one in gone if self._live.get((one.memory, one.address)) is one}
        by_address = {(one.memory, one.address): one for one in left.values()}
        for step in steps:
            if step["kind"] == "deallocate" and not step["is_temporary"]:
                freed = by_address.get((step["memory"], step["address"])) or _sized_like(step, list(left.values()))
                if freed and left.pop(freed.buffer_id, None):
                    step["address"] = freed.address
        for buffer in left.values():
            del self._live[buffer.memory, buffer.address]
            self.program.calls[-1].dropped.append(buffer.buffer_id)

    def _add(self, call: Call, steps: list[Row], starting: list[Buffer], *, is_final: bool) -> None:
        self.program.calls.append(call)
        listed = {(one.memory, one.address): one for one in starting}
        asked = {
            (step["memory"], step["address"])
            for step in steps
            if step["kind"] == "allocate" and not step["is_temporary"]
        }
        later, unlisted = [], []
        for buffer in (one for place, one in listed.items() if place not in asked):
            # One whose address is taken when the call begins can only have come later.
            if (buffer.memory, buffer.address) in self._live or buffer.tensor_id is None:
                later.append(buffer)
            else:
                self._allocate(call, buffer, is_pinned=True)
        for step in steps:
            key = (step["memory"], step["address"])
            if step["kind"] == "launch":
                call.steps.append(Launch(step["scratch_bytes"], step["adapts"]))
            elif step["kind"] == "deallocate":
                if freed := self._live.pop(key, None):
                    call.steps.append(Release(freed.buffer_id))
            elif key in listed and not step["is_temporary"]:
                self._allocate(call, listed[key])
            else:
                unlisted.append(self._new(step | {"first_operation_id": call.operation_id}))
                self._allocate(call, unlisted[-1])
        for buffer in unlisted:
            if not is_final and self._live.get((buffer.memory, buffer.address)) is buffer:
                call.steps.append(Release(self._live.pop((buffer.memory, buffer.address)).buffer_id))
        for buffer in later:
            self._allocate(call, buffer, is_pinned=True)

    def _add_refused(self, call: Call, failure: Failure) -> None:
        request = failure.request
        assert request is not None
        self.program.failed_step = (call.operation_id, len(call.steps))
        if request.kind == "allocation":
            wanted = {"memory": request.memory, "bytes_per_bank": request.needed_bytes}
            call.steps.append(Allocate(self._new(wanted | {"first_operation_id": call.operation_id}).buffer_id))
        else:
            call.steps.append(Launch((request.region_end or 0) - self.program.rooms["L1"].start))

    def _new(self, row: Row) -> Buffer:
        buffer = as_buffer(row | {"buffer_id": next(self._ids), "last_operation_id": row["first_operation_id"]})
        self.program.buffers[buffer.buffer_id] = buffer
        return buffer

    def _allocate(self, call: Call, buffer: Buffer, *, is_pinned: bool = False) -> None:
        self._live[buffer.memory, buffer.address] = buffer
        call.steps.append(Allocate(buffer.buffer_id, is_pinned))


def _before_unwinding(steps: list[Row]) -> list[Row]:
    """Leaves out the launch that failed, and what the error freed on its way out."""
    done = [step for step in steps if step["kind"] != "launch" or step["completed"]]
    while done and done[-1]["kind"] == "deallocate" and done[-1]["is_temporary"]:
        done.pop()
    return done


def _sized_like(step: Row, buffers: list[Buffer]) -> Buffer | None:
    """The live writer gives a deallocation no address."""
    if step["address"] is not None:
        return None
    alike = [one for one in buffers if (one.memory, one.bytes_per_bank) == (step["memory"], step["bytes_per_bank"])]
    return max(alike, key=lambda one: one.last_read_operation_id or 0, default=None)
