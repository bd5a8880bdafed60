"""The stacked reports of any number of traces, under common group names."""

from dataclasses import replace

from ttviz_core.basics.align import family
from ttviz_core.perf import performance, stacked
from ttviz_core.perf.answers.stacked import SideBySide, StackedGroup
from ttviz_core.perf.window import ResolvedWindow


def stack(traces: dict[str, ResolvedWindow], *, by: str) -> SideBySide:
    """Each trace has its chips merged, so that like stands against like. An op that was renamed keeps one name."""
    device_us: dict[str, float | None] = {}
    codes: dict[str, str] = {}
    groups: dict[tuple[str, str], StackedGroup] = {}
    for trace, resolved in traces.items():
        merged = resolved.merged()
        device_us[trace] = performance.time_split(merged).device_us
        for part in stacked.groups(merged, by=by):
            code, space, rest = part.name.partition(" ")
            name = codes.setdefault(family(code), code) + space + rest if by in ("op", "memory") else part.name
            group = replace(part, trace=trace, name=name)
            groups[trace, name] = _joined(groups[trace, name], group) if (trace, name) in groups else group
    return SideBySide(sorted(groups.values(), key=lambda group: -(group.device_time_us or 0)), device_us)


def _joined(larger: StackedGroup, smaller: StackedGroup) -> StackedGroup:
    """Two spellings of an op in one trace."""
    return StackedGroup(
        trace=larger.trace,
        name=larger.name,
        category=larger.category,
        device_time_us=larger.device_time_us and larger.device_time_us + (smaller.device_time_us or 0),
        share_pct=larger.share_pct and larger.share_pct + (smaller.share_pct or 0),
        ops=larger.ops + smaller.ops,
    )
