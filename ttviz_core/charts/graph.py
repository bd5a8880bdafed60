"""The flow of tensors between operations, top to bottom."""

import math

import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.memory.answers.operations import Flow, FlowNode

_VISIBLE_ROWS = 19
_VISIBLE_COLUMNS = 5
_MAX_LABEL_CHARS = 34
_CROWDED_LABEL_CHARS = 22
_CURVE_STEPS = 10


def _path(source: FlowNode, target: FlowNode) -> list[tuple[float, float]]:
    """An edge that skips rows bows to the left, clear of the nodes and labels between."""
    rows = target.y - source.y
    bow = 0 if rows == 1 else min(0.08 + 0.03 * rows, 0.5)
    fractions = (step / _CURVE_STEPS for step in range(_CURVE_STEPS + 1))
    return [
        (source.x + (target.x - source.x) * t - bow * math.sin(math.pi * t), source.y + rows * t) for t in fractions
    ]


def _label(node: FlowNode, *, is_crowded: bool) -> str:
    most = _CROWDED_LABEL_CHARS if is_crowded and not node.folded else _MAX_LABEL_CHARS
    name = node.name.removeprefix("ttnn.").removesuffix("DeviceOperation")
    name = name if len(name) <= most else f"{name[: most - 1]}…"
    return f"  <i>{name}</i>" if node.folded else f"  {node.operation_id} {base.escape(name)}"


def _symbol(node: FlowNode) -> str:
    if node.status != "ok":
        return "x"
    return "square" if node.folded else "circle"


def flow(graph: Flow, *, colour_by: str, centre: int | None) -> go.Figure:
    """`colour_by` is `device_time_us` or `peak_bytes`. Clicks give operation ids."""
    chart = base.figure(720, dragmode="pan", showlegend=False)
    by_id = {node.operation_id: node for node in graph.nodes}
    paths = [_path(by_id[edge.source], by_id[edge.target]) for edge in graph.edges]
    points = [point for path in paths for point in (*path, (None, None))]
    chart.add_scatter(
        x=[x for x, _ in points],
        y=[y for _, y in points],
        mode="lines",
        line={"color": palette.GREY, "width": 1.2},
        opacity=0.5,
        hoverinfo="skip",
    )
    chart.add_scatter(
        x=[path[_CURVE_STEPS // 2][0] for path in paths],
        y=[path[_CURVE_STEPS // 2][1] for path in paths],
        mode="markers",
        marker={"symbol": "triangle-down", "size": 7, "color": palette.GREY},
        hovertext=[base.lines(*(edge.tensors or "tensor").split("; ")) for edge in graph.edges],
        hovertemplate=base.HOVER,
    )
    title, scale = ("Device time<br>(µs)", 1) if colour_by == "device_time_us" else ("L1 peak<br>(KiB)", base.KIB)
    taken = {(node.x, node.y) for node in graph.nodes}
    single = [(getattr(node, colour_by) or 0) / scale for node in graph.nodes if not node.folded]
    chart.add_scatter(
        x=[node.x for node in graph.nodes],
        y=[node.y for node in graph.nodes],
        mode="markers+text",
        text=[_label(node, is_crowded=(node.x + 1, node.y) in taken) for node in graph.nodes],
        textposition="middle right",
        marker={
            "size": [24 if node.operation_id == centre or node.folded else 17 for node in graph.nodes],
            "symbol": [_symbol(node) for node in graph.nodes],
            "color": [(getattr(node, colour_by) or 0) / scale for node in graph.nodes],
            "colorscale": base.HEAT_SCALE,
            "cmin": 0,
            "cmax": max(single, default=0) or 1,
            "colorbar": {"title": title, "thickness": 12, "len": 0.5},
            "line": {"width": 1, "color": palette.GREY},
        },
        customdata=base.ids(by_id),
        hovertext=[
            base.lines(
                node.name,
                node.source,
                node.device_time_us and f"Device time {units.duration(node.device_time_us)}",
                node.peak_bytes and f"L1 peak {units.size(node.peak_bytes)}",
            )
            for node in graph.nodes
        ],
        hovertemplate=base.HOVER,
    )
    top = max(0, by_id[centre].y - _VISIBLE_ROWS // 2) if centre in by_id else 0
    columns = max(node.x for node in graph.nodes if top <= node.y <= top + _VISIBLE_ROWS) + 1
    left = max(0, by_id[centre].x + 1 - _VISIBLE_COLUMNS) if centre in by_id else 0
    chart.update_xaxes(visible=False, range=[left - 0.6, left + max(2.5, min(columns, _VISIBLE_COLUMNS) - 0.1)])
    return chart.update_yaxes(visible=False, range=[top + _VISIBLE_ROWS, top - 0.7])
