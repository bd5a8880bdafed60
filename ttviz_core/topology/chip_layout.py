"""Gives every chip a cell of its own on a grid. The same system always gets the same picture."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

Chip = tuple[int, int]  # rank, chip id
GridCell = tuple[int, int]  # x, y
Cells = dict[Chip, GridCell]
Graph = dict[Chip, set[Chip]]

_SEARCH_STEPS = 20_000


@dataclass(frozen=True)
class Host:
    chips: list[int]
    coordinates: dict[int, tuple[int, ...]]  # x, y, rack, shelf
    meshes: list[dict[int, GridCell]]  # the likeliest first


@dataclass(frozen=True)
class ChipLayout:
    cells: Cells
    rules: dict[int, str]  # by rank


def arrange(hosts: dict[int, Host], pairs: list[tuple[Chip, Chip]]) -> ChipLayout:
    placed = {rank: _place_host(rank, hosts[rank], pairs) for rank in _host_order(hosts, pairs)}
    rules = {rank: rule for rank, (rule, _) in placed.items()}
    together = {chip: cell for _, cells in placed.values() for chip, cell in cells.items()}
    # One mesh that spans the hosts already says where each of them goes.
    if set(rules.values()) == {"mesh"} and _are_distinct(together.values()):
        return ChipLayout(_compact(together), rules)
    blocks = [_compact(cells) if rule == "mesh" else cells for rule, cells in placed.values()]
    width, height = (max(sizes) + 1 for sizes in zip(*map(_size, blocks), strict=True))
    across = max(1, round(math.sqrt(len(blocks) * height / width)))
    cells: Cells = {}
    for index, (block, rule) in enumerate(zip(blocks, rules.values(), strict=True)):
        row, column = divmod(index, across)
        # Rows run to and fro, so that each host is next to the one before.
        corner = ((across - 1 - column if row % 2 else column) * width, row * height)
        views = _mirrors(block) if rule in ("grid", "hops") else [block]
        cells = min((cells | _moved(view, corner) for view in views), key=lambda trial: _length(trial, pairs))
    return ChipLayout(cells, rules)


def neighbours(chips: Iterable[Chip], pairs: Iterable[tuple[Chip, Chip]]) -> Graph:
    graph: Graph = {chip: set() for chip in sorted(chips)}
    for one, other in pairs:
        if one != other and one in graph and other in graph:
            graph[one].add(other)
            graph[other].add(one)
    return graph


def components(graph: Graph) -> list[list[Chip]]:
    groups: list[list[Chip]] = []
    seen: set[Chip] = set()
    for chip in graph:
        if chip not in seen:
            groups.append(sorted(_hops(graph, chip)))
            seen.update(groups[-1])
    return groups


def _host_order(ranks: Iterable[int], pairs: list[tuple[Chip, Chip]]) -> list[int]:
    """Each host is followed by the one it has most links to."""
    links = Counter(frozenset((one[0], other[0])) for one, other in pairs)
    first, *rest = sorted(ranks)
    order = [first]
    while rest:
        order.append(max(rest, key=lambda rank: links[frozenset((order[-1], rank))]))
        rest.remove(order[-1])
    return order


def _place_host(rank: int, host: Host, pairs: list[tuple[Chip, Chip]]) -> tuple[str, Cells]:
    for mesh in host.meshes:
        if _are_distinct(mesh.get(chip) for chip in host.chips):
            return "mesh", {(rank, chip): mesh[chip] for chip in host.chips}
    if _are_distinct(host.coordinates.get(chip) for chip in host.chips):
        shelves: dict[tuple[int, int], Cells] = {}
        for chip in host.chips:
            x, y, rack, shelf = host.coordinates[chip]
            shelves.setdefault((rack, shelf), {})[rank, chip] = (x, y)
        return "coordinates", _side_by_side(shelves[key] for key in sorted(shelves))
    graph = neighbours(((rank, chip) for chip in host.chips), pairs)
    parts = [{chip: graph[chip] for chip in group} for group in components(graph)]
    grids = [_plain_grid(part) for part in parts]
    blocks = (grid or _wrapped_grid(part) or _layers(part) for grid, part in zip(grids, parts, strict=True))
    return "grid" if all(grids) else "hops", _side_by_side(blocks)


def _hops(graph: Graph, start: Chip) -> dict[Chip, int]:
    """Nearest first."""
    hops, queue = {start: 0}, [start]
    for chip in queue:
        for other in sorted(graph[chip] - hops.keys()):
            hops[other] = hops[chip] + 1
            queue.append(other)
    return hops


def _plain_grid(graph: Graph) -> Cells | None:
    """The hops to the two corners of a short side give a chip's row and column."""
    start = min(graph, key=lambda chip: len(graph[chip]))
    first = _hops(graph, start)
    corners = [chip for chip in first if chip != start and len(graph[chip]) == 2]
    corner = corners[0] if corners and len(graph[start]) == 2 else start
    second = _hops(graph, corner)
    columns = {chip: (first[chip] + second[chip] - first[corner]) // 2 for chip in graph}
    cells = {chip: (x, first[chip] - x) for chip, x in columns.items()}
    is_tight = all(math.dist(cells[chip], cells[other]) == 1 for chip in graph for other in graph[chip])
    return cells if is_tight and _are_distinct(cells.values()) else None


def _wrapped_grid(graph: Graph) -> Cells | None:
    """A cube or a torus is a full grid plus some long links. Looks for that grid, the squarest first."""
    for rows in range(math.isqrt(len(graph)), 1, -1):
        if len(graph) % rows == 0 and (order := _fill_columns(graph, rows)):
            return {chip: divmod(index, rows) for index, chip in enumerate(order)}
    return None


def _fill_columns(graph: Graph, rows: int) -> list[Chip] | None:
    """Backtracks for an order in which each chip is linked to those above it and to its left."""
    order: list[Chip] = []
    options = [sorted(graph, reverse=True)]
    for _ in range(_SEARCH_STEPS):
        if options[-1]:
            order.append(options[-1].pop())
            if len(order) == len(graph):
                return order
            above = [graph[order[-1]]] if len(order) % rows else []
            left = [graph[order[-rows]]] if len(order) >= rows else []
            options.append(sorted(set.intersection(*above, *left).difference(order), reverse=True))
        elif order:
            options.pop()
            order.pop()
        else:
            break
    return None


def _layers(graph: Graph) -> Cells:
    """One column for each hop from an outlying chip."""
    hops = _hops(graph, list(_hops(graph, min(graph)))[-1])
    return {chip: (x, y) for x, layer in itertools.groupby(hops, hops.__getitem__) for y, chip in enumerate(layer)}


def _are_distinct(places: Iterable[object]) -> bool:
    listed = list(places)
    return None not in listed and len(set(listed)) == len(listed)


def _compact(cells: Cells) -> Cells:
    """Without empty rows and columns, from the origin."""
    xs, ys = ({old: new for new, old in enumerate(sorted(set(axis)))} for axis in zip(*cells.values(), strict=True))
    return {chip: (xs[x], ys[y]) for chip, (x, y) in cells.items()}


def _size(cells: Cells) -> tuple[int, int]:
    return max(x for x, _ in cells.values()) + 1, max(y for _, y in cells.values()) + 1


def _moved(cells: Cells, by: GridCell) -> Cells:
    return {chip: (x + by[0], y + by[1]) for chip, (x, y) in cells.items()}


def _side_by_side(blocks: Iterable[Cells]) -> Cells:
    cells: Cells = {}
    for block in blocks:
        cells |= _moved(_compact(block), (_size(cells)[0] + 1 if cells else 0, 0))
    return cells


def _mirrors(cells: Cells) -> list[Cells]:
    width, height = _size(cells)
    return [
        {chip: (width - 1 - x if flip_x else x, height - 1 - y if flip_y else y) for chip, (x, y) in cells.items()}
        for flip_x, flip_y in itertools.product((False, True), repeat=2)
    ]


def _length(cells: Cells, pairs: list[tuple[Chip, Chip]]) -> float:
    return round(sum(math.dist(cells[one], cells[other]) for one, other in pairs if one in cells and other in cells), 6)
