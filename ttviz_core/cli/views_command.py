"""Describes the SQL views and their columns, as Markdown."""

import argparse

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import QueryError
from ttviz_core.cli import output
from ttviz_core.engine import catalog, schema

_INTRODUCTION = """# SQL views

Every view can always be queried, and is empty when its report is absent. A missing value is NULL, never 0.
`ttviz views` prints this page."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="VIEW", help="only these views (default: all)")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    known = sorted(view.name for view in catalog.public_views())
    if unknown := [name for name in arguments.names if name not in known]:
        raise QueryError(f"There is no view {unknown[0]!r}. Choose from: {units.listing(known, most=len(known))}.")
    views = [_describe(name) for name in arguments.names or known]
    if arguments.json:
        output.print_json(views)
        return
    contents = " · ".join(f"[{name}](#{name})" for name in known)
    output.write("\n\n".join([*(() if arguments.names else (_INTRODUCTION, contents)), *map(_section, views)]))


def _describe(view: str) -> Row:
    columns = [
        {"name": name, "type": kind, "description": catalog.describe_column(name, view)}
        for name, kind in schema.columns()[view]
    ]
    return {"name": view, "description": catalog.relations()[view].description, "columns": columns}


def _section(view: Row) -> str:
    rows = (f"| `{column['name']}` | {column['type']} | {column['description']} |" for column in view["columns"])
    return "\n".join(
        [f"## {view['name']}\n\n{view['description']}\n\n| Column | Type | Meaning |\n|---|---|---|", *rows]
    )
