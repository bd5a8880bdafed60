"""The host and the range of operations that the memory pages are about."""

import streamlit as st

from ttviz_core import ReportError
from ttviz_core.memory import scope
from ttviz_core.memory.doubts import memory_doubts
from ttviz_core.memory.scope import HostOperations
from ttviz_core.ui import selection
from ttviz_core.ui.text import literal


def sidebar() -> None:
    if not st.session_state.get("memory"):
        return
    try:
        run = selection.open_reports([report for report in selection.chosen() if report.kind == "memory"])
        hosts = {host.rank: host for host in scope.hosts(run.database)}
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


def memory_scope() -> HostOperations:
    """The chosen host and range of the memory report, with any doubts about it shown."""
    run = selection.require("memory")
    for notice in memory_doubts(run.database):
        st.warning(literal(notice), icon=":material/warning:")
    whole = scope.whole(run.database, st.session_state.get("rank"))
    first, last = st.session_state.get("range") or (whole.first, whole.last)
    if (first, last) != (whole.first, whole.last):
        st.caption(f"Operations {first:,} to {last:,} of {whole.last:,}, as set in the sidebar.")
    return HostOperations(run.database, whole.rank, first, last)
