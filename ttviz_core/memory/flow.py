"""Makes a graph of operations readable: picks a neighbourhood and lays it out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

Edge = tuple[int, int]

_COLUMNS = 4


def neighbourhood(edges: Iterable[Edge], centre: int, hops: int, most: int) -> set[int]:
    """Nodes within `hops` of the centre, nearest first, up to `most`."""
    around: dict[int, list[int]] = defaultdict(list)
    for source, target in edges:
        around[source].append(target)
        around[target].append(source)
    found, ring = {centre}, [centre]
    for _ in range(hops):
        reached = {other for node in ring for other in around[node]} - found
        ring = sorted(reached, key=lambda node: abs(node - centre))[: most - len(found)]
        found.update(ring)
    return found


def layout(nodes: Sequence[int], edges: Iterable[Edge]) -> dict[int, tuple[float, int]]:
    """Column and row of each node. Nodes come in call order, so every edge already points forward."""
    parents: dict[int, list[int]] = defaultdict(list)
    children: dict[int, list[int]] = defaultdict(list)
    for source, target in edges:
        parents[target].append(source)
        children[source].append(target)
    rows: dict[int, int] = {}
    for place, node in enumerate(nodes):
        # Rows also follow call order loosely, so that unconnected operations do not all pile up at the top.
        rows[node] = max([place // _COLUMNS, *(rows[parent] + 1 for parent in parents[node])])
    for node in reversed(nodes):
        if children[node] and not parents[node]:
            rows[node] = min(rows[child] for child in children[node]) - 1
    by_row: dict[int, list[int]] = defaultdict(list)
    for node in nodes:
        by_row[rows[node]].append(node)
    places: dict[int, tuple[float, int]] = {}
    for number, row in enumerate(sorted(by_row)):
        free = list(range(max(len(by_row[row]), _COLUMNS)))
        # A node goes below its nearest parent where it can, so that a chain stays in one column.
        nearest = {node: max(parents[node], key=rows.__getitem__) for node in by_row[row] if parents[node]}
        for node in sorted(by_row[row], key=lambda node: -rows[nearest[node]] if node in nearest else 1):
            wanted = places[nearest[node]][0] if node in nearest else 0
            column = min(free, key=lambda column: abs(column - wanted))
            free.remove(column)
            places[node] = (column, number)
    return places
