"""Device time by group."""

from collections.abc import Sequence

import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.charts.stacked_image import split_rows, stack_order
from ttviz_core.perf.answers.stacked import CATEGORY_NAMES, StackedGroup

_MAX_SEGMENTS = 60


def _hover(group: StackedGroup) -> str:
    return base.lines(
        group.title,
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
            text=base.escape(parts[0].title.replace("DeviceOperation", "")),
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
                name=CATEGORY_NAMES[category],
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
                name=CATEGORY_NAMES[category],
                marker={"color": colour, "line_width": 0},
                customdata=base.ids([group.name for group, _ in parts.values()]),
                hovertext=[
                    f"{_hover(group)}<br>{CATEGORY_NAMES[category]}: {units.duration(time)}"
                    for group, time in parts.values()
                ],
                hovertemplate=base.HOVER,
            )
    return chart.update_yaxes(type="category", categoryarray=[base.escape(label) for label in reversed(rows)], dtick=1)
