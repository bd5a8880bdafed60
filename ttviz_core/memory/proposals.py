"""What to free or move so that a failed request fits."""

from dataclasses import replace

from ttviz_core.basics import units
from ttviz_core.memory import fellows, out_of_memory
from ttviz_core.memory.answers.failures import Failure, Removal, Resident
from ttviz_core.memory.answers.request import Request
from ttviz_core.memory.out_of_memory import Held
from ttviz_core.memory.replay.playback import Outcome
from ttviz_core.memory.replay.program import Launch
from ttviz_core.memory.replay.trials import Trials
from ttviz_core.memory.scope import HostOperations


def explained(scope: HostOperations, failure: Failure, request: Request) -> Failure:
    """The failure with the request's cause and, where its snapshot allows, the buffers to take out."""
    state, window = failure, failure.addresses
    layout = [out_of_memory.held(row) for row in failure.resident]
    used = sum(buffer.size for buffer in layout)
    if request.kind == "allocation" and request.free_bytes is None and window and layout:
        gap = out_of_memory.largest_gap(layout, *window)
        if gap < (request.needed_bytes or 0):
            request = replace(request, free_bytes=window[1] - window[0] - used, largest_block_bytes=gap)
    failure = replace(
        failure,
        cause=request.cause,
        explanation=request.explanation(),
        remedy=request.general_remedy(),
        request=request,
    )
    if window is None or not layout or not _can_freeing_help(request):
        return failure
    # What the operation allocated before it failed is in no snapshot, and needs room as well.
    unseen = max(0, (request.allocated_bytes or 0) - used)
    trials = Trials(scope, state, _last_requests(request, layout, window, unseen))
    failure = replace(failure, resident=trials.resident)
    held = {out_of_memory.held(row): row for row in failure.resident}
    chosen = _choose(request, list(held), *window, unseen)
    if chosen == []:
        remedy = (
            "The report's last snapshot does not show what took the room: the operation's own buffers, "
            f"or ones that the report lacks. {_without_freeing(request)}"
        )
        return replace(failure, remedy=remedy)
    rows = trials.sufficient([held[buffer] for buffer in chosen]) if chosen else None
    if rows is None:
        remedy = f"No set of the report's tensors could be removed to make this fit. {_without_freeing(request)}"
        return replace(failure, remedy=remedy)
    outcome = trials.without(rows)
    can_move = request.kind == "allocation" and len(rows) == 1 and trials.does_moving_help(rows[0])
    actions = _actions(rows, request.memory, can_move=can_move)
    proposal = [Removal(**vars(row), action=actions[row.allocation_id]) for row in rows]
    reservation = _reservation(request, layout, window, 0 if trials.is_whole_run(rows) else unseen)
    sentences = (
        _remedy(request, rows, outcome.room_at_failure or 0, reservation, can_move=can_move),
        _afterwards(outcome) if trials.is_continued(rows) else "What the run did not reach may need more.",
        _sooner_frees(trials, rows, request),
    )
    remedy = " ".join(filter(None, sentences))
    return replace(failure, remedy=remedy, proposal=proposal, gap_after_bytes=outcome.room_at_failure)


def _last_requests(request: Request, held: list[Held], window: tuple[int, int], unseen: int) -> list[int | Launch]:
    """What the failed call asked for, as far as its message and the snapshot tell."""
    if request.kind == "allocation":
        return [(request.needed_bytes or 0) + unseen]
    own_size = min(buffer.address for buffer in held) - (request.buffer_address or 0)
    launch = Launch((request.region_end or 0) - window[0])
    return [own_size, launch] if own_size > 0 else [launch]


def _can_freeing_help(request: Request) -> bool:
    if request.kind == "clash":
        return request.region_end is not None and request.buffer_address is not None
    return (
        request.kind == "allocation"
        and request.memory in ("L1", "DRAM")
        and request.needed_bytes is not None
        and request.cause != "reserved"
        and not request.can_never_fit
    )


def _reservation(request: Request, held: list[Held], window: tuple[int, int], unseen: int) -> str | None:
    """Why the snapshot cannot prove that a change is enough."""
    if unseen:
        return f"the report does not show where another {units.size(unseen)} in use lay"
    if request.is_needed_a_bound:
        return "the message does not give the exact size"
    if request.largest_block_bytes not in (None, out_of_memory.largest_gap(held, *window)):
        return "the report's last snapshot differs from what the message describes"
    return None


def _remedy(request: Request, chosen: list[Resident], gap: int, reservation: str | None, *, can_move: bool) -> str:
    size = units.size(sum(row.bytes_per_bank for row in chosen))
    buffers = f"{units.count(len(chosen), 'buffer')} ({size} per {request.bank})"
    change = f"Free or move {buffers}. Freeing it" if can_move else f"Take {buffers} out of {request.memory}. That"
    if not can_move and all(buffer.is_late for buffer in chosen):
        change = f"Free {buffers} that the run no longer reads. That"
    room = "free at the bottom of L1" if request.kind == "clash" else "free in one block"
    verdict = f"is enough for {'these circular buffers' if request.kind == 'clash' else 'this buffer'}"
    if reservation:
        verdict = f"should do, though {reservation}"
    return f"{change} leaves {units.size(gap)} {room}, which {verdict}."


def _afterwards(outcome: Outcome) -> str:
    if outcome.stop:
        return f"By the dry capture it is not enough for the whole run: {outcome.stop}."
    return "By the dry capture, the rest of the run shows no further lack of room."


def _sooner_frees(trials: Trials, chosen: list[Resident], request: Request) -> str | None:
    """Buffers that were spent before a chosen one was made. Without them it would have had a better place."""
    made_id = min((row.first_operation_id for row in chosen if not row.is_late), default=0)
    spent = [row for row in trials.resident if row.is_late and (row.last_read_operation_id or 0) < made_id]
    if not spent or (trials.is_whole_run(spent) and not trials.without(spent).request_fits):
        return None
    verb = "is also" if trials.is_whole_run(spent) else "may also be"
    largest = max(spent, key=lambda row: (row.bytes_per_bank, -row.first_operation_id))
    return (
        f"It {verb} enough to free the {units.size(sum(row.bytes_per_bank for row in spent))} per {request.bank} "
        f"that the run no longer reads, starting with {largest.label}: free it {largest.how_to_free}."
    )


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


def _actions(chosen: list[Resident], memory: str, *, can_move: bool) -> dict[int, str]:
    """By allocation. The same tensor of several layers is changed in one place, so those share their words."""
    actions: dict[int, str] = {}
    for is_late in (True, False):
        for group in fellows.grouped(row for row in chosen if row.is_late == is_late):
            action = _action(group[0], fellows.name(group), memory, can_move=can_move)
            actions |= {row.allocation_id: action for row in group}
    return actions


def _action(row: Resident, name: str, memory: str, *, can_move: bool) -> str:
    if row.is_late:
        return f"Free {name} {row.how_to_free}."
    made = f"{name}, made {_origin(row)},"
    if row.role in ("weight", "cache") or row.is_input:
        or_free = ""
    elif row.how_to_free:
        or_free = f" Or free it {row.how_to_free}."
    else:
        or_free = " Or free it if it is no longer needed." if row.last_read_operation_id is None else ""
    if can_move:
        or_put = " Or put it in DRAM." if memory == "L1" else ""
        return f"Move {made} with `x = ttnn.move(x)` just before this call, which closes the hole.{or_put}{or_free}"
    if memory == "L1":
        return f"Put {made} in DRAM with memory_config=ttnn.DRAM_MEMORY_CONFIG.{or_free}"
    if row.role == "cache":
        return f"Shrink {made} with a shorter context, a smaller batch or a smaller data type."
    return f"Keep {made} on the host until it is needed.{or_free}"


def _origin(row: Resident) -> str:
    if row.written_at or row.source:
        return f"at {row.written_at or row.source}"
    return f"in operation {row.first_operation_id}" if row.made_by else "before the capture began"
