"""What to free or move so that a failed request fits."""

from dataclasses import replace

from ttviz_core.basics import units
from ttviz_core.memory import out_of_memory
from ttviz_core.memory.answers.failures import Failure, Removal, Resident
from ttviz_core.memory.answers.request import Request
from ttviz_core.memory.out_of_memory import Held


def explained(failure: Failure, request: Request) -> Failure:
    """The failure with the request's cause and, where its snapshot allows, the buffers to take out."""
    held = {out_of_memory.held(row): row for row in failure.resident}
    window = failure.addresses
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
    if window is None or not held or not _can_freeing_help(request):
        return failure
    # What the operation allocated before it failed is in no snapshot, and needs room as well.
    unseen = max(0, (request.allocated_bytes or 0) - used)
    chosen = _choose(request, list(held), *window, unseen)
    if chosen is None:
        remedy = f"No set of the report's tensors could be removed to make this fit. {_without_freeing(request)}"
        return replace(failure, remedy=remedy)
    if not chosen:
        remedy = (
            "The report's last snapshot does not show what took the room: the operation's own buffers, "
            f"or ones that the report lacks. {_without_freeing(request)}"
        )
        return replace(failure, remedy=remedy)
    rest = [buffer for buffer in held if buffer not in chosen]
    gap = out_of_memory.largest_gap(rest, *window)
    if request.kind == "clash":
        gap = min((buffer.address for buffer in rest), default=window[1]) - window[0]
    can_move = (
        request.kind == "allocation"
        and len(chosen) == 1
        and out_of_memory.gap_after_moving(chosen[0], rest, *window, request.memory)
        >= (request.needed_bytes or 0) + unseen
    )
    proposal = [
        Removal(**vars(held[buffer]), action=_action(held[buffer], request.memory, can_move=can_move))
        for buffer in chosen
    ]
    remedy = _remedy(request, chosen, gap, _reservation(request, list(held), window, unseen), can_move=can_move)
    return replace(failure, remedy=remedy, proposal=proposal, gap_after_bytes=gap)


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


def _remedy(request: Request, chosen: list[Held], gap: int, reservation: str | None, *, can_move: bool) -> str:
    buffers = f"{units.count(len(chosen), 'buffer')} ({units.size(sum(b.size for b in chosen))} per {request.bank})"
    change = f"Free or move {buffers}. Freeing it" if can_move else f"Take {buffers} out of {request.memory}. That"
    room = "free at the bottom of L1" if request.kind == "clash" else "free in one block"
    verdict = f"is enough for {'these circular buffers' if request.kind == 'clash' else 'this buffer'}"
    if reservation:
        verdict = f"should do, though {reservation}"
    return f"{change} leaves {units.size(gap)} {room}, which {verdict}. What the run did not reach may need more."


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


def _action(row: Resident, memory: str, *, can_move: bool) -> str:
    name = f"tensor {row.tensor_id}" if row.tensor_id is not None else f"the buffer at {row.address:#x}"
    origin = "before the capture began"
    if row.source:
        origin = f"at {row.source}"
    elif row.made_by:
        origin = f"in operation {row.first_operation_id}"
    if row.is_late:
        # A run that the failure ended cannot show the reads that would have followed.
        return f"Free {name} after {row.last_read}, its last read, unless later code needs it."
    if can_move:
        elsewhere = "put it in DRAM, or " if memory == "L1" else ""
        return (
            f"Move {name}, made {origin}, with `x = ttnn.move(x)` just before this call, which closes the hole. "
            f"Or {elsewhere}free it if it is no longer needed."
        )
    if memory != "L1":
        return f"Free {name}, made {origin}, or keep it on the host until it is needed."
    when = "" if row.last_read_operation_id is None else f" after {row.last_read}"
    unless = "" if row.is_input else f", or free it{when} if it is no longer needed"
    return f"Put {name}, made {origin}, in DRAM with memory_config=ttnn.DRAM_MEMORY_CONFIG{unless}."
