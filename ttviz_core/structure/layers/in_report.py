"""Places the operations of a memory report in layers, by repetition."""

from collections.abc import Iterator
from itertools import groupby

from ttviz_core.basics import progress
from ttviz_core.basics.answer import Row
from ttviz_core.engine.job import Job
from ttviz_core.structure.layers import sequence
from ttviz_core.structure.layers.ops import Op

_CALLS = r"""
    WITH shapes AS (
        SELECT rank, operation_id, arg_min(shape, (input_index, shape)) AS shape
        FROM _input_tensors JOIN _tensors USING (rank, tensor_id) GROUP BY ALL
    ), added AS (
        SELECT rank, tensor_id FROM _input_tensors JOIN _calls USING (rank, operation_id)
        WHERE regexp_matches(name, '\badd_?$')
    ), residual AS (
        SELECT DISTINCT rank, operation_id, true AS is_added
        FROM _output_tensors SEMI JOIN added USING (rank, tensor_id)
    )
    SELECT rank, operation_id, name, shape, coalesce(is_added AND name ILIKE '%norm%', false) AS joins_residual
    FROM _calls LEFT JOIN shapes USING (rank, operation_id) LEFT JOIN residual USING (rank, operation_id)
    ORDER BY rank, operation_id"""


def write(job: Job) -> None:
    progress.report("Finding the layers", 0)
    ranks = groupby(job.rows(_CALLS), key=lambda call: call["rank"])
    job.write_rows("_call_layers", (row for _, calls in ranks for row in _placed(list(calls))))


def _placed(calls: list[Row]) -> Iterator[Row]:
    ops = [Op(call["name"], tuple(call["shape"] or ()) or None, call["joins_residual"]) for call in calls]
    for call, place in zip(calls, sequence.places(ops), strict=True):
        if place.module or place.part:
            yield call | {"module": place.module, "part": place.part, "found_by": place.module and "repetition"}
