"""Removes reports from the library. Only the library's own copy is deleted, never an original."""

import argparse

from ttviz_core import library
from ttviz_core.cli import output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="a name from `ttviz list`")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    reports = [library.require(name) for name in arguments.names]
    for report in reports:
        library.remove(report)
    if arguments.json:
        output.print_json([report.name for report in reports])
    else:
        output.say(f"Removed {', '.join(report.name for report in reports)}.")
