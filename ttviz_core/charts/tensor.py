"""A picture of one tensor's tiles, padding and shards."""

import math
from typing import Any

import plotly.graph_objects as go

from ttviz_core.basics.hardware import TILE
from ttviz_core.charts import base, palette
from ttviz_core.memory.answers.tensors import Tensor

_MAX_LINES = 96
_MAX_SHARDS = 256


def _folded(dimensions: list[int]) -> tuple[int, int]:
    """Height and width as the device sees them: all leading dimensions fold into the height."""
    return math.prod(dimensions[:-1]), dimensions[-1] if dimensions else 1


def shard_cores(tensor: Tensor, rows: int, columns: int) -> list[tuple[int, int]]:
    """The core of each shard, row by row."""
    by_column = tensor.shard_orientation == "COL_MAJOR"
    grid = tensor.shard_grid or []
    if tensor.memory_layout == "BLOCK_SHARDED" and grid:
        x0, y0 = grid[0][:2]
        return [(x0 + r, y0 + c) if by_column else (x0 + c, y0 + r) for r in range(rows) for c in range(columns)]
    cores: list[tuple[int, int]] = []
    for x0, y0, x1, y1 in grid:
        cells = [(x, y) for y in range(y0, y1 + 1) for x in range(x0, x1 + 1)]
        cores += sorted(cells) if by_column else cells
    return cores


def _axis(size: int) -> dict[str, object]:
    """A short side would otherwise get ticks between its values."""
    return {"showgrid": False, "dtick": 1 if size < 8 else None}


def layout(tensor: Tensor) -> go.Figure:
    padded = tensor.padded_shape or []
    height, width = _folded(padded)
    chart = base.figure(
        340, x=f"Width: {width:,} values", y=f"Height: {height:,} values", barmode="overlay", showlegend=True
    )

    def boxes(name: str, colour: Any, corners: list[tuple[int, int, int, int]], **extra: Any) -> None:
        chart.add_bar(
            x=[x + w / 2 for x, _, w, _ in corners],
            width=[w for _, _, w, _ in corners],
            base=[y for _, y, _, _ in corners],
            y=[h for *_, h in corners],
            name=name,
            marker_color=colour,
            **({"hoverinfo": "skip"} | extra),
        )

    shard = tensor.shard_shape
    if shard and len(shard) == 2 and all(shard) and tensor.memory_layout != "ND_SHARDED":
        rows, columns = -(-height // shard[0]), -(-width // shard[1])
        cells = [(r, c) for r in range(min(rows, _MAX_SHARDS)) for c in range(min(columns, _MAX_SHARDS))][:_MAX_SHARDS]
        holder = "DRAM bank" if tensor.memory == "DRAM" else "Core"
        colour = palette.LAYOUTS.get(tensor.memory_layout or "", palette.GREY)
        boxes(
            f"Shards of {shard[0]:,} × {shard[1]:,}",
            [palette.lighter(colour, 0.4 * ((r + c) % 2)) for r, c in cells],
            [(c * shard[1], r * shard[0], shard[1], shard[0]) for r, c in cells],
            hovertext=[
                f"{holder} {x}, {y}" for x, y in shard_cores(tensor, min(rows, _MAX_SHARDS), min(columns, _MAX_SHARDS))
            ],
            hoverinfo="text",
        )
    else:
        boxes(
            "Values",
            palette.lighter(palette.LAYOUTS.get(tensor.memory_layout or "", palette.GREY), 0.3),
            [(0, 0, width, height)],
        )
    if padding := _padding(tensor.shape or [], padded, height, width):
        boxes("Padding", palette.LIGHT_GREY, padding)
    if tensor.layout == "TILE":
        xs = [v for x in _tile_edges(width) for v in ((x, 0), (x, height), (None, None))]
        ys = [v for y in _tile_edges(height) for v in ((0, y), (width, y), (None, None))]
        chart.add_scatter(
            x=[x for x, _ in xs + ys],
            y=[y for _, y in xs + ys],
            mode="lines",
            name="32 × 32 tiles",
            line={"width": 0.5, "color": "rgba(40,40,50,0.45)"},
            hoverinfo="skip",
        )
    return chart.update_xaxes(**_axis(width)).update_yaxes(autorange="reversed", **_axis(height))


def _tile_edges(size: int) -> range:
    """No lines where they would be closer than the pixels."""
    return range(0, size + 1, TILE) if size // TILE <= _MAX_LINES else range(0)


def _padding(shape: list[int], padded: list[int], height: int, width: int) -> list[tuple[int, int, int, int]]:
    rows, columns = [1, 1, *shape][-2:]
    padded_rows = [1, 1, *padded][-2]
    strips = [(columns, 0, width - columns, height)] if width > columns else []
    if padded_rows > rows:
        strips += [(0, top + rows, width, padded_rows - rows) for top in range(0, height, padded_rows)[:_MAX_SHARDS]]
    return strips
