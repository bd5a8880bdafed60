"""Adds every report under the paths to the library. The files stay where they are."""

import argparse
from pathlib import Path

from ttviz_core import library
from ttviz_core.cli import list_command, output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a file, folder or archive")
    parser.add_argument("--name", help="the name to list it under")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    reports = []
    for path in arguments.paths:
        added = library.add_path(path, name=arguments.name)
        output.note(*(f"Skipped: {problem}" for problem in added.problems))
        reports += added.reports
    list_command.show(reports, as_json=arguments.json)
