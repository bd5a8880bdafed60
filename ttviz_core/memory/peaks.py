"""How full each memory gets, and how much room it has."""

from dataclasses import replace

from ttviz_core.engine.database import Database
from ttviz_core.memory.answers.usage import L1_BETWEEN, L1Usage, MemoryUse, Peak, in_order
from ttviz_core.memory.scope import HostOperations, hosts, whole

_PEAKS = """
    SELECT p.*, module FROM _peaks_within($first, $last) p LEFT JOIN _operation_modules USING (rank, operation_id)
    WHERE rank = $rank"""


def use(scope: HostOperations) -> MemoryUse:
    found = {peak.memory: peak for peak in scope.query(_PEAKS).records(Peak)}
    between = found.pop(L1_BETWEEN, None)
    if l1 := found.get("L1"):
        found["L1"] = replace(l1, l1=l1_usage(scope, l1.operation_id))
    return MemoryUse({memory: found[memory] for memory in in_order(set(found))}, between, is_dry_run(scope))


def l1_usage(scope: HostOperations, operation_id: int) -> L1Usage | None:
    return scope.query("FROM l1_usage WHERE rank = $rank AND operation_id = $id", id=operation_id).record(L1Usage)


def is_dry_run(scope: HostOperations) -> bool:
    return bool(scope.query("FROM _dry_runs WHERE rank = $rank").rows())


def fullest_host(database: Database, rank: int | None = None) -> HostOperations:
    """The host with the highest L1 peak, unless `rank` names one."""
    if rank is None and len(hosts(database)) > 1:
        ranks = database.query("SELECT rank FROM memory_peaks WHERE memory = 'L1' ORDER BY peak_bytes DESC, rank")
        rank = ranks.column()[0]
    return whole(database, rank)


def capacities(scope: HostOperations) -> dict[str, int]:
    rows = scope.query("FROM _memory_rooms WHERE rank = $rank").rows()
    return {row["memory"]: row["capacity_bytes"] for row in rows}


def address_range(scope: HostOperations, memory: str) -> tuple[int, int] | None:
    """The usable addresses of one bank, where the report gives them."""
    room = scope.query(
        "FROM _memory_rooms WHERE rank = $rank AND memory = $memory AND start_address IS NOT NULL", memory=memory
    ).first()
    return (room["start_address"], room["start_address"] + room["capacity_bytes"]) if room else None
