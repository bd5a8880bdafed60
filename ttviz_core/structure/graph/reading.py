"""Reads the operations of a graph and the tensors between them, and searches both."""

from typing import NamedTuple

from ttviz_core.memory.scope import IN_SCOPE, HostOperations
from ttviz_core.structure.answers.graph import MOST_MATCHES, GraphPlace, GraphTensor
from ttviz_core.structure.graph.tree import Call

# A weight load brings data from the host, and takes no tensor that an operation computed on the device.
_IS_LOAD = "regexp_matches(name, '(from_torch|to_device|as_tensor|load_tensor|create_device_tensor)$')"
_IS_CHORE = f"(_is_deallocate(name) OR {_IS_LOAD})"

_CALLS = f"""
    SELECT operation_id, name, module, _path_segments(module) AS segments,
        _file_line(source_file, source_line) AS source, status, device_time_us, peak_bytes, is_lower_bound,
        status = 'ok' AND _is_deallocate(name) AS frees, status = 'ok' AND {_IS_LOAD} AS loads
    FROM operations LEFT JOIN (SELECT rank, operation_id, peak_bytes, is_lower_bound FROM l1_usage)
        USING (rank, operation_id)
    WHERE {IN_SCOPE} ORDER BY operation_id"""
# An operation that works in place returns its input, so the source is the last one that returned the tensor.
_READS = f"""
    WITH reads AS (
        SELECT DISTINCT operation_id AS target, tensor_id, coalesce(view_of, tensor_id) AS base_id,
            _dimensions_text(shape) AS shape, dtype, memory, written_as
        FROM operation_tensors LEFT JOIN tensors USING (rank, tensor_id) WHERE role = 'input' AND {IN_SCOPE}
    )
    SELECT made.operation_id AS source, reads.*
    FROM reads ASOF LEFT JOIN (FROM operation_tensors WHERE role = 'output' AND {IN_SCOPE}) made
        ON made.tensor_id = base_id AND target > made.operation_id
    ORDER BY target, reads.tensor_id"""

_OPERATIONS = f"""
    SELECT operation_id || ' ' || name AS label, operation_id FROM operations
    WHERE {IN_SCOPE} AND (operation_id::VARCHAR = $text
        OR contains(lower(concat_ws(' ', name, _file_line(source_file, source_line))), $text))
    ORDER BY operation_id::VARCHAR = $text DESC, operation_id LIMIT {MOST_MATCHES}"""
# A module is shown where it first works, which is seldom where its weights are loaded.
_MODULES = f"""
    WITH paths AS (
        SELECT unnest([array_to_string(segments[:depth], '.') FOR depth IN generate_series(1, len(segments))]) AS path,
            operation_id, is_chore
        FROM (
            SELECT _path_segments(module) AS segments, {_IS_CHORE} AS is_chore, min(operation_id) AS operation_id
            FROM operations WHERE {IN_SCOPE} AND module IS NOT NULL GROUP BY ALL
        )
    )
    SELECT 'Module ' || path AS label, first(operation_id ORDER BY is_chore, operation_id) AS operation_id,
        path AS module
    FROM paths WHERE contains(lower(path), $text)
    GROUP BY path ORDER BY lower(path) = $text DESC, 2, path LIMIT {MOST_MATCHES}"""
_TENSORS = f"""
    WITH uses AS (
        SELECT coalesce(view_of, tensor_id) AS base_id, min(operation_id) AS operation_id
        FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE {IN_SCOPE} GROUP BY ALL
    )
    SELECT concat_ws(': ', 'Tensor ' || tensor_id, coalesce(written_as, _dimensions_text(shape))) AS label,
        operation_id, base_id AS tensor_id
    FROM (SELECT *, coalesce(view_of, tensor_id) AS base_id FROM tensors WHERE rank = $rank) t
    LEFT JOIN uses USING (base_id)
    WHERE $text IN (t.tensor_id::VARCHAR, 'tensor ' || t.tensor_id)
        OR operation_id IS NOT NULL AND (
            contains(lower(written_as), $text)
            OR array_to_string(shape, 'x') = replace(replace($text, '×', 'x'), ' ', '')
        )
    ORDER BY t.tensor_id::VARCHAR = $text DESC, t.tensor_id LIMIT {MOST_MATCHES}"""


class Read(NamedTuple):
    """Operation `target` takes a tensor that `source` returned, if any operation in the range did."""

    source: int | None
    target: int
    tensor: GraphTensor


class Flow(NamedTuple):
    calls: list[Call]
    reads: list[Read]
    deallocations: set[int]
    loads: set[int]


def flow(scope: HostOperations) -> Flow:
    rows = scope.query(_CALLS).rows()
    return Flow(
        calls=[Call(*(row[name] for name in Call._fields)) for row in rows],
        reads=[Read(row.pop("source"), row.pop("target"), GraphTensor(**row)) for row in scope.query(_READS).rows()],
        deallocations={row["operation_id"] for row in rows if row["frees"]},
        loads={row["operation_id"] for row in rows if row["loads"]},
    )


def search(scope: HostOperations, text: str) -> list[GraphPlace]:
    """What the text names exactly comes first. The rest are modules, operations and tensors, in that order."""
    text = text.strip().lower()
    if not text:
        return []
    modules, operations, tensors = (
        [GraphPlace(**row) for row in scope.query(sql, text=text).rows()] for sql in (_MODULES, _OPERATIONS, _TENSORS)
    )

    def is_exact(place: GraphPlace) -> bool:
        label = place.label.lower()
        return label == f"module {text}" or label.startswith((f"{text} ", f"{text}:", f"tensor {text}:"))

    found = [*operations, *modules, *tensors] if text.isdecimal() else [*modules, *operations, *tensors]
    return sorted(found, key=is_exact, reverse=True)[:MOST_MATCHES]
