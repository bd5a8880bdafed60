"""Says where each series shifted, or exports the history. Example: ttviz history resnet --parquet runs.parquet"""

import argparse
from pathlib import Path

from ttviz_core.cli import output
from ttviz_core.history import series, store, tracked, trend


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("series", nargs="?", metavar="SERIES", help="the default is all of them")
    parser.add_argument("--view", choices=tracked.VIEWS, default="runs", help="the rows of --json and --parquet")
    parser.add_argument("--parquet", type=Path, metavar="FILE", help="write the rows to a Parquet file")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.series is not None:
        series.require(arguments.series)
    database = store.snapshot()
    if path := arguments.parquet:
        output.save(path, tracked.parquet(database, arguments.view, arguments.series))
        output.note(f"Wrote {path}.")
    if arguments.json:
        output.print_json(tracked.rows(database, arguments.view, arguments.series).rows())
    elif not arguments.parquet:
        names = tracked.series_names(database) if arguments.series is None else [arguments.series]
        output.note(None if names else "The library has no series. Start one with `ttviz add PATH --series NAME`.")
        for name in names:
            _show(tracked.Series(database, name), with_runs=arguments.series is not None)


def _show(chosen: tracked.Series, *, with_runs: bool) -> None:
    runs = chosen.runs().rows()
    output.say(f"{chosen.name}: {trend.headline(runs, chosen.shifts())}")
    output.note(*trend.doubts(runs))
    if with_runs:
        output.say()
        output.print_records(chosen.run_table().rows())
