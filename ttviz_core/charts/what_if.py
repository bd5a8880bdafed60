"""The address map of a replay, for showing two side by side."""

from collections.abc import Collection, Mapping, Sequence

import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.charts.memory import address_axis
from ttviz_core.memory.answers.what_if import Buffer, Placement, Stop

_CHANGED = "Changed"
_COLOURS = palette.L1_PARTS | {_CHANGED: palette.PINK}
# More boxes than this make a browser slow, and are finer than its pixels.
_MOST_BOXES = 3000


def address_map(
    placements: Sequence[Placement],
    buffers: Mapping[int, Buffer],
    *,
    changed: Collection[int],
    stop: Stop | None,
    addresses: tuple[int, int],
    operations: tuple[int, int],
) -> go.Figure:
    chart = base.figure(380, x="Operation", y="Address", barmode="overlay")
    groups: dict[str, list[Placement]] = {"Tensors": [], _CHANGED: [], "Circular buffers": []}
    for one in _visible(placements, addresses, operations):
        if one.buffer_id is None:
            groups["Circular buffers"].append(one)
        else:
            groups[_CHANGED if one.buffer_id in changed else "Tensors"].append(one)
    for group, boxes in groups.items():
        chart.add_bar(
            x=[(box.first_operation_id + box.last_operation_id) / 2 for box in boxes],
            width=[box.last_operation_id - box.first_operation_id + 1 for box in boxes],
            base=[box.address for box in boxes],
            y=[box.bytes_per_bank for box in boxes],
            name=group,
            marker={"color": _COLOURS[group], "line": {"width": 0.5, "color": palette.lighter(_COLOURS[group], 0.5)}},
            hovertext=[
                base.lines(
                    group if box.buffer_id is None else buffers[box.buffer_id].name,
                    f"{units.size(box.bytes_per_bank)} at {box.address:#x}",
                    f"Operations {box.first_operation_id} to {box.last_operation_id}",
                )
                for box in boxes
            ],
            hovertemplate=base.HOVER,
        )
    if stop:
        chart.add_vline(stop.operation_id + 0.5, line={"dash": "dash", "color": palette.GREY}, annotation_text="Fails")
    chart.update_layout(showlegend=True).update_xaxes(range=[operations[0] - 0.5, operations[1] + 0.5])
    return chart.update_yaxes(address_axis(addresses))


def is_thinned(placements: Sequence[Placement]) -> bool:
    return len(placements) > _MOST_BOXES


def _visible(
    placements: Sequence[Placement], addresses: tuple[int, int], operations: tuple[int, int]
) -> list[Placement]:
    """Of very many, the largest of those that would share their pixels."""
    if not is_thinned(placements):
        return list(placements)
    columns, rows = (operations[1] - operations[0]) // 80 + 1, (addresses[1] - addresses[0]) // 40 + 1
    by_place = {
        (one.first_operation_id // columns, one.last_operation_id // columns, one.address // rows): one
        for one in sorted(placements, key=lambda one: one.bytes_per_bank)
    }
    return list(by_place.values())
