"""Lists the reports in the library, newest first."""

import argparse
from dataclasses import asdict

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.cli import output


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    show(library.reports(), as_json=arguments.json)


def show(reports: list[library.Report], *, as_json: bool) -> None:
    if as_json:
        output.print_json([asdict(report) for report in reports])
    elif not reports:
        output.note("The library is empty. Add a report with `ttviz add PATH`.")
    else:
        output.print_table(
            ["Name", "Kind", "Chip", "Size", "Recorded", "Files"],
            [
                [r.name, r.kind, r.chip, units.size(r.size_bytes), r.recorded[:10], r.location or r.origin]
                for r in reports
            ],
        )
