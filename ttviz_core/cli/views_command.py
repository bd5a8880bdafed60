"""Describes the SQL views and their columns, as Markdown."""

import argparse

from ttviz_core import views
from ttviz_core.cli import output

_INTRODUCTION = """# SQL views

Every view can always be queried, and is empty when its report is absent. A missing value is NULL, never 0.
`ttviz views` prints this page."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="VIEW", help="only these views (default: all)")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    described = [views.describe(name) for name in arguments.names or views.names()]
    if arguments.json:
        output.print_json(described)
        return
    parts = [_section(view) for view in described]
    if not arguments.names:
        parts = [_INTRODUCTION, " · ".join(f"[{view.name}](#{view.name})" for view in described), *parts]
    output.write("\n\n".join(parts))


def _section(view: views.View) -> str:
    head = [f"## {view.name}", "", view.description, "", "| Column | Type | Meaning |", "|---|---|---|"]
    return "\n".join(
        [*head, *(f"| `{column.name}` | {column.type} | {column.description} |" for column in view.columns)]
    )
