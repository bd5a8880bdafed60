"""What changed between two runs: device time op by op, memory peaks and link loads."""

import argparse

from ttviz_core import Window, open_run, units
from ttviz_core.cli import output
from ttviz_core.compare.memory import MemoryDiff
from ttviz_core.compare.runs import Diff
from ttviz_core.compare.traces import TraceDiff
from ttviz_core.ingest.job import Row
from ttviz_core.queries import buffers


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the earlier run: a file, folder, archive or library name")
    parser.add_argument("after", metavar="AFTER", help="the later run")
    parser.add_argument("--whole", action="store_true", help="compare the whole traces, not their default windows")
    parser.add_argument(
        "--rank", type=int, metavar="N", help="host of multi-host memory reports (default: the fullest)"
    )
    parser.add_argument("--top", type=int, default=15, metavar="N", help="rows per table (default: 15; JSON has all)")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_run(arguments.before) as before, open_run(arguments.after) as after:
        diff = after.diff(before, window=Window(whole=arguments.whole), rank=arguments.rank)
        output.note(*diff.doubts())
        if arguments.json:
            output.print_json(_as_json(diff))
            return
        top = max(1, arguments.top)
        output.say(diff.verdict())
        if diff.trace:
            _print_trace(diff.trace, top)
        if diff.memory:
            _print_memory(diff.memory, top)
        if diff.timeline:
            _table("Links, by change in mean demand", diff.timeline.links, top)


def _as_json(diff: Diff) -> Row:
    found: Row = {"verdict": diff.verdict(), "device_time_delta_us": None, "ops": [], "memory": None, "npe": None}
    if trace := diff.trace:
        found |= {
            "device_time_delta_us": trace.totals["delta_us"],
            "ops": trace.changes().rows(),
            "totals": trace.totals,
            "op_types": trace.by_op_type(),
            "scope": trace.scope(),
        }
    if memory := diff.memory:
        peaks = [row | {"allocations": memory.at_peak(row["memory"])} for row in memory.peaks]
        found["memory"] = {"peaks": peaks, "late_allocations": memory.late}
    if diff.timeline:
        found["npe"] = diff.timeline.totals | {"links": diff.timeline.links}
    return found


def _table(title: str, rows: list[Row], top: int, total: int | None = None) -> None:
    if rows:
        output.write(f"\n{title}")
        output.print_records(rows[:top])
        if (rest := (total or len(rows)) - top) > 0:
            output.say(f"and {rest:,} more; --json lists them all.")


def _print_trace(trace: TraceDiff, top: int) -> None:
    totals = trace.totals
    output.say(
        f"{units.count(totals['paired'], 'op')} paired, {totals['added']:,} added, {totals['removed']:,} removed."
    )
    if totals["before_host_us"] or totals["after_host_us"]:
        old, new = (units.duration(totals[f"{side}_host_us"]) for side in ("before", "after"))
        output.say(f"Host ops, which are not part of device time, went from {old} to {new}.")
    output.say(trace.scope())
    kinds = [
        {
            "Op": row["op_code"],
            "Change (µs)": row["delta_us"],
            "Ops before": row["before_ops"],
            "Ops after": row["after_ops"],
        }
        for row in trace.by_op_type()
        if row["delta_us"] or row["before_ops"] != row["after_ops"]
    ]
    _table("By op type", kinds, top)
    ops = trace.changes().then(
        """SELECT before_id AS "ID before", after_id AS "ID after", label AS "Op", before_us AS "Before (µs)",
            after_us AS "After (µs)", delta_us AS "Change (µs)", source AS "Source",
            if(change IN ('added', 'removed'), change, differences) AS "What differs" FROM this LIMIT $top""",
        top=top,
    )
    _table("By op", ops.rows(), top, totals["changed"])


def _print_memory(memory: MemoryDiff, top: int) -> None:
    peaks = [
        {
            "Memory": row["memory"],
            "Before": row["before_bytes"],
            "After": row["after_bytes"],
            "Change": row["delta_bytes"],
        }
        for row in memory.peaks
    ]
    _table("Peaks, in bytes per bank", peaks, len(peaks))
    for row in memory.peaks:
        parts = [
            f"{buffers.L1_PARTS[part].lower()} {units.signed(units.size, size)}"
            for part, size in row["parts"].items()
            if size
        ]
        if parts:
            output.say(f"The L1 peak changed by: {', '.join(parts)}.")
    for row in memory.peaks:
        if row["delta_bytes"]:
            _table(f"Allocations at only one of the {row['memory']} peaks", memory.at_peak(row["memory"]), top)
    _table("Late allocations", memory.late, top)
