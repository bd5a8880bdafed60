"""The flow of tensors between operations."""

from dataclasses import replace

from ttviz_core.basics import repetition, units
from ttviz_core.memory import flow
from ttviz_core.memory.answers.operations import Flow, FlowEdge, FlowNode
from ttviz_core.memory.scope import IN_SCOPE, HostOperations

MAX_NODES = 400

# A weight load brings data from the host and takes no tensor that an operation computed on the device.
_NODES = f"""
    SELECT operation_id, name, _file_line(source_file, source_line) AS source, device_time_us, peak_bytes, status
    FROM operations LEFT JOIN (SELECT rank, operation_id, peak_bytes FROM l1_usage) USING (rank, operation_id)
    WHERE {IN_SCOPE} AND (operation_id = $centre OR (
        ($deallocations OR NOT _is_deallocate(name))
        AND ($loads OR NOT regexp_matches(name, '(from_torch|to_device|as_tensor|load_tensor|create_device_tensor)$'))))
    ORDER BY operation_id"""
_EDGES = f"""
    SELECT producer.operation_id AS source, consumer.operation_id AS target,
        string_agg(DISTINCT concat_ws(' ', 'tensor ' || consumer.tensor_id || ':',
            _dimensions_text(shape), dtype, memory), '; ') AS tensors
    FROM (
        FROM operation_tensors LEFT JOIN _views USING (rank, tensor_id) WHERE role = 'input' AND {IN_SCOPE}
    ) consumer
    ASOF JOIN (FROM operation_tensors WHERE role = 'output' AND {IN_SCOPE}) producer
        ON producer.tensor_id = coalesce(consumer.view_of, consumer.tensor_id)
        AND consumer.operation_id > producer.operation_id
    LEFT JOIN tensors t ON t.rank = $rank AND t.tensor_id = consumer.tensor_id
    GROUP BY ALL ORDER BY source, target"""


def search(scope: HostOperations, text: str) -> dict[int, str]:
    rows = scope.query(
        f"""SELECT operation_id, name FROM operations WHERE {IN_SCOPE}
        AND (operation_id::VARCHAR = $text
            OR contains(lower(concat_ws(' ', name, _file_line(source_file, source_line))), lower($text)))
        ORDER BY operation_id::VARCHAR = $text DESC, operation_id LIMIT 500""",
        text=text.strip(),
    ).rows()
    return {row["operation_id"]: row["name"] for row in rows}


def build(
    scope: HostOperations, *, centre: int | None, hops: int, deallocations: bool, loads: bool, fold: bool
) -> Flow:
    nodes = scope.query(_NODES, centre=centre, deallocations=deallocations, loads=loads).records(FlowNode)
    shown_as = {node.operation_id: node.operation_id for node in nodes}
    edges = [
        edge for edge in scope.query(_EDGES).records(FlowEdge) if edge.source in shown_as and edge.target in shown_as
    ]
    if centre in shown_as and centre is not None:
        near = flow.neighbourhood(((edge.source, edge.target) for edge in edges), centre, hops, MAX_NODES)
        nodes = [node for node in nodes if node.operation_id in near]
    elif fold:
        for start, end, repeats in reversed(repetition.folds([node.name + node.status for node in nodes])):
            members = nodes[start:end]
            shown_as |= dict.fromkeys((member.operation_id for member in members), members[0].operation_id)
            nodes[start:end] = [_folded(members, repeats)]
    left_out = sum(node.folded or 1 for node in nodes[MAX_NODES:])
    by_id = {node.operation_id: node for node in nodes[:MAX_NODES]}
    ends = ((shown_as[edge.source], shown_as[edge.target], edge) for edge in edges)
    kept = {(a, b): replace(edge, source=a, target=b) for a, b, edge in ends if a != b and a in by_id and b in by_id}
    places = flow.layout(list(by_id), kept)
    placed = [replace(node, x=places[key][0], y=places[key][1]) for key, node in by_id.items()]
    return Flow(placed, list(kept.values()), left_out)


def _folded(members: list[FlowNode], repeats: int) -> FlowNode:
    times = [member.device_time_us for member in members if member.device_time_us is not None]
    peaks = [member.peak_bytes for member in members if member.peak_bytes is not None]
    return replace(
        members[0],
        name=f"the block above, {units.count(repeats, 'more time')}",
        source=f"operations {members[0].operation_id} to {members[-1].operation_id}",
        folded=len(members),
        device_time_us=sum(times) if times else None,
        peak_bytes=max(peaks, default=None),
    )
