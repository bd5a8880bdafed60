"""Lists the reports in the library and the run of each, newest first."""

import argparse
from collections.abc import Mapping
from dataclasses import asdict

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.cli import output

_EMPTY = "The library is empty. Add a report with `ttviz add PATH`."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", action="store_true", help="a row for each run, with its labels and settings")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    output.note(*map(str, library.damaged()))
    if arguments.runs:
        show_runs(library.runs(), as_json=arguments.json)
    else:
        show(library.reports(), as_json=arguments.json)


def show(reports: list[library.Report], *, as_json: bool) -> None:
    runs = {report.id: own.name for own in library.runs() for report in own.reports}
    if as_json:
        output.print_json([asdict(report) | {"run": runs.get(report.id)} for report in reports])
    elif not reports:
        output.note(_EMPTY)
    else:
        output.print_table(
            ["Name", "Kind", "Run", "Chip", "Size", "Recorded", "Files"],
            [[r.name, r.kind, runs.get(r.id), *_facts(r)] for r in reports],
        )


def show_runs(runs: list[library.StoredRun], *, as_json: bool) -> None:
    if as_json:
        output.print_json([asdict(own) for own in runs])
    elif not runs:
        output.note(_EMPTY)
    else:
        output.print_table(
            ["Run", "Reports", "Labels", "Settings"],
            [
                [own.name, ", ".join(r.name for r in own.reports), _pairs(own.labels), _pairs(asdict(own.settings))]
                for own in runs
            ],
        )


def _facts(report: library.Report) -> list[str | None]:
    return [report.chip, units.size(report.size_bytes), report.recorded[:10], report.location or report.origin]


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value)
