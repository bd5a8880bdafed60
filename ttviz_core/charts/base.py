"""What all figures share. A clickable mark has the id of its subject first in its `customdata`."""

import html
from collections.abc import Iterable
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from ttviz_core.charts import palette

KIB = 1024
HEAT_SCALE = [[index / (len(palette.HEAT) - 1), colour] for index, colour in enumerate(palette.HEAT)]
HOVER = "%{hovertext}<extra></extra>"


def escape(text: object) -> str:
    """Plotly reads some HTML in labels, so report text is escaped."""
    return html.escape(str(text), quote=False)


def lines(*parts: object) -> str:
    """A hover text of the parts that are known, the first in bold."""
    first, *rest = (escape(part) for part in parts if not pd.isna(part) and part != "")
    return "<br>".join([f"<b>{first}</b>", *rest])


def ids(values: Iterable[object]) -> list[list[object]]:
    return [[None if pd.isna(value) else value] for value in values]


def figure(height: int, *, x: str | None = None, y: str | None = None, **layout: Any) -> go.Figure:
    base = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "y": 1.01, "yanchor": "bottom", "x": 0, "traceorder": "normal"},
        "hoverlabel": {"align": "left"},
        "xaxis": {"title": x, "automargin": True},
        "yaxis": {"title": y, "automargin": True},
        # Dragging zooms; Streamlit would otherwise turn it into selection on a clickable chart.
        "dragmode": "zoom",
    }
    return go.Figure(layout=base).update_layout(**layout)


def size_scale(largest: float) -> tuple[str, int]:
    if largest >= 4 * KIB**3:
        return "GiB", KIB**3
    return ("MiB", KIB**2) if largest >= 4 * KIB**2 else ("KiB", KIB)


def time_scale(largest_us: float) -> tuple[str, float]:
    if largest_us >= 5e6:
        return "s", 1e6
    return ("ms", 1e3) if largest_us >= 5e3 else ("µs", 1)


def core_grid(
    loads: pd.DataFrame, column: str, *, unit: str, scale: float, grid: tuple[int | None, int | None]
) -> go.Figure:
    """A heat map of one figure per core. Cores without one stay empty."""
    width, height = (
        max(size or 0, int(loads[axis].max()) + 1) for size, axis in zip(grid, ("core_x", "core_y"), strict=True)
    )
    values = loads.pivot_table(index="core_y", columns="core_x", values=column) / scale
    chart = figure(110 + 36 * min(height, 14), x="Core x", y="Core y")
    backdrop = [[0, "rgba(140,140,150,0.12)"], [1, "rgba(140,140,150,0.12)"]]
    chart.add_heatmap(z=[[0] * width] * height, colorscale=backdrop, showscale=False, xgap=2, ygap=2, hoverinfo="skip")
    chart.add_heatmap(
        z=values.reindex(index=range(height), columns=range(width)).to_numpy(),
        colorscale=HEAT_SCALE,
        zmin=0,
        zmax=values.max().max() or 1,
        xgap=2,
        ygap=2,
        texttemplate="%{z:.3~r}",
        hovertemplate=f"Core %{{x}}, %{{y}}: %{{z:,.1f}} {unit}<extra></extra>",
        hoverongaps=False,
        colorbar={"title": unit, "thickness": 12},
    )
    axis = {"dtick": 1, "showgrid": False, "zeroline": False, "constrain": "domain"}
    return chart.update_xaxes(**axis).update_yaxes(autorange="reversed", **axis)
