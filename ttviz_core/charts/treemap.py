"""Device time as nested boxes. A click gives a box's key: an op's ID, or the path of a group."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import plotly.graph_objects as go

from ttviz_core.basics import units
from ttviz_core.charts import base, palette
from ttviz_core.perf.answers.stacked import CATEGORY_NAMES, TreemapLeaf

ROOT = "all"


@dataclass
class Box:
    """A group, an op, or the smaller ops of a group together."""

    label: str
    parent: str
    colour: str
    time_us: float = 0
    is_group: bool = True
    op_id: int | None = None


def boxes(leaves: Sequence[TreemapLeaf]) -> dict[str, Box]:
    """By key. A group's key is made of names alone, so it can stand in an address."""
    found = {ROOT: Box("All ops", "", palette.lighter(palette.GREY, 0.8))}
    for leaf in leaves:
        colour, parent = palette.CATEGORIES[leaf.category], ROOT
        found[ROOT].time_us += leaf.device_time_us
        for depth, name in enumerate(leaf.path, 1):
            label, tint = name, palette.lighter(palette.GREY, 0.6)
            if depth == len(leaf.path):
                tint = palette.lighter(colour, 0.5)
            elif depth == 1 and name == leaf.category:
                label, tint = CATEGORY_NAMES[name], palette.lighter(colour, 0.3)
            key = f"{parent}/{quote(name, safe=' ')}"
            found.setdefault(key, Box(label, parent, tint)).time_us += leaf.device_time_us
            parent = key
        label = f"{leaf.id} {leaf.label}" if leaf.id else units.count(leaf.ops, "smaller op")
        key = str(leaf.id) if leaf.id else f"{parent}/*{leaf.category}"
        found[key] = Box(label, parent, palette.lighter(colour, 0.7), leaf.device_time_us, False, leaf.id)
    return found


def figure(found: dict[str, Box], level: str) -> go.Figure:
    """The group `level` fills the figure."""
    font = {"color": palette.INK, "size": 13}
    chart = base.figure(480, margin={"l": 0, "r": 0, "t": 30, "b": 0})
    return chart.add_treemap(
        ids=list(found),
        parents=[box.parent for box in found.values()],
        labels=[base.escape(box.label.replace("DeviceOperation", "")) for box in found.values()],
        values=[0 if box.is_group else box.time_us for box in found.values()],
        text=[units.duration(box.time_us) for box in found.values()],
        marker={"colors": [box.colour for box in found.values()], "line": {"color": "white", "width": 1}},
        textfont=font,
        pathbar={"textfont": font},
        level=level,
        maxdepth=3 if level == ROOT else 2,
        hovertemplate="<b>%{label}</b><br>%{text}, %{percentRoot:.1%}<extra></extra>",
    )
