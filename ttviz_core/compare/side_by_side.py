"""The stacked reports of any number of traces, under common group names."""

from collections import defaultdict

from ttviz_core.basics import units
from ttviz_core.basics.align import family
from ttviz_core.basics.answer import Row
from ttviz_core.perf import stacked
from ttviz_core.perf.window import ResolvedWindow


def groups(spans: dict[str, ResolvedWindow], *, by: str) -> list[Row]:
    """One row per trace and group, the largest first. An op that was renamed between releases keeps one name."""
    names: dict[str, str] = {}
    merged: dict[tuple[str, str], Row] = {}
    for trace, span in spans.items():
        for row in stacked.summary(span, by=by).rows():
            code, space, rest = row["name"].partition(" ")
            name = names.setdefault(family(code), code) + space + rest if by in ("op", "memory") else row["name"]
            empty = {"trace": trace, "name": name, "category": row["category"], "device_time_us": 0.0, "ops": 0}
            group = merged.setdefault((trace, name), empty)
            group.update({column: group[column] + row[column] for column in ("device_time_us", "ops")})
    rows = sorted(merged.values(), key=lambda row: -row["device_time_us"])
    totals = _totals(rows)
    return [row | {"share_pct": 100 * row["device_time_us"] / (totals[row["trace"]] or 1)} for row in rows]


def _totals(rows: list[Row]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for row in rows:
        totals[row["trace"]] += row["device_time_us"]
    return totals


def verdict(rows: list[Row]) -> str:
    timed = sorted((time, trace) for trace, time in _totals(rows).items() if time)
    if len(timed) < 2:
        return "Fewer than two of these traces have any device time."
    (least, fastest), (most, slowest) = timed[0], timed[-1]
    return (
        f"{fastest} takes the least device time, {units.duration(least)}, and {slowest} the most, "
        f"{units.duration(most)}."
    )


def pivoted(rows: list[Row], traces: list[str]) -> list[Row]:
    """One row per group, with a column of device time for each trace."""
    table: dict[str, Row] = {}
    for row in rows:
        empty = {"group": row["name"], **{f"{trace} (µs)": None for trace in traces}}
        table.setdefault(row["name"], empty)[f"{row['trace']} (µs)"] = row["device_time_us"]
    return list(table.values())
