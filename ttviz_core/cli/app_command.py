"""Starts the app. The given reports join the library, and their run opens. A run may be given by name."""

import argparse
import os
from pathlib import Path

from ttviz_core import library
from ttviz_core.basics import settings, units
from ttviz_core.cli import output


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser, nargs="*")
    parser.add_argument("--port", type=int, metavar="N", help="port to listen on (default: 8501)")
    parser.add_argument("--address", metavar="A", help="address to listen on (default: 127.0.0.1)")


def run(arguments: argparse.Namespace) -> None:
    if reports := _to_open(arguments.paths):
        os.environ[settings.DEFAULT_REPORTS] = "\n".join(report.name for report in reports)
    from ttviz_core.ui.launcher import launch

    output.note()
    launch(port=arguments.port, address=arguments.address)


def _to_open(words: list[str]) -> list[library.Report]:
    """Reports that were given one by one open together. Of a folder with several runs, only the newest opens."""
    named = {word: known for word in words if (known := library.stored_as(word))}
    runs = list(named.values())
    if paths := [Path(word) for word in words if word not in named]:
        added = library.add_paths(paths)
        output.note(*(f"Skipped: {problem}" for problem in added.problems))
        runs += added.runs
    reports = list({report.id: report for each in runs for report in each.reports}.values())
    if len(runs) == 1 or (len(runs) <= len(words) and len({report.kind for report in reports}) == len(reports)):
        return reports
    others = units.listing([each.name for each in runs[1:]], 3)
    output.note(f"Opening {runs[0].name}. The sidebar also has {others}.")
    return list(runs[0].reports)
