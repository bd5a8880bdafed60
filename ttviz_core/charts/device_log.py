"""One launch, core by core."""

import pandas as pd
import plotly.graph_objects as go

from ttviz_core.charts import base, palette
from ttviz_core.perf.answers.device_log import LoggedCore

_MAX_HEIGHT = 900


def timeline(zones: pd.DataFrame, *, unit: str) -> go.Figure:
    """A lane per core and processor. Longer zones are drawn first, so those inside them stay visible."""
    zones = zones.assign(
        lane=zones["core_x"].astype(str)
        + ","
        + zones["core_y"].astype(str)
        + " "
        + zones["processor"].fillna("").map(base.escape)
    )
    lanes = list(dict.fromkeys(zones.sort_values(["core_y", "core_x", "processor"])["lane"]))
    chart = base.figure(
        min(_MAX_HEIGHT, 130 + 22 * len(lanes)), x=f"Time ({unit})", barmode="overlay", bargap=0.15, showlegend=True
    )
    kinds = (
        zones["zone"]
        .fillna("")
        .str.replace(r".*-FW$", "Firmware", regex=True)
        .str.replace(r".*-KERNEL$", "Kernel", regex=True)
    )
    fixed = {"Firmware": palette.LIGHT_GREY, "Kernel": palette.VIOLET}
    others = [colour for colour in palette.SERIES if colour not in fixed.values()]
    for number, (kind, part) in enumerate(zones.groupby(kinds, sort=False)):
        chart.add_bar(
            y=part["lane"],
            base=part["start"],
            x=part["length"],
            orientation="h",
            name=base.escape(kind),
            marker={"color": fixed.get(kind, others[number % len(others)]), "line_width": 0},
            hovertext=[
                base.lines(z.zone or "Zone", f"Core {z.core_x}, {z.core_y}", z.processor, f"{z.length:,.3f} {unit}")
                for z in part.itertuples()
            ],
            hovertemplate=base.HOVER,
        )
    return chart.update_yaxes(type="category", categoryarray=lanes[::-1], dtick=1)


def cores(times: pd.DataFrame, *, unit: str, chosen: LoggedCore | None) -> go.Figure:
    """Kernel time by position, with a frame around the chosen core. Clicks give a core's name."""
    chart = base.core_grid(times, "length", unit=unit, scale=1, grid=(None, None))
    chart.update_traces(hoverinfo="skip", hovertemplate=None)
    names = [str(LoggedCore(x, y)) for x, y in zip(times["core_x"], times["core_y"], strict=True)]
    # A heat map cannot be clicked, so unseen markers lie over it.
    chart.add_scatter(
        x=times["core_x"],
        y=times["core_y"],
        mode="markers",
        marker={"symbol": "square", "size": 30, "opacity": 0},
        customdata=base.ids(names),
        hovertext=[f"Core {name}: {time:,.1f} {unit}" for name, time in zip(names, times["length"], strict=True)],
        hovertemplate=base.HOVER,
    )
    if chosen:
        x, y = chosen.core_x, chosen.core_y
        chart.add_shape(x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line={"color": palette.SKY, "width": 3})
    return chart
