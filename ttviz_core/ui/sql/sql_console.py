"""Running a visitor's query, and showing its rows, its chart and the views that it can read."""

import uuid
from collections.abc import Callable

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ttviz_core import Run, Runs, empty_result, views
from ttviz_core.basics import units
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.charts import result as charts
from ttviz_core.ui import controls, downloads, plots, query_frame, remembered, view, widgets
from ttviz_core.ui.perf import trace_controls
from ttviz_core.ui.text import literal

_ATTEMPT = "sql_attempt"


def choose_view() -> str | None:
    about = "A view is a table that a query can read. Choose one to see what its columns mean."
    return controls.optional(
        "Views and their columns", views.names(), key="view", placeholder="Look one up", help=about, width=260
    )


def view_columns(name: str) -> None:
    about = views.describe(name)
    st.markdown(literal(about.description))
    rows = [{"Column": column.name, "Type": column.type, "Meaning": column.description} for column in about.columns]
    st.dataframe(rows, hide_index=True, row_height=30, height=38 + 30 * min(len(rows), 7))


def result(run: Run, query: str, note_slot: DeltaGenerator) -> None:
    """`note_slot` gets the note on how the run's reports link, when there are rows."""
    found = _answer(run, query, run.query)
    widgets.warnings([found.cut])
    frame = _frame(found)
    if frame.empty:
        st.info(literal(f"The query returned no rows. {empty_result.cause(run, query)}"), icon=":material/info:")
        return
    with note_slot:
        trace_controls.link_note(run)
    _show(frame)


def result_of_runs(runs: Runs, query: str, note_slot: DeltaGenerator) -> None:
    found = _answer(runs.runs, query, runs.query)
    note_slot.caption(literal(f"The column run tells apart: {units.listing(list(runs.runs), 4)}."))
    widgets.warnings([found.cut, runs.mixing(query)])
    if found.rows:
        _show(_frame(found))
    else:
        st.info("The query returned no rows. No row meets its conditions, or these runs lack the reports it reads.")


def run_again() -> None:
    st.session_state.pop(_ATTEMPT, None)
    view.update()


def _answer(subject: object, query: str, ask: Callable[[str], QueryResult]) -> QueryResult:
    """Kept until the visitor presses Run, so that a change of chart does not run the query again."""
    with st.spinner("Running"):
        # The history changes while a run is open.
        if "history" in query.lower():
            return ask(query)
        attempt = st.session_state.setdefault(_ATTEMPT, uuid.uuid4())
        return remembered.store().get((subject, query, attempt), lambda: ask(query))


def _show(frame: pd.DataFrame) -> None:
    st.dataframe(query_frame.for_screen(frame), hide_index=True, row_height=30, placeholder="NULL")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{units.count(len(frame), 'row')}.")
        downloads.csv_button(lambda: frame, "result.csv")
    _chart(frame)


def _frame(found: QueryResult) -> pd.DataFrame:
    """Whole numbers stay exact beside missing values, and decimals become numbers that can be charted."""
    frame = query_frame.from_rows(found.columns, found.rows)
    decimals = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "decimal"]
    return frame.astype(dict.fromkeys(decimals, float))


def _chart(frame: pd.DataFrame) -> None:
    numbers = list(frame.select_dtypes("number").columns)
    if not numbers or len(frame.columns) < 2:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = controls.choice("Chart", charts.KINDS, key="chart")
        x = controls.select("Along", frame.columns, key="x", width=220)
        y = controls.select("Value", [name for name in numbers if name != x] or numbers, key="y", width=220)
    most = charts.MAX_MARKS[kind]
    plots.chart(charts.result(frame.head(most), kind=kind, x=x, y=y), "Chart of the result")
    if len(frame) > most:
        st.caption(f"The chart shows the first {most:,} rows.")
