"""Carries a failed program on with its dry capture.

That gives the size of every later request, and every read. It does not show when Python lets go of a tensor, so that
is estimated from the source.
"""

import itertools
from collections import defaultdict
from contextlib import closing
from dataclasses import replace

from ttviz_core.basics.answer import Row
from ttviz_core.memory import dry_capture
from ttviz_core.memory.answers.what_if import Buffer
from ttviz_core.memory.replay import recorded
from ttviz_core.memory.replay.program import Allocate, Call, Launch, Program, Release
from ttviz_core.memory.replay.recorded import Recording
from ttviz_core.memory.scope import HostOperations

# What two launches can share, best first: all arguments, the kinds of their inputs, or only the name.
_LIKENESSES = ("signature", "family", "name")
_USES = """
    SELECT u.operation_id, role, slot, _is_deallocate(name) AS is_deallocate, f.*,
        _call_kind(_bare_name(name)) NOT IN ('rearranges', 'prepares weights')
            AND bool_or(role = 'input') OVER (PARTITION BY u.operation_id) AS is_computed
    FROM operation_tensors u JOIN _tensor_forms f USING (rank, tensor_id) JOIN _calls USING (rank, operation_id)
    WHERE rank = $rank ORDER BY operation_id, role, slot"""
# The buffer behind each input and output. The failed call has no snapshot, so addresses are used throughout.
_OWNERS = """
    SELECT u.operation_id, u.role, slot, allocation_id
    FROM operation_tensors u JOIN _placed_tensors t USING (rank, tensor_id)
    JOIN (SELECT DISTINCT rank, device_id FROM allocations) d USING (rank)
    ASOF JOIN allocations a ON a.rank = u.rank AND a.device_id = d.device_id AND a.memory = t.memory
        AND a.address = t.address AND u.operation_id - (u.role = 'input')::INT >= a.first_operation_id
    WHERE u.rank = $rank ORDER BY ALL"""


class Sequel:
    """Reads once what the dry capture has from the failed call on."""

    def __init__(self, recording: Recording) -> None:
        scope = recording.scope
        self.recording = recording
        self.owners = scope.query(_OWNERS).rows()
        with closing(dry_capture.opened(scope.database)) as database:
            dry = HostOperations(database, scope.rank, scope.first, scope.last)
            self.calls = dry.query("FROM _calls WHERE rank = $rank ORDER BY operation_id").rows()
            self.is_whole = not dry.query("FROM errors WHERE rank = $rank").rows()
            self.requests = recorded.requests(dry)
            self.uses = dry.query(_USES).rows()

    @staticmethod
    def is_possible(recording: Recording) -> bool:
        """Whether a dry capture matches the normal one up to its failure."""
        failed_id = recording.failure.operation_id if recording.failure else None
        match = "FROM _dry_matches WHERE rank = $rank AND last_operation_id = $id"
        return failed_id is not None and bool(recording.scope.query(match, id=failed_id).rows())

    def added_to(self, program: Program) -> Program:
        return _Builder(self, program).program


class _Builder:
    def __init__(self, sequel: Sequel, failed: Program) -> None:
        failed_call = failed.calls[-1]
        start = failed_call.operation_id
        # The dry capture has the whole of the call that failed, so the requests that it got to are taken from there.
        own = {step.buffer_id for step in failed_call.steps if isinstance(step, Allocate) and not step.is_pinned}
        self._buffers = {key: buffer for key, buffer in failed.buffers.items() if key not in own}
        self._live = {key: None for key, buffer in self._buffers.items() if buffer.last_operation_id is None}
        self._ids = itertools.count(max(failed.buffers, default=0) + 1)
        self._by_tensor: dict[int, int] = {}
        self._holds: dict[int, list[int | None]] = defaultdict(list)
        self._scratch: dict[str, int] = {}
        for step in itertools.chain(*sequel.recording.requests.values()):
            for key in _LIKENESSES if step["scratch_bytes"] is not None else ():
                self._scratch[step[key]] = max(step["scratch_bytes"], self._scratch.get(step[key], 0))
        self.program = replace(
            failed, buffers=self._buffers, calls=failed.calls[:-1], is_whole=sequel.is_whole, is_continued=True
        )
        self.program.dry_outputs = {}
        uses = self._adopt(sequel, start)
        for row in sequel.calls:
            if (number := row["operation_id"]) >= start:
                self._add(Call(number, row["name"]), sequel.requests.get(number, []), uses[number])
        self._mark_failed_step(failed)
        self._let_go(start)

    def _adopt(self, sequel: Sequel, start: int) -> dict[int, list[Row]]:
        """Ties the dry capture's tensors to the recorded buffers. Returns its later uses, by operation."""
        owners = {
            (row["operation_id"], row["role"], row["slot"]): row["allocation_id"]
            for row in sequel.owners
            if row["allocation_id"] in self._buffers
        }
        later = defaultdict(list)
        for use in sequel.uses:
            if use["operation_id"] >= start:
                later[use["operation_id"]].append(use)
            is_recorded = use["operation_id"] < start or use["role"] == "input"
            if is_recorded and (owner := owners.get((use["operation_id"], use["role"], use["slot"]))):
                self._name(owner, use)
        return later

    def _name(self, buffer_id: int, use: Row) -> None:
        self._by_tensor[use["tensor_id"]] = buffer_id
        if use["role"] == "output":
            self._holds[buffer_id].append(use["held_until"])

    def _add(self, call: Call, steps: list[Row], uses: list[Row]) -> None:
        self.program.calls.append(call)
        inputs = [found for use in uses if use["role"] == "input" and (found := self._read(use, call))]
        made: list[Buffer] = []
        for step in steps:
            if step["kind"] == "launch":
                call.steps.append(Launch(self._scratch_of(step), step["adapts"]))
            elif room := self.program.rooms.get(step["memory"]):
                size = room.bytes_per_bank(step["pages"], step["page_bytes"], step["shard_cores"])
                if step["kind"] == "allocate":
                    made.append(self._allocate(call, step | {"bytes_per_bank": size}))
                else:
                    self._release(call, step["memory"], size, made[::-1] if step["is_temporary"] else inputs)
        fresh = [buffer for buffer in made if buffer.buffer_id in self._live]
        for use in uses:
            if use["role"] == "output":
                self._returned(use, fresh, inputs)

    def _scratch_of(self, step: Row) -> int | None:
        """Some circular buffers show only in a normal capture, so a like launch before the failure gives them."""
        known = (step["scratch_bytes"], *(self._scratch.get(step[key]) for key in _LIKENESSES))
        return next((size for size in known if size is not None), None)

    def _read(self, use: Row, call: Call) -> Buffer | None:
        if use["tensor_id"] not in self._by_tensor:
            # A view that no operation returned is taken for the newest buffer of its size.
            newest_first = (self._buffers[key] for key in reversed(self._live))
            if (like := next((one for one in newest_first if _is_sized_as(one, use)), None)) is None:
                return None
            self._name(like.buffer_id, use)
        buffer = self._buffers[self._by_tensor[use["tensor_id"]]]
        if not use["is_deallocate"]:
            buffer = self._buffers[buffer.buffer_id] = replace(buffer, last_read_operation_id=call.operation_id)
        return buffer

    def _allocate(self, call: Call, step: Row) -> Buffer:
        facts = {"buffer_id": next(self._ids), "first_operation_id": call.operation_id, "address": None, "is_dry": True}
        buffer = recorded.as_buffer(step | facts)
        self._buffers[buffer.buffer_id], self._live[buffer.buffer_id] = buffer, None
        call.steps.append(Allocate(buffer.buffer_id))
        return buffer

    def _release(self, call: Call, memory: str, size: int, candidates: list[Buffer]) -> None:
        for buffer in candidates:
            if (buffer.memory, buffer.bytes_per_bank) == (memory, size) and buffer.buffer_id in self._live:
                del self._live[buffer.buffer_id]
                self._end(buffer.buffer_id, max(buffer.first_operation_id, call.operation_id - 1))
                call.steps.append(Release(buffer.buffer_id))
                return

    def _returned(self, use: Row, fresh: list[Buffer], inputs: list[Buffer]) -> None:
        """An output is one of the call's new buffers, or else a view of an input."""
        candidates = [buffer for buffer in (*fresh, *inputs) if buffer.memory == use["memory"]]
        found = next((buffer for buffer in candidates if _is_sized_as(buffer, use)), next(iter(candidates), None))
        if found is None:
            return
        if found in fresh:
            fresh.remove(found)
            form = {name: use[name] for name in ("tensor_id", "written_as", "dtype", "layout")}
            is_data = use["is_computed"] or any(buffer.role == "activation" for buffer in inputs)
            role = "activation" if is_data else None
            self._buffers[found.buffer_id] = replace(found, role=role, **form)
        self.program.dry_outputs[use["operation_id"], use["slot"]] = found.buffer_id
        self._name(found.buffer_id, use)

    def _mark_failed_step(self, failed: Program) -> None:
        """The refused request is the one that follows those that were granted. The error has the last word on it."""
        assert failed.failed_step is not None
        number, index = failed.failed_step
        *granted, refused = failed.calls[-1].steps[: index + 1]
        steps = self.program.calls[len(failed.calls) - 1].steps
        alike = [place for place, step in enumerate(steps) if type(step) is type(refused)]
        turn = sum(type(step) is type(refused) for step in granted)
        self.program.failed_step = (number, alike[turn]) if turn < len(alike) else None
        if self.program.failed_step and isinstance(refused, Launch):
            steps[alike[turn]] = refused

    def _let_go(self, start: int) -> None:
        """A buffer goes when the last name for any of its views does. One with no known end stays."""
        calls = {call.operation_id: call for call in self.program.calls}
        for buffer_id in self._live:
            holds = self._holds[buffer_id]
            known = [hold for hold in holds if hold is not None]
            if known and len(known) == len(holds):
                end = max(*known, self._buffers[buffer_id].last_read_operation_id or 0)
                # The normal capture shows it alive at the failure, so an earlier end is a wrong estimate.
                if end >= start and end in calls:
                    calls[end].dropped.append(buffer_id)
                    self._end(buffer_id, end)

    def _end(self, buffer_id: int, operation_id: int) -> None:
        self._buffers[buffer_id] = replace(self._buffers[buffer_id], last_operation_id=operation_id)


def _is_sized_as(buffer: Buffer, tensor: Row) -> bool:
    total = (tensor["pages"] or 0) * (tensor["page_bytes"] or 0)
    return buffer.memory == tensor["memory"] and (buffer.pages or 0) * (buffer.page_bytes or 0) == total
