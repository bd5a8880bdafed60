"""The public views' columns, found without converting any report."""

import functools
from collections.abc import Iterator

from ttviz_core.engine import catalog
from ttviz_core.engine.catalog import literal
from ttviz_core.engine.database import connect
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.tables import Tables


@functools.cache
def columns() -> dict[str, list[tuple[str, str]]]:
    """Names and types, by view."""
    tables = Tables([], TraceOptions())
    found = {}
    with connect() as connection:
        for name in tables.in_order(view.name for view in catalog.public_views()):
            definition = tables.definition(name)
            # An empty table is bound once, where a view would be bound again for each view above it.
            is_macro = catalog.relations()[name].form == "macro"
            connection.execute(definition if is_macro else definition.replace("REPLACE VIEW", "REPLACE TABLE", 1))
            if catalog.relations()[name].is_public:
                relation = connection.table(name)
                found[name] = [
                    (column, str(kind)) for column, kind in zip(relation.columns, relation.types, strict=True)
                ]
    return found


def outline(view: str) -> str:
    """Defines a view for listings only. Reading it is an error, so it cannot pass for empty."""
    nulls = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in columns()[view])
    return f"CREATE VIEW {view} AS SELECT {nulls} WHERE error('Write the name of the view plainly.')"


def comments(views: list[str]) -> Iterator[str]:
    for view in views:
        yield f"COMMENT ON VIEW {view} IS {literal(catalog.relations()[view].description)}"
        for column, _ in columns()[view]:
            yield f'COMMENT ON COLUMN {view}."{column}" IS {literal(catalog.describe_column(column, view) or "")}'
