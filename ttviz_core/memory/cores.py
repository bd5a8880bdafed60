"""How L1 is loaded, core by core."""

from ttviz_core.memory import buffers, operations
from ttviz_core.memory.answers.operations import CoreContent
from ttviz_core.memory.answers.usage import CoreLoads
from ttviz_core.memory.scope import HostOperations

_TENSORS = """
    SELECT core_x, core_y, max(bytes)::BIGINT AS bytes FROM (
        SELECT device_id, core_x, core_y, sum(chunk_bytes) AS bytes FROM core_allocations
        WHERE rank = $rank AND $id BETWEEN first_operation_id AND last_operation_id AND memory = 'L1'
            AND ($address::BIGINT IS NULL OR address = $address)
        GROUP BY ALL
    ) GROUP BY ALL"""
_CIRCULAR_BUFFERS = """
    SELECT core_x, core_y, sum(bytes_per_core)::BIGINT AS bytes FROM (
        SELECT DISTINCT slot, bytes_per_core, core_x, core_y
        FROM circular_buffers, unnest(core_grid) AS grids(r),
            range(r[1], r[3] + 1) AS xs(core_x), range(r[2], r[4] + 1) AS ys(core_y)
        WHERE rank = $rank AND operation_id = $id AND step = $step AND NOT is_borrowed
    ) GROUP BY ALL"""


def contents(scope: HostOperations, operation_id: int) -> dict[str, CoreContent]:
    found = {"All L1 tensors after the operation": CoreContent(scope.rank, operation_id)}
    for held in buffers.resident(scope, "L1", operation_id):
        name = "Buffer" if held.tensor_id is None else f"Tensor {held.tensor_id}, {held.shape}"
        found[f"{name} at {held.address:#x}"] = CoreContent(scope.rank, operation_id, address=held.address)
    launches = {row["step"]: row for row in operations.circular_buffers(scope, operation_id)}
    for number, (step, launch) in enumerate(launches.items(), 1):
        mark = " (inferred)" if launch["is_inferred"] else ""
        label = f"Circular buffers of launch {number}: {launch['name']}{mark}"
        found[label] = CoreContent(scope.rank, operation_id, step=step)
    return found


def loads(scope: HostOperations, content: CoreContent) -> CoreLoads | None:
    sql = _TENSORS if content.step is None else _CIRCULAR_BUFFERS
    table = scope.query(sql, id=content.operation_id, address=content.address, step=content.step).table()
    if not table:
        return None
    grid = scope.query("SELECT grid_x, grid_y FROM _l1_window WHERE rank = $rank").first() or {}
    return CoreLoads(table, (grid.get("grid_x"), grid.get("grid_y")))


def placement(scope: HostOperations, memory: str | None, address: int | None, since: int | None) -> CoreLoads | None:
    """Where one buffer lay after operation `since`. Only L1 is on the cores."""
    if memory != "L1" or since is None:
        return None
    return loads(scope, CoreContent(scope.rank, since, address=address))
