"""Compares a run's device time and memory peaks with baselines. Exits 3 on a regression, and 1 if the run is too
incomplete to pass. Example: ttviz check new.csv --baseline old1.csv old2.csv --markdown comment.md
"""

import argparse
import math
from pathlib import Path

from ttviz_core import ReportError, open_run, outputs
from ttviz_core.cli import output, trace_flags
from ttviz_core.compare.answers.check import CheckResult
from ttviz_core.export.verdict import as_markdown, footer, listings

REGRESSION = 3


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser)
    against = parser.add_mutually_exclusive_group(required=True)
    against.add_argument(
        "--baseline",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="earlier runs, a path each; more give tighter limits",
    )
    against.add_argument("--series", metavar="NAME", help="the latest runs of a series in the library")
    parser.add_argument(
        "--margin",
        type=_percentage,
        help="a fixed limit for the total and memory peaks, as 3%% or 0.03; single ops are allowed at least as much",
    )
    parser.add_argument(
        "--op-margin", type=_percentage, metavar="MARGIN", help="a fixed limit for single ops and cases"
    )
    parser.add_argument("--sweep", action="store_true", help="leave added and removed cases out of the total")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the result for a pull request")
    output.add_json(parser)
    trace_flags.add(parser)


def run(arguments: argparse.Namespace) -> int:
    with open_run(*arguments.paths, options=trace_flags.judging(arguments)) as opened:
        result = opened.check(
            *arguments.baseline or (),
            series=arguments.series,
            margin_pct=arguments.margin,
            op_margin_pct=arguments.op_margin,
            sweep=arguments.sweep,
        )
    if arguments.markdown:
        outputs.save(arguments.markdown, as_markdown(result).encode(), opened.sources)
    if arguments.json:
        output.print_json(result.as_dict())
    else:
        _show(result)
    output.note(*result.notes)
    if result.status == "incomplete":
        raise ReportError(f"{result.run} cannot pass. {' '.join(result.doubts)}")
    output.note(*result.doubts)
    return 0 if result.passed else REGRESSION


def _percentage(text: str) -> float:
    """A bare number below 1 is a fraction, as tt-metal's tests write their margins."""
    text = text.strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a margin. Write 3 % as 3%, 3 or 0.03.")
    return number if text.endswith("%") or number >= 1 else 100 * number


def _show(result: CheckResult) -> None:
    output.say(result.headline())
    for table in listings(result):
        # A row's remark is long, so it goes on a line of its own.
        cells = [[(output.plain(text), None) for text in row[:-1]] for row in table.rows]
        header, rule, *lines = output.table_lines(table.columns, cells, left=[0], colour=False)
        output.write("\n".join(["", table.title, header, rule]))
        for line, row in zip(lines, table.rows, strict=True):
            output.write(f"{line}\n    {output.plain(row[-1])}".rstrip())
        if table.rest:
            output.say(table.rest)
    output.say()
    output.say(footer(result))
