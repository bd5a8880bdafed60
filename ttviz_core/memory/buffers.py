"""What fills memory: peaks, use over the run, the address map and single buffers."""

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Query
from ttviz_core.memory.scope import IN_SCOPE, LIVE_IN_SCOPE, HostOperations

L1_PARTS = {
    "resident_bytes": "Tensors",
    "late_bytes": "Late tensors",
    "temporary_bytes": "Temporaries",
    "circular_buffer_bytes": "Circular buffers",
}
# More marks than this make a browser slow, and are finer than its pixels.
MAX_POINTS = 1500
_THINNED_POINTS = 500
MAX_RECTANGLES = 4000

_COMPLETE_RECORD = (
    "For the rest, capture from the model's first pass with enable_graph_report on; "
    "newer TT-NN shows most of them only in a NO_DISPATCH graph capture."
)

# Each allocation with its tensor, and the calls that made it and last read it.
_DESCRIBED = """(
    SELECT a.*, coalesce(_dimensions_text(t.shape), t.shape_text) AS shape, t.dtype, t.memory_layout,
        CASE WHEN l.readable_from_seq > l.first_seq THEN maker.name END AS made_by,
        CASE WHEN made_by IS NOT NULL THEN _file_line(maker.source_file, maker.source_line) END AS source,
        _file_line(reader.source_file, reader.source_line) AS last_read_source
    FROM allocations a JOIN _lifetimes l USING (allocation_id)
    LEFT JOIN tensors t ON t.rank = a.rank AND t.tensor_id = a.tensor_id
    LEFT JOIN operations maker ON maker.rank = a.rank AND maker.operation_id = a.first_operation_id
    LEFT JOIN operations reader ON reader.rank = a.rank AND reader.operation_id = a.last_read_operation_id
)"""
# Chips are never added together: where a report lists several, the fullest stands for all.
_FULLEST_DEVICE = """device_id = (
    SELECT first(device_id ORDER BY bytes_per_bank DESC, device_id) FROM memory_usage
    WHERE rank = $rank AND memory = $memory
)"""


def memories(scope: HostOperations) -> list[str]:
    found = scope.query("SELECT DISTINCT memory FROM memory_usage WHERE rank = $rank").column()
    return sorted({"L1", *found}, key=lambda memory: (not memory.startswith("L1"), memory))


def limits(scope: HostOperations) -> Row:
    """The L1 window and core grid, with None for what the report does not say."""
    return scope.query(
        """SELECT w.*, dram_bank_bytes, EXISTS (FROM _dry_runs WHERE rank = $rank) AS is_dry_run
        FROM _memory_facts LEFT JOIN _l1_window w ON w.rank = $rank"""
    ).one()


def address_range(limit: Row, memory: str) -> tuple[int, int] | None:
    ends = {
        "L1": (limit["l1_start"], limit["l1_end"]),
        "L1_SMALL": (limit["l1_end"], limit["l1_physical_bytes"]),
        "DRAM": (0, limit["dram_bank_bytes"]),
    }
    low, high = ends.get(memory, (None, None))
    return None if low is None or high is None or high <= low else (low, high)


def l1_peak(scope: HostOperations) -> Row | None:
    """The first operation at the highest L1 level. Without addresses, the one with most circular buffers."""
    return scope.query(
        f"""SELECT *, count(*) OVER (PARTITION BY level) AS operations_at_peak,
            count(*) FILTER (is_lower_bound) OVER () AS incomplete_operations
        FROM (
            SELECT u.*, coalesce(peak_bytes, circular_buffer_bytes) AS level, name,
                _file_line(source_file, source_line) AS source
            FROM l1_usage u JOIN operations USING (rank, operation_id) WHERE {IN_SCOPE}
        ) ORDER BY peak_bytes IS NULL, level DESC, operation_id LIMIT 1"""
    ).first()


def snapshot_peak(scope: HostOperations, memory: str) -> Row | None:
    return scope.query(
        f"""SELECT bytes_per_bank, min(operation_id) AS operation_id,
            count(DISTINCT operation_id) AS operations_at_peak,
            arg_min(name, operation_id) AS name, arg_min(_file_line(source_file, source_line), operation_id) AS source
        FROM memory_usage JOIN operations USING (rank, operation_id) WHERE {IN_SCOPE} AND memory = $memory
        GROUP BY bytes_per_bank ORDER BY bytes_per_bank DESC LIMIT 1""",
        memory=memory,
    ).first()


def describe_peak(memory: str, peak: Row, capacity: int | None) -> str:
    """`peak` is a row of `l1_peak` or `snapshot_peak`."""
    level = peak["level"] if "level" in peak else peak["bytes_per_bank"]
    where = f"operation {peak['operation_id']} ({', '.join(filter(None, (peak['name'], peak['source'])))})"
    others = peak["operations_at_peak"] - 1
    where += f" and {units.count(others, 'later one')}" if others else ""
    if "level" in peak and peak["peak_bytes"] is None:
        return (
            "The report shows no allocations, so only scratch space is known: "
            f"it reaches {units.size(level)} per core at {where}."
        )
    share = f", {units.percent(100 * level / capacity)} of {units.size(capacity)}," if capacity else ""
    bound = " or more" if peak.get("incomplete_operations") else ""
    return (
        f"{memory} peaks at {units.size(level)}{bound} per "
        f"{'bank' if memory in ('DRAM', 'TRACE') else 'core'}{share} at {where}."
    )


def l1_caveats(peak: Row) -> list[str]:
    caveats = []
    if peak["is_inferred"]:
        caveats.append("The circular buffers at the peak are inferred from an earlier, identical launch.")
    if peak["incomplete_operations"]:
        operations = units.count(peak["incomplete_operations"], "operation")
        caveats.append(
            f"This is a lower bound: the report lacks the circular buffers of {operations}. {_COMPLETE_RECORD}"
        )
    return caveats


def usage(scope: HostOperations, memory: str) -> Query:
    """Use per operation. Long runs are thinned to the highest operation of each stretch, so peaks stay."""
    levels = f"""SELECT operation_id, max(bytes_per_bank) AS level, max(bytes_per_bank) AS resident_bytes
        FROM memory_usage WHERE {IN_SCOPE} AND memory = $memory GROUP BY ALL"""
    if memory == "L1":
        levels = f"""SELECT operation_id, coalesce(peak_bytes, circular_buffer_bytes) AS level, {", ".join(L1_PARTS)}
            FROM l1_usage WHERE {IN_SCOPE} AND (peak_bytes IS NOT NULL OR circular_buffer_bytes > 0)"""
    return scope.query(
        f"""SELECT * EXCLUDE (stretch) FROM (
            SELECT l.*, name, count(*) OVER () AS operations,
                row_number() OVER (ORDER BY operation_id)
                    // if(operations <= {MAX_POINTS}, 1, operations // {_THINNED_POINTS} + 1) AS stretch
            FROM ({levels}) l JOIN (FROM operations WHERE rank = $rank) USING (operation_id)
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
    whole = address_range(limits(scope), memory)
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
            made_by, source,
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
            SELECT arg_max(shown, top - address) AS biggest, min(address) AS low, max(top) AS high,
                min(first_id) AS from_id, max(last_id) AS to_id, count(*) AS merged
            FROM shown, grid
            GROUP BY first_id // columns, CASE WHEN last_id - first_id >= columns THEN last_id // columns END,
                address // rows, is_late, is_scratch, CASE WHEN NOT is_coarse THEN allocation_id END
        ) ORDER BY from_id, low""",
        memory=memory,
        low=low,
        high=high,
    )


def tightest(scope: HostOperations, limit: int = 15) -> Query:
    return scope.query(
        f"""SELECT operation_id, name, _file_line(source_file, source_line) AS source, peak_bytes,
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


def listing(scope: HostOperations, memory: str, *, text: str = "", only: str | None = None) -> Query:
    """`only` is `late` or `never read`. Late buffers that span the L1 peak come first, then the largest."""
    peak = l1_peak(scope) if memory == "L1" else None
    return scope.query(
        f"""SELECT allocation_id, bytes_per_bank, tensor_id, shape, dtype, memory_layout, made_by, source,
            first_operation_id, last_read_operation_id, last_read_source, last_operation_id, is_late, is_never_read,
            $peak::BIGINT BETWEEN first_operation_id AND last_operation_id AS spans_peak, address
        FROM {_DESCRIBED}
        WHERE {LIVE_IN_SCOPE} AND memory = $memory AND {_FULLEST_DEVICE}
            AND CASE $only::VARCHAR WHEN 'late' THEN is_late WHEN 'never read' THEN is_never_read ELSE true END
            AND contains(lower(concat_ws(
                ' ', shape, dtype, memory_layout, made_by, source, tensor_id, printf('0x%x', address)
            )), lower($text))
        ORDER BY is_late AND spans_peak DESC, is_late DESC, bytes_per_bank DESC, allocation_id""",
        memory=memory,
        text=text.strip(),
        only=only,
        peak=peak and peak["operation_id"],
    )


def resident(scope: HostOperations, memory: str, operation_id: int | None) -> Query:
    """What was allocated just after one operation, by address."""
    return scope.query(
        f"""SELECT * REPLACE (is_late AND last_read_operation_id <= $id AS is_late)
        FROM {_DESCRIBED} WHERE rank = $rank AND memory = $memory AND device_id = (
            SELECT first(device_id ORDER BY bytes_per_bank DESC, device_id) FROM memory_usage
            WHERE rank = $rank AND memory = $memory AND operation_id = $id
        ) AND $id::BIGINT BETWEEN first_operation_id AND last_operation_id ORDER BY address""",
        memory=memory,
        id=operation_id,
    )


def free_room(scope: HostOperations, operation_id: int | None) -> Row | None:
    return scope.query(
        "FROM l1_free WHERE rank = $rank AND operation_id = $id ORDER BY free_bytes LIMIT 1", id=operation_id
    ).first()


def one(scope: HostOperations, allocation_id: int) -> Row | None:
    return scope.query(f"FROM {_DESCRIBED} WHERE allocation_id = $id", id=allocation_id).first()


def life(scope: HostOperations, allocation_id: int) -> Query:
    """The operations that write, read or free one buffer."""
    return scope.query(
        """SELECT DISTINCT operation_id, o.name,
            CASE WHEN is_deallocate THEN 'frees' WHEN role = 'output' THEN 'returns' ELSE 'reads' END AS action,
            tensor_id, _file_line(source_file, source_line) AS source
        FROM _allocation_uses JOIN _snapshots USING (rank, seq) JOIN operations o USING (rank, operation_id)
        WHERE allocation_id = $id ORDER BY operation_id, action""",
        id=allocation_id,
    )
