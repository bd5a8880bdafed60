"""The panel for a report that stays on its host: a summary, and read-only SQL."""

from typing import Any

import pandas as pd
import streamlit as st

from ttviz_core.basics import units
from ttviz_core.basics.errors import TtvizError
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.remote import in_place
from ttviz_core.remote.answers import MemoryInPlace, TraceInPlace
from ttviz_core.remote.listing import RemoteReport
from ttviz_core.ui import downloads, query_frame, widgets
from ttviz_core.ui.remote import remote_link
from ttviz_core.ui.remote.remote_link import Link
from ttviz_core.ui.text import literal

_CHOSEN = "in_place_report"
_SUMMARY = "in_place_summary"
_EXAMPLES = {
    "memory": "SELECT name, count(*) AS calls\nFROM operations\nGROUP BY name\nORDER BY calls DESC",
    "perf": 'SELECT "OP CODE", "DEVICE KERNEL DURATION [ns]" AS ns\nFROM ops\nORDER BY ns DESC\nLIMIT 20',
}
_PEAK_HELP = (
    "The most that was allocated in one bank between two operations. L1 is the small, fast memory in each core; "
    "DRAM is the large one beside the chip. Scratch space inside an operation shows only after a sync."
)


def choose(report: RemoteReport | None) -> None:
    st.session_state[_CHOSEN] = report and report.key
    st.session_state.pop(_SUMMARY, None)


def show(link: Link, reports: list[RemoteReport]) -> None:
    if report := next((report for report in reports if report.key == st.session_state.get(_CHOSEN)), None):
        widgets.panel(report.name, lambda: _panel(link, report), on_close=lambda: choose(None))


def _panel(link: Link, report: RemoteReport) -> None:
    st.caption(literal(f"Read on {link.connection.host}, in {report.folder}. Only the answers are sent back."))
    widgets.warnings([in_place.caveat(report)])
    # An SSH error may hold a command to copy, which the panel would show as plain text.
    try:
        if not (session := link.open()):
            return
        if _SUMMARY not in st.session_state:
            with st.spinner("Reading the report on the host", show_time=True):
                st.session_state[_SUMMARY] = in_place.summary(session, report)
        _summary(st.session_state[_SUMMARY])
        st.markdown("**Ask with SQL**")
        with st.expander("Tables and columns"):
            schema = st.session_state[_SUMMARY].tables
            text = "\n\n".join(f"{name}: {', '.join(columns)}" for name, columns in schema.items())
            st.code(text, language=None, wrap_lines=True)
        with st.form("in_place_sql", border=False):
            about = "SQLite's dialect, on the report's own tables. The SQL page's views need a sync."
            query = st.text_area("One SELECT statement", _EXAMPLES[report.kind], height=120, help=about)
            is_submitted = st.form_submit_button("Run on the host", type="primary")
        if is_submitted:
            with st.spinner("Running on the host", show_time=True):
                _result(in_place.query(session, report, query))
    except TtvizError as error:
        remote_link.show_error(error)


def _summary(found: MemoryInPlace | TraceInPlace) -> None:
    st.markdown(f"**{literal(found.headline())}**")
    if isinstance(found, MemoryInPlace):
        _memory(found)
    elif found.op_codes:
        time = st.column_config.NumberColumn("Summed kernel time", format="%,.1f µs")
        config: dict[str, Any] = {"op_code": "Slowest op codes", "ops": "Rows", "summed_kernel_us": time}
        frame = pd.DataFrame(found.op_codes)[list(config)]
        st.dataframe(frame, column_config=config, hide_index=True, placeholder="", height=248, alt="op codes")


def _memory(found: MemoryInPlace) -> None:
    for error in found.errors:
        widgets.show_error(f"Operation {error.operation_id}, {error.name}, failed.")
        st.code(error.message or "", language=None, wrap_lines=True, height=140)
    if (hidden := found.error_count - len(found.errors)) > 0:
        st.caption(f"And {units.count(hidden, 'more error')}, in the table `errors`.")
    if found.peaks:
        frame = pd.DataFrame(found.peaks).assign(bytes_per_bank=lambda rows: rows["bytes_per_bank"] / 1024)
        config = {
            "rank": "Rank" if frame["rank"].nunique() > 1 else None,
            "device_id": "Device" if frame["device_id"].nunique() > 1 else None,
            "memory": "Memory",
            "bytes_per_bank": st.column_config.NumberColumn("Peak per bank", format="%,.1f KiB", help=_PEAK_HELP),
            "operation_id": "After operation",
            "name": "Name",
        }
        st.dataframe(frame, column_config=config, hide_index=True, placeholder="", alt="memory peaks")


def _result(result: QueryResult) -> None:
    frame = query_frame.from_rows(result.columns, result.rows)
    # SQLite allows mixed types in a column, which a table on the screen does not.
    mixed = {name: "string" for name in frame if frame[name].dtype == object}
    st.dataframe(frame.astype(mixed), hide_index=True, placeholder="", alt="result")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(str(result.cut) if result.cut else f"{units.count(len(frame), 'row')}.")
        downloads.csv_button(lambda: frame, "result.csv")
