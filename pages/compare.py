import streamlit as st

from ttviz_core.ui import controls, navigation, run_pickers, selection, widgets
from ttviz_core.ui.changes import memory_tab, network_tab, op_drawer, time_tab
from ttviz_core.ui.memory import scope_picker
from ttviz_core.ui.text import literal

st.title("Compare", anchor=False)
later = selection.chosen()
if not later:
    st.info("Choose the later run in the sidebar, then the earlier one here.", icon=":material/info:")
    navigation.link("reports", "Open or upload reports")
    st.stop()

earlier = run_pickers.earlier()
if not earlier:
    has_others = bool(run_pickers.comparable_runs())
    advice = (
        "Choose the earlier run above."
        if has_others
        else "Add a second run with the same kind of report to compare with."
    )
    st.info(f"The sidebar's run is the later one. {advice}", icon=":material/info:")
    navigation.link("reports", "Open or upload reports")
    st.stop()

run = selection.current_run()
before, rank = earlier.open(), scope_picker.rank(run)
diff = run.diff(before, rank=rank)
widgets.headline(diff.verdict())
st.caption(literal(f"Before: {earlier.name}. After: {later.name}."))
widgets.warnings(diff.caveats())

names = [name for name, part in (("Time", diff.trace), ("Memory", diff.memory), ("Network", diff.timeline)) if part]
name, tab = controls.tabs(names, key="part")
with tab:
    if name == "Time" and diff.trace:
        time_tab.show(diff.trace, next(report.name for report in earlier.reports if report.kind == "perf"))
        op_drawer.show(diff.trace, run, earlier)
    elif name == "Memory" and diff.memory:
        memory_tab.show(diff.memory, before, run, rank)
    elif diff.timeline:
        network_tab.show(diff.timeline)
