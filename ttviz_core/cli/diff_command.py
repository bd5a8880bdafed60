"""What changed between two runs: device time op by op, memory peaks and link loads."""

import argparse

from ttviz_core import Window, open_run
from ttviz_core.basics import module_paths, units
from ttviz_core.cli import diff_memory, output, trace_flags
from ttviz_core.compare.answers.traces import TraceDiff


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the earlier run: a file, folder, archive or library name")
    parser.add_argument("after", metavar="AFTER", help="the later run")
    parser.add_argument("--whole", action="store_true", help="compare the whole traces, not one pass of each")
    parser.add_argument(
        "--rank", type=int, metavar="N", help="host of multi-host memory reports (default: the fullest)"
    )
    parser.add_argument("--top", type=int, default=15, metavar="N", help="rows per table (default: 15; JSON has all)")
    output.add_json(parser)
    trace_flags.add(parser)


def run(arguments: argparse.Namespace) -> None:
    options = trace_flags.judging(arguments)
    with open_run(arguments.before, options=options) as before, open_run(arguments.after, options=options) as after:
        diff = after.diff(before, window=Window(whole=True) if arguments.whole else None, rank=arguments.rank)
        output.note(*diff.doubts())
        if arguments.json:
            output.print_json(diff)
            return
        top = max(1, arguments.top)
        output.say(diff.verdict())
        if diff.trace:
            _print_trace(diff.trace, top)
        if diff.memory:
            diff_memory.show(diff.memory, top)
        if diff.timeline:
            output.print_top("Links, by change in mean demand", diff.timeline.as_json()["links"], top)


def _differences(change: str, differences: str | None) -> str | None:
    return ": ".join(filter(None, (change, differences))) if change in ("added", "removed") else differences


def _print_trace(trace: TraceDiff, top: int) -> None:
    totals = trace.totals
    output.say(f"{units.count(totals.paired, 'op')} paired, {totals.added:,} added, {totals.removed:,} removed.")
    if totals.before_host_us or totals.after_host_us:
        old, new = units.duration(totals.before_host_us), units.duration(totals.after_host_us)
        output.say(f"Host ops, which are not part of device time, went from {old} to {new}.")
    output.say(trace.scope)
    kinds = [
        {
            "Op": row.op_code,
            "Change (µs)": row.delta_us,
            "Ops before": row.before_ops,
            "Ops after": row.after_ops,
        }
        for row in trace.op_types
        if row.delta_us or row.before_ops != row.after_ops
    ]
    output.print_top("By op type", kinds, top)
    modules = [
        {
            "Module": module_paths.counted(row.module, row.layers or 1),
            "Change (µs)": row.delta_us,
            "Before (µs)": row.before_us,
            "After (µs)": row.after_us,
            "Most of it in": row.most_in,
        }
        for row in trace.modules
        if row.delta_us or row.before_ops != row.after_ops
    ]
    output.print_top("By module", modules, top)
    ops = [
        {
            "ID before": op["before_id"],
            "ID after": op["after_id"],
            "Op": op["label"],
            "Module": op["module"],
            "Before (µs)": op["before_us"],
            "After (µs)": op["after_us"],
            "Change (µs)": op["delta_us"],
            "Source": op["source"],
            "What differs": _differences(op["change"], op["differences"]),
        }
        for op in trace.changed_ops[:top].to_pylist()
    ]
    output.print_top("By op", ops, top, totals.changed)
