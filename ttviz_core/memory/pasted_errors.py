"""Whether a pasted error can be the one that a report lost."""

from ttviz_core.basics import units
from ttviz_core.memory import out_of_memory
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.request import Request

# A snapshot is taken after the call before. Since then Python may have freed tensors, and the call made its own.
_LEAST_KEPT_SHARE = 0.5
_OWN_SHARE_OF_BANK = 0.1
_OWN_L1_BUFFERS = 4


def can_be_checked(request: Request) -> bool:
    """False for an error that says nothing that a snapshot could contradict."""
    if request.can_never_fit and request.bank_bytes is None:
        return False
    if request.kind == "allocation":
        return request.memory in ("L1", "L1_SMALL", "DRAM") and request.needed_bytes is not None
    return request.kind in ("clash", "circular_buffers") and request.region_end is not None


def contradiction(request: Request, state: Failure) -> str | None:
    """Why the error cannot have come from memory as `state` shows it. None if it can."""
    if state.addresses is None:
        return None
    low, high = state.addresses
    if request.kind == "clash":
        return _about_clash(request, state, low, high)
    if request.kind != "allocation":
        return None
    memory, bank = request.memory, request.bank
    if request.bank_bytes is not None and request.bank_bytes != high - low:
        return f"its chip has {request.bank_bytes:,} bytes of {memory} per {bank}, and the report's has {high - low:,}"
    if state.snapshot_id is None:
        return None
    used, needed = sum(row.bytes_per_bank for row in state.resident), request.needed_bytes or 0
    own = max(used, _OWN_SHARE_OF_BANK * (high - low), 0 if memory == "DRAM" else _OWN_L1_BUFFERS * needed)
    if request.allocated_bytes is None:
        gap = out_of_memory.largest_gap([out_of_memory.held(row) for row in state.resident], low, high)
        if needed + own <= gap:
            return (
                f"it found no room for {units.size(needed)} of {memory} per {bank}, "
                f"and the report has {units.size(gap)} free"
            )
    elif not _LEAST_KEPT_SHARE * used <= request.allocated_bytes <= used + own:
        return (
            f"it has {units.size(request.allocated_bytes)} of {memory} in use per {bank}, "
            f"and the report has {units.size(used)}"
        )
    return None


def _about_clash(request: Request, state: Failure, low: int, high: int) -> str | None:
    address = request.buffer_address
    if address is None:
        return None
    addresses = [row.address for row in state.resident]
    # Below every tensor of the snapshot, it can be one that the call itself made.
    if address in addresses or low <= address < min(addresses, default=high):
        return None
    return f"it names an L1 buffer at address {address:#x}, and the report has none there"
