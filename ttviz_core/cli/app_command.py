"""Starts the app. The given reports join the library and are the default selection."""

import argparse
import os
from pathlib import Path

from ttviz_core import library
from ttviz_core.basics import settings
from ttviz_core.cli import output


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser, nargs="*")
    parser.add_argument("--port", type=int, metavar="N", help="port to listen on (default: 8501)")
    parser.add_argument("--address", metavar="A", help="address to listen on (default: 127.0.0.1)")


def run(arguments: argparse.Namespace) -> None:
    reports: list[library.Report] = []
    for path in arguments.paths:
        if not Path(path).expanduser().exists() and (known := library.named(path)):
            reports += known.reports
            continue
        added = library.add_path(Path(path))
        output.note(*(f"Skipped: {problem}" for problem in added.problems))
        reports += added.reports
    if reports:
        os.environ[settings.DEFAULT_REPORTS] = "\n".join(report.name for report in reports)
    from ttviz_core.ui.launcher import launch

    output.note()
    launch(port=arguments.port, address=arguments.address)
