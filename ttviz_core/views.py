"""The public SQL views and what their columns mean. No report is needed for this."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.errors import QueryError
from ttviz_core.engine import catalog, schema


@dataclass(frozen=True)
class Column(Answer):
    name: str
    type: str
    description: str | None


@dataclass(frozen=True)
class View(Answer):
    name: str
    description: str
    columns: list[Column]


def names() -> list[str]:
    return sorted(view.name for view in catalog.public_views())


def describe(view: str) -> View:
    if view not in names():
        raise QueryError(f"There is no view {view!r}. Choose from: {units.listing(names(), most=len(names()))}.")
    columns = [Column(name, kind, meaning(name, view)) for name, kind in schema.columns()[view]]
    return View(view, catalog.relations()[view].description, columns)


def meaning(column: str, *views: str) -> str | None:
    """What the column means in the first of these views that has it."""
    return catalog.describe_column(column, *views)
