"""The memory report's tensors."""

from dataclasses import replace

from ttviz_core.engine.database import Query
from ttviz_core.memory import cores
from ttviz_core.memory.answers.tensors import FILTER_COLUMNS, Tensor, TensorCounts, TensorFilter
from ttviz_core.memory.answers.usage import Use
from ttviz_core.memory.scope import IN_MODULE, HostOperations, module_pattern

# A view shares the allocation, and so the lifetime, of the tensor that it came from.
_WITH_LIFETIME = """(
    SELECT t.*, allocation_id, first_operation_id, last_operation_id, coalesce(is_late, false) AS is_late,
        bytes_per_bank, coalesce(is_preloaded, false) AS is_preloaded, o.name AS made_by,
        _file_line(o.source_file, o.source_line) AS source, role,
        coalesce(o.module, CASE WHEN role IN ('weight', 'cache') THEN reader.module END) AS module
    FROM tensors t
    LEFT JOIN (
        SELECT rank, tensor_id, min(allocation_id) AS allocation_id FROM (
            SELECT rank, tensor_id, allocation_id FROM _allocation_uses UNION SELECT rank, tensor_id, allocation_id
            FROM allocations
        ) GROUP BY ALL
    ) owned USING (rank, tensor_id)
    LEFT JOIN allocations USING (allocation_id)
    LEFT JOIN operations o ON o.rank = t.rank AND o.operation_id = t.producer_id
    LEFT JOIN operations reader ON reader.rank = t.rank AND reader.operation_id = t.last_use_id
    WHERE t.rank = $rank
)"""
_IN_SCOPE = """coalesce(first_operation_id, producer_id, consumer_ids[1], $first) <= $last
    AND coalesce(greatest(last_operation_id, consumer_ids[-1], producer_id), $last) >= $first"""


def counts(scope: HostOperations) -> TensorCounts:
    lists = ", ".join(
        f"{c} := coalesce(list(DISTINCT {c} ORDER BY {c}) FILTER ({c} IS NOT NULL), [])" for c in FILTER_COLUMNS
    )
    row = scope.query(
        f"""SELECT count(*) AS tensors, count(*) FILTER (memory = 'L1') AS in_l1, count(shard_shape) AS sharded,
            count(*) FILTER (is_late) AS late, count(*) FILTER (has_many_consumers) AS with_many_consumers,
            coalesce(sum(padding_bytes), 0) AS padding_bytes, _pct(sum(padding_bytes), sum(size_bytes)) AS padding_pct,
            coalesce(sum(len(view_ids)), 0) AS views, struct_pack({lists}) AS choices
        FROM {_WITH_LIFETIME} WHERE {_IN_SCOPE} AND view_of IS NULL"""
    ).one()
    return TensorCounts(**row)


def listing(scope: HostOperations, wanted: TensorFilter) -> Query:
    active = {name: values for name, values in wanted.chosen.items() if values and name in FILTER_COLUMNS}
    return scope.query(
        f"""SELECT tensor_id, coalesce(_dimensions_text(shape), shape_text) AS shape, dtype, memory, size_bytes, role,
            written_as, module, layout, memory_layout,
            padding_bytes, coalesce(made_by, if(is_preloaded, 'Loaded before the capture', NULL)) AS made_by, source,
            producer_id, len(consumer_ids) AS consumers, last_use_id, last_operation_id,
            is_late, _dimensions_text(shard_shape) AS shard_shape, address,
            nullif(array_to_string(view_ids, ', '), '') AS views
        FROM {_WITH_LIFETIME} t
        WHERE {_IN_SCOPE} AND view_of IS NULL AND coalesce(size_bytes, 0) >= $min_bytes AND {IN_MODULE}
            {"".join(f" AND list_contains(${c}, {c})" for c in active)}
            AND (is_late OR NOT $late) AND (has_many_consumers OR NOT $busy) AND (padding_bytes > 0 OR NOT $padded)
            AND contains(lower(concat_ws(
                ' ', tensor_id, views, shape_text, _dimensions_text(t.shape), made_by, source, written_as, module, role
            )), lower($text))
        ORDER BY tensor_id""",
        text=wanted.text.strip(),
        module=module_pattern(wanted.module),
        min_bytes=wanted.min_bytes,
        late=wanted.only_late,
        busy=wanted.only_many_consumers,
        padded=wanted.only_padded,
        **active,
    )


def one(scope: HostOperations, tensor_id: int) -> Tensor | None:
    tensor = scope.query(f"FROM {_WITH_LIFETIME} WHERE tensor_id = $id", id=tensor_id).record(Tensor)
    if tensor is None:
        return None
    placement = cores.placement(scope, tensor.memory, tensor.address, tensor.first_operation_id)
    return replace(tensor, uses=_uses(scope, tensor), placement=placement)


def _uses(scope: HostOperations, tensor: Tensor) -> list[Use]:
    """A tensor is read through its views, and a view is made with the tensor behind it."""
    return scope.query(
        """SELECT DISTINCT operation_id, name,
            if(role = 'output', 'returns', if(_is_deallocate(name), 'frees', 'reads')) AS action, tensor_id,
            _file_line(source_file, source_line) AS source, module
        FROM operation_tensors JOIN operations USING (rank, operation_id)
        WHERE rank = $rank AND (list_contains($ids, tensor_id) OR role = 'output' AND tensor_id = $view_of)
        ORDER BY operation_id, tensor_id""",
        ids=[tensor.tensor_id, *tensor.view_ids],
        view_of=tensor.view_of,
    ).records(Use)
