"""The calls that lead to a tensor, and those that follow from it."""

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.database import Query
from ttviz_core.memory.scope import HostOperations

MOST_HOPS = 20
MEANINGS = {
    "hops": "How many calls away it is. Negative for those that lead to the tensor.",
    "inputs": "The ids of the tensors that it takes.",
    "outputs": "The ids of the tensors that it returns.",
}
_FLOW = """
    WITH RECURSIVE own AS (FROM tensors WHERE rank = $rank),
    edges AS (
        SELECT producer_id AS maker, unnest(consumer_ids) AS reader FROM own WHERE producer_id IS NOT NULL
    ),
    earlier (operation_id, hops) AS (
        SELECT producer_id, -1 FROM own WHERE tensor_id = $tensor
        UNION SELECT maker, hops - 1 FROM earlier JOIN edges ON reader = operation_id WHERE hops > -$hops
    ),
    later (operation_id, hops) AS (
        SELECT unnest(consumer_ids), 1 FROM own WHERE tensor_id = $tensor
        UNION SELECT reader, hops + 1 FROM later JOIN edges ON maker = operation_id WHERE hops < $hops
    ),
    nearest AS (
        SELECT operation_id, arg_min(hops, [abs(hops), hops]) AS hops FROM (FROM earlier UNION ALL FROM later)
        GROUP BY operation_id
    ),
    ends AS (
        SELECT operation_id, list(tensor_id ORDER BY slot) FILTER (role = 'input') AS inputs,
            list(tensor_id ORDER BY slot) FILTER (role = 'output') AS outputs
        FROM operation_tensors SEMI JOIN nearest USING (operation_id) WHERE rank = $rank GROUP BY operation_id
    )
    SELECT hops, operation_id, name, module, _file_line(source_file, source_line) AS source, inputs, outputs
    FROM nearest JOIN operations USING (operation_id) LEFT JOIN ends USING (operation_id)
    WHERE rank = $rank ORDER BY abs(hops), operation_id"""


def around(host: HostOperations, tensor_id: int, hops: int) -> Query:
    """The nearest calls first."""
    if not 1 <= hops <= MOST_HOPS:
        raise ReportError(f"A tensor's flow cannot be followed for {hops} hops. Give 1 to {MOST_HOPS}.")
    return host.query(_FLOW, tensor=tensor_id, hops=hops)
