"""The host and the range of operations that the memory pages are about."""

import streamlit as st

from ttviz_core import ReportError, Run
from ttviz_core.memory.answers.usage import OperationRange
from ttviz_core.ui import selection, widgets


def sidebar() -> None:
    if not st.session_state.get("memory"):
        return
    try:
        run = selection.open_reports([report for report in selection.chosen() if report.kind == "memory"])
        hosts = {host.rank: host for host in run.memory_hosts()}
    except ReportError:
        return  # The page that needs the report says what is wrong; Reports must still open, to mend it.
    if len(hosts) > 1:
        st.sidebar.selectbox(
            "Rank",
            hosts,
            key="rank",
            bind="query-params",
            help="The host of a multi-host run.",
            on_change=st.session_state.pop,
            args=("range", None),
        )
    host = hosts.get(st.session_state.get("rank", -1)) or next(iter(hosts.values()), None)
    if host and host.last > host.first:
        ends = (host.first, host.last)
        st.sidebar.slider(
            "Operation range", *ends, ends, key="range", bind="query-params", help="Narrows the memory pages."
        )


def memory_scope() -> tuple[Run, OperationRange]:
    """The run with its chosen host and range. Any doubts about the memory report are shown."""
    run = selection.require("memory")
    widgets.warnings(run.memory_doubts())
    whole = run.memory_host(st.session_state.get("rank"))
    first, last = st.session_state.get("range") or (whole.first, whole.last)
    if (first, last) != (whole.first, whole.last):
        st.caption(f"Operations {first:,} to {last:,} of {whole.last:,}, as set in the sidebar.")
    return run, OperationRange(whole.rank, first, last)
