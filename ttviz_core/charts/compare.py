"""Two runs beside each other. Green is less, red is more; the earlier run is grey."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.compare.answers.network import LinkChange
from ttviz_core.compare.answers.traces import OpTypeChange

_MAX_BARS = 12


def _colour(change: float) -> str:
    return palette.RED if change > 0 else palette.GREEN


def waterfall(before_us: float, after_us: float, op_types: Sequence[OpTypeChange]) -> go.Figure:
    """From the earlier device time to the later one, by op type. Clicks give op codes."""
    changed = [row for row in op_types if row.delta_us]
    steps: list[tuple[str, float, str | None]] = [
        (row.op_code, row.delta_us, row.op_code) for row in changed[:_MAX_BARS]
    ]
    if rest := changed[_MAX_BARS:]:
        steps.append((units.count(len(rest), "other type"), sum(row.delta_us for row in rest), None))
    level = before_us
    bars: list[tuple[str, float, float, str, str, str | None]] = [
        ("Before", 0, level, palette.GREY, units.duration(level), None)
    ]
    for name, change, code in steps:
        bars.append(
            (name, min(level, level + change), abs(change), _colour(change), units.signed(units.duration, change), code)
        )
        level += change
    bars.append(("After", 0, after_us, palette.VIOLET, units.duration(after_us), None))
    names, starts, lengths, colours, texts, codes = zip(*bars, strict=True)
    widest = max(start + length for start, length in zip(starts, lengths, strict=True))
    unit, scale = base.time_scale(widest)
    chart = base.figure(70 + 26 * len(bars), x=f"Device time ({unit})", margin={"t": 5})
    chart.add_bar(
        y=list(range(len(bars))),
        x=[length / scale for length in lengths],
        base=[start / scale for start in starts],
        orientation="h",
        marker={"color": colours, "line": {"color": colours, "width": 1}},
        text=texts,
        textposition="outside",
        cliponaxis=False,
        customdata=base.ids(codes),
        hovertext=[base.lines(name, text) for name, text in zip(names, texts, strict=True)],
        hovertemplate=base.HOVER,
    )
    chart.update_yaxes(tickvals=list(range(len(bars))), ticktext=[base.escape(n) for n in names], autorange="reversed")
    return chart.update_xaxes(range=[0, 1.12 * widest / scale or 1])


def usage(before: pd.DataFrame, after: pd.DataFrame, *, bank: str) -> go.Figure:
    """Both runs' use of one memory. Clicks on the later run give its operation ids."""
    unit, scale = base.size_scale(pd.concat([before["level"], after["level"]]).astype(float).fillna(0).max())
    chart = base.figure(300, x="Operation", y=f"{unit} per {bank}", showlegend=True)
    for name, levels, colour, width in (("Before", before, palette.GREY, 4), ("After", after, palette.VIOLET, 2)):
        chart.add_scatter(
            x=levels["operation_id"],
            y=levels["level"].astype(float) / scale,
            name=name,
            mode="lines+markers",
            marker={"size": 4, "opacity": 0},
            line={"shape": "hvh", "color": colour, "width": width},
            customdata=base.ids(levels["operation_id"] if name == "After" else [None] * len(levels)),
            hovertext=[
                base.lines(f"{op.operation_id} {op.name}", f"{name}: {units.size(op.level)}")
                for op in levels.itertuples()
            ],
            hovertemplate=base.HOVER,
        )
    return chart.update_yaxes(rangemode="tozero")


def link_changes(links: Sequence[LinkChange]) -> go.Figure:
    top = links[:_MAX_BARS]
    chart = base.figure(70 + 26 * len(top), x="Change in mean demand (% of capacity)", margin={"t": 5})
    chart.add_bar(
        y=[base.escape(f"{change.link}, chip {change.chip}, row {change.row}, col {change.col}") for change in top],
        x=[change.mean_change_pct for change in top],
        orientation="h",
        marker_color=[_colour(change.mean_change_pct) for change in top],
        hovertemplate="%{y}: %{x:+,.1f}<extra></extra>",
    )
    return chart.update_yaxes(autorange="reversed")
