"""The memory report's operations: the list, one in detail, and the roll-up by source."""

from ttviz_core.basics import module_paths
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Query
from ttviz_core.memory import buffers, memory_db, peaks
from ttviz_core.memory.answers.operations import Inaccuracy, MemoryStates, Operation, OperationCounts, OperationFilter
from ttviz_core.memory.answers.usage import extent, in_order
from ttviz_core.memory.scope import IN_MODULE, IN_SCOPE, HostOperations, module_pattern

_ORDERS = {
    "Call order": "operation_id",
    "L1 peak": "peak_bytes DESC NULLS LAST",
    "Device time": "device_time_us DESC NULLS LAST",
    "Host time": "host_time_us DESC NULLS LAST",
}
_SOURCE_LEVELS = {
    "Line": "source_file, source_function, source_line",
    "Function": "source_file, source_function",
    "File": "source_file",
}
_THIS = "rank = $rank AND operation_id = $id"
_ACCURACY = """
    SELECT rank, operation_id, min(actual_pcc) FILTER (scope = 'local') AS own_pcc,
        min(actual_pcc) FILTER (scope = 'global') AS model_pcc, bool_or(NOT passed) AS is_inaccurate,
        bool_or(scope = 'local' AND passed IS false) AS is_local
    FROM comparisons GROUP BY ALL"""


def counts(scope: HostOperations) -> OperationCounts:
    row = scope.query(
        f"""SELECT
            (SELECT coalesce(list(DISTINCT name ORDER BY name), []) FROM device_operations
                WHERE {IN_SCOPE}) AS device_ops,
            coalesce(list(DISTINCT source_file ORDER BY source_file) FILTER (source_file IS NOT NULL), []) AS files,
            count(*) AS operations, count(*) FILTER (status != 'ok') AS failed, sum(device_time_us) AS device_time_us
        FROM operations WHERE {IN_SCOPE}"""
    ).one()
    inaccurate = scope.query(
        f"""SELECT operation_id, name, if(is_local, own_pcc, model_pcc) AS pcc, is_local
        FROM operations JOIN ({_ACCURACY}) USING (rank, operation_id) WHERE {IN_SCOPE} AND is_inaccurate
        ORDER BY operation_id"""
    ).records(Inaccuracy)
    return OperationCounts(**row, inaccurate=inaccurate)


def modules(scope: HostOperations) -> list[str]:
    """Every module with operations in or under it. Those that stand for all layers come first."""
    innermost = scope.query(
        """SELECT module FROM operations WHERE rank = $rank AND module IS NOT NULL
        GROUP BY module ORDER BY max(operation_id)"""
    ).column()
    return module_paths.choices(innermost)


def bare_listing(scope: HostOperations) -> Query | None:
    """For a large report, the list that can be shown while `listing` is still to be converted."""
    source = scope.database.tables.source_by_role["db"]
    if not memory_db.is_large(source) or scope.database.is_converted("l1_usage"):
        return None
    return scope.query(
        f"""SELECT operation_id, name, _file_line(source_file, source_line) AS source, error
        FROM _calls LEFT JOIN _call_sites USING (rank, operation_id) WHERE {IN_SCOPE} ORDER BY operation_id"""
    )


def listing(scope: HostOperations, wanted: OperationFilter) -> Query:
    return scope.query(
        f"""
        SELECT operation_id, name, module, _file_line(source_file, source_line) AS source, own_pcc, model_pcc,
            device_time_us, peak_bytes, output_shape, array_to_string(device_ops, ', ') AS device_operations,
            host_time_us,
            CASE WHEN status = 'unfinished' THEN 'Never returned' WHEN status = 'failed' THEN coalesce(error, 'Failed')
                WHEN is_local THEN 'Inaccurate by itself' WHEN is_inaccurate THEN 'Inaccurate with earlier errors'
            END AS error
        FROM operations LEFT JOIN ({_ACCURACY}) USING (rank, operation_id)
        LEFT JOIN (SELECT rank, operation_id, peak_bytes FROM l1_usage) USING (rank, operation_id)
        LEFT JOIN (
            SELECT rank, operation_id, list(name ORDER BY step) AS device_ops FROM device_operations GROUP BY ALL
        ) USING (rank, operation_id)
        LEFT JOIN (
            SELECT rank, operation_id, arg_min(coalesce(_dimensions_text(shape), shape_text), slot) AS output_shape
            FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE role = 'output' GROUP BY ALL
        ) USING (rank, operation_id)
        WHERE {IN_SCOPE} AND {IN_MODULE}
            AND contains(lower(concat_ws(' ', name, module, source, source_code, device_operations)), lower($text))
            AND ($device_op::VARCHAR IS NULL OR list_contains(device_ops, $device_op))
            AND ($file::VARCHAR IS NULL OR source_file = $file)
            AND (NOT $only_failed OR status != 'ok' OR is_inaccurate)
            AND ($deallocations OR NOT _is_deallocate(name))
        ORDER BY {_ORDERS[wanted.order]}, operation_id""",
        text=wanted.text.strip(),
        device_op=wanted.device_op,
        file=wanted.file,
        module=module_pattern(wanted.module),
        only_failed=wanted.only_failed,
        deallocations=wanted.deallocations,
    )


def by_source(scope: HostOperations, level: str) -> Query:
    keys = _SOURCE_LEVELS[level]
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
            SELECT rank, first_operation_id AS operation_id, sum(bytes_per_bank) FILTER (memory = 'L1') AS l1,
                sum(bytes_per_bank) FILTER (is_late) AS late, sum(bytes_per_bank) FILTER (memory = 'DRAM') AS dram
            FROM allocations SEMI JOIN _shown_chips USING (rank, memory, device_id)
            SEMI JOIN (FROM _lifetimes WHERE readable_from_seq > first_seq) USING (allocation_id) GROUP BY ALL
        ) USING (rank, operation_id)
        WHERE {IN_SCOPE} AND source_file IS NOT NULL
        GROUP BY {keys} ORDER BY device_time_us DESC NULLS LAST, peak_bytes DESC NULLS LAST, operation_id"""
    )


def one(scope: HostOperations, operation_id: int) -> Operation | None:
    l1 = peaks.l1_usage(scope, operation_id)
    if l1 is None:
        return None
    row = scope.query(
        f"""SELECT rank, operation_id, name, source_file, source_line, source_function, source_code, host_time_us,
            device_time_us, status, error, module,
            (SELECT max(operation_id) FROM operations WHERE rank = $rank AND operation_id < $id) AS previous_id,
            (SELECT min(operation_id) FROM operations WHERE rank = $rank AND operation_id > $id) AS next_id,
            EXISTS (FROM comparisons WHERE {_THIS}) AS has_accuracy,
            (SELECT any_value(stack_trace) FROM stack_traces WHERE {_THIS}) AS stack_trace
        FROM operations WHERE {_THIS}""",
        id=operation_id,
    ).one()
    return Operation(**row, l1=l1, is_dry_run=peaks.is_dry_run(scope))


def before_and_after(scope: HostOperations, operation_id: int) -> list[MemoryStates]:
    snapshots = scope.query(
        """SELECT max(operation_id) FILTER (operation_id < $id) AS "Before",
            max(operation_id) FILTER (operation_id = $id) AS "After"
        FROM _snapshots WHERE rank = $rank""",
        id=operation_id,
    ).one()
    moments = {label: at for label, at in snapshots.items() if at is not None}
    if not moments:
        return []
    used = scope.query("SELECT DISTINCT memory FROM memory_usage WHERE rank = $rank").column()
    found = []
    for memory in in_order({"L1", *used}):
        states = {label: buffers.resident(scope, memory, at) for label, at in moments.items()}
        held = [one for state in states.values() for one in state]
        # DRAM is so large that its buffers would not show against the whole.
        addresses = None if memory == "DRAM" else peaks.address_range(scope, memory)
        scratch, room = None, None
        if memory == "L1":
            scratch, room = _scratch(scope, operation_id), buffers.free_room(scope, max(moments.values()))
        if held or (scratch and addresses):
            found.append(
                MemoryStates(
                    memory=memory,
                    states=states,
                    addresses=addresses or extent(held),
                    scratch=scratch,
                    free_bytes=room["free_bytes"] if room else None,
                    largest_gap_bytes=room["largest_gap_bytes"] if room else None,
                )
            )
    return found


def _scratch(scope: HostOperations, operation_id: int) -> tuple[int, int] | None:
    own = [row for row in circular_buffers(scope, operation_id) if not row["is_borrowed"] and row["address"]]
    if not own:
        return None
    return min(row["address"] for row in own), max(row["address"] + row["bytes_per_core"] for row in own)


def _arguments_of(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        rf"""SELECT name AS argument, value FROM arguments WHERE {_THIS}
        ORDER BY try_cast(regexp_extract(name, '^(?:arg_)?(\d+)$', 1) AS INTEGER) NULLS LAST, name""",
        id=operation_id,
    )


def _tensors_of(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        f"""SELECT role || ' ' || slot AS tensor, tensor_id, written_as,
            coalesce(_dimensions_text(shape), shape_text) AS shape,
            dtype, layout, memory, memory_layout, _dimensions_text(shard_shape) AS shard_shape, size_bytes, address,
            producer_id
        FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE {_THIS} ORDER BY role, slot""",
        id=operation_id,
    )


def _accuracy(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        f"SELECT tensor_id, scope, passed, actual_pcc, desired_pcc FROM comparisons WHERE {_THIS} ORDER BY "
        "tensor_id, scope DESC",
        id=operation_id,
    )


def _linked_ops(scope: HostOperations, operation_id: int) -> Query:
    return scope.query(
        f"""SELECT id, label, device_time_us, bound, cores, flops_pct, dram_pct, advice FROM perf_ops
        WHERE {_THIS} ORDER BY position""",
        id=operation_id,
    )


def _steps(scope: HostOperations, operation_id: int) -> Query:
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


TOPICS = {
    "tensors": _tensors_of,
    "linked_ops": _linked_ops,
    "steps": _steps,
    "arguments": _arguments_of,
    "accuracy": _accuracy,
}


def circular_buffers(scope: HostOperations, operation_id: int) -> list[Row]:
    return scope.query(
        f"""SELECT c.*, d.name FROM circular_buffers c JOIN _launches d USING (rank, operation_id, step)
        WHERE {_THIS} ORDER BY step, slot""",
        id=operation_id,
    ).rows()


def report_details(scope: HostOperations) -> dict[str, Query]:
    return {
        "Config": scope.query(
            "SELECT key, value FROM report_details WHERE origin = 'config' AND rank = $rank ORDER BY key"
        ),
        "Metadata": scope.query("SELECT key, value FROM report_details WHERE origin = 'metadata' ORDER BY key"),
        "Devices": scope.query("SELECT * EXCLUDE (rank) FROM devices WHERE rank = $rank ORDER BY device_id"),
        "Operation history": scope.query("FROM _operation_history"),
    }
