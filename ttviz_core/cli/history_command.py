"""Says where each series shifted, or exports the history. Example: ttviz history resnet --parquet runs.parquet"""

import argparse
from pathlib import Path

from ttviz_core import ReportError, open_run, outputs
from ttviz_core.basics import units
from ttviz_core.cli import output
from ttviz_core.history.answers import log
from ttviz_core.history.answers.series import VIEWS, Series
from ttviz_core.library import series

_ORDERS: dict[str, series.Rule | None] = {
    "labels": None,
    "recorded": "recorded",
    "date-in-name": "date in name",
    "name": "name",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("series", nargs="?", metavar="SERIES", help="the default is all of them")
    parser.add_argument("--view", choices=VIEWS, default="runs", help="the rows of --json and --parquet")
    parser.add_argument("--parquet", type=Path, metavar="FILE", help="write the rows to a Parquet file")
    parser.add_argument("--order", choices=_ORDERS, help="order SERIES by this from now on; labels is the default")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.order:
        if arguments.series is None:
            raise ReportError("--order needs a series. Name it, as in `ttviz history resnet --order name`.")
        series.reorder(arguments.series, _ORDERS[arguments.order])
    opened = open_run()
    if path := arguments.parquet:
        outputs.save(path, opened.history_rows(arguments.view, arguments.series).parquet())
        output.note(f"Wrote {path}.")
    if arguments.json:
        output.print_json(opened.history_rows(arguments.view, arguments.series).rows.to_pylist())
    elif not arguments.parquet:
        names = opened.series_names() if arguments.series is None else [arguments.series]
        output.note(None if names else "The library has no series. Start one with `ttviz add PATH --series NAME`.")
        for name in names:
            _show(opened.series(name), with_runs=arguments.series is not None)


def _show(chosen: Series, *, with_runs: bool) -> None:
    output.say(f"{chosen.name}: {chosen.verdict()}")
    output.note(*chosen.doubts())
    if with_runs:
        output.say(chosen.ordering)
        output.say()
        output.print_records([own.as_json() for own in reversed(chosen.runs)])
        if any(own.device_time_us for own in chosen.runs):
            output.say()
            output.say("Tuning log")
            output.print_records([_logged(entry) for entry in log.entries(chosen)])


def _logged(entry: log.LogEntry) -> dict[str, object]:
    gain = None
    if entry.gain_us is not None:
        gain = f"{units.signed(units.duration, entry.gain_us)} on run {entry.against_run_number}"
    return {
        "Run": entry.run_number,
        "Change": entry.change,
        "Device time": entry.device_time_us and units.duration(entry.device_time_us),
        "Gain": gain,
        "Speed": entry.speed,
        # A PCC is not rounded, since its last digit can decide.
        "PCC": None if entry.pcc is None else str(entry.pcc),
        "Accuracy": entry.accuracy,
        "Wall time": entry.wall_time_us and units.duration(entry.wall_time_us),
    }
