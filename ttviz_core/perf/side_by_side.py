"""The stacked reports of any number of traces, under common group names."""

from dataclasses import replace

from ttviz_core.basics.align import family
from ttviz_core.perf import performance, stacked
from ttviz_core.perf.answers.stacked import SideBySide, StackedGroup
from ttviz_core.perf.window import ResolvedWindow


def stack(traces: dict[str, ResolvedWindow], *, by: str) -> SideBySide:
    """An op that was renamed between releases keeps one name."""
    device_us = {trace: performance.time_split(resolved).device_us for trace, resolved in traces.items()}
    codes: dict[str, str] = {}
    merged: dict[tuple[str, str], StackedGroup] = {}
    for trace, resolved in traces.items():
        for part in stacked.groups(resolved, by=by):
            code, space, rest = part.name.partition(" ")
            name = codes.setdefault(family(code), code) + space + rest if by in ("op", "memory") else part.name
            empty = StackedGroup(trace=trace, name=name, category=part.category, device_time_us=0, share_pct=0, ops=0)
            group = merged.get((trace, name), empty)
            merged[trace, name] = replace(
                group, device_time_us=group.device_time_us + part.device_time_us, ops=group.ops + part.ops
            )
    # Grouped by device, the groups count every chip, so they can add up to more than the trace's device time.
    totals = {trace: sum(group.device_time_us for group in merged.values() if group.trace == trace) for trace in traces}
    groups = [
        replace(group, share_pct=100 * group.device_time_us / (totals[trace] or 1))
        for (trace, _), group in merged.items()
    ]
    return SideBySide(sorted(groups, key=lambda group: -group.device_time_us), device_us)
