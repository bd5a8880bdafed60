"""What fills memory: use over the run, the address map and single buffers."""

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database, Query
from ttviz_core.memory import peaks
from ttviz_core.memory.answers.usage import L1_PARTS, Allocation, Use
from ttviz_core.memory.scope import IN_MODULE, IN_SCOPE, LIVE_IN_SCOPE, HostOperations, module_pattern

# More marks than this make a browser slow, and are finer than its pixels.
MAX_POINTS = 1500
_THINNED_POINTS = 500
MAX_RECTANGLES = 4000

_DESCRIBED = "allocations JOIN _allocation_details USING (allocation_id)"
_FULLEST_DEVICE = "device_id = (SELECT device_id FROM _shown_chips WHERE rank = $rank AND memory = $memory)"
_L1_PEAK = "SELECT operation_id FROM _peaks_within($first, $last) WHERE rank = $rank AND memory = 'L1'"
FULLEST_DEVICE_THEN = (
    "(SELECT device_id FROM _fullest_chips WHERE rank = $rank AND memory = $memory AND operation_id = $id)"
)


def usage(scope: HostOperations, memory: str) -> Query:
    """Use per operation. Long runs are thinned to the highest operation of each stretch, so peaks stay."""
    levels = f"""SELECT operation_id, level, level AS resident_bytes FROM _memory_levels
        WHERE {IN_SCOPE} AND memory = $memory"""
    if memory == "L1":
        levels = f"""SELECT operation_id, level, {", ".join(L1_PARTS)}
            FROM _memory_levels JOIN l1_usage USING (rank, operation_id)
            WHERE {IN_SCOPE} AND memory = 'L1' AND (level > 0 OR NOT is_scratch_only)"""
    return scope.query(
        f"""SELECT * EXCLUDE (stretch) FROM (
            SELECT l.*, name, count(*) OVER () AS operations,
                row_number() OVER (ORDER BY operation_id)
                    // if(operations <= {MAX_POINTS}, 1, operations // {_THINNED_POINTS} + 1) AS stretch
            FROM ({levels}) l JOIN (FROM _calls WHERE rank = $rank) USING (operation_id)
        ) QUALIFY row_number() OVER (PARTITION BY stretch ORDER BY level DESC, operation_id) = 1
        ORDER BY operation_id""",
        memory=memory,
    )


def address_regions(scope: HostOperations, memory: str) -> dict[str, tuple[int, int]]:
    """Address ranges worth a chart, best first. They split in two around a void that would fill most of it."""
    row = scope.query(
        f"""SELECT min(address) AS low, max(top) AS high, arg_max([below, address], address - below) AS void FROM (
            SELECT address, address + bytes_per_bank AS top,
                max(address + bytes_per_bank) OVER (ORDER BY address ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
                    AS below
            FROM allocations WHERE {LIVE_IN_SCOPE} AND memory = $memory)""",
        memory=memory,
    ).one()
    whole = peaks.address_range(scope, memory)
    if row["low"] is None:
        return {"All": whole} if whole else {}
    regions = {"Tensors": (row["low"], row["high"])}
    if row["void"] and row["void"][1] - row["void"][0] > 0.6 * (row["high"] - row["low"]):
        regions = {"Low": (row["low"], row["void"][0]), "High": (row["void"][1], row["high"])}
    return regions | {"All": whole or (row["low"], row["high"])}


def address_map(scope: HostOperations, memory: str, low: int, high: int) -> Query:
    """Rectangles of address against operation. Past `MAX_RECTANGLES`, those that share their pixels are merged."""
    rectangles = f"""
        SELECT allocation_id, tensor_id, address, address + bytes_per_bank AS top, memory_layout, is_late, shape,
            made_by, source, written_as,
            greatest(first_operation_id, $first) AS first_id, least(last_operation_id, $last) AS last_id,
            false AS is_scratch
        FROM {_DESCRIBED} WHERE {LIVE_IN_SCOPE} AND memory = $memory AND {_FULLEST_DEVICE}
        UNION ALL BY NAME
        SELECT operation_id AS first_id, operation_id AS last_id, min(address) AS address,
            max(address + bytes_per_core) AS top,
            true AS is_scratch, false AS is_late,
            if(bool_or(is_inferred), 'Circular buffers (inferred)', 'Circular buffers') AS made_by
        FROM circular_buffers WHERE {IN_SCOPE} AND $memory = 'L1' AND NOT is_borrowed GROUP BY operation_id"""
    return scope.query(
        f"""
        WITH shown AS (FROM ({rectangles}) WHERE top > $low AND address < $high),
        grid AS (
            SELECT count(*) > {MAX_RECTANGLES} AS is_coarse,
                if(is_coarse, ($last - $first) // 150 + 1, 1) AS columns,
                if(is_coarse, ($high - $low) // 80 + 1, 1) AS rows
            FROM shown
        )
        SELECT biggest.* REPLACE (low AS address, high AS top, from_id AS first_id, to_id AS last_id), merged FROM (
            SELECT arg_max(shown, (top - address, -first_id, address)) AS biggest,
                min(address) AS low, max(top) AS high, min(first_id) AS from_id, max(last_id) AS to_id,
                count(*) AS merged
            FROM shown, grid
            GROUP BY first_id // columns, CASE WHEN last_id - first_id >= columns THEN last_id // columns END,
                address // rows, is_late, is_scratch, CASE WHEN NOT is_coarse THEN allocation_id END
        ) ORDER BY from_id, low, to_id, high, biggest.allocation_id""",
        memory=memory,
        low=low,
        high=high,
    )


def tightest(scope: HostOperations, limit: int) -> Query:
    return scope.query(
        f"""SELECT operation_id, name, module, _file_line(source_file, source_line) AS source, peak_bytes,
            peak_pct AS of_l1_pct,
            {", ".join(L1_PARTS)}, is_inferred, largest_gap_bytes, fragmentation_pct
        FROM l1_usage JOIN operations USING (rank, operation_id)
        LEFT JOIN (
            SELECT rank, operation_id, min(largest_gap_bytes) AS largest_gap_bytes,
                max(fragmentation_pct) AS fragmentation_pct
            FROM l1_free GROUP BY ALL
        ) USING (rank, operation_id)
        WHERE {IN_SCOPE} ORDER BY peak_bytes DESC NULLS LAST, circular_buffer_bytes DESC, operation_id LIMIT $limit""",
        limit=limit,
    )


def listing(
    scope: HostOperations, memory: str, *, text: str = "", only: str | None = None, module: str | None = None
) -> Query:
    """`only` is `late` or `never read`. Late buffers that span the L1 peak come first, then the largest."""
    peak = scope.query(_L1_PEAK).first() if memory == "L1" else None
    return scope.query(
        f"""SELECT allocation_id, bytes_per_bank, written_as, module, role, tensor_id, shape, dtype, memory_layout,
            made_by, source, written_at,
            first_operation_id, last_read_operation_id, last_read_source, last_operation_id, is_late, is_never_read,
            $peak::BIGINT BETWEEN first_operation_id AND last_operation_id AS spans_peak, address,
            is_preloaded, rank, device_id, memory
        FROM {_DESCRIBED}
        WHERE {LIVE_IN_SCOPE} AND memory = $memory AND {_FULLEST_DEVICE} AND {IN_MODULE}
            AND CASE $only::VARCHAR WHEN 'late' THEN is_late WHEN 'never read' THEN is_never_read ELSE true END
            AND contains(lower(concat_ws(
                ' ', shape, dtype, memory_layout, made_by, source, tensor_id, printf('0x%x', address),
                written_as, module, role
            )), lower($text))
        ORDER BY is_late AND spans_peak DESC, is_late DESC, bytes_per_bank DESC, allocation_id""",
        memory=memory,
        text=text.strip(),
        only=only,
        module=module_pattern(module),
        peak=peak and peak["operation_id"],
    )


def resident(scope: HostOperations, memory: str, operation_id: int | None) -> list[Allocation]:
    """What was allocated just after one operation, by address."""
    return scope.query(
        f"""SELECT * REPLACE (is_late AND last_read_operation_id <= $id AS is_late)
        FROM {_DESCRIBED} WHERE rank = $rank AND memory = $memory AND device_id = {FULLEST_DEVICE_THEN}
            AND $id::BIGINT BETWEEN first_operation_id AND last_operation_id ORDER BY address""",
        memory=memory,
        id=operation_id,
    ).records(Allocation)


def late(scope: HostOperations, operation_id: int) -> list[Allocation]:
    """The late buffers of the whole run. Those that are late at this operation come first, then the largest."""
    return scope.query(
        f"""FROM {_DESCRIBED} WHERE rank = $rank AND is_late AND device_id = {FULLEST_DEVICE_THEN}
        ORDER BY $id > last_read_operation_id AND $id <= last_operation_id DESC, bytes_per_bank DESC, allocation_id""",
        memory="L1",
        id=operation_id,
    ).records(Allocation)


def free_room(scope: HostOperations, operation_id: int | None) -> Row | None:
    return scope.query(
        "FROM l1_free WHERE rank = $rank AND operation_id = $id ORDER BY free_bytes LIMIT 1", id=operation_id
    ).first()


def one(database: Database, allocation_id: int) -> Allocation | None:
    return database.query(f"FROM {_DESCRIBED} WHERE allocation_id = $id", id=allocation_id).record(Allocation)


def uses(scope: HostOperations, allocation_id: int) -> list[Use]:
    """The operations that write, read or free one buffer."""
    return scope.query(
        """SELECT DISTINCT operation_id, o.name,
            CASE WHEN is_deallocate THEN 'frees' WHEN role = 'output' THEN 'returns' ELSE 'reads' END AS action,
            tensor_id, _file_line(source_file, source_line) AS source, module
        FROM _allocation_uses JOIN _snapshots USING (rank, seq) JOIN operations o USING (rank, operation_id)
        WHERE allocation_id = $id ORDER BY operation_id, action""",
        id=allocation_id,
    ).records(Use)
