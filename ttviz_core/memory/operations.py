"""The memory report's operations: the list, one in detail, and the roll-up by source."""

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Query
from ttviz_core.memory import memory_db
from ttviz_core.memory.scope import IN_SCOPE, HostOperations

ORDERS = {
    "Call order": "operation_id",
    "L1 peak": "peak_bytes DESC NULLS LAST",
    "Device time": "device_time_us DESC NULLS LAST",
    "Host time": "host_time_us DESC NULLS LAST",
}
SOURCE_LEVELS = {
    "Line": "source_file, source_function, source_line",
    "Function": "source_file, source_function",
    "File": "source_file",
}
_THIS = "rank = $rank AND operation_id = $id"


def choices(scope: HostOperations) -> Row:
    return scope.query(
        f"""SELECT
            (SELECT coalesce(list(DISTINCT name ORDER BY name), []) FROM device_operations
                WHERE {IN_SCOPE}) AS device_ops,
            coalesce(list(DISTINCT source_file ORDER BY source_file) FILTER (source_file IS NOT NULL), []) AS files,
            count(*) AS operations, count(*) FILTER (status != 'ok') AS failed, sum(device_time_us) AS device_time_us
        FROM operations WHERE {IN_SCOPE}"""
    ).one()


def bare_listing(scope: HostOperations) -> Query | None:
    """For a large report, the list that can be shown while `listing` is still to be converted."""
    source = scope.database.tables.source_by_role["db"]
    if not memory_db.is_large(source) or scope.database.is_converted("l1_usage"):
        return None
    return scope.query(
        f"""SELECT operation_id, name, _file_line(source_file, source_line) AS source, error
        FROM _calls LEFT JOIN _call_sites USING (rank, operation_id) WHERE {IN_SCOPE} ORDER BY operation_id"""
    )


def listing(
    scope: HostOperations,
    *,
    text: str = "",
    device_op: str | None = None,
    file: str | None = None,
    only_failed: bool = False,
    deallocations: bool = True,
    order: str = "Call order",
) -> Query:
    return scope.query(
        f"""
        SELECT operation_id, name, _file_line(source_file, source_line) AS source, device_time_us, peak_bytes,
            output_shape, array_to_string(device_ops, ', ') AS device_operations, host_time_us,
            CASE status WHEN 'unfinished' THEN 'Never returned' WHEN 'failed' THEN coalesce(error, 'Failed') END
                AS error
        FROM operations
        LEFT JOIN (SELECT rank, operation_id, peak_bytes FROM l1_usage) USING (rank, operation_id)
        LEFT JOIN (
            SELECT rank, operation_id, list(name ORDER BY step) AS device_ops FROM device_operations GROUP BY ALL
        ) USING (rank, operation_id)
        LEFT JOIN (
            SELECT rank, operation_id, arg_min(coalesce(_dimensions_text(shape), shape_text), slot) AS output_shape
            FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE role = 'output' GROUP BY ALL
        ) USING (rank, operation_id)
        WHERE {IN_SCOPE}
            AND contains(lower(concat_ws(' ', name, source, source_code, device_operations)), lower($text))
            AND ($device_op::VARCHAR IS NULL OR list_contains(device_ops, $device_op))
            AND ($file::VARCHAR IS NULL OR source_file = $file)
            AND (NOT $only_failed OR status != 'ok') AND ($deallocations OR NOT _is_deallocate(name))
        ORDER BY {ORDERS[order]}, operation_id""",
        text=text.strip(),
        device_op=device_op,
        file=file,
        only_failed=only_failed,
        deallocations=deallocations,
    )


def by_source(scope: HostOperations, level: str) -> Query:
    keys = SOURCE_LEVELS[level]
    code = "any_value(source_code) AS source_code," if level == "Line" else ""
    return scope.query(
        f"""
        SELECT {keys}, count(*) AS calls, sum(device_time_us) AS device_time_us, max(peak_bytes) AS peak_bytes,
            sum(l1)::BIGINT AS l1_allocated_bytes, sum(late)::BIGINT AS late_allocated_bytes,
            sum(dram)::BIGINT AS dram_allocated_bytes,
            sum(host_time_us) AS host_time_us, {code}
            first(operation_id ORDER BY peak_bytes DESC NULLS LAST, operation_id) AS operation_id
        FROM operations LEFT JOIN (SELECT rank, operation_id, peak_bytes FROM l1_usage) USING (rank, operation_id)
        LEFT JOIN (
            SELECT a.rank, first_operation_id AS operation_id, sum(a.bytes_per_bank) FILTER (a.memory = 'L1') AS l1,
                sum(a.bytes_per_bank) FILTER (is_late) AS late, sum(a.bytes_per_bank) FILTER (a.memory = 'DRAM') AS dram
            FROM allocations a JOIN _lifetimes l USING (allocation_id) WHERE readable_from_seq > first_seq GROUP BY ALL
        ) USING (rank, operation_id)
        WHERE {IN_SCOPE} AND source_file IS NOT NULL
        GROUP BY {keys} ORDER BY device_time_us DESC NULLS LAST, peak_bytes DESC NULLS LAST, operation_id"""
    )


def one(scope: HostOperations, operation_id: int) -> Row | None:
    """The operation with its L1 figures and its neighbours. `before_id` is the last snapshot before it."""
    return scope.query(
        f"""SELECT *,
            (SELECT max(operation_id) FROM operations WHERE rank = $rank AND operation_id < $id) AS previous_id,
            (SELECT min(operation_id) FROM operations WHERE rank = $rank AND operation_id > $id) AS next_id,
            (SELECT max(operation_id) FROM _snapshots WHERE rank = $rank AND operation_id < $id) AS before_id,
            EXISTS (FROM _snapshots WHERE {_THIS}) AS has_snapshot,
            (SELECT any_value(stack_trace) FROM stack_traces WHERE {_THIS}) AS stack_trace
        FROM operations LEFT JOIN l1_usage USING (rank, operation_id) WHERE {_THIS}""",
        id=operation_id,
    ).first()


def arguments(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        rf"""SELECT name AS argument, value FROM arguments WHERE {_THIS}
        ORDER BY try_cast(regexp_extract(name, '^(?:arg_)?(\d+)$', 1) AS INTEGER) NULLS LAST, name""",
        id=operation_id,
    )


def tensors(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        f"""SELECT role || ' ' || slot AS tensor, tensor_id, coalesce(_dimensions_text(shape), shape_text) AS shape,
            dtype, layout, memory, memory_layout, _dimensions_text(shard_shape) AS shard_shape, size_bytes, address,
            producer_id
        FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE {_THIS} ORDER BY role, slot""",
        id=operation_id,
    )


def comparisons(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        f"SELECT tensor_id, scope, passed, actual_pcc, desired_pcc FROM comparisons WHERE {_THIS} ORDER BY "
        "tensor_id, scope DESC",
        id=operation_id,
    )


def source_text(scope: HostOperations, path: str | None) -> str | None:
    return next(
        iter(scope.query("SELECT contents FROM source_files WHERE source_file = $path", path=path).column()), None
    )


def steps(scope: HostOperations, operation_id: int) -> Query:
    """The captured graph as an indented list, with the L1 level after each line."""
    return scope.query(
        f"""
        WITH lines AS (
            SELECT step, 0 AS slot, depth, name || if(completed, '', ' (did not finish)') AS event,
                array_to_string([_dimensions_text(t.shape) FOR t IN inputs], ', ')
                    || ' → ' || array_to_string([_dimensions_text(t.shape) FOR t IN outputs], ', ') AS shapes
            FROM _graph_scopes WHERE {_THIS} AND name != ''
            UNION ALL BY NAME
            SELECT step, 0 AS slot, depth, if(kind = 'allocate', 'allocate ', 'free ') || coalesce(memory, 'buffer')
                || if(is_temporary, ' (temporary)', '') AS event, address, bytes_per_bank, size AS size_bytes
            FROM _buffer_events WHERE {_THIS}
            UNION ALL BY NAME
            SELECT coalesce(l.launch_step, l.end_step - 0.5) AS step, slot, l.depth + 1 AS depth,
                kind || if(is_borrowed, ' (over a tensor)', if(is_inferred, ' (inferred)', '')) AS event,
                address, bytes_per_core AS bytes_per_bank, _grid_cores(core_grid) AS cores
            FROM circular_buffers JOIN _launches l USING (rank, operation_id, step) WHERE {_THIS}
        ),
        levels AS (SELECT step, max(buffer_bytes + cb_bytes) AS level FROM _l1_levels WHERE {_THIS} GROUP BY step)
        SELECT repeat('·  ', depth) || event AS event, address, bytes_per_bank, cores, size_bytes,
            level AS l1_level_bytes, shapes
        FROM lines ASOF LEFT JOIN levels ON lines.step::DOUBLE >= levels.step ORDER BY lines.step, slot""",
        id=operation_id,
    )


def circular_buffers(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        f"""SELECT c.*, d.name FROM circular_buffers c JOIN _launches d USING (rank, operation_id, step)
        WHERE {_THIS} ORDER BY step, slot""",
        id=operation_id,
    )


def cb_core_loads(scope: HostOperations, operation_id: int, step: int) -> Query:
    return circular_buffers(scope, operation_id).then(
        """SELECT core_x, core_y, sum(bytes_per_core)::BIGINT AS bytes
        FROM (SELECT DISTINCT slot, bytes_per_core, core_x, core_y FROM this, unnest(core_grid) AS grids(r),
            range(r[1], r[3] + 1) AS xs(core_x), range(r[2], r[4] + 1) AS ys(core_y)
            WHERE step = $step AND NOT is_borrowed)
        GROUP BY ALL""",
        step=step,
    )


def core_loads(scope: HostOperations, operation_id: int, *, address: int | None = None) -> Query:
    """L1 bytes on each core after an operation: of all buffers, or of the one at `address`."""
    return scope.query(
        """SELECT core_x, core_y, max(bytes)::BIGINT AS bytes FROM (
            SELECT device_id, core_x, core_y, sum(chunk_bytes) AS bytes FROM core_allocations
            WHERE rank = $rank AND $id BETWEEN first_operation_id AND last_operation_id AND memory = 'L1'
                AND ($address::BIGINT IS NULL OR address = $address)
            GROUP BY ALL
        ) GROUP BY ALL""",
        id=operation_id,
        address=address,
    )


def report_details(scope: HostOperations) -> dict[str, Query]:
    return {
        "Config": scope.query(
            "SELECT key, value FROM report_details WHERE origin = 'config' AND rank = $rank ORDER BY key"
        ),
        "Metadata": scope.query("SELECT key, value FROM report_details WHERE origin = 'metadata' ORDER BY key"),
        "Devices": scope.query("SELECT * EXCLUDE (rank) FROM devices WHERE rank = $rank ORDER BY device_id"),
        "Operation history": scope.query("FROM _operation_history"),
    }
