"""Device time by group."""

from dataclasses import dataclass
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.basics.module_paths import NO_MODULE

# What ops can be grouped by, and its label.
GROUPINGS = {
    "op": "Op",
    "memory": "Op and input memory",
    "category": "Category",
    "module": "Module",
    "layer": "Layer",
    "part": "Part",
    "section": "Section",
    "device": "Device",
    "operation": "Python operation",
    "source": "Source line",
}
LINKED_GROUPINGS = ("operation", "source")
# Each with the group of the ops that lie in none.
MODEL_GROUPINGS = {"module": NO_MODULE, "layer": "(no layer)", "part": "(no part)"}
# The groups of these hold ops of several categories, so their time is split by category.
SPLIT_GROUPINGS = ("section", "device", *LINKED_GROUPINGS, *MODEL_GROUPINGS)
CATEGORY_COLUMNS = {"Compute": "compute_us", "CCL": "ccl_us", "TM": "tm_us", "DM": "dm_us", "Other": "other_us"}
CATEGORY_NAMES = {
    "Compute": "Compute",
    "CCL": "Between chips",
    "TM": "Rearranging tensors",
    "DM": "Moving data",
    "Host": "Host",
    "Other": "Other",
}
MIXED = "Mixed"
BY_MODULE = "Each op counts under its innermost module. [*] stands for that module in every layer."
MEANINGS = {
    "name": "What the ops of the group have in common.",
    "ops": "Number of ops.",
    "category": "The kind of work: computing, rearranging a tensor's elements (reshape, transpose), moving data "
    "within a chip, exchanging it between chips, or running on the host.",
    "share_pct": "Share of the device time of all ops in the window.",
    "weighted_flops_pct": "Mean FLOPs % of the group's matmuls and convolutions, weighted by their device time.",
    **{
        column: f"The group's device time in the category {CATEGORY_NAMES[category]}."
        for category, column in CATEGORY_COLUMNS.items()
    },
}
_WHOLE_PCT = 100 - 1e-9


@dataclass(frozen=True, kw_only=True)
class StackedGroup(Answer):
    """`device_id` is set when devices are not merged, and `trace` when traces are set side by side.

    A section includes the sections inside it. The time is None when none of the group's device ops has one.
    """

    name: str
    device_id: int | None = None
    trace: str | None = None
    category: str
    device_time_us: float | None
    share_pct: float | None
    ops: int
    compute_us: float | None = None
    ccl_us: float | None = None
    tm_us: float | None = None
    dm_us: float | None = None
    other_us: float | None = None
    min_flops_pct: float | None = None
    max_flops_pct: float | None = None
    mean_flops_pct: float | None = None
    std_flops_pct: float | None = None
    weighted_flops_pct: float | None = None

    @property
    def title(self) -> str:
        """The name, in plain words if it is that of a category."""
        return CATEGORY_NAMES.get(self.name, self.name) if self.name == self.category else self.name

    def by_category(self) -> dict[str, float]:
        """The time of each category that took any. Empty unless the grouping is one of `SPLIT_GROUPINGS`."""
        return {category: time for category, column in CATEGORY_COLUMNS.items() if (time := getattr(self, column))}

    def as_json(self) -> dict[str, Any]:
        optional = ("device_id", "trace", *CATEGORY_COLUMNS.values())
        return {key: value for key, value in super().as_json().items() if value is not None or key not in optional}


@dataclass(frozen=True)
class StackedReport(Answer):
    """The groups, largest first."""

    groups: list[StackedGroup]

    def table(self) -> Table:
        import pandas as pd

        return Table(pd.DataFrame(to_json(self.groups)), ("perf_ops",), MEANINGS)

    def verdict(self) -> str | None:
        """A sentence on the largest group. None if no group has device time."""
        timed = [group for group in self.groups if group.device_time_us]
        if not timed:
            return None
        # A section around the whole window is the largest by definition.
        top = next((group for group in timed if (group.share_pct or 0) < _WHOLE_PCT), timed[0])
        where = "" if top.device_id is None else f" of device {top.device_id}"
        if top.name in MODEL_GROUPINGS.values():
            return f"{units.percent(top.share_pct)} of the device time{where} is in ops with {top.name.strip('()')}."
        return (
            f"{top.title} takes the most device time{where}: {units.duration(top.device_time_us)}, "
            f"or {units.percent(top.share_pct)}, in {units.count(top.ops, 'op')}."
        )


@dataclass(frozen=True)
class SideBySide(Answer):
    """The groups of several traces under common names, largest first, and each trace's device time."""

    groups: list[StackedGroup]
    device_us: dict[str, float | None]

    def verdict(self) -> str:
        timed = sorted((time, trace) for trace, time in self.device_us.items() if time)
        if len(timed) < 2:
            return "Fewer than two of these traces have any device time."
        (least, fastest), (most, slowest) = timed[0], timed[-1]
        return (
            f"{fastest} takes the least device time, {units.duration(least)}, and {slowest} the most, "
            f"{units.duration(most)}."
        )

    def table(self) -> Table:
        """A row per group, with a column of device time for each trace that was timed."""
        import pandas as pd

        timed = [trace for trace, time in self.device_us.items() if time is not None]
        rows: dict[str, dict[str, object]] = {}
        for group in self.groups:
            rows.setdefault(group.name, {"group": group.title})[f"{group.trace} (µs)"] = group.device_time_us
        return Table(pd.DataFrame(list(rows.values()), columns=["group", *(f"{trace} (µs)" for trace in timed)]))


@dataclass(frozen=True)
class TreemapLeaf(Answer):
    """One op under its `path` of groups or, with no `id`, all the smaller ops there."""

    path: list[str]
    category: str
    id: int | None
    label: str | None
    device_time_us: float
    ops: int
