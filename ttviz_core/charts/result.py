"""A chart of any query result."""

import pandas as pd
import plotly.graph_objects as go

from ttviz_core.charts import base, palette

MAX_MARKS = {"Bars": 40, "Line": 5000, "Dots": 5000}
KINDS = tuple(MAX_MARKS)
_MAX_LABEL_CHARS = 60


def result(frame: pd.DataFrame, *, kind: str, x: str, y: str) -> go.Figure:
    labels = [base.escape(value[:_MAX_LABEL_CHARS]) for value in frame[x].astype("string").fillna("NULL")]
    values = frame[y].astype(float)
    if kind == "Bars":
        # Rows are placed by position, so that equal labels do not pile onto one bar.
        chart = base.figure(max(170, 110 + 24 * len(frame)), x=base.escape(y))
        chart.add_bar(
            x=values,
            orientation="h",
            marker_color=palette.VIOLET,
            hovertext=labels,
            hovertemplate="%{hovertext}: %{x:,}<extra></extra>",
        )
        return chart.update_yaxes(tickvals=list(range(len(frame))), ticktext=labels, autorange="reversed")
    along = frame[x].astype(float) if pd.api.types.is_numeric_dtype(frame[x]) else labels
    chart = base.figure(340, x=base.escape(x), y=base.escape(y))
    return chart.add_scatter(
        x=along, y=values, mode="lines" if kind == "Line" else "markers", marker_color=palette.VIOLET
    )
