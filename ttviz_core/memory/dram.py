"""Splits the DRAM peak by role, and works out how far a KV cache could grow."""

import math

from ttviz_core.basics.answer import Row
from ttviz_core.basics.hardware import TILE
from ttviz_core.memory.answers.dram import ROLE_LABELS, CacheRoom, DramRoles, KvCache
from ttviz_core.memory.answers.usage import MemoryUse, Peak
from ttviz_core.memory.buffers import FULLEST_DEVICE_THEN
from ttviz_core.memory.scope import HostOperations

_AT_PEAK = f"""(
    FROM allocations WHERE rank = $rank AND memory = $memory AND device_id = {FULLEST_DEVICE_THEN}
        AND $id BETWEEN first_operation_id AND last_operation_id
)"""
# A cache is users × heads × tokens × head size, or if paged, blocks × heads × tokens of a block × head size.
_CACHES = f"""
    SELECT bytes_per_bank, shape[1] AS slots, shape[3] AS length
    FROM {_AT_PEAK} JOIN tensors USING (rank, tensor_id)
    WHERE role = 'cache' AND len(shape) = 4 AND list_min(shape) > 0 ORDER BY slots * length DESC, allocation_id"""
# Calls named `paged` serve plain caches too. Only a page table tells: whole numbers, with a row for each user.
_PAGED_USERS = """
    WITH readers AS (
        SELECT DISTINCT rank, operation_id
        FROM _allocation_uses JOIN _snapshots USING (rank, seq)
        SEMI JOIN (FROM allocations WHERE role = 'cache') USING (allocation_id) WHERE rank = $rank
    )
    SELECT max(shape[1])
    FROM readers JOIN _input_tensors USING (rank, operation_id) JOIN tensors USING (rank, tensor_id)
    WHERE len(shape) = 2 AND contains(dtype, 'INT')"""
_BASIS = (
    "An estimate: the free DRAM, divided by what the cache takes for each token. It counts only the layers and "
    "tensors that the report shows, and leaves no room for a trace region or a longer prefill."
)


def roles(scope: HostOperations, use: MemoryUse) -> DramRoles | None:
    peak = use.peaks.get("DRAM")
    if peak is None or not peak.peak_bytes:
        return None
    held = scope.query(
        f"SELECT coalesce(role, 'unknown') AS role, sum(bytes_per_bank)::BIGINT AS size FROM {_AT_PEAK} GROUP BY ALL",
        memory="DRAM",
        id=peak.operation_id,
    )
    sizes = dict.fromkeys(ROLE_LABELS, 0) | {row["role"]: row["size"] for row in held.rows()}
    banks = scope.query("SELECT max(banks) FROM _bank_rules WHERE rank = $rank AND memory = 'DRAM'").column()[0]
    free = None if peak.capacity_bytes is None else max(0, peak.capacity_bytes - peak.peak_bytes)
    return DramRoles(
        rank=scope.rank,
        operation_id=peak.operation_id,
        bytes_per_bank=sizes,
        banks=banks,
        free_bytes=free,
        footing="lower bound" if peak.is_lower_bound else "inferred",
        kv_cache=_kv_cache(scope, use, sizes["activation"], free) if sizes["cache"] else None,
    )


def _kv_cache(scope: HostOperations, use: MemoryUse, activations: int, free: int | None) -> KvCache | None:
    peak = use.peaks["DRAM"]
    caches = scope.query(_CACHES, memory="DRAM", id=peak.operation_id).rows()
    if not caches:
        return None
    paged_users = scope.query(_PAGED_USERS).column()[0]
    tokens, batch = caches[0]["slots"] * caches[0]["length"], paged_users or caches[0]["slots"]
    room, basis = None, _BASIS
    if scope.query("FROM errors WHERE rank = $rank").rows() or _is_unfinished(scope):
        basis = "The run did not finish, so it cannot show what would fit."
    elif free is None:
        basis = "The report does not say how large DRAM is, so it cannot show what would fit."
    elif peak.is_lower_bound:
        basis = "Some tensors in DRAM are of unknown size, so the report cannot show what would fit."
    else:
        room = _room(caches, tokens, batch, activations, free, use.peaks.get("L1"))
    return KvCache(
        tensors=len(caches),
        is_paged=bool(paged_users),
        tokens=tokens,
        batch=batch,
        context=tokens // batch,
        room=room,
        basis=basis,
    )


def _is_unfinished(scope: HostOperations) -> bool:
    return bool(scope.query("FROM _calls WHERE rank = $rank AND status = 'unfinished'").rows())


def _room(caches: list[Row], tokens: int, batch: int, activations: int, free: int, l1: Peak | None) -> CacheRoom:
    per_token = math.fsum(cache["bytes_per_bank"] / (cache["slots"] * cache["length"]) for cache in caches)
    # Each further user brings activations too, which a longer context does not.
    per_user = (sum(cache["bytes_per_bank"] for cache in caches) + activations) / batch
    more_tokens = int(free / per_token)
    return CacheRoom(
        tokens=tokens + more_tokens,
        context=tokens // batch + more_tokens // batch // TILE * TILE,
        batch=batch + int(free / per_user),
        l1_batch=max(batch, int(batch * 100 / l1.full_pct)) if l1 and l1.full_pct else None,
    )
