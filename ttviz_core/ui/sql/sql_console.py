"""The parts of the SQL page."""

import pandas as pd
import streamlit as st

from ttviz_core import Run, views
from ttviz_core.basics import units
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.charts import result as charts
from ttviz_core.ui import query_frame, widgets
from ttviz_core.ui.text import literal

_NUMBERS = "number"


def schema_browser() -> None:
    names = views.names()
    view = views.describe(st.selectbox("View", names, names.index("operations"), width=320))
    st.markdown(literal(view.description))
    rows = [{"Column": column.name, "Meaning": column.description, "Type": column.type} for column in view.columns]
    st.dataframe(rows, hide_index=True, row_height=30)


def result(run: Run, query: str) -> None:
    with st.spinner("Running"):
        found = run.query(query)
    widgets.warnings([found.cut])
    frame = _frame(found)
    if frame.empty:
        st.info("The query returned no rows. A view is empty while its report is not chosen in the sidebar.")
        return
    st.dataframe(query_frame.for_screen(frame), hide_index=True, row_height=30, placeholder="NULL")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{units.count(len(frame), 'row')}.")
        widgets.download("CSV", lambda: widgets.to_csv(frame), "result.csv")
    _chart(frame)


def _frame(found: QueryResult) -> pd.DataFrame:
    """Whole numbers stay exact beside missing values, and decimals become numbers that can be charted."""
    frame = query_frame.from_rows(found.columns, found.rows)
    decimals = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "decimal"]
    return frame.astype(dict.fromkeys(decimals, float))


def _chart(frame: pd.DataFrame) -> None:
    numbers = list(frame.select_dtypes(_NUMBERS).columns)
    if not numbers or len(frame.columns) < 2:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.segmented_control("Chart", charts.KINDS, default=charts.KINDS[0], required=True)
        x = st.selectbox("Along", frame.columns, width=220)
        y = st.selectbox("Value", [name for name in numbers if name != x] or numbers, width=220)
    most = charts.MAX_MARKS[kind]
    widgets.chart(charts.result(frame.head(most), kind=kind, x=x, y=y), "Chart of the result")
    if len(frame) > most:
        st.caption(f"The chart shows the first {most:,} rows.")
