"""Where a trace's time goes. Clicks give trace row ids unless a function says otherwise."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.perf.answers.stacked import CATEGORY_NAMES
from ttviz_core.perf.answers.time import ChipTime, TimeSplit
from ttviz_core.perf.answers.trace import TraceSection

_MAX_SECTION_DEPTH = 3
_MAX_SECTIONS = 400


def _op_hovers(ops: pd.DataFrame, *extra: tuple[str, str]) -> list[str]:
    return [
        base.lines(
            f"{op['id']} {op['label']}",
            units.duration(op["device_time_us"]),
            *(text.format(op[column]) for column, text in extra if not pd.isna(op[column])),
        )
        for op in ops.to_dict("records")
    ]


def _by_category(ops: pd.DataFrame) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    parts = ((name, ops[ops["category"] == name]) for name in palette.CATEGORIES)
    return [
        ({"name": CATEGORY_NAMES[n], "marker_color": palette.CATEGORIES[n]}, part) for n, part in parts if len(part)
    ]


def time_split(split: TimeSplit) -> go.Figure:
    chart = base.figure(84, barmode="stack", dragmode=False)
    for label, time in split.parts().items():
        chart.add_bar(
            x=[time],
            y=[0],
            orientation="h",
            name=f"{label} {units.percent(100 * time / split.total_us)}",
            marker_color=palette.TIME_PARTS[label],
            hovertext=[base.lines(label, units.duration(time))],
            hovertemplate=base.HOVER,
        )
    return (
        chart.update_layout(showlegend=True)
        .update_xaxes(visible=False, range=[0, split.total_us])
        .update_yaxes(visible=False)
    )


def timeline(marks: pd.DataFrame, sections: Sequence[TraceSection]) -> go.Figure:
    unit, scale = base.time_scale(marks["end_us"].max())
    lanes = list(dict.fromkeys(marks["lane"]))
    marks = marks.assign(start=marks["end_us"] - marks["device_time_us"].fillna(0))
    bars = _section_bars(marks[marks["lane"] == lanes[0]], sections)
    rows = [*sorted({bar["lane"] for bar in bars}), *lanes]
    chart = base.figure(
        64 + (44 if len(rows) == 1 else 24 * len(rows)), barmode="overlay", bargap=0.15, xaxis_ticksuffix=f" {unit}"
    )
    waits = marks[marks["drawn_gap_us"] > 0]
    chart.add_bar(
        y=waits["lane"],
        base=(waits["start"] - waits["drawn_gap_us"]) / scale,
        x=waits["drawn_gap_us"] / scale,
        orientation="h",
        name="Gaps",
        width=0.25,
        marker={"color": palette.TIME_PARTS["Gaps"], "line_width": 0},
        customdata=base.ids(waits["id"]),
        hovertext=[f"Gap of {units.duration(gap)}" for gap in waits["gap_us"]],
        hovertemplate=base.HOVER,
    )
    for style, part in _by_category(marks.assign(merged=marks["ops"].where(marks["ops"] > 1))):
        chart.add_bar(
            y=part["lane"],
            base=part["start"] / scale,
            x=part["device_time_us"] / scale,
            orientation="h",
            marker_line_width=0,
            customdata=base.ids(part["id"]),
            hovertext=_op_hovers(part, ("merged", "for {:.0f} ops; this is the slowest")),
            hovertemplate=base.HOVER,
            **style,
        )
    if bars:
        chart.add_bar(
            y=[bar["lane"] for bar in bars],
            base=[bar["start"] / scale for bar in bars],
            x=[bar["length"] / scale for bar in bars],
            orientation="h",
            text=[base.escape(bar["name"]) for bar in bars],
            textposition="inside",
            insidetextanchor="start",
            textangle=0,
            marker={"color": "rgba(140,140,150,0.22)", "line": {"width": 1, "color": palette.GREY}},
            showlegend=False,
            hovertemplate="%{text}<extra></extra>",
        )
    return chart.update_layout(uniformtext={"minsize": 10, "mode": "hide"}).update_yaxes(
        type="category", categoryarray=rows[::-1]
    )


def _section_bars(lane: pd.DataFrame, sections: Sequence[TraceSection]) -> list[dict[str, Any]]:
    bars = []
    for section in sorted(sections, key=lambda section: section.depth)[:_MAX_SECTIONS]:
        inside = lane[
            (lane["last_position"] >= section.first_position) & (lane["first_position"] <= section.last_position)
        ]
        if len(inside) and section.depth < _MAX_SECTION_DEPTH:
            start = inside["start"].iloc[0]
            bars.append(
                {
                    "lane": f"Sections {section.depth + 1}",
                    "name": section.name,
                    "start": start,
                    "length": inside["end_us"].iloc[-1] - start,
                }
            )
    return bars


def per_op(ops: pd.DataFrame, *, beside: tuple[str, str] | None = None) -> go.Figure:
    """Device time of each op in order, and optionally a column and its title as dots."""
    chart = base.figure(
        300, x="Ops, in execution order", y="Device time (µs)", barmode="overlay", bargap=0.1 if len(ops) < 150 else 0
    )
    ops = ops.assign(slot=range(1, len(ops) + 1))
    for style, part in _by_category(ops):
        chart.add_bar(
            x=part["slot"],
            y=part["device_time_us"],
            customdata=base.ids(part["id"]),
            marker_line_width=0,
            hovertext=_op_hovers(part, ("cores", "{} cores")),
            hovertemplate=base.HOVER,
            **style,
        )
    if beside:
        column, title = beside
        is_time = column.endswith("_us")
        chart.add_scatter(
            x=ops["slot"],
            y=ops[column].astype(float),
            name=title,
            mode="markers",
            yaxis="y" if is_time else "y2",
            marker={"color": palette.SKY, "size": 5},
            customdata=base.ids(ops["id"]),
            hovertext=_op_hovers(ops, (column, title + ": {:,.1f}")),
            hovertemplate=base.HOVER,
        )
        if not is_time:
            chart.update_layout(
                yaxis2={
                    "title": title,
                    "overlaying": "y",
                    "side": "right",
                    "rangemode": "tozero",
                    "showgrid": False,
                    "tickmode": "auto",
                }
            )
    return chart.update_layout(showlegend=True).update_xaxes(showticklabels=False)


def against_time(ops: pd.DataFrame, column: str, title: str) -> go.Figure:
    chart = base.figure(300, x="Device time (µs)", y=title, showlegend=True)
    for style, part in _by_category(ops):
        chart.add_scatter(
            x=part["device_time_us"],
            y=part[column].astype(float),
            mode="markers",
            opacity=0.7,
            customdata=base.ids(part["id"]),
            hovertext=_op_hovers(part, (column, title + ": {:,.1f}")),
            hovertemplate=base.HOVER,
            **style,
        )
    return chart.update_xaxes(type="log", dtick=1).update_yaxes(rangemode="tozero")


def roofline(ops: pd.DataFrame, peaks: Mapping[str, float], dram_gb_s: float) -> go.Figure:
    """Ops that move no DRAM data have no intensity, and stand in a column at the right."""
    chart = base.figure(420, x="FLOPs per DRAM byte", y="TFLOP/s", showlegend=True)
    known = ops["intensity"].dropna()
    slope = dram_gb_s / 1000
    left, right = min([10, *known]) / 2, max([max(peaks.values()) / slope, *known]) * 4
    for colour, (fidelity, peak) in zip(palette.SERIES, peaks.items(), strict=False):
        part = ops[ops["fidelity"] == fidelity]
        if part.empty:
            continue
        chart.add_scatter(
            x=[left, peak / slope, right * 1.4],
            y=[left * slope, peak, peak],
            mode="lines",
            name=f"Limit at {fidelity}",
            line={"color": colour, "width": 1.5},
            hoverinfo="skip",
        )
        chart.add_scatter(
            x=part["intensity"].fillna(right),
            y=part["tflops"],
            mode="markers",
            name=f"{fidelity} ops",
            customdata=base.ids(part["id"]),
            marker={
                "color": colour,
                "opacity": 0.7,
                "size": 7 + 16 * (part["device_time_us"] / ops["device_time_us"].max()) ** 0.5,
                "symbol": part["intensity"].isna().map({True: "triangle-right", False: "circle"}),
            },
            hovertext=_op_hovers(part, ("tflops", "{:,.1f} TFLOP/s"), ("cores", "{} cores"), ("bound", "{}")),
            hovertemplate=base.HOVER,
        )
    return chart.update_xaxes(type="log", dtick=1).update_yaxes(type="log", dtick=1)


def count_against_time(codes: pd.DataFrame) -> go.Figure:
    """Clicks give op codes."""
    chart = base.figure(90 + 30 * len(codes), x="Share (%)", barmode="group")
    for column, name, colour in (
        ("time_pct", "Device time", palette.VIOLET),
        ("count_pct", "Op count", palette.LIGHT_GREY),
    ):
        chart.add_bar(
            y=codes["op_code"].map(base.escape),
            x=codes[column],
            orientation="h",
            name=name,
            marker_color=colour,
            customdata=base.ids(codes["op_code"]),
            hovertext=[
                base.lines(c.op_code, units.count(c.ops, "op"), units.duration(c.device_time_us))
                for c in codes.itertuples()
            ],
            hovertemplate=base.HOVER,
        )
    return chart.update_yaxes(autorange="reversed", type="category")


def decade_label(decade: int) -> str:
    return " to ".join(
        f"{10.0 ** (power % 3):g} {('ns', 'µs', 'ms', 's')[power // 3 + 1]}" if -3 <= power < 9 else f"1e{power} µs"
        for power in (decade, decade + 1)
    )


def histogram(buckets: pd.DataFrame) -> go.Figure:
    """Clicks give the power of ten."""
    chart = base.figure(300, y="Ops", barmode="stack", showlegend=True)
    for style, part in _by_category(buckets):
        chart.add_bar(
            x=part["decade"].map(decade_label),
            y=part["ops"],
            customdata=base.ids(part["decade"]),
            hovertext=[
                base.lines(units.count(b.ops, "op"), units.duration(b.device_time_us)) for b in part.itertuples()
            ],
            hovertemplate=base.HOVER,
            **style,
        )
    return chart.update_xaxes(
        categoryarray=[decade_label(d) for d in range(buckets["decade"].min(), buckets["decade"].max() + 1)]
    )


def devices(chips: Sequence[ChipTime]) -> go.Figure:
    unit, scale = base.time_scale(max((chip.device_time_us or 0 for chip in chips), default=0))
    chart = base.figure(300, x="Device", y=f"Device time ({unit})", barmode="stack")
    for column, name, category in (("own_work_us", "Own work", "Compute"), ("collectives_us", "Collectives", "CCL")):
        chart.add_bar(
            x=[str(chip.device_id) for chip in chips],
            y=[getattr(chip, column) / scale for chip in chips],
            name=name,
            marker_color=palette.CATEGORIES[category],
        )
    return chart.update_xaxes(type="category")


def processors(used: Mapping[str, float]) -> go.Figure:
    chart = base.figure(70 + 26 * len(used), x="Kernel time (µs)", margin_t=5)
    chart.add_bar(
        y=list(used),
        x=list(used.values()),
        orientation="h",
        marker_color=palette.VIOLET,
        hovertemplate="%{x:,.2f} µs<extra></extra>",
    )
    return chart.update_yaxes(autorange="reversed")
