"""Summaries of a timeline's traffic."""

import pandas as pd
import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.noc.answers import SizeBucket


def sizes(buckets: list[SizeBucket]) -> go.Figure:
    chart = base.figure(260, x="Size, up to", y="Transfers")
    labels = [units.size(bucket.up_to_bytes) for bucket in buckets]
    hovers = [base.lines(units.count(b.transfers, "transfer"), units.size(b.total_bytes)) for b in buckets]
    counts = [bucket.transfers for bucket in buckets]
    chart.add_bar(x=labels, y=counts, marker_color=palette.BLUE, hovertext=hovers, hovertemplate=base.HOVER)
    # A lone bar would fill the whole width.
    return chart.update_xaxes(type="category", range=[-0.5, max(len(buckets), 6) - 0.5])


def bytes_matrix(rows: pd.DataFrame, *, x: tuple[str, str], y: tuple[str, str], numbers: bool) -> go.Figure:
    """A heat map of `total_bytes`. `x` and `y` are each a column and its title."""
    table = rows.pivot_table(index=y[0], columns=x[0], values="total_bytes", aggfunc="sum")
    unit, scale = base.size_scale(rows["total_bytes"].max())
    chart = base.figure(max(220, 120 + 30 * min(len(table), 16)), x=x[1], y=y[1])
    chart.add_heatmap(
        x=table.columns,
        y=table.index,
        z=table.to_numpy() / scale,
        colorscale=base.HEAT_SCALE,
        zmin=0,
        zmax=table.max().max() / scale,
        xgap=1,
        ygap=1,
        texttemplate="%{z:.3~r}" if numbers else None,
        hoverongaps=False,
        colorbar={"title": unit, "thickness": 12},
        hovertemplate=f"{y[1]} %{{y}}, {x[1].lower()} %{{x}}: %{{z:,.1f}} {unit}<extra></extra>",
    )
    chart.update_xaxes(showgrid=False, type="category" if numbers else None)
    return chart.update_yaxes(type="category", autorange="reversed", showgrid=False)
