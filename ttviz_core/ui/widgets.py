"""Tables, charts and figures, each one click from the detail of what it shows."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.charts import palette
from ttviz_core.ui import columns, navigation
from ttviz_core.ui.text import literal

# Beyond this a browser slows down; the download still has every row.
MAX_TABLE_ROWS = 2000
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


def time_bar(parts: Mapping[str, float]) -> None:
    """Plain HTML, which spares the first screen from loading Plotly."""
    bars, keys = "", ""
    for label, time in parts.items():
        share, colour = 100 * time / sum(parts.values()), palette.TIME_PARTS[label]
        bars += f'<div style="width: {share:.3f}%; background: {colour}" title="{label}: {units.duration(time)}"></div>'
        keys += f'<span><span style="color: {colour}">■</span> {label} {units.percent(share)}</span>'
    st.html(f'<div class="time-bar">{bars}</div><div class="time-keys">{keys}</div>')


def warnings(texts: Iterable[object]) -> None:
    for text in filter(None, texts):
        st.warning(literal(text), icon=":material/warning:")


def to_csv(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading quote."""

    def defuse(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    safe = frame.apply(
        lambda values: values if pd.api.types.is_numeric_dtype(values) else values.astype(object).map(defuse)
    )
    return safe.rename(columns=defuse).to_csv(index=False).encode()


def download(label: str, data: Callable[[], bytes], file_name: str) -> None:
    st.download_button(
        label,
        data,
        file_name,
        key=f"download_{file_name}",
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
    """
    whole = rows if isinstance(rows, Table) else Table(_frame(rows), views, meanings or {})
    frame = whole.frame
    if frame.empty:
        st.caption(empty)
        return frame
    is_cut = len(frame) > MAX_TABLE_ROWS
    frame = frame.head(MAX_TABLE_ROWS)
    shown, config = columns.prepare(
        replace(whole, frame=frame.drop(columns=list(hide)).dropna(axis="columns", how="all"))
    )
    key = f"table_{name}_{st.session_state.get('table_clicks', 0)}"
    st.dataframe(
        shown,
        column_config=config,
        hide_index=True,
        row_height=_ROW_PIXELS,
        placeholder="",
        key=key,
        selection_mode="single-cell",
        height=38 + _ROW_PIXELS * min(len(frame), max_rows),
        alt=name.replace("_", " "),
        on_select=functools.partial(_cell_clicked, key, frame, opens, on_click) if opens or on_click else "ignore",
    )
    caption = f"{units.count(len(frame), 'row')}."
    if is_cut:
        caption = f"The first {MAX_TABLE_ROWS:,} rows; filter or download for the rest."
    if opens:
        caption += f" Click one to open the {_NOUNS[opens]}."
    elif on_click:
        caption += " Click one for more."
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(caption)
        download("CSV", lambda: to_csv(whole.frame), f"{name}.csv")
    return frame


def _frame(rows: Sequence[Answer]) -> pd.DataFrame:
    """Whole numbers stay whole beside missing values."""
    records = to_json(rows)
    names = records[0] if records else ()
    return pd.DataFrame({name: pd.array([record[name] for record in records]) for name in names})


def _cell_clicked(
    key: str, frame: pd.DataFrame, opens: str | None, on_click: Callable[[pd.Series], None] | None
) -> None:
    for row, column in st.session_state[key]["selection"]["cells"]:
        # A new key drops the selection, so the same cell can be clicked again.
        st.session_state["table_clicks"] = st.session_state.get("table_clicks", 0) + 1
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
    download("CSV", lambda: to_csv(frame), f"{name}.csv")


def chart(
    figure: go.Figure, name: str, *, opens: str | Callable[[Any], None] | None = None, scroll_zoom: bool = False
) -> None:
    """`opens` is the kind of id in the figure's `customdata`, or a callback that takes the value."""
    key = f"chart_{name}_{st.session_state.get(f'clicks_{name}', 0)}"

    def clicked() -> None:
        for point in st.session_state[key]["selection"]["points"][:1]:
            st.session_state[f"clicks_{name}"] = st.session_state.get(f"clicks_{name}", 0) + 1
            data = point.get("customdata") or [None]
            value = next(iter(data.values())) if isinstance(data, dict) else data[0]
            if value is not None and opens is not None:
                navigation.show(opens, value) if isinstance(opens, str) else opens(value)

    config = {"displaylogo": False, "scrollZoom": scroll_zoom}
    st.plotly_chart(
        figure, key=key, config=config, alt=name, on_select=clicked if opens else "ignore", selection_mode="points"
    )


def drawer(title: str, kind: str, body: Callable[[], None]) -> None:
    """A detail panel at the right. Closing it takes its id out of the URL."""
    st.dialog(literal(title), width=720, position="right", on_dismiss=lambda: navigation.show(kind, None))(body)()
