"""Memory over the run and by address."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.memory.answers.usage import L1_PARTS, Allocation

COLOURINGS = ("Tensor", "Layout", "Lateness")
_MOST_TICKS = 8
# More bars than this touch each other. They are then drawn as one outline, which is far quicker for a browser.
_MOST_BARS = 150
_STEPS = {"stackgroup": "parts", "mode": "lines", "line": {"shape": "hv", "width": 0}, "hoverinfo": "skip"}
_SCRATCH = "Circular buffers"


def address_axis(addresses: tuple[int, int]) -> dict[str, Any]:
    """Ticks a power of two apart, which are round in hex. chart_zoom.js keeps them so when zoomed."""
    step = 1 << (int(addresses[1] - addresses[0]) // _MOST_TICKS).bit_length()
    return {"range": addresses, "tickformat": "x", "tickprefix": "0x", "tick0": 0, "dtick": step}


def usage(levels: pd.DataFrame, *, capacity: int | None, bank: str, to_capacity: bool) -> go.Figure:
    """The parts of each operation's level, stacked. Clicks give operation ids."""
    top = max(levels["level"].max(), capacity or 0) if to_capacity else levels["level"].max()
    unit, scale = base.size_scale(top)
    chart = base.figure(300, x="Operation", y=f"{unit} per {bank}", barmode="stack", bargap=0.1, hovermode="x")
    parts = levels.filter(L1_PARTS).fillna(0).astype(float).rename(columns=L1_PARTS)
    parts = parts.loc[:, parts.any()]
    first, last = levels["operation_id"].iloc[[0, -1]]
    slots, width = (levels["operation_id"] - first).to_numpy(), 1
    if levels["operations"].iloc[0] > len(levels):
        # A thinned run has uneven gaps between its operations; even slots keep the bars solid.
        slots, width = np.arange(len(levels)), (last - first) / (len(levels) - 1)
    x = first + width * slots
    for label in parts:
        colour, heights = palette.L1_PARTS[label], parts[label].set_axis(slots) / scale
        if len(levels) <= _MOST_BARS:
            chart.add_bar(x=x, y=heights, name=label, marker={"color": colour, "line_width": 0}, hoverinfo="skip")
        else:
            steps = heights.reindex(np.union1d(slots, slots + 1), fill_value=0)
            chart.add_scatter(x=first + width * (steps.index - 0.5), y=steps, name=label, fillcolor=colour, **_STEPS)
    # Only a trace with markers can be clicked, but they need not be drawn.
    chart.add_scatter(
        x=x,
        y=levels["level"].astype(float) / scale,
        mode="markers",
        marker={"opacity": 0, "maxdisplayed": 1, "color": palette.GREY},
        showlegend=False,
        customdata=base.ids(levels["operation_id"]),
        hovertext=list(map(_level_hover, levels.itertuples(), parts.to_dict("index").values())),
        hoverinfo="text",
    )
    chart.update_xaxes(range=[first - width / 2, last + width / 2])
    if capacity and capacity <= 1.1 * top:
        chart.add_hline(
            capacity / scale,
            line={"dash": "dash", "color": palette.GREY},
            annotation_text=f"Capacity {units.size(capacity)}",
        )
    return chart.update_yaxes(range=[0, 1.12 * top / scale or 1])


def _level_hover(operation: Any, parts: Mapping[Any, float]) -> str:
    sizes = [f"{label}: {units.size(size)}" for label, size in parts.items() if size]
    total = f"In all: {units.size(operation.level)}" if len(sizes) != 1 else None
    return base.lines(f"{operation.operation_id} {operation.name}", *sizes, total)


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


def _box_hover(box: Any) -> str:
    size = box.top - box.address
    if box.is_scratch:
        return base.lines(box.made_by, f"{units.size(size)} in operation {box.first_id}")
    merged = f"The largest of {box.merged} merged here" if box.merged > 1 else None
    return _buffer_hover(box, size, f"Operations {box.first_id} to {box.last_id}", merged)


def address_map(
    boxes: pd.DataFrame, *, colouring: str, addresses: tuple[int, int], operations: tuple[int, int]
) -> go.Figure:
    """A rectangle per buffer. Clicks give allocation ids."""
    chart = base.figure(440, x="Operation", y="Address", barmode="overlay")
    colours = palette.LAYOUTS | palette.L1_PARTS
    boxes = boxes.assign(hover=[_box_hover(box) for box in boxes.itertuples()])
    for group, part in boxes.groupby(_colour_groups(boxes, colouring)):
        is_named = not group.startswith("#")
        colour = colours.get(group, palette.GREY) if is_named else group
        chart.add_bar(
            x=(part["first_id"] + part["last_id"]) / 2,
            width=part["last_id"] - part["first_id"] + 1,
            base=part["address"],
            y=part["top"] - part["address"],
            name=base.escape(group),
            showlegend=is_named,
            marker={"color": colour, "line": {"width": 0.5, "color": colour}},
            customdata=base.ids(part["allocation_id"]),
            hovertext=part["hover"].tolist(),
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
