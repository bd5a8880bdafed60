"""Changes a run of the library. Example: ttviz edit resnet --attach 2025_03_31_14_00_00 --arch blackhole"""

import argparse
from typing import Any

from ttviz_core import ReportError, Run, TraceOptions, library
from ttviz_core.cli import list_command, output, result_flags
from ttviz_core.library.labels import Labelling


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a name from `ttviz list`")
    parser.add_argument("--name", help="its new name; the old one keeps working")
    parser.add_argument(
        "--attach", action="append", default=[], metavar="REPORT", help="move a report of the library into the run"
    )
    parser.add_argument(
        "--detach", action="append", default=[], metavar="REPORT", help="make one of its reports a run of its own"
    )
    settings = parser.add_argument_group("settings", "Every command then applies them. An empty value clears one.")
    settings.add_argument("--arch", "--chip", help="the chip that the trace was recorded on")
    settings.add_argument("--active-experts", metavar="N", help="the experts that a sparse matmul uses")
    result_flags.add(parser)
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    chosen = library.require_run(arguments.run)
    settings, labelling = _settings(arguments), Labelling.of(**result_flags.labels(arguments))
    leaving, joining = (list(map(library.require, names)) for names in (arguments.detach, arguments.attach))
    detached = []
    for report in leaving:
        rest = [own for own in chosen.reports if own.id != report.id]
        detached.append(library.detach(chosen, report))
        (chosen,) = library.runs_holding(rest)
    for report in joining:
        chosen = library.attach(chosen, report)
    if settings:
        chosen = library.configure_run(chosen, **settings)
    if labelling.stated:
        chosen = library.label_run(chosen, **labelling.stated)
    if arguments.name is not None:
        chosen = library.rename_run(chosen, arguments.name)
    list_command.show_runs([chosen, *detached], as_json=arguments.json)
    if joining:
        _say_link(chosen)


def _settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Checked here, so that a wrong one stops the command before anything has changed."""
    settings: dict[str, Any] = {}
    if arguments.arch is not None:
        settings["arch"] = arguments.arch or None
    if (experts := arguments.active_experts) is not None:
        if experts and not experts.isdecimal():
            raise ReportError(f"{experts!r} is not a number of active experts. Give a whole number, 1 or more.")
        settings["active_experts"] = int(experts) if experts else None
    TraceOptions(**settings)
    return settings


def _say_link(chosen: library.StoredRun) -> None:
    try:
        with Run(chosen.sources(), chosen.options()) as opened:
            status = opened.link_status()
    except ReportError as problem:
        output.note(str(problem))  # The change itself has been made.
    else:
        output.note(None if status is None else str(status))
