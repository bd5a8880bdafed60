"""Accounts of failed runs: what went wrong, what was in memory, and what to change."""

from dataclasses import replace

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.memory import buffers, error_messages, freeing, out_of_memory, pasted_errors, peaks, proposals
from ttviz_core.memory.answers.failures import Failure, Resident
from ttviz_core.memory.answers.request import Request
from ttviz_core.memory.answers.usage import Allocation, extent
from ttviz_core.memory.fixing import plan
from ttviz_core.memory.replay import replayer
from ttviz_core.memory.scope import HostOperations

_FAILED = """
    SELECT operation_id, operation_name AS name, error_type, message, full_message,
        _file_line(source_file, source_line) AS source, module
    FROM errors LEFT JOIN operations USING (rank, operation_id) WHERE rank = $rank
    UNION ALL
    SELECT operation_id, name, 'unfinished', NULL, NULL, _file_line(source_file, source_line), module
    FROM operations WHERE rank = $rank AND status = 'unfinished'
    ORDER BY operation_id NULLS LAST LIMIT 20"""


def recorded(scope: HostOperations) -> list[Failure]:
    failures = []
    for error in scope.query(_FAILED).rows():
        failures += [_account(scope, error, request) for request in _requests(error)] or [_account(scope, error, None)]
    return failures


def replayed(scope: HostOperations) -> replayer.Replayer:
    """The host's requests, up to the first that the allocator refused, or with a dry capture to the end."""
    states = (
        _at_failure(scope, error, request) for error in scope.query(_FAILED).rows() for request in _requests(error)
    )
    return replayer.of(scope, next(filter(replayer.can_replay, states), None))


def pasted(message: str, scope: HostOperations | None = None) -> list[Failure]:
    """One failure for each error in the text. One that fits takes the place of a message that the report lost."""
    requests = error_messages.parse(message)
    if not requests:
        raise ReportError(
            "That text holds no TT-NN memory error that ttviz knows. Paste the lines after TT_FATAL or TT_THROW, "
            "such as the one that starts with 'Out of Memory' or 'Statically allocated'."
        )
    errors = scope.query(_FAILED).rows() if scope else []
    failures = []
    for number, request in enumerate(requests, 1):
        failure = _matched(scope, errors, request, message) if scope else _alone(request)
        if len(requests) > 1:
            failure = replace(failure, headline=f"Error {number} of {len(requests)}. {failure.headline}")
        failures.append(failure)
    return failures


def _matched(scope: HostOperations, errors: list[Row], request: Request, message: str) -> Failure:
    """A lost message that is restored leaves `errors`, so that no second one takes its place."""
    for error in errors:
        for own in _requests(error):
            if _is_same(request, own):
                return _account(scope, error, own)
    lost = next(filter(_lacks_message, errors), None)
    if lost is None:
        return _alone(request, "The message does not fit this report, which records no such failure.")
    if not pasted_errors.can_be_checked(request):
        return _alone(request, "The report cannot confirm that this message is from its run.")
    state = _at_failure(scope, lost, request)
    if reason := pasted_errors.contradiction(request, state):
        return _alone(request, f"The message does not fit this report: {reason}.")
    errors.remove(lost)
    headline = f"{state.headline} The report lost its message, and nothing in it contradicts the pasted one."
    return proposals.explained(scope, replace(state, headline=headline, message=message), request)


def _is_same(pasted: Request, own: Request) -> bool:
    """A shortened message is the same if all that it does say agrees."""
    derived = ("is_needed_a_bound", "needed_bytes") if pasted.is_needed_a_bound else ()
    return all(value in (None, vars(own)[name]) for name, value in vars(pasted).items() if name not in derived)


def _alone(request: Request, caveat: str = "") -> Failure:
    return Failure(
        cause=request.cause,
        headline=f"{caveat} From the message alone:".lstrip(),
        explanation=request.explanation(),
        remedy=request.general_remedy(),
        request=request,
        memory=request.memory,
    )


def _requests(error: Row) -> list[Request]:
    return error_messages.parse(error["full_message"] or "")


def _lacks_message(error: Row) -> bool:
    return error["error_type"] == "incomplete_operation" or not error["message"]


def _call(error: Row) -> str:
    return ", ".join(filter(None, (error["name"], error["source"]))) or "an unnamed operation"


def _in_module(error: Row) -> str:
    return f" in {error['module']}" if error["module"] else ""


def _at_failure(scope: HostOperations, error: Row, request: Request | None) -> Failure:
    """The error as it stands, with what was in memory then."""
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
    resident = _resident(scope, buffers.resident(scope, memory, snapshot_id), inputs, operation_id)
    call = _call(error)
    return Failure(
        cause="other",
        headline=f"Operation {operation_id} ({call}){_in_module(error)} failed."
        if operation_id is not None
        else f"A call to {call} failed.",
        explanation=": ".join(filter(None, (error["error_type"], error["message"]))),
        remedy="This is no memory error that ttviz knows. Check the call's arguments against the message.",
        operation_id=operation_id,
        message=error["full_message"],
        request=request,
        memory=memory,
        snapshot_id=snapshot_id,
        resident=resident,
        addresses=_usable_addresses(scope, memory, request, resident),
    )


def _resident(
    scope: HostOperations, held: list[Allocation], inputs: list[int], failed_id: int | None
) -> list[Resident]:
    """The run cannot show the reads that would have followed, so where the source tells, it decides what is late."""
    spare = [one for one in held if one.address not in inputs and one.role not in ("weight", "cache")]
    advice = freeing.advise(scope, spare, failed_id)
    resident = []
    for one in held:
        free = advice.get(one.allocation_id)
        is_late, how = False, None
        if free and free.is_safe is not False:
            is_late, how = bool(free.is_safe or one.is_late), free.how
        resident.append(
            Resident(**vars(replace(one, is_late=is_late)), is_input=one.address in inputs, how_to_free=how)
        )
    return resident


def _usable_addresses(
    scope: HostOperations, memory: str, request: Request | None, resident: list[Resident]
) -> tuple[int, int] | None:
    whole = peaks.address_range(scope, memory)
    if memory != "DRAM" or request is None or not request.bank_bytes:
        return whole
    size = request.bank_bytes
    if whole and not whole[1] / 2 < size <= whole[1]:
        return whole
    # Reports do not say where DRAM's allocator starts. It has the top of the bank, unless a trace region takes that.
    starts = [whole[1] - size] if whole else []
    if resident:
        lowest, top = extent(resident)
        starts = [min([*starts, lowest])]
        # With a trace region, the message's largest free block may lie at either end and so tell the start.
        if (largest := request.largest_block_bytes) is not None:
            held = [out_of_memory.held(row) for row in resident]
            starts = [
                start
                for start in (starts[0], lowest - largest, top + largest - size)
                if max(0, top - size) <= start <= starts[0]
                and out_of_memory.largest_gap(held, start, start + size) == largest
            ] or starts
    return (starts[0], starts[0] + size) if starts else None


def _account(scope: HostOperations, error: Row, request: Request | None) -> Failure:
    failure = _at_failure(scope, error, request)
    if request:
        return _with_the_patch(scope, failure, proposals.explained(scope, failure, request))
    if error["error_type"] == "unfinished":
        return replace(
            failure,
            cause="unfinished",
            headline=f"The run stopped inside operation {failure.operation_id} ({_call(error)}){_in_module(error)}.",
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


def _with_the_patch(scope: HostOperations, state: Failure, failure: Failure) -> Failure:
    """`ttviz fix` is about the first request that was refused."""
    if not replayer.can_replay(state):
        return failure
    first = replayed(scope)
    offer = plan.of(scope, first).offer() if replayer.of(scope, state) is first else None
    if offer is None:
        return failure
    by_hand = f" Or, by hand and for this request alone: {failure.remedy}" if failure.proposal else ""
    return replace(failure, remedy=offer + by_hand)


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
