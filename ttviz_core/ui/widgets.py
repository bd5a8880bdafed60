"""Tables, charts and figures, each one click from the detail of what it shows."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import TtvizError
from ttviz_core.ui import columns, controls, navigation, remembered, row_order, view
from ttviz_core.ui.text import literal

# Longer tables are shown a page at a time. Sorting and the download cover every row.
_MOST_UNPAGED_ROWS = 500
# Streamlit formats every cell of a page anew at each click.
_PAGE_ROWS = 100
# The parameters that say which part of a run is shown.
_WINDOW_KEYS = ("rank", "window", "after", "before", "ids", "range", "op")
_MAX_NAME_CHARS = 60
_CLICKS = "table_clicks"
_ROW_PIXELS = 30
_NOUNS = {"operation_id": "operation", "tensor_id": "tensor", "allocation_id": "buffer", "id": "op"}
# Columns that hold the id of something with a detail view.
_LEADS_TO = {kind: kind for kind in navigation.DETAILS} | dict.fromkeys(
    ("producer_id", "last_use_id", "first_operation_id", "last_operation_id", "last_read_operation_id"), "operation_id"
)


def headline(text: str) -> None:
    """The page's answer, in a sentence or two."""
    st.markdown(f"#### {literal(text)}", anchors=False)


def figures(*items: tuple[str, str, str | None]) -> None:
    """Each item is a label, a value and a tooltip in Markdown."""
    with st.container(horizontal=True):
        for label, value, tooltip in items:
            st.metric(label, literal(value), help=tooltip, border=True)


def warnings(texts: Iterable[object]) -> None:
    """Doubts share a line, where each title opens its fact and remedy. Any other text is shown in full."""
    found = list(filter(None, texts))
    if doubts := [doubt for doubt in found if isinstance(doubt, Doubt)]:
        with st.container(horizontal=True):
            for doubt in doubts:
                with st.popover(f":orange[:material/warning:] {literal(doubt.title)}", type="tertiary"):
                    st.warning(literal(doubt), width=560)
    for text in found:
        if not isinstance(text, Doubt):
            st.warning(literal(text), icon=":material/warning:")


def show_error(error: object) -> None:
    st.error(literal(error), icon=":material/error:")


def file_name(name: str, suffix: str) -> str:
    """A name for a download that says the run, what it holds, and the part of the run that is shown."""
    window = [" ".join([key, *values]) for key, values in view.part(*_WINDOW_KEYS).items()]
    parts = (re.sub(r"\W+", "-", part).strip("-")[:_MAX_NAME_CHARS] for part in [_run_name(), name, *window])
    return "_".join(filter(None, parts)) + suffix


def _run_name() -> str:
    return " ".join(name for key in navigation.RUN_KEYS for name in view.get_all(key))


def to_csv(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading quote."""

    def defuse(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    safe = frame.apply(
        lambda values: values if pd.api.types.is_numeric_dtype(values) else values.astype(object).map(defuse)
    )
    return safe.rename(columns=defuse).to_csv(index=False).encode()


def download(label: str, data: Callable[[], bytes], file_name: str, *, key: str | None = None) -> None:
    st.download_button(
        label,
        data,
        file_name,
        key=key or f"download_{file_name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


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
    """Columns with no values are left out. A click opens the id in the clicked cell, else the row's `opens` column.

    `on_click` takes the clicked row instead. `views` and `meanings` describe the columns of a list of answers.
    A click on a heading sorts all rows. They are returned in the order that they came in.
    """
    whole = rows if isinstance(rows, Table) else Table(_frame(rows), views, meanings or {})
    if whole.frame.empty:
        st.caption(empty)
        return whole.frame
    order = row_order.read(name, whole.frame)
    frame = row_order.apply(whole.frame, order)
    grid = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        action = ", or a row for more" if on_click else ""
        if opens:
            action = f", or a row to open the {_NOUNS[opens]}"
        st.caption(f"{units.count(len(frame), 'row')}. Click a heading to sort{action}.")
        if order:
            controls.clear_button(f"Sorted by {columns.label(order.column)}", f"{name}_sort", f"{name}_page")
        shown_rows = _shown_rows(name, len(frame))
        download("CSV", lambda: to_csv(frame), file_name(name, ".csv"))

    page = frame.iloc[shown_rows]
    known = [column for column in frame.columns.drop(list(hide)) if frame[column].notna().any()]
    shown, config = columns.prepare(replace(whole, frame=page[known].reset_index(drop=True)), order)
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
        on_select=functools.partial(_table_clicked, key, name, order, page, opens, on_click),
    )
    return whole.frame


def _shown_rows(name: str, count: int) -> slice:
    """Offers the pages of a long table."""
    if count <= _MOST_UNPAGED_ROWS:
        return slice(0, count)
    labels = {
        number: f"Rows {first + 1:,} to {min(count, first + _PAGE_ROWS):,}"
        for number, first in enumerate(range(0, count, _PAGE_ROWS), 1)
    }
    chosen = controls.select(
        "Rows", labels, key=f"{name}_page", format_func=labels.get, label_visibility="collapsed", width=210
    )
    return slice((chosen - 1) * _PAGE_ROWS, chosen * _PAGE_ROWS)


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
    download("CSV", lambda: to_csv(frame), file_name(name, ".csv"))


class _Finished(go.Figure):
    """A figure that is already checked and copied. Plotly would do both again, mark by mark."""

    def __init__(self, content: dict[str, Any]) -> None:
        super().__init__()
        self._content = content

    def to_dict(self) -> dict[str, Any]:
        return self._content


def chart(
    figure: go.Figure | functools.partial[go.Figure], name: str, *, opens: str | Callable[[Any], None] | None = None
) -> None:
    """`opens` is the kind of id in the figure's `customdata`, or a callback that takes the value.

    Give a figure of many marks as a `partial` of what draws it. It is then drawn once for the same arguments.
    """
    key = f"chart_{name}_{st.session_state.get(f'clicks_{name}', 0)}"

    def clicked() -> None:
        for point in st.session_state[key]["selection"]["points"][:1]:
            st.session_state[f"clicks_{name}"] = st.session_state.get(f"clicks_{name}", 0) + 1
            # A box of a treemap reports its id, and no custom data.
            data = point.get("customdata") or [point.get("id")]
            value = next(iter(data.values())) if isinstance(data, dict) else data[0]
            if value is not None and opens is not None:
                open_value = functools.partial(navigation.show, opens) if isinstance(opens, str) else opens
                open_value(value)

    if isinstance(figure, functools.partial):
        content = remembered.store().get(figure, lambda: figure().to_dict())
    else:
        content = figure.to_dict()
    # By these, chart_zoom.js knows a chart that is drawn again.
    content["layout"]["meta"] = {"name": name, "run": f"{_run_name()} {view.get('rank')}"}
    config = {
        "displaylogo": False,
        "scrollZoom": False,
        "toImageButtonOptions": {"filename": file_name(name, "")},
    }
    st.plotly_chart(
        _Finished(content),
        key=key,
        config=config,
        alt=name,
        on_select=clicked if opens else "ignore",
        selection_mode="points",
    )


def drawer(title: str, kind: str, body: Callable[[], None]) -> None:
    """A detail panel at the right. Closing it takes its id out of the URL."""
    panel(title, body, on_close=lambda: navigation.show(kind, None))


def panel(title: str, body: Callable[[], None], *, on_close: Callable[[], None]) -> None:
    """A panel at the right. It catches our errors itself, since they do not reach the page around it."""

    @st.dialog(literal(title), width=720, position="right", on_dismiss=on_close)
    def show() -> None:
        try:
            body()
        except TtvizError as error:
            show_error(error)

    show()
