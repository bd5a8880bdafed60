"""The order of a table's rows, which is held in the address as `NAME_sort=column`, or `-column` for descending."""

from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from ttviz_core.ui import view

# Numbers that count or place things are read upwards, and the worst PCC is the lowest.
_LOWEST_FIRST = ("id", "address", "pcc", "position", "line")
_MOST_DIGITS = 20


class Order(NamedTuple):
    column: str
    is_descending: bool

    def __str__(self) -> str:
        return f"-{self.column}" if self.is_descending else self.column


def read(name: str, columns: Collection[str]) -> Order | None:
    """None unless the address names one of these columns."""
    text = view.get(f"{name}_sort") or ""
    column = text.removeprefix("-")
    return Order(column, text.startswith("-")) if column in columns else None


def write(name: str, order: Order | None) -> None:
    view.update(**{f"{name}_sort": order and str(order), f"{name}_page": None})


def after_click(order: Order | None, values: pd.Series) -> Order:
    """The first click on a heading puts the largest amount first, and the next one turns the order round."""
    column = str(values.name)
    if order and order.column == column:
        return Order(column, not order.is_descending)
    is_number = pd.api.types.is_numeric_dtype(values.convert_dtypes())
    return Order(column, is_number and column.rpartition("_")[2] not in _LOWEST_FIRST)


def apply(frame: pd.DataFrame, order: Order | None) -> pd.DataFrame:
    """Unknown values come last either way, and equal ones keep their order."""
    if order is None:
        return frame
    return frame.sort_values(order.column, ascending=not order.is_descending, kind="stable", key=_comparable)


def _comparable(values: pd.Series) -> pd.Series:
    """Text is ordered as a person would: `layer9` before `Layer10`."""
    values = values.convert_dtypes()
    if values.dtype.kind != "O":
        return values
    text = values.astype("string").str.lower()
    return text.str.replace(r"\d+", lambda digits: digits[0].zfill(_MOST_DIGITS), regex=True)
