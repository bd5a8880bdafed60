"""Runs one read-only query on the model. Example: ttviz sql "SELECT * FROM operations LIMIT 5" report/"""

import argparse

from ttviz_core import open_run
from ttviz_core.cli import output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="a SELECT statement; `ttviz views` describes the views")
    output.add_paths(parser, nargs="*")  # The history needs no report.
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_run(*arguments.paths) as opened:
        result = opened.query(arguments.query)
        output.note(*opened.notices())
        if any(column in arguments.query.lower() for column in ("operation_id", "device_time_us")):
            is_linked, sentence = opened.link() or (True, "")
            output.note(None if is_linked else sentence)
    if arguments.json:
        output.print_json(result.records())
    else:
        output.print_table(result.columns, result.rows)
    output.note(result.cut)
