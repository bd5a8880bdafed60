import streamlit as st

from ttviz_core import library
from ttviz_core.ui import navigation, selection, widgets
from ttviz_core.ui.changes import memory_tab, network_tab, time_tab
from ttviz_core.ui.text import literal

st.title("Compare", anchor=False)
later = [report for report in selection.chosen() if report.kind != "cluster"]
if not later:
    st.info("Choose the later run in the sidebar, then the earlier one here.", icon=":material/info:")
    navigation.link("reports", "Open or upload reports")
    st.stop()

with st.container(horizontal=True):
    earlier = [report for own in later if (report := selection.pick_earlier(own))]
if not earlier:
    has_others = any(report.kind == own.kind and report != own for report in library.reports() for own in later)
    advice = "Choose the earlier run above." if has_others else "Add a second report of the same kind to compare with."
    st.info(f"The sidebar's reports are the later run. {advice}", icon=":material/info:")
    navigation.link("reports", "Open or upload reports")
    st.stop()

diff = selection.current_run().diff(selection.open_reports(earlier), rank=st.session_state.get("rank"))
widgets.headline(diff.verdict())
st.caption(literal(f"Before: {', '.join(r.name for r in earlier)}. After: {', '.join(r.name for r in later)}."))
widgets.warnings(diff.doubts())

names = [name for name, part in (("Time", diff.trace), ("Memory", diff.memory), ("Network", diff.timeline)) if part]
name, tab = widgets.open_tab(names, key="part")
with tab:
    if name == "Time" and diff.trace:
        time_tab.show(diff.trace, next(report.name for report in earlier if report.kind == "perf"))
    elif name == "Memory" and diff.memory:
        memory_tab.show(diff.memory)
    elif diff.timeline:
        network_tab.show(diff.timeline)
