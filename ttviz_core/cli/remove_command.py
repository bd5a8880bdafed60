"""Removes runs or reports from the library. Only the library's own copy is deleted, never an original."""

import argparse

from ttviz_core import library
from ttviz_core.cli import output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME", help="a name from `ttviz list`")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    meant = {report.id: report for name in arguments.names for report in _meant(name)}
    reports = list(meant.values())
    beside = [report for own in library.runs_holding(reports) for report in own.reports if report.id not in meant]
    library.remove(*reports)
    if arguments.json:
        output.print_json([report.name for report in reports])
    else:
        output.say(f"Removed {', '.join(report.name for report in reports)}.")
    output.note(*(f"The rest of its run stays, as {own.name}." for own in library.runs_holding(beside)))


def _meant(name: str) -> tuple[library.Report, ...]:
    """A name that a run shares with one of its reports removes only that report."""
    return (library.named(name, prefer_report=True) or library.require_run(name)).reports
