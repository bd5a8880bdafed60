"""Adds every report under the paths to the library. The files stay where they are.

With --series, the reports join a history that the History page charts and `ttviz check` compares with.
Example: ttviz add generated/profiler/reports --copy --series resnet --commit $(git rev-parse HEAD)
"""

import argparse
import os
from pathlib import Path

from ttviz_core import ReportError, library
from ttviz_core.cli import list_command, output
from ttviz_core.library import series
from ttviz_core.library.copying import add_copy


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
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    labels = {name: value for name in ("series", "commit", "date") if (value := getattr(arguments, name)) is not None}
    if arguments.date:
        series.parse_date(arguments.date)  # Before anything is added.
    reports = []
    for path in arguments.paths:
        if labels and not os.path.lexists(Path(path).expanduser()) and (listed := library.find(path)):
            if arguments.copy or arguments.name:
                raise ReportError(f"{path} is already in the library. Leave out --copy and --name, or give its path.")
            reports.append(listed)
            continue
        if arguments.copy:
            added = add_copy(Path(path), name=arguments.name, suffix=f" {(arguments.commit or '')[:8]}".rstrip())
        else:
            added = library.add_path(Path(path), name=arguments.name)
        output.note(*(f"Skipped: {problem}" for problem in added.problems))
        output.note(*(_replacement(report, arguments.commit) for report in added.reports))
        reports += added.reports
    if labels:
        reports = series.label(reports, **labels)
    list_command.show(reports, as_json=arguments.json)
    if labels:
        _say_where(reports)


def _replacement(report: library.Report, commit: str | None) -> str | None:
    earlier = report.labels.get("commit")
    if not (commit and earlier) or commit == earlier:
        return None
    return (
        f"{report.name} was listed as commit {earlier}, and is now {commit}. "
        "If each run overwrites these files, add them with --copy to keep every run."
    )


def _say_where(reports: list[library.Report]) -> None:
    places = {report.id: entry for entry in series.entries() for report in entry.reports}
    for report in reports:
        if entry := places.get(report.id):
            output.note(f"{report.name} is run {entry.number} of the series {entry.series}.")
        elif not series.is_trackable(report):
            output.note(f"{report.name} is not tracked: a series holds only ops CSVs and memory reports.")
        else:
            output.note(f"{report.name} is in no series. Give --series NAME to track it.")
