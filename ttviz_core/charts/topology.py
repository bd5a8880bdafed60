"""The picture of a system, and of one chip's cores. One unit is the distance between neighbouring chips."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from ttviz_core.basics import hardware, units
from ttviz_core.charts import base, palette
from ttviz_core.topology.answers import LinkBundle, SystemChip, TensixCore, Topology

Point = tuple[float, float]

_HALF_CHIP, _HALF_BOARD, _HALF_HOST = 0.26, 0.35, 0.62
_PLAIN = "#DCDCE6"
_LINK_STYLES = {
    "within host": ("Links", palette.GREY, "solid"),
    "between hosts": ("Links between hosts", palette.PINK, "dash"),
    "unresolved": ("Links to chips not captured", palette.GREEN, "dot"),
}
_BENDS = (0, -0.44, 0.44, -0.54, 0.54, -0.8, 0.8)
_LANE = 0.39
_STEPS_PER_UNIT = 10


def chip_name(chip: SystemChip, has_hosts: bool) -> str:
    return f"Chip {chip.chip_id}" + (f" of host {chip.rank}" if has_hosts else "")


def system(topology: Topology) -> go.Figure:
    chips = topology.chips
    width, height = max(chip.drawn_x for chip in chips) + 1, max(chip.drawn_y for chip in chips) + 1
    pixels = max(44, min(120, 1000 / (width + 0.8), 760 / (height + 0.8)))
    chart = base.figure(min(1600, round(50 + pixels * (height + 0.8))))
    has_hosts = topology.hosts > 1
    _add_outlines(chart, chips)
    counts = _add_edges(chart, {chip.key: chip for chip in chips}, topology.bundles, has_hosts)
    _add_chips(chart, chips, pixels, has_hosts)
    chart.add_traces(counts)
    axis = {"visible": False, "constrain": "domain"}
    chart.update_xaxes(range=[-0.9, width - 0.1], **axis)
    chart.update_yaxes(range=[height - 0.15, -0.95], scaleanchor="x", **axis)
    return chart.update_layout(legend={"itemclick": False, "itemdoubleclick": False, "x": 0.5, "xanchor": "center"})


def cores(rows: list[TensixCore]) -> go.Figure:
    chart = base.figure(340, x="NoC x", y="NoC y", showlegend=True)
    for name, is_harvested, symbol, colour in (
        ("Usable", False, "square", palette.VIOLET),
        ("Harvested", True, "x", palette.GREY),
    ):
        chart.add_scatter(
            **_xy((row.noc_x, row.noc_y) for row in rows if row.is_harvested == is_harvested),
            name=name,
            mode="markers",
            marker={"symbol": symbol, "color": colour, "size": 13},
            hovertemplate=f"Core %{{x}}-%{{y}}: {name.lower()}<extra></extra>",
        )
    axis = {"showgrid": False, "zeroline": False, "constrain": "domain", "tickangle": 0}
    xs, ys = sorted({row.noc_x for row in rows}), sorted({row.noc_y for row in rows})
    return chart.update_xaxes(tickvals=xs, **axis).update_yaxes(
        tickvals=ys, autorange="reversed", scaleanchor="x", **axis
    )


def _at(chip: SystemChip) -> Point:
    return chip.drawn_x, chip.drawn_y


def _xy(points: Iterable[Point | None]) -> dict[str, Any]:
    listed = list(points)
    return {axis: [point and round(point[index], 3) for point in listed] for index, axis in enumerate("xy")}


def _paths(paths: Iterable[list[Point]]) -> dict[str, Any]:
    return _xy(point for path in paths for point in (*path, None)) | {"mode": "lines", "hoverinfo": "skip"}


def _box(chips: list[SystemChip], margin: float) -> list[Point]:
    xs, ys = zip(*map(_at, chips), strict=True)
    left, top, right, bottom = min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin
    return [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]


def _grouped(chips: list[SystemChip], *columns: str) -> list[list[SystemChip]]:
    groups: dict[tuple[object, ...], list[SystemChip]] = {}
    for chip in chips:
        groups.setdefault(tuple(getattr(chip, column) for column in columns), []).append(chip)
    return [group for key, group in groups.items() if None not in key]


def _outlines(group: list[SystemChip], chips: list[SystemChip], margin: float) -> list[list[Point]]:
    """One box, unless it would also enclose chips that do not belong."""
    box = _box(group, margin)
    (left, top), (right, bottom) = box[0], box[2]
    enclosed = sum(left < x < right and top < y < bottom for x, y in map(_at, chips))
    return [box] if enclosed == len(group) else [_box([chip], margin) for chip in group]


def _add_outlines(chart: go.Figure, chips: list[SystemChip]) -> None:
    hosts = _grouped(chips, "rank")
    taken = {_at(chip): chip.rank for chip in chips}
    touch = any(taken.get(cell, rank) != rank for (x, y), rank in taken.items() for cell in ((x + 1, y), (x, y + 1)))
    boxes = [_outlines(host, chips, 0.47 if touch else _HALF_HOST) for host in hosts]
    line = {"color": palette.LIGHT_GREY, "width": 1}
    chart.add_scatter(**_paths(box for own in boxes for box in own), line=line, showlegend=False)
    for host, own in zip(hosts, boxes, strict=True):
        x, y = own[0][0]
        anchor = "top" if touch else "bottom"
        chart.add_annotation(
            x=x, y=y, text=f"<b>Host {host[0].rank}</b>", showarrow=False, xanchor="left", yanchor=anchor
        )
    if boards := [box for board in _grouped(chips, "rank", "board") for box in _outlines(board, chips, _HALF_BOARD)]:
        line = {"color": palette.SKY, "width": 1}
        chart.add_scatter(**_paths(boards), name="Board", line=line, fill="toself", fillcolor="rgba(86,180,233,0.12)")


def _curve(start: Point, end: Point, bend: float) -> list[Point]:
    """An arch that leaves the straight line early, so that it runs in the lane between two rows of chips."""
    length = math.dist(start, end) or 1
    dx, dy = end[0] - start[0], end[1] - start[1]
    steps = 2 * math.ceil(min(length, 20) * _STEPS_PER_UNIT / 2)
    shares = [step / steps for step in range(steps + 1)]
    offsets = [bend * (1 - abs(2 * share - 1) ** max(2, 1.5 * length)) / length for share in shares]
    return [
        (start[0] + dx * share - dy * offset, start[1] + dy * share + dx * offset)
        for share, offset in zip(shares, offsets, strict=True)
    ]


def _along_lane(start: Point, end: Point, lead: float, side: float) -> list[Point]:
    """For a slanting link that no arch gets past the chips: to the edge of the far chip's row, then along it."""
    way = math.copysign(1, end[0] - start[0])
    turns = [start, (start[0] + way * lead, end[1] + side), (end[0] - way * _LANE, end[1] + side), end]
    return [point for one, other in itertools.pairwise(turns) for point in _curve(one, other, 0)]


def _spot(point: Point) -> tuple[int, int]:
    return round(point[0] * _STEPS_PER_UNIT), round(point[1] * _STEPS_PER_UNIT)


def _route(start: Point, end: Point, cells: set[Point], used: Counter[tuple[int, int]]) -> list[Point]:
    """The least bent way that stays clear of other chips, and if it can of other links."""

    def is_hidden(x: float, y: float) -> bool:
        cell = (round(x), round(y))
        return cell in cells and cell not in (start, end) and max(abs(x - cell[0]), abs(y - cell[1])) < _HALF_BOARD

    def cost(option: tuple[float, list[Point]]) -> float:
        detour, points = option
        hidden = sum(is_hidden(*point) for point in points)
        return 10 * detour + 20 * hidden + sum(used[_spot(point)] for point in points)

    options = [(abs(bend), _curve(start, end, bend)) for bend in (_BENDS if math.dist(start, end) > 1 else (0,))]
    if abs(end[0] - start[0]) > 1 and end[1] != start[1]:
        options += [(1.5, _along_lane(start, end, lead, side)) for lead in (0.5, 1, 1.5) for side in (-_LANE, _LANE)]
    _, path = min(options, key=cost)
    used.update(map(_spot, path))
    return path


def _label_point(path: list[Point], labels: list[Point]) -> Point:
    """As near the middle as the other labels allow."""
    inner = sorted(range(4, len(path) - 4), key=lambda index: abs(index - len(path) // 2))
    free = (path[index] for index in inner if all(math.dist(path[index], label) > 0.3 for label in labels))
    return next(free, path[len(path) // 2])


def _add_edges(
    chart: go.Figure, chips: dict[str, SystemChip], edges: list[LinkBundle], has_hosts: bool
) -> list[go.Scatter]:
    """Returns the link counts, which go on top of everything."""
    cells = {_at(chip) for chip in chips.values()}
    used: Counter[tuple[int, int]] = Counter()
    labels: list[Point] = []
    counts = []
    for reach, (name, colour, dash) in _LINK_STYLES.items():
        own = [edge for edge in edges if edge.reach == reach]
        own.sort(key=lambda edge: math.dist(_at(chips[edge.key]), _at(chips[edge.peer_key or edge.key])))
        paths, hovers = [], []
        for edge in own:
            chip, peer = chips[edge.key], chips.get(edge.peer_key or "")
            x, y = _at(chip)
            paths.append(_route((x, y), _at(peer), cells, used) if peer else [(x, y), (x + 0.45, y + 0.45)])
            labels.append(_label_point(paths[-1], labels) if peer else paths[-1][-1])
            title = f"{chip_name(chip, has_hosts)} ↔ {chip_name(peer, has_hosts) if peer else 'not captured'}"
            hovers.append(base.lines(title, *(f"Channel {near} ↔ {far}" for near, far in edge.channels)))
        if own:
            chart.add_scatter(**_paths(paths), name=name, line={"color": colour, "dash": dash, "width": 1.8})
            counts.append(
                go.Scatter(
                    **_xy(labels[-len(own) :]),
                    mode="markers+text",
                    marker={"size": 15, "color": "white", "line": {"color": colour, "width": 1}},
                    text=[str(len(edge.channels)) for edge in own],
                    textfont={"size": 10, "color": palette.INK},
                    hovertext=hovers,
                    hovertemplate=base.HOVER,
                    showlegend=False,
                )
            )
    return counts


def _add_chips(chart: go.Figure, chips: list[SystemChip], pixels: float, has_hosts: bool) -> None:
    times = [chip.device_time_us for chip in chips]
    longest = max((time for time in times if time is not None), default=0)
    shares = [max(0, time / longest) if longest and time is not None else None for time in times]
    fills = [_PLAIN if share is None else sample_colorscale(base.HEAT_SCALE, share)[0] for share in shares]
    for fill in dict.fromkeys(fills):
        boxes = (_box([chip], _HALF_CHIP) for chip, own in zip(chips, fills, strict=True) if own == fill)
        line = {"color": palette.GREY, "width": 1}
        chart.add_scatter(**_paths(boxes), fill="toself", fillcolor=fill, line=line, showlegend=False)
    # The boxes scale with the zoom but cannot be clicked, so unseen markers lie over them.
    marker: dict[str, Any] = {"symbol": "square", "size": 2 * _HALF_CHIP * pixels, "opacity": 0}
    if longest:
        unit, scale = base.time_scale(longest)
        marker |= {
            "color": [(time or 0) / scale for time in times],
            "colorscale": base.HEAT_SCALE,
            "cmin": 0,
            "cmax": longest / scale,
            "colorbar": {"title": f"Device time, {unit}", "thickness": 12},
        }
    chart.add_scatter(
        **_xy(map(_at, chips)),
        name="Chips",
        mode="markers+text",
        marker=marker,
        text=[
            f"<b>{chip.chip_id}</b>" + (f"<br>{units.duration(time)}" if time is not None and pixels >= 100 else "")
            for chip, time in zip(chips, times, strict=True)
        ],
        textfont={"size": 13, "color": ["white" if (share or 0) > 0.6 else palette.INK for share in shares]},
        customdata=base.ids(chip.key for chip in chips),
        hovertext=[_chip_hover(chip, has_hosts) for chip in chips],
        hovertemplate=base.HOVER,
        showlegend=False,
    )
    if attached := [_box([chip], _HALF_CHIP)[0] for chip in chips if chip.is_host_attached]:
        badge = {"symbol": "diamond", "size": max(8, pixels / 9), "color": palette.BLUE}
        chart.add_scatter(**_xy(attached), name="Attached to the host", mode="markers", marker=badge, hoverinfo="skip")


def _chip_hover(chip: SystemChip, has_hosts: bool) -> str:
    cores, time = chip.usable_cores, chip.device_time_us
    return base.lines(
        chip_name(chip, has_hosts),
        ", ".join(filter(None, (hardware.chip_label(chip.arch), chip.board_type))),
        "Attached to the host" if chip.is_host_attached else "Reached over Ethernet",
        units.count(chip.links, "link"),
        None if cores is None else f"{cores} usable cores, {chip.harvested_cores} harvested",
        None if time is None else f"Device time {units.duration(time)}",
    )
