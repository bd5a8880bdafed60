"""Runs one read-only query on the model. Example: ttviz sql "SELECT * FROM operations LIMIT 5" report/"""

import argparse

from ttviz_core import ReportError, empty_result, open_run, open_runs
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.cli import output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="a SELECT statement; `ttviz views` describes the views")
    output.add_paths(parser, nargs="*")  # The history needs no report.
    parser.add_argument(
        "--runs", nargs="+", action="extend", metavar="PATH", help="several runs, a path each; views gain a column run"
    )
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.runs and arguments.paths:
        raise ReportError(f"{arguments.paths[0]} stands before --runs. Put every run after it, one path each.")
    result = _of_runs(arguments.query, arguments.runs) if arguments.runs else _of_run(arguments.query, arguments.paths)
    if arguments.json:
        output.print_json(result.records())
    else:
        output.print_table(result.columns, result.rows)
    output.note(result.cut)


def _of_run(query: str, paths: list[str]) -> QueryResult:
    with open_run(*paths) as opened:
        result = opened.query(query)
        output.note(*opened.notices(), empty_result.missing_link(opened, query))
    return result


def _of_runs(query: str, paths: list[str]) -> QueryResult:
    with open_runs(*paths) as opened:
        result = opened.query(query)
        output.note(*opened.notices(), opened.mixing(query))
    return result
