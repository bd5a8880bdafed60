"""Decides which boxes are open, and gives the nodes and edges that are then in sight."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from ttviz_core.basics import units
from ttviz_core.structure.answers.graph import TENSOR_KEY, GraphEdge, GraphNode, GraphPlace, GraphTensor
from ttviz_core.structure.graph.reading import Read
from ttviz_core.structure.graph.tree import Item, Tree, has_modules

# Beyond this a layout takes seconds, and nobody reads it.
MOST_NODES = 250
# A layout's time grows steeply with the number of nodes that its edges pass, all added up.
_MOST_PASSED = 700
_FIRST_LOOK_NODES = 9


def locate(tree: Tree, place: GraphPlace | None) -> list[Item]:
    """The item that shows a place, after the boxes around it."""
    if place is None or place.operation_id is None:
        return []
    position = bisect(tree.calls, place.operation_id, key=lambda call: call.operation_id) - 1
    if position < 0 or tree.calls[position].operation_id != place.operation_id:
        return []
    chain = []
    for item in tree.root.chain_to(position):
        if item.kind != "repeat":
            chain.append(item)
        if place.module and f"{item.path}.".startswith(f"{place.module}."):
            break
    return chain


def first_look(tree: Tree) -> list[str]:
    """Opens the largest boxes while the graph still fits a screen, and until it shows a module, if there is one."""
    opened: list[str] = []
    while True:
        shown = [items for _, items in _in_sight(tree.root, set(opened), None) if items[0].key not in opened]
        boxes = [items for items in shown if items[0].children]
        if not boxes:
            return opened
        box = max(boxes, key=lambda items: items[-1].end - items[0].start)[0]
        hides_modules = all(items[0].kind != "module" for items in shown) and has_modules(box)
        if len(shown) > 1 and not hides_modules and len(shown) + len(box.children) > _FIRST_LOOK_NODES:
            return opened
        opened.append(box.key)


def open_boxes(tree: Tree, needed: Sequence[Item], wanted: Sequence[str]) -> tuple[list[str], int]:
    """The boxes that are needed and the newest of those wanted, oldest first, and how many more did not fit."""
    opened = [item for item in reversed(needed) if item.children]
    refused = 0
    for key in reversed(wanted):
        if key in tree.boxes:
            more = [box for box in reversed(tree.around(tree.boxes[key])) if box not in opened]
            # A box that opens in the middle of a stack also splits it in two.
            if sum(len(box.children) + 2 for box in (tree.root, *opened, *more)) <= MOST_NODES or not opened:
                opened += more
            else:
                refused += 1
    return [box.key for box in reversed(opened)], refused


def nodes(tree: Tree, opened: set[str], apart: set[str]) -> list[GraphNode]:
    """Equal neighbours make one stack, except for those that are open or to be shown `apart`."""
    return [_node(tree, parent, items, opened) for parent, items in _in_sight(tree.root, opened | apart, None)]


def _in_sight(box: Item, opened: set[str], parent: str | None) -> Iterator[tuple[str | None, list[Item]]]:
    for child in box.children:
        for is_open, run in groupby(child.members(), lambda member: member.key in opened):
            if not is_open:
                yield parent, list(run)
                continue
            for member in run:
                yield parent, [member]
                yield from _in_sight(member, opened, member.key)


def _node(tree: Tree, parent: str | None, items: list[Item], opened: set[str]) -> GraphNode:
    first, last = items[0], items[-1]
    calls = tree.calls[first.start : last.end]
    times = [call.device_time_us for call in calls if call.device_time_us is not None]
    peaks = [call.peak_bytes for call in calls if call.peak_bytes is not None]
    ids = _span(str(calls[0].operation_id), str(calls[-1].operation_id))
    title, subtitle = _span(first.name, last.name), units.count(len(calls), "operation")
    if first.kind == "operation":
        name = re.sub(r"^ttnn(\.|::)(experimental\.|transformer\.)?|(?<=.)DeviceOperation$", "", calls[0].name)
        title, subtitle = f"{title}: {name}" if title else name, f"#{ids}"
    elif first.kind == "stretch":
        title, subtitle = f"Operations {ids}", _contents(first)
    return GraphNode(
        key=first.key,
        parent=parent,
        kind="stretch" if first.kind == "repeat" else first.kind,
        title=title,
        subtitle=subtitle,
        module=_span(first.path, last.path) or None,
        source=calls[0].source if first.kind == "operation" else None,
        first_id=calls[0].operation_id,
        last_id=calls[-1].operation_id,
        operations=len(calls),
        copies=len(items),
        timed=len(times),
        device_time_us=sum(times) if times else None,
        peak_bytes=max(peaks, default=None),
        is_lower_bound=any(call.is_lower_bound for call in calls),
        has_failed=any(call.status != "ok" for call in calls),
        is_open=first.key in opened,
    )


def _span(first: str, last: str) -> str:
    """Such as layers[1–31]."""
    if first == last:
        return first
    parts = re.split(r"(\d+)", first), re.split(r"(\d+)", last)
    if len(parts[0]) != len(parts[1]):
        return f"{first} to {last}"
    return "".join(one if one == other else f"{one}–{other}" for one, other in zip(*parts, strict=True))


def _contents(stretch: Item) -> str:
    """What to expect inside: the first and last module, or else the number of operations."""
    members = [member for child in stretch.children for member in child.members()]
    names = [member.name for member in members if member.name]
    if len(names) > 1:
        return f"{names[0]} to {names[-1]}"
    return units.count(stretch.end - stretch.start, "operation")


def edges(drawn: Sequence[GraphNode], reads: Sequence[Read], found: str | None, base_id: int | None) -> list[GraphEdge]:
    """`reads` are those between the operations of `drawn`, and those of the tensor `base_id`, which need no source."""
    leaves = [node for node in drawn if not node.is_open and node.kind != "tensor"]
    starts = [node.first_id for node in leaves]
    carried: dict[tuple[str, str], dict[int, GraphTensor]] = defaultdict(dict)
    for source, target, tensor in reads:
        start = TENSOR_KEY if source is None else leaves[bisect(starts, source) - 1].key
        end = leaves[bisect(starts, target) - 1].key
        if start != end:
            carried[start, end][tensor.tensor_id] = tensor
    joined = []
    for ends, by_id in carried.items():
        tensors = sorted(by_id.values(), key=lambda tensor: tensor.base_id != base_id)
        is_found = found in ends if base_id is None else tensors[0].base_id == base_id
        joined.append(GraphEdge(*ends, tensors, is_found))
    return joined


def affordable(drawn: Sequence[GraphNode], joined: Sequence[GraphEdge]) -> list[GraphEdge]:
    """Leaves out the longest edges if there are too many to lay out. Those of the place searched for go last."""
    order = {node.key: at for at, node in enumerate(node for node in drawn if not node.is_open)}
    passed = [max(0, order[edge.target] - order[edge.source] - 1) for edge in joined]
    room, kept = _MOST_PASSED, set()
    for at in sorted(range(len(joined)), key=lambda at: (not joined[at].is_found, passed[at])):
        if passed[at] <= room:
            room -= passed[at]
            kept.add(at)
    return [edge for at, edge in enumerate(joined) if at in kept]
