"""What the browser needs to draw a graph: each part's place, text and colour."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ttviz_core.basics import units
from ttviz_core.charts import graph_layout, palette
from ttviz_core.structure.answers.graph import Graph, GraphEdge, GraphNode

_MOST_CHARS = 44
_MOST_TENSORS_LISTED = 8
_NODE_HEIGHT, _STACK_DEPTH = 38, 6
_TITLE_CHAR, _SUBTITLE_CHAR, _PADDING, _SIGN = 7.6, 6.1, 22, 18
# The last two steps of the scale are too dark for dark text.
_INKS = (palette.INK, palette.INK, palette.INK, "#FFFFFF", "#FFFFFF")


class Measure(NamedTuple):
    value: Callable[[GraphNode], float | None]
    text: Callable[[GraphNode], str | None]
    unit: Callable[[float], str]
    legend: str


MEASURES = {
    "L1 peak": Measure(lambda node: node.peak_bytes, GraphNode.peak_text, units.size, "L1 peak per core"),
    "Device time": Measure(lambda node: node.device_time_us, GraphNode.time_text, units.duration, "Device time"),
}


def scene(graph: Graph, colour_by: str) -> dict[str, Any]:
    """`colour_by` is one of `MEASURES`."""
    measure = MEASURES[colour_by]
    closed = [node for node in graph.nodes if not node.is_open]
    # A stack's total would leave all else pale, so stacks may run off the scale.
    top = max((measure.value(node) or 0 for node in closed if node.copies == 1), default=0)
    most = max((measure.value(node) or 0 for node in closed), default=0)
    top = top or most
    nodes = {node.key: _node(node, measure, top) for node in graph.nodes}
    labels = [_label(edge) for edge in graph.edges]
    sizes = {node.key: _size(node, nodes[node.key]) for node in graph.nodes}
    layout = graph_layout.lay_out(graph, sizes, [len(label) for label in labels])
    return {
        "width": layout.width,
        "height": layout.height,
        "found": graph.found,
        "nodes": [node | layout.places[key]._asdict() for key, node in nodes.items()],
        "edges": [_edge(*parts) for parts in zip(graph.edges, labels, layout.routes, strict=True)],
        "legend": {
            "title": measure.legend,
            "colours": palette.HEAT if top else (),
            "top": measure.unit(top) + (" or more" if most > top else ""),
            "hasUnknown": any(measure.value(node) is None for node in closed if node.kind != "tensor"),
        },
    }


def _node(node: GraphNode, measure: Measure, top: float) -> dict[str, Any]:
    value = measure.value(node)
    step = None if value is None else min(len(palette.HEAT) - 1, int(len(palette.HEAT) * value / (top or 1)))
    count = f"  × {node.copies:,}" if node.copies > 1 else ""
    figures = [None if node.is_open else _cut(node.subtitle), measure.text(node), "failed" if node.has_failed else None]
    return {
        "key": node.key,
        "kind": node.kind,
        "first": node.first_id,
        "last": node.last_id,
        "title": _cut(node.title) + count,
        "subtitle": " · ".join(filter(None, figures)),
        "tip": "\n".join([node.title, *node.facts()]),
        "fill": None if step is None else palette.HEAT[step],
        "ink": None if step is None else _INKS[step],
        "isOpen": node.is_open,
        "opens": _opens(node),
        "depth": _STACK_DEPTH if node.copies > 1 else 0,
        "hasFailed": node.has_failed,
    }


def _opens(node: GraphNode) -> bool:
    return node.kind in ("module", "stretch") or node.copies > 1


def _size(node: GraphNode, shown: dict[str, Any]) -> tuple[float, float]:
    title, subtitle = _TITLE_CHAR * len(shown["title"]), _SUBTITLE_CHAR * len(shown["subtitle"])
    text = title + subtitle + _SIGN if node.is_open else max(title, subtitle)
    return round(text + _PADDING + (_SIGN if _opens(node) else 0) + shown["depth"]), _NODE_HEIGHT + shown["depth"]


def _label(edge: GraphEdge) -> str:
    first, *others = edge.tensors
    shape = _cut(first.shape.replace(" ", "") if first.shape else f"tensor {first.tensor_id}")
    return f"{shape}, {len(others):,} more" if others else shape


def _edge(edge: GraphEdge, label: str, route: graph_layout.Route) -> dict[str, Any]:
    lines = [str(tensor) for tensor in edge.tensors[:_MOST_TENSORS_LISTED]]
    if more := len(edge.tensors) - len(lines):
        lines.append(f"and {more:,} more")
    start, *curves = (f"{x},{y}" for x, y in route.points)
    return {
        "source": edge.source,
        "target": edge.target,
        "path": f"M{start} C{' '.join(curves)}",
        "label": label,
        "at": route.label,
        "tip": "\n".join(lines),
        "tensor": edge.tensors[0].tensor_id,
        "isFound": edge.is_found,
    }


def _cut(text: str) -> str:
    """The end of a long name says as much as its start."""
    half = _MOST_CHARS // 2
    return text if len(text) <= _MOST_CHARS else f"{text[: half - 1]}…{text[-half:]}"
