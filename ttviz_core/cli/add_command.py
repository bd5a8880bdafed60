"""Adds every report under the paths to the library. The files stay where they are.

Reports that are added together and link become one run, whose name every command takes as a PATH.

With --series, the reports join a history that the History page charts and `ttviz check` compares with.
Example: ttviz add generated/profiler/reports --copy --series resnet --commit $(git rev-parse HEAD)
"""

import argparse
from pathlib import Path

from ttviz_core import ReportError, library, open_run
from ttviz_core.cli import list_command, output, result_flags
from ttviz_core.library import series
from ttviz_core.library.labels import Labelling
from ttviz_core.library.run_changes import label_reports


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="a file, folder or archive; or a library name, to change its labels"
    )
    parser.add_argument("--name", help="the name to list it under")
    parser.add_argument(
        "--copy", action="store_true", help="store a copy, for files that will be overwritten or deleted"
    )
    labels = parser.add_argument_group("labels", "An empty value removes the label.")
    labels.add_argument("--series", metavar="NAME", help="the model or sweep whose history this run belongs to")
    labels.add_argument("--commit", help="the commit that was measured")
    labels.add_argument("--date", help="its place in the series, as 2025-03-31 or 2025-03-31T14:00Z (default: now)")
    result_flags.add(parser)
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    labelling = Labelling.of(
        series=arguments.series, commit=arguments.commit, date=arguments.date, **result_flags.labels(arguments)
    )
    listed: list[library.Report] = []
    paths = []
    for path in arguments.paths:
        if labelling.stated and (stored := library.stored_as(path)):
            if arguments.copy or arguments.name:
                raise ReportError(f"{path} is already in the library. Leave out --copy and --name, or give its path.")
            listed += stored.reports
        else:
            paths.append(Path(path))
    added = library.add_paths(paths, name=arguments.name, copy=arguments.copy, labelling=labelling)
    reports = added.reports + (label_reports(listed, labelling) if listed else [])
    output.note(*(f"Skipped: {problem}" for problem in added.problems))
    output.note(*(_repeat(report, added.earlier[report.id]) for report in added.reports if report.id in added.earlier))
    list_command.show(reports, as_json=arguments.json)
    if labelling.stated:
        _say_where(reports)


def _repeat(report: library.Report, earlier: library.Report) -> str | None:
    commit, former = report.labels.get("commit"), earlier.labels.get("commit")
    if commit and former and commit != former:
        return (
            f"{report.name} was listed as commit {former}, and is now {commit}. "
            "If each run overwrites these files, add them with --copy to keep every run."
        )
    if report.labels == earlier.labels:
        return f"{report.name} was already in the library, and is listed once."
    return None


def _say_where(reports: list[library.Report]) -> None:
    places = {report.id: entry for entry in series.entries() for report in entry.reports}
    with open_run() as history:
        incomplete = history.incomplete_runs(reports)
    for report in reports:
        if entry := places.get(report.id):
            output.note(f"{report.name} is run {entry.number} of the series {entry.series}.")
            if doubt := incomplete.get(report.name):
                output.note(f"It is marked incomplete, and makes no gain and no baseline. {doubt}")
        elif not series.is_trackable(report):
            output.note(f"{report.name} is not tracked: a series holds only ops CSVs and memory reports.")
        else:
            output.note(f"{report.name} is in no series. Give --series NAME to track it.")
