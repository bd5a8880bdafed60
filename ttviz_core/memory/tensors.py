"""The memory report's tensors."""

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Query
from ttviz_core.memory.scope import HostOperations

FILTER_COLUMNS = ("memory", "memory_layout", "layout", "dtype")

# A view shares the allocation, and so the lifetime, of the tensor that it came from.
_WITH_LIFETIME = """(
    SELECT t.*, allocation_id, first_operation_id, last_operation_id, coalesce(is_late, false) AS is_late,
        bytes_per_bank, o.name AS made_by, _file_line(source_file, source_line) AS source
    FROM tensors t
    LEFT JOIN (
        SELECT rank, tensor_id, min(allocation_id) AS allocation_id FROM (
            SELECT rank, tensor_id, allocation_id FROM _allocation_uses UNION SELECT rank, tensor_id, allocation_id
            FROM allocations
        ) GROUP BY ALL
    ) owned USING (rank, tensor_id)
    LEFT JOIN allocations USING (allocation_id)
    LEFT JOIN operations o ON o.rank = t.rank AND o.operation_id = t.producer_id
    WHERE t.rank = $rank
)"""
_IN_SCOPE = """coalesce(first_operation_id, producer_id, consumer_ids[1], $first) <= $last
    AND coalesce(greatest(last_operation_id, consumer_ids[-1], producer_id), $last) >= $first"""


def overview(scope: HostOperations) -> Row:
    lists = ", ".join(
        f"coalesce(list(DISTINCT {c} ORDER BY {c}) FILTER ({c} IS NOT NULL), []) AS {c}" for c in FILTER_COLUMNS
    )
    return scope.query(
        f"""SELECT count(*) AS tensors, count(*) FILTER (memory = 'L1') AS in_l1, count(shard_shape) AS sharded,
            count(*) FILTER (is_late) AS late, count(*) FILTER (has_many_consumers) AS busy,
            coalesce(sum(padding_bytes), 0) AS padding_bytes, _pct(sum(padding_bytes), sum(size_bytes)) AS padding_pct,
            {lists}
        FROM {_WITH_LIFETIME} WHERE {_IN_SCOPE}"""
    ).one()


def listing(
    scope: HostOperations,
    *,
    text: str,
    chosen: dict[str, list[str]],
    min_bytes: int,
    late: bool,
    busy: bool,
    padded: bool,
) -> Query:
    active = {name: values for name, values in chosen.items() if values and name in FILTER_COLUMNS}
    return scope.query(
        f"""SELECT tensor_id, coalesce(_dimensions_text(shape), shape_text) AS shape, dtype, layout, memory,
            memory_layout, size_bytes,
            padding_bytes, made_by, source, producer_id, len(consumer_ids) AS consumers, last_use_id, last_operation_id,
            is_late, _dimensions_text(shard_shape) AS shard_shape, address
        FROM {_WITH_LIFETIME} t
        WHERE {_IN_SCOPE} AND coalesce(size_bytes, 0) >= $min_bytes
            {"".join(f" AND list_contains(${c}, {c})" for c in active)}
            AND (is_late OR NOT $late) AND (has_many_consumers OR NOT $busy) AND (padding_bytes > 0 OR NOT $padded)
            AND contains(lower(concat_ws(' ', tensor_id, shape_text, _dimensions_text(t.shape), made_by, source)),
            lower($text))
        ORDER BY tensor_id""",
        text=text.strip(),
        min_bytes=min_bytes,
        late=late,
        busy=busy,
        padded=padded,
        **active,
    )


def one(scope: HostOperations, tensor_id: int) -> Row | None:
    return scope.query(f"FROM {_WITH_LIFETIME} WHERE tensor_id = $id", id=tensor_id).first()


def users(scope: HostOperations, tensor_id: int) -> Query:
    return scope.query(
        """SELECT DISTINCT operation_id, name,
            if(role = 'output', 'returns', if(_is_deallocate(name), 'frees', 'reads')) AS action,
            _file_line(source_file, source_line) AS source
        FROM operation_tensors JOIN operations USING (rank, operation_id)
        WHERE rank = $rank AND tensor_id = $id ORDER BY operation_id""",
        id=tensor_id,
    )
