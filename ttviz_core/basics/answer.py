"""The shapes in which answers leave the facade. An answer holds its data, so it outlives its run."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# A row of a query, for use inside one package. What leaves a package is an `Answer` or a `Table`.
Row = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """The base of every result. Its JSON has a key for each field, unless the subclass says otherwise."""

    def as_json(self) -> dict[str, Any]:
        return {own.name: to_json(getattr(self, own.name)) for own in fields(self)}


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that are only shown, charted or downloaded.

    A column is described by `meanings` if the question computed it, and otherwise by the first of `views` that has it.
    """

    frame: "pd.DataFrame"
    views: tuple[str, ...] = ()
    meanings: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)


def to_json(value: object) -> Any:
    """The value, with every answer in it replaced by its JSON."""
    if isinstance(value, Answer):
        return value.as_json()
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return value
