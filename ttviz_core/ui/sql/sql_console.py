"""The parts of the SQL page."""

import pandas as pd
import streamlit as st

from ttviz_core import Run
from ttviz_core.charts import result as charts
from ttviz_core.engine import catalog, sandbox, schema
from ttviz_core.ui import widgets
from ttviz_core.ui.text import literal

_NUMBERS = "number"


@st.cache_data(show_spinner=False)
def _view_columns(view: str) -> pd.DataFrame:
    rows = [(name, catalog.describe_column(name, view), kind) for name, kind in schema.columns()[view]]
    return pd.DataFrame(rows, columns=["Column", "Meaning", "Type"])


def schema_browser() -> None:
    views = {view.name: view for view in sorted(catalog.public_views(), key=lambda view: view.name)}
    name = st.selectbox("View", views, list(views).index("operations"), width=320)
    st.markdown(literal(views[name].description))
    st.dataframe(_view_columns(name), hide_index=True, row_height=30)


def result(run: Run, query: str) -> None:
    limits = sandbox.Limits.configured()
    with st.spinner("Running"):
        frame = sandbox.execute(run.database, query, limits, lambda relation: relation.df())
    if limits.rows and len(frame) > limits.rows:
        frame = frame.head(limits.rows)
        widgets.warnings([limits.cut_message()])
    if frame.empty:
        st.info("The query returned no rows. A view is empty while its report is not chosen in the sidebar.")
        return
    st.dataframe(frame, hide_index=True, row_height=30, placeholder="NULL")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{len(frame):,} row{'s' * (len(frame) > 1)}.")
        widgets.download("CSV", lambda: widgets.to_csv(frame), "result.csv")
    _chart(frame)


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
