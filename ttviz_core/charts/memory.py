"""Memory over the run and by address."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.memory.answers.usage import L1_PARTS, Allocation

COLOURINGS = ("Tensor", "Layout", "Lateness")
_MOST_TICKS = 8
_SCRATCH = "Circular buffers"


def address_axis(addresses: tuple[int, int]) -> dict[str, Any]:
    """Ticks a power of two apart, which are round in hex. chart_zoom.js keeps them so when zoomed."""
    step = 1 << (int(addresses[1] - addresses[0]) // _MOST_TICKS).bit_length()
    return {"range": addresses, "tickformat": "x", "tickprefix": "0x", "tick0": 0, "dtick": step}


def usage(levels: pd.DataFrame, *, capacity: int | None, bank: str, to_capacity: bool) -> go.Figure:
    """Stacked bars per operation. Clicks give operation ids."""
    top = max(levels["level"].max(), capacity or 0) if to_capacity else levels["level"].max()
    unit, scale = base.size_scale(top)
    chart = base.figure(
        300, x="Operation", y=f"{unit} per {bank}", barmode="stack", bargap=0.1 if len(levels) < 150 else 0
    )
    hovers = [
        base.lines(f"{op.operation_id} {op.name}", f"In all: {units.size(op.level)}") for op in levels.itertuples()
    ]
    # A thinned run has uneven gaps between its operations; even slots keep the bars solid.
    first, last = levels["operation_id"].iloc[[0, -1]]
    is_thinned = levels["operations"].iloc[0] > len(levels)
    x = (
        [first + (last - first) * slot / (len(levels) - 1) for slot in range(len(levels))]
        if is_thinned
        else levels["operation_id"]
    )
    for column, label in L1_PARTS.items():
        if column in levels and levels[column].fillna(0).any():
            chart.add_bar(
                x=x,
                y=levels[column].astype(float) / scale,
                name=label,
                marker={"color": palette.L1_PARTS[label], "line_width": 0},
                customdata=base.ids(levels["operation_id"]),
                hovertext=hovers,
                hovertemplate=f"%{{hovertext}}<br>{label}: %{{y:,.1f}} {unit}<extra></extra>",
            )
    if capacity and capacity <= 1.1 * top:
        chart.add_hline(
            capacity / scale,
            line={"dash": "dash", "color": palette.GREY},
            annotation_text=f"Capacity {units.size(capacity)}",
        )
    return chart.update_yaxes(range=[0, 1.12 * top / scale or 1])


def _colour_groups(boxes: pd.DataFrame, colouring: str) -> pd.Series:
    if colouring == "Layout":
        groups = boxes["memory_layout"].fillna("Unknown")
    elif colouring == "Lateness":
        groups = boxes["is_late"].map({True: "Late tensors", False: "Tensors"})
    else:
        groups = (boxes["allocation_id"].fillna(0) % len(palette.SERIES)).map(lambda index: palette.SERIES[int(index)])
    return groups.astype(object).where(~boxes["is_scratch"], _SCRATCH)


def _buffer_hover(box: Any, size: int, *extra: object) -> str:
    title = "Buffer with no known tensor" if pd.isna(box.tensor_id) else f"Tensor {int(box.tensor_id)}"
    return base.lines(
        box.written_as, title, box.shape, f"{units.size(size)} at {box.address:#x}", box.made_by, box.source, *extra
    )


def address_map(
    boxes: pd.DataFrame, *, colouring: str, addresses: tuple[int, int], operations: tuple[int, int]
) -> go.Figure:
    """A rectangle per buffer. Clicks give allocation ids."""
    chart = base.figure(440, x="Operation", y="Address", barmode="overlay")
    colours = palette.LAYOUTS | palette.L1_PARTS
    for group, part in boxes.groupby(_colour_groups(boxes, colouring)):
        hovers = [
            base.lines(box.made_by, f"{units.size(box.top - box.address)} in operation {box.first_id}")
            if box.is_scratch
            else _buffer_hover(
                box,
                box.top - box.address,
                f"Operations {box.first_id} to {box.last_id}",
                f"The largest of {box.merged} merged here" if box.merged > 1 else None,
            )
            for box in part.itertuples()
        ]
        is_named = not group.startswith("#")
        chart.add_bar(
            x=(part["first_id"] + part["last_id"]) / 2,
            width=part["last_id"] - part["first_id"] + 1,
            base=part["address"],
            y=part["top"] - part["address"],
            name=base.escape(group),
            showlegend=is_named,
            marker={
                "color": (colour := colours.get(group, palette.GREY) if is_named else group),
                "line": {"width": 0.5, "color": colour},
            },
            customdata=base.ids(part["allocation_id"]),
            hovertext=hovers,
            hovertemplate=base.HOVER,
        )
    chart.update_layout(showlegend=True).update_xaxes(range=[operations[0] - 0.5, operations[1] + 0.5])
    return chart.update_yaxes(address_axis(addresses))


def snapshots(
    states: Mapping[str, Sequence[Allocation]],
    *,
    addresses: tuple[int, int],
    marked: Sequence[int] = (),
    scratch: Mapping[str, tuple[int, int]] | None = None,
) -> go.Figure:
    """One address line per named state; what is not drawn is free. `marked` allocations are hatched."""
    chart = base.figure(110 + 44 * len(states), x="Address", barmode="overlay", bargap=0.25)
    low, high = addresses
    chart.add_bar(
        y=list(states),
        base=low,
        x=[high - low] * len(states),
        orientation="h",
        name="Free",
        marker_color="rgba(140,140,150,0.18)",
        hoverinfo="skip",
    )
    groups: dict[tuple[bool, bool], list[tuple[str, Allocation]]] = defaultdict(list)
    for state, held in states.items():
        for one in held:
            groups[one.allocation_id in marked, one.is_late].append((state, one))
    for (is_marked, is_late), members in sorted(groups.items()):
        part = [one for _, one in members]
        label = "Late tensors" if is_late else "Tensors"
        chart.add_bar(
            y=[state for state, _ in members],
            base=[one.address for one in part],
            x=[one.bytes_per_bank for one in part],
            orientation="h",
            name=f"{label} to take out" if is_marked else label,
            marker={
                "color": palette.L1_PARTS[label],
                "line": {"width": 1 if len(part) < 200 else 0, "color": palette.lighter(palette.L1_PARTS[label], 0.5)},
                "pattern_shape": "/" if is_marked else "",
            },
            customdata=base.ids([one.allocation_id for one in part]),
            hovertext=[_buffer_hover(one, one.bytes_per_bank) for one in part],
            hovertemplate=base.HOVER,
        )
    for state, (start, end) in (scratch or {}).items():
        chart.add_bar(
            y=[state],
            base=[start],
            x=[end - start],
            orientation="h",
            name=_SCRATCH,
            width=0.35,
            marker_color=palette.L1_PARTS[_SCRATCH],
            hovertext=[base.lines(_SCRATCH, units.size(end - start))],
            hovertemplate=base.HOVER,
        )
    return chart.update_xaxes(address_axis(addresses)).update_yaxes(autorange="reversed", type="category")
