"""Answers the question for a graph. What a click does not change is kept from one answer to the next."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from ttviz_core.engine.database import Database
from ttviz_core.memory.scope import HostOperations
from ttviz_core.structure.answers.graph import TENSOR_KEY, Graph, GraphNode, GraphOptions, GraphPlace
from ttviz_core.structure.graph import drawing, reading
from ttviz_core.structure.graph.reading import Flow, Read
from ttviz_core.structure.graph.tree import Tree

T = TypeVar("T")

_MOST_READERS_OPENED = 4
# For each run, the last flow and the last tree, with what they were made for.
_latest: WeakKeyDictionary[Database, dict[str, tuple[Hashable, Any]]] = WeakKeyDictionary()


def _kept(scope: HostOperations, name: str, key: Hashable, make: Callable[[], T]) -> T:
    latest = _latest.setdefault(scope.database, {})
    entry = latest.get(name)
    if entry is None or entry[0] != (scope.range, key):
        entry = latest[name] = ((scope.range, key), make())
    return entry[1]


def build(scope: HostOperations, options: GraphOptions) -> Graph:
    flow = _kept(scope, "flow", None, lambda: reading.flow(scope))
    place = options.place
    centre, base_id = (place.operation_id, place.tensor_id) if place else (None, None)
    uses = [read for read in flow.reads if read.tensor.base_id == base_id]
    users = {end for read in uses for end in (read.source, read.target)} - flow.deallocations
    hidden = _hidden(flow, options, {centre, *users})
    ids = {call.operation_id for call in flow.calls} - hidden
    reads = [read for read in flow.reads if read.source in ids and read.target in ids]
    too_far: set[int] = set()
    if centre is not None and options.hops:
        too_far = ids - neighbourhood(((read.source or 0, read.target) for read in reads), centre, options.hops)
        ids -= too_far
        reads = [read for read in reads if read.source in ids and read.target in ids]
    tree = _kept(
        scope,
        "tree",
        (frozenset(ids), options.fold),
        lambda: Tree([call for call in flow.calls if call.operation_id in ids], fold=options.fold),
    )

    chain = drawing.locate(tree, place)
    readers = [drawing.locate(tree, GraphPlace("", read.target)) for read in uses[:_MOST_READERS_OPENED]]
    if options.opened is not None:
        wanted = list(options.opened)
    elif too_far:
        wanted = list(reversed(tree.boxes))
    elif chain:
        wanted = [item.key for reader in readers for item in reader]
    else:
        wanted = drawing.first_look(tree)
    opened, refused = drawing.open_boxes(tree, chain, wanted)
    # A stack of operations has no box to open, so one of them is drawn apart when it is clicked or found.
    apart = [key for key in wanted if key.startswith("#")][-drawing.MOST_NODES // 10 :]
    found = chain[-1].key if chain else None
    nodes = drawing.nodes(tree, set(opened), {*apart, found or ""})

    if unmade := [read for read in uses if read.source is None and read.target in ids]:
        nodes = _with_tensor(nodes, unmade[0])
        reads, found = [*reads, *unmade], TENSOR_KEY
    joined = drawing.edges(nodes, reads, found, base_id)
    edges = drawing.affordable(nodes, joined)
    return Graph(
        nodes=nodes,
        edges=edges,
        long_edges=len(joined) - len(edges),
        opened=[*apart, *opened],
        found=found,
        refused=refused,
        has_modules=any(call.module for call in flow.calls),
        hidden=len(hidden),
        too_far=len(too_far),
    )


def _hidden(flow: Flow, options: GraphOptions, needed: set[int | None]) -> set[int]:
    hidden = (set() if options.deallocations else flow.deallocations) | (set() if options.loads else flow.loads)
    return hidden - needed


def _with_tensor(nodes: list[GraphNode], first_read: Read) -> list[GraphNode]:
    """Adds a tensor that was there before the first operation, beside the one that reads it first."""
    tensor, target = first_read.tensor, first_read.target
    at = max(at for at, node in enumerate(nodes) if node.first_id <= target)
    node = GraphNode(
        key=TENSOR_KEY,
        parent=nodes[at].parent,
        kind="tensor",
        title=f"Tensor {tensor.base_id}",
        subtitle="no operation here returns it",
        source=str(tensor),
        first_id=tensor.base_id,
        last_id=tensor.base_id,
    )
    return [*nodes[:at], node, *nodes[at:]]


def neighbourhood(edges: Iterable[tuple[int, int]], centre: int, hops: int) -> set[int]:
    """The nodes within `hops` of the centre, along edges or against them."""
    around: dict[int, list[int]] = defaultdict(list)
    for source, target in edges:
        around[source].append(target)
        around[target].append(source)
    found, ring = {centre}, {centre}
    for _ in range(hops):
        ring = {other for node in ring for other in around[node]} - found
        found |= ring
    return found
