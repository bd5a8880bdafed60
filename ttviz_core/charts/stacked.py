"""Device time by group."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.charts.stacked_image import split_rows, stack_order
from ttviz_core.perf.answers.stacked import StackedGroup, TreemapLeaf

_MAX_SEGMENTS = 60


def _hover(group: StackedGroup) -> str:
    return base.lines(
        group.name,
        f"{units.duration(group.device_time_us)}, {units.percent(group.share_pct)}",
        units.count(group.ops, "op"),
    )


def _lane(group: StackedGroup) -> str:
    return base.escape(group.trace or "") if group.device_id is None else f"Device {group.device_id}"


def bar(groups: Sequence[StackedGroup]) -> go.Figure:
    """One stacked bar, or one per trace or device, or one per group that is split by category. Clicks give names."""
    if rows := split_rows(groups):
        return _split_bars(rows)
    in_order = sorted(groups, key=lambda group: (group.trace or "", group.device_id or 0))
    lanes = list(dict.fromkeys(map(_lane, in_order)))
    unit, scale = base.time_scale(sum(group.device_time_us or 0 for group in groups) / len(lanes))
    chart = base.figure(
        130 + 46 * len(lanes), x=f"Device time ({unit})", barmode="stack", uniformtext={"minsize": 10, "mode": "hide"}
    )
    largest = set(list(dict.fromkeys(group.name for group in groups))[:_MAX_SEGMENTS])
    for name, colour in stack_order([group for group in groups if group.name in largest]).items():
        parts = [group for group in groups if group.name == name]
        chart.add_bar(
            y=[_lane(part) for part in parts],
            x=[(part.device_time_us or 0) / scale for part in parts],
            orientation="h",
            marker={"color": colour, "line_width": 0},
            showlegend=False,
            text=base.escape(name.replace("DeviceOperation", "")),
            textposition="inside",
            textangle=0,
            insidetextanchor="middle",
            customdata=base.ids([name] * len(parts)),
            hovertext=[_hover(part) for part in parts],
            hovertemplate=base.HOVER,
        )
    if rest := [group for group in groups if group.name not in largest]:
        times = [sum(group.device_time_us or 0 for group in rest if _lane(group) == lane) / scale for lane in lanes]
        chart.add_bar(
            y=lanes,
            x=times,
            orientation="h",
            name="All smaller groups",
            marker_color=palette.LIGHT_GREY,
        )
    for category in palette.CATEGORIES:
        if any(group.category == category and group.device_time_us for group in groups):
            chart.add_bar(
                x=[None],
                y=[None],
                orientation="h",
                name=palette.CATEGORY_NAMES[category],
                marker_color=palette.CATEGORIES[category],
            )
    return chart.update_layout(showlegend=True).update_yaxes(type="category", categoryarray=lanes[::-1])


def _split_bars(rows: dict[str, StackedGroup]) -> go.Figure:
    unit, scale = base.time_scale(max(group.device_time_us or 0 for group in rows.values()))
    chart = base.figure(110 + 22 * len(rows), x=f"Device time ({unit})", barmode="stack", showlegend=True)
    for category, colour in palette.CATEGORIES.items():
        parts = {label: (group, time) for label, group in rows.items() if (time := group.by_category().get(category))}
        if parts:
            chart.add_bar(
                y=[base.escape(label) for label in parts],
                x=[time / scale for _, time in parts.values()],
                orientation="h",
                name=palette.CATEGORY_NAMES[category],
                marker={"color": colour, "line_width": 0},
                customdata=base.ids([group.name for group, _ in parts.values()]),
                hovertext=[f"{_hover(group)}<br>{category}: {units.duration(time)}" for group, time in parts.values()],
                hovertemplate=base.HOVER,
            )
    return chart.update_yaxes(type="category", categoryarray=[base.escape(label) for label in reversed(rows)], dtick=1)


def treemap(leaves: Sequence[TreemapLeaf]) -> go.Figure:
    """Clicks on single ops give trace row ids; clicks on groups drill down."""
    nodes: dict[tuple[object, ...], dict[str, Any]] = {
        (): {"label": "All ops", "time": 0.0, "colour": "rgba(140,140,150,0.15)"}
    }
    for leaf in leaves:
        colour = palette.CATEGORIES[leaf.category]
        path = tuple(leaf.path)
        for depth in range(len(path) + 1):
            tint = "rgba(140,140,150,0.25)"
            if depth == len(path):
                tint = palette.lighter(colour, 0.2)
            elif path[0] == leaf.category:
                tint = palette.lighter(colour, 0)
            node = nodes.setdefault(path[:depth], {"label": path[depth - 1], "time": 0.0, "colour": tint})
            node["time"] += leaf.device_time_us
        label = f"{leaf.id} {leaf.label}" if leaf.id else units.count(leaf.ops, "smaller op")
        nodes[(*path, (leaf.id,))] = {
            "label": label,
            "time": 0.0,
            "own": leaf.device_time_us,
            "colour": palette.lighter(colour, 0.45),
            "id": leaf.id,
        }
    numbers = {key: str(number) for number, key in enumerate(nodes)}
    chart = base.figure(520, margin={"l": 0, "r": 0, "t": 25, "b": 0})
    return chart.add_treemap(
        ids=list(numbers.values()),
        parents=[numbers[key[:-1]] if key else "" for key in nodes],
        labels=[base.escape(node["label"]) for node in nodes.values()],
        values=[node.get("own", 0) for node in nodes.values()],
        text=[units.duration(node.get("own", node["time"])) for node in nodes.values()],
        marker_colors=[node["colour"] for node in nodes.values()],
        customdata=base.ids(node.get("id") for node in nodes.values()),
        maxdepth=3,
        hovertemplate="<b>%{label}</b><br>%{text}, %{percentRoot:.1%}<extra></extra>",
    )
