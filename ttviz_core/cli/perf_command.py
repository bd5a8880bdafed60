"""Per-op performance table, advice and stacked report. Takes the flags of tt-perf-report."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ttviz_core import Run, Window, open_run, outputs
from ttviz_core.cli import output, trace_flags
from ttviz_core.perf.answers.stacked import GROUPINGS, StackedGroup


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="CSV", help="an ops CSV per host; also a folder, archive or library name"
    )
    add = trace_flags.add(parser, about=None)
    add("--print-signposts", action="store_true", help="show the signposts inside the window as rows")
    add("--no-host-ops", action="store_true", help="leave out ops that ran on the host")
    add("--no-merge-devices", action="store_true", help="one row per op and device")
    add = parser.add_argument_group("output").add_argument
    add("--csv", type=Path, metavar="FILE", help="write the table here, and the summary as FILE_stacked.csv and .png")
    add("--raw-op-codes", action="store_true", help="add the op code without sizes")
    add("--no-advice", action="store_true", help="leave out the advice")
    add(
        "--min-percentage",
        type=float,
        default=0.5,
        metavar="X",
        help="grey out rows below this Total %% (default: 0.5)",
    )
    add("--color", action="store_true", help="colour even when not writing to a terminal")
    add("--no-color", action="store_true", help="never colour")
    add("--no-summary", "--no-stacked-report", action="store_true", help="leave out the stacked report")
    add("--summary-file", "--stacked-csv", metavar="BASE", help="write the stacked report as BASE.csv and BASE.png")
    add("--group-by", choices=list(GROUPINGS), default="memory", help="stacked report key (default: memory)")
    add(
        "--no-stack-by-in0",
        dest="group_by",
        action="store_const",
        const="op",
        default="memory",
        help="same as --group-by op",
    )
    add("--classic-colors", action="store_true", help="stack the picture by time rather than by category")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    options = trace_flags.scoring(arguments)
    window = replace(
        trace_flags.window(arguments), host_ops=not arguments.no_host_ops, merge_devices=not arguments.no_merge_devices
    )
    with open_run(*arguments.paths, options=options) as opened, ThreadPoolExecutor(1) as background:
        opened.require("ops")
        coverage = opened.trace_coverage(window)
        output.note(
            f"Reporting on {coverage.label}. {coverage.setup.scoring()}",
            coverage.left_out and f"{coverage.left_out} --ignore-signposts reports on everything.",
            *coverage.doubts,
        )
        groups = [] if arguments.no_summary else opened.stacked_report(window, by=arguments.group_by).groups
        saves_summary = not arguments.no_summary and (arguments.summary_file or arguments.csv)
        # Drawing takes about as long as DuckDB needs to write a long table, so the two overlap.
        image = background.submit(_draw, opened, groups, arguments) if saves_summary and groups else None
        # Where no signpost cuts the trace, they stay in the table as landmarks.
        signposts = arguments.print_signposts or arguments.ignore_signposts
        if arguments.csv:
            is_replaced = arguments.csv.is_file() and arguments.csv.stat().st_size > 0
            opened.save_perf_csv(
                arguments.csv,
                window,
                signposts=signposts,
                advice=not arguments.no_advice,
                raw_op_codes=arguments.raw_op_codes,
            )
            output.note(f"Wrote {arguments.csv}{' in place of the earlier file' if is_replaced else ''}")
        if arguments.json:
            output.print_json(opened.perf_document(window, by=None if arguments.no_summary else arguments.group_by))
        elif not arguments.csv:
            from ttviz_core.cli import perf_terminal

            wants_colour = arguments.color or (sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
            style = perf_terminal.Style(
                wants_colour and not arguments.no_color, arguments.min_percentage, arguments.raw_op_codes
            )
            perf_terminal.print_report(opened, window, style, signposts=signposts, advice=not arguments.no_advice)
            perf_terminal.print_summary(groups, by=arguments.group_by)
        if image:
            _write_summary(opened, window, image.result(), arguments)
        elif saves_summary:
            output.note("No ops are shown, so there is no stacked report to write.")


def _draw(opened: Run, groups: list[StackedGroup], arguments: argparse.Namespace) -> bytes:
    from ttviz_core.charts import stacked_image

    title = f"Device time of {opened.sources[-1].name}"
    return stacked_image.png(groups, title=title, by_category=not arguments.classic_colors)


def _write_summary(opened: Run, window: Window, image: bytes, arguments: argparse.Namespace) -> None:
    if arguments.summary_file:
        base = arguments.summary_file.removesuffix(".csv").removesuffix(".png")
    else:
        base = f"{arguments.csv.with_suffix('')}_stacked"
    table, picture = Path(f"{base}.csv"), Path(f"{base}.png")
    opened.save_stacked_csv(table, window, by=arguments.group_by)
    outputs.save(picture, image, opened.sources)
    output.note(f"Wrote {table} and {picture}")
