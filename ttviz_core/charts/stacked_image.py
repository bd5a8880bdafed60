"""The stacked report as a PNG, drawn without a browser."""

import io
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ttviz_core.basics import units
from ttviz_core.charts import palette
from ttviz_core.perf.answers.stacked import CATEGORY_NAMES, MIXED, StackedGroup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELLED_FROM_PCT = 2
_MAX_SPLIT_ROWS = 16


def split_rows(groups: Sequence[StackedGroup]) -> dict[str, StackedGroup]:
    """The largest groups that are split by category, by label. Each needs its own bar, since sections overlap."""
    by_name: dict[str, list[StackedGroup]] = {}
    for group in groups:
        if group.by_category():
            by_name.setdefault(group.name, []).append(group)
    rows: dict[str, StackedGroup] = {}
    for namesakes in by_name.values():
        if len(rows) >= _MAX_SPLIT_ROWS:
            break
        for group in sorted(namesakes, key=lambda group: (group.trace or "", group.device_id or 0)):
            where = group.trace if group.device_id is None else f"device {group.device_id}"
            rows[f"{group.name}, {where}" if where else group.name] = group
    return rows


def stack_order(groups: Sequence[StackedGroup], *, by_category: bool = True) -> dict[str, str]:
    """Each group's colour, in stacking order. `groups` come largest first."""
    categories = {group.name: group.category for group in reversed(groups)}
    places = {category: place for place, category in enumerate([*palette.CATEGORIES, MIXED])}
    names = list(dict.fromkeys(group.name for group in groups))
    if not by_category:
        return {name: palette.SERIES[index % len(palette.SERIES)] for index, name in enumerate(names)}
    seen: Counter[str] = Counter()
    colours = {}
    for name in sorted(names, key=lambda name: places[categories[name]]):
        colours[name] = palette.shade(categories[name], seen[categories[name]])
        seen[categories[name]] += 1
    return colours


def png(groups: Sequence[StackedGroup], *, title: str, by_category: bool = True) -> bytes:
    rows = split_rows(groups)
    figure = _split_bars(rows, title) if rows else _stacked_bars(groups, title, by_category=by_category)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()


def _split_bars(rows: dict[str, StackedGroup], title: str) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 2 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    ends = [0.0] * len(rows)
    for category, colour in palette.CATEGORIES.items():
        times = [group.by_category().get(category, 0) for group in rows.values()]
        if any(times):
            axes.barh(range(len(rows)), times, left=ends, color=colour, label=CATEGORY_NAMES[category])
            ends = [end + time for end, time in zip(ends, times, strict=True)]
    axes.set_yticks(range(len(rows)), list(rows), parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel("Device time (µs)")
    axes.set_title(title, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", fontsize=8, frameon=False)
    return figure


def _stacked_bars(groups: Sequence[StackedGroup], title: str, *, by_category: bool) -> "Figure":
    """One bar, or one per device when the groups have a `device_id`."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    colours = stack_order(groups, by_category=by_category)
    place = {name: index for index, name in enumerate(colours)}
    devices = sorted({group.device_id or 0 for group in groups})
    is_single = len(devices) <= 1
    figure = Figure(figsize=(min(30, max(9, 5 + 1.1 * len(devices))), 8), layout="constrained")
    axes = figure.subplots()
    heights: dict[int, float] = dict.fromkeys(devices, 0.0)
    for group in sorted(groups, key=lambda group: place[group.name]):
        device, time = group.device_id or 0, group.device_time_us or 0
        x, middle = devices.index(device), heights[device] + time / 2
        axes.bar(x, time, 0.8, heights[device], color=colours[group.name], edgecolor="white", linewidth=0.5)
        heights[device] += time
        if (group.share_pct or 0) >= _LABELLED_FROM_PCT:
            share = units.percent(group.share_pct)
            text = f"{group.title}: {units.duration(time)}, {share}" if is_single else share
            axes.text(x, middle, text, ha="center", va="center", fontsize=8, parse_math=False)
    has_devices = any(group.device_id is not None for group in groups)
    axes.set_xticks(range(len(devices)), [f"Device {device}" if has_devices else "" for device in devices])
    axes.set_ylabel("Device time (µs)")
    axes.set_title(title, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if is_single and by_category:
        present = {group.category for group in groups}
        entries = {CATEGORY_NAMES[name]: colour for name, colour in palette.CATEGORIES.items() if name in present}
    else:
        labelled = {group.name for group in groups if (group.share_pct or 0) >= _LABELLED_FROM_PCT}
        entries = {name.replace("$", r"\$"): colour for name, colour in colours.items() if name in labelled}
    patches = [Patch(color=colour, label=name) for name, colour in reversed(entries.items())]
    if patches:
        figure.legend(handles=patches, loc="outside right upper", fontsize=8, frameon=False)
    return figure
