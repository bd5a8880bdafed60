"""The views that a user's query finds in its throwaway database: those of one run, or of several together."""

import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from ttviz_core.basics import progress
from ttviz_core.engine import catalog, schema
from ttviz_core.engine.catalog import literal
from ttviz_core.engine.database import Database
from ttviz_core.engine.registry import SUPPLIED

# A query with one of these words looks at the list of views rather than at named ones.
_CATALOG_WORDS = re.compile(r"show|describe|information_schema|duckdb_\w+|pragma_\w+|pg_\w+|sqlite_(master|schema)")


class Views(NamedTuple):
    """The statements that define them, and the files that they read."""

    definitions: list[str]
    paths: list[str]


def of_run(database: Database, statement: str) -> Views:
    """Converts what the statement needs."""
    named = _named(statement)
    definitions, paths = _in_schema(database, "internal", named)
    definitions += [f"CREATE VIEW {view} AS FROM internal.{view}" for view in named]
    return Views([*definitions, *_for_browsing(statement)], paths)


def of_runs(databases: Mapping[str, Database], statement: str) -> Views:
    """Each view has the rows of all runs, after a column `run` with their names."""
    named, definitions, paths = _named(statement), [], []
    for number, database in enumerate(databases.values()):
        progress.report("Reading the runs", number, len(databases))
        own = database.healing(partial(_in_schema, database, f"run_{number}", named))
        definitions += own.definitions
        paths += own.paths
    tables = next(iter(databases.values())).tables
    for view in named:
        parts = [f"SELECT {literal(name)} AS run, * FROM run_{number}.{view}" for number, name in enumerate(databases)]
        if SUPPLIED.intersection(tables.in_order([view])):
            # It is the library's, and the same whichever run is asked.
            parts = [f"SELECT NULL::VARCHAR AS run, * FROM run_0.{view}"]
        definitions.append(f"CREATE VIEW {view} AS {' UNION ALL '.join(parts)}")
    return Views([*definitions, *_for_browsing(statement)], list(dict.fromkeys(paths)))


def _named(statement: str) -> list[str]:
    return [view.name for view in catalog.views_named(statement)]


def _in_schema(database: Database, name: str, views: list[str]) -> Views:
    """A schema of their own keeps the private relations out of SHOW TABLES."""
    ordered, supplied = database.convert(views), database.supplied(views)
    relations = [database.tables.definition(relation, supplied.get(relation)) for relation in ordered]
    paths = [str(path) for relation in ordered if (path := supplied.get(relation) or database.tables.path(relation))]
    return Views([f"CREATE SCHEMA {name}", f"USE {name}", *relations, "USE main"], paths)


def _for_browsing(statement: str) -> list[str]:
    if not any(map(_CATALOG_WORDS.fullmatch, catalog.words(statement))):
        return []
    if named := _named(statement):
        return list(schema.comments(named))
    public = [view.name for view in catalog.public_views()]
    return [*map(schema.outline, public), *schema.comments(public)]
