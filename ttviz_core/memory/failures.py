"""Accounts of failed runs: what went wrong, what was in memory, and what to change."""

from dataclasses import replace

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.memory import buffers, out_of_memory, peaks
from ttviz_core.memory.answers.failures import Failure, Removal, Request, Resident
from ttviz_core.memory.out_of_memory import Held
from ttviz_core.memory.scope import HostOperations

_FAILED = """
    SELECT operation_id, operation_name AS name, error_type, message, full_message,
        _file_line(source_file, source_line) AS source
    FROM errors LEFT JOIN operations USING (rank, operation_id) WHERE rank = $rank
    UNION ALL
    SELECT operation_id, name, 'unfinished', NULL, NULL, _file_line(source_file, source_line)
    FROM operations WHERE rank = $rank AND status = 'unfinished'
    ORDER BY operation_id NULLS LAST LIMIT 20"""


def has_any(scope: HostOperations) -> bool:
    return scope.query(_FAILED).first() is not None


def recorded(scope: HostOperations) -> list[Failure]:
    return [_account(scope, error) for error in scope.query(_FAILED).rows()]


def pasted(message: str, scope: HostOperations | None = None) -> Failure:
    """With a report that lost its error message, the pasted one takes its place."""
    request = out_of_memory.parse(message)
    if request is None:
        raise ReportError(
            "That text holds no TT-NN memory error. "
            "Paste the line that starts with 'Out of Memory' or 'Statically allocated'."
        )
    errors = scope.query(_FAILED).rows() if scope else []
    matches = [error for error in errors if out_of_memory.parse(error["message"] or "") == request]
    matches += filter(_lacks_message, errors)
    if scope and matches:
        return _account(scope, matches[0] | {"message": message, "full_message": message})
    return Failure(
        cause=request.cause,
        headline="From the message alone:",
        explanation=request.explanation(),
        remedy=request.general_remedy(),
        request=request,
        memory=request.memory,
    )


def _lacks_message(error: Row) -> bool:
    return error["error_type"] == "incomplete_operation" or not error["message"]


def _account(scope: HostOperations, error: Row) -> Failure:
    request = out_of_memory.parse(error["message"] or "")
    memory = request.memory if request else "L1"
    operation_id = error["operation_id"]
    snapshot_id = scope.query(
        "SELECT max(operation_id) FROM _snapshots WHERE rank = $rank AND operation_id <= coalesce($id, operation_id)",
        id=operation_id,
    ).column()[0]
    inputs = scope.query(
        """SELECT address FROM operation_tensors JOIN tensors USING (rank, tensor_id)
        WHERE rank = $rank AND operation_id = $id AND role = 'input' AND memory = $memory""",
        id=operation_id,
        memory=memory,
    ).column()
    resident = []
    for one in buffers.resident(scope, memory, snapshot_id):
        is_input = one.address in inputs
        resident.append(Resident(**vars(replace(one, is_late=one.is_late and not is_input)), is_input=is_input))
    call = ", ".join(filter(None, (error["name"], error["source"]))) or "an unnamed operation"
    failure = Failure(
        cause="other",
        headline=f"Operation {operation_id} ({call}) failed."
        if operation_id is not None
        else f"A call to {call} failed.",
        explanation=": ".join(filter(None, (error["error_type"], error["message"]))),
        remedy="This is not one of TT-NN's memory errors. Check the call's arguments against the message.",
        operation_id=operation_id,
        message=error["full_message"],
        request=request,
        memory=memory,
        snapshot_id=snapshot_id,
        resident=resident,
        addresses=peaks.address_range(scope, memory),
    )
    if request:
        return _with_proposal(scope, failure, request)
    if error["error_type"] == "unfinished":
        return replace(
            failure,
            cause="unfinished",
            headline=f"The run stopped inside operation {operation_id} ({call}).",
            explanation=(
                "It never returned and left no error: "
                f"the process hung, was killed, or is still running. {_state(scope, failure)}"
            ),
            remedy="If it hung, run again with TT_METAL_WATCHER=1 to see where the kernels are stuck.",
        )
    if _lacks_message(error):
        return replace(
            failure,
            cause="message_lost",
            explanation=(
                f"The report did not keep the error's message, so the cause is unknown. {_state(scope, failure)}"
            ),
            remedy="Paste the error from the run's log on the Buffers page, or give it to `ttviz memory --error`.",
        )
    return failure


def _state(scope: HostOperations, failure: Failure) -> str:
    room = buffers.free_room(scope, failure.snapshot_id)
    if room is None:
        return ""
    used = sum(row.bytes_per_bank for row in failure.resident)
    return (
        f"After operation {failure.snapshot_id}, "
        f"L1 was {units.percent(100 * used / (used + room['free_bytes']))} full, "
        f"with {units.size(room['bottom_gap_bytes'])} per core left at the bottom for circular buffers."
    )


def _with_proposal(scope: HostOperations, failure: Failure, request: Request) -> Failure:
    held = {Held(row.address, row.bytes_per_bank, row.is_late, row.is_input): row for row in failure.resident}
    window = failure.addresses
    if request.memory == "DRAM" and request.bank_bytes and held:
        # Reports do not say where DRAM's allocator starts; it hands out its lowest address first.
        window = (min(held).address, min(held).address + request.bank_bytes)
    used = sum(buffer.size for buffer in held)
    if request.kind == "allocation" and request.free_bytes is None and window and held:
        gap = out_of_memory.largest_gap(list(held), *window)
        if gap < (request.needed_bytes or 0):
            request = replace(request, free_bytes=window[1] - window[0] - used, largest_block_bytes=gap)
    failure = replace(
        failure,
        cause=request.cause,
        explanation=request.explanation(),
        remedy=request.general_remedy(),
        request=request,
    )
    if (
        window is None
        or request.kind == "circular_buffers"
        or request.memory not in ("L1", "DRAM")
        or failure.snapshot_id is None
    ):
        return failure
    # What the operation allocated before it failed is in no snapshot, and needs room as well.
    unseen = max(0, (request.allocated_bytes or 0) - used)
    chosen = _choose(request, list(held), *window, unseen)
    if chosen is None:
        return replace(
            failure, remedy=f"No set of tensors could be removed to make this fit. {_without_freeing(request)}"
        )
    if not chosen:
        return replace(
            failure,
            remedy=(
                "The report's last snapshot shows enough room, "
                f"so the operation's own buffers took it. {_without_freeing(request)}"
            ),
        )
    rest = [buffer for buffer in held if buffer not in chosen]
    gap = out_of_memory.largest_gap(rest, *window)
    if request.kind == "clash":
        gap = min((buffer.address for buffer in rest), default=window[1]) - window[0]
    proposal = [Removal(**vars(held[buffer]), action=_action(held[buffer], request.memory)) for buffer in chosen]
    target = "free at the bottom of L1" if request.kind == "clash" else "free in one block"
    remedy = (
        f"Take {units.count(len(chosen), 'buffer')} ({units.size(sum(b.size for b in chosen))} per {request.bank}) "
        f"out of {request.memory}. That leaves {units.size(gap)} {target}, which is enough."
    )
    return replace(failure, remedy=remedy, proposal=proposal, gap_after_bytes=gap)


def _choose(request: Request, held: list[Held], low: int, high: int, unseen: int) -> list[Held] | None:
    if request.kind == "allocation":
        return out_of_memory.clearing(held, low, high, (request.needed_bytes or 0) + unseen)
    end, address = request.region_end or 0, request.buffer_address or 0
    if end > high:
        return None
    in_the_way = [buffer for buffer in held if buffer.address < end]
    if any(buffer.address <= address for buffer in held):
        return in_the_way
    # The clashing buffer is the operation's own, so it needs a new place above the circular buffers.
    own_size = min((buffer.address for buffer in held), default=high) - address
    more = out_of_memory.clearing([buffer for buffer in held if buffer.address >= end], end, high, own_size)
    return None if more is None else in_the_way + more


def _without_freeing(request: Request) -> str:
    if request.kind == "clash":
        return "Shrink the program config's block sizes, or write the output to DRAM."
    return (
        f"{'Write the output to DRAM, use' if request.memory == 'L1' else 'Use'} "
        "a smaller data type, or split the work."
    )


def _action(row: Resident, memory: str) -> str:
    name = f"tensor {row.tensor_id}" if row.tensor_id is not None else f"the buffer at {row.address:#x}"
    origin = "before the capture began"
    if row.source:
        origin = f"at {row.source}"
    elif row.made_by:
        origin = f"in operation {row.first_operation_id}"
    if row.is_late:
        # A run that the failure ended cannot show the reads that would have followed.
        return f"Free {name} after {row.last_read}, its last read, unless later code needs it."
    if memory != "L1":
        return f"Free {name}, made {origin}, or keep it on the host until it is needed."
    unless = "" if row.is_input else ", or free it if it is no longer needed"
    return f"Put {name}, made {origin}, in DRAM with memory_config=ttnn.DRAM_MEMORY_CONFIG{unless}."
