"""Tables that sort, page and download, and whose rows are one click from their detail."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import pandas as pd
import streamlit as st

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.ui import columns, controls, downloads, navigation, row_order

# Longer tables are shown a page at a time. Sorting and the download cover every row.
_MOST_UNPAGED_ROWS = 500
# Streamlit formats every cell of a page anew at each click.
_PAGE_ROWS = 100
_CLICKS = "table_clicks"
_ROW_PIXELS = 30
_NOUNS = {"operation_id": "operation", "tensor_id": "tensor", "allocation_id": "buffer", "id": "op"}
# Columns that hold the id of something with a detail view.
_LEADS_TO = {kind: kind for kind in navigation.DETAILS} | dict.fromkeys(
    ("producer_id", "last_use_id", "first_operation_id", "last_operation_id", "last_read_operation_id"), "operation_id"
)


class Fetch(Protocol):
    def __call__(self, *, rows: range | None = None) -> Table: ...


@dataclass(frozen=True)
class Rows:
    """A table of which only the shown page is fetched, unless it is sorted by a heading or downloaded."""

    count: int
    shown_columns: Sequence[str]
    fetch: Fetch


def table(
    rows: Table | Sequence[Answer],
    name: str,
    *,
    views: tuple[str, ...] = (),
    meanings: Mapping[str, str] | None = None,
    opens: str | None = None,
    on_click: Callable[[pd.Series], None] | None = None,
    max_rows: int = 14,
    hide: Iterable[str] = (),
    empty: str = "Nothing to show.",
) -> pd.DataFrame:
    """Shows rows that are at hand, without the columns that have no values, and returns them in their own order.

    `views` and `meanings` describe the columns of a list of answers.
    """
    whole = rows if isinstance(rows, Table) else Table(_frame(rows), views, meanings or {})
    frame = whole.frame
    if frame.empty:
        st.caption(empty)
        return frame
    filled = [column for column in frame.columns.drop(list(hide)) if frame[column].notna().any()]
    at_hand = Rows(len(frame), filled, functools.partial(_part, whole))
    show(at_hand, name, opens=opens, on_click=on_click, max_rows=max_rows)
    return frame


def show(
    rows: Rows, name: str, *, opens: str | None, on_click: Callable[[pd.Series], None] | None = None, max_rows: int
) -> None:
    """A click opens the id in the clicked cell, else the row's `opens` column. `on_click` takes the row instead.

    A click on a heading sorts all rows.
    """
    order = row_order.read(name, rows.shown_columns)
    grid = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        action = ", or a row for more" if on_click else ""
        if opens:
            action = f", or a row to open the {_NOUNS[opens]}"
        st.caption(f"{units.count(rows.count, 'row')}. Click a heading to sort{action}.")
        if order:
            controls.clear_button(f"Sorted by {columns.label(order.column)}", f"{name}_sort", f"{name}_page")
        shown_rows = _shown_rows(name, rows.count)
        downloads.csv_button(lambda: _sorted(rows, order).frame, downloads.file_name(name, ".csv"))

    page = _part(_sorted(rows, order), rows=shown_rows) if order else rows.fetch(rows=shown_rows)
    cells = page.frame[list(rows.shown_columns)].reset_index(drop=True)
    shown, config = columns.prepare(replace(page, frame=cells), order)
    key = f"table_{name}_{shown_rows.start}_{st.session_state.get(_CLICKS, 0)}"
    grid.dataframe(
        shown,
        column_config=config,
        hide_index=True,
        row_height=_ROW_PIXELS,
        placeholder="",
        key=key,
        selection_mode=["single-cell", "single-column"],
        height=38 + _ROW_PIXELS * min(len(page), max_rows),
        alt=name.replace("_", " "),
        on_select=functools.partial(_table_clicked, key, name, order, page.frame, opens, on_click),
    )


def _part(whole: Table, *, rows: range | None = None) -> Table:
    return whole if rows is None else replace(whole, frame=whole.frame.iloc[rows.start : rows.stop])


def _sorted(rows: Rows, order: row_order.Order | None) -> Table:
    whole = rows.fetch()
    return replace(whole, frame=row_order.apply(whole.frame, order))


def _shown_rows(name: str, count: int) -> range:
    """Offers the pages of a long table."""
    if count <= _MOST_UNPAGED_ROWS:
        return range(count)
    labels = {
        number: f"Rows {first + 1:,} to {min(count, first + _PAGE_ROWS):,}"
        for number, first in enumerate(range(0, count, _PAGE_ROWS), 1)
    }
    chosen = controls.select(
        "Rows", labels, key=f"{name}_page", format_func=labels.get, label_visibility="collapsed", width=210
    )
    return range((chosen - 1) * _PAGE_ROWS, chosen * _PAGE_ROWS)


def _frame(rows: Sequence[Answer]) -> pd.DataFrame:
    """Whole numbers stay whole beside missing values."""
    records = to_json(rows)
    names = records[0] if records else ()
    return pd.DataFrame({name: pd.array([record[name] for record in records]) for name in names})


def _table_clicked(
    key: str,
    name: str,
    order: row_order.Order | None,
    frame: pd.DataFrame,
    opens: str | None,
    on_click: Callable[[pd.Series], None] | None,
) -> None:
    clicked = st.session_state[key]["selection"]
    # A new key drops the selection, so the same cell or heading can be clicked again.
    st.session_state[_CLICKS] = st.session_state.get(_CLICKS, 0) + 1
    for column in clicked["columns"]:
        row_order.write(name, row_order.after_click(order, frame[column]))
        return
    for row, column in clicked["cells"] if opens or on_click else ():
        if on_click:
            on_click(frame.iloc[row])
            return
        source = column if column in _LEADS_TO and pd.notna(frame[column].iloc[row]) else opens
        if source and pd.notna(value := frame[source].iloc[row]):
            navigation.show(_LEADS_TO[source], value)


def pairs(rows: Table, name: str, *, empty: str) -> None:
    """Names and values that are too long for a table's cells, wrapped in full."""
    frame = rows.frame
    found = list(frame.fillna("").itertuples(index=False))
    if not found:
        st.caption(empty)
        return
    width = min(40, max(len(str(key)) for key, _ in found))
    st.code("\n".join(f"{key!s:{width}}  {value}" for key, value in found), language=None, wrap_lines=True)
    downloads.csv_button(lambda: frame, downloads.file_name(name, ".csv"))
