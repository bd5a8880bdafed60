import streamlit as st

from ttviz_core import library
from ttviz_core.queries import buffers, failures, performance, scope
from ttviz_core.queries.window import Window, resolve
from ttviz_core.ui import library_view, navigation, selection, trace_controls, widgets

if not selection.chosen():
    st.title("ttviz", anchor=False)
    widgets.headline("Why is your model slow on a Tenstorrent chip, what fills its memory, and what changed?")
    is_empty = not library.reports()
    st.markdown(
        "Open the reports of a run, or look around the demo first." if is_empty else "Choose a report in the sidebar."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        library_view.demo_button(primary=is_empty)
        navigation.link("reports", "Open your own reports")
    st.stop()

st.title("Overview", anchor=False)
run = selection.current_run()
widgets.warnings(run.notices())
if run.has("db"):
    part = scope.whole(run.database, st.session_state.get("rank"))
    for failure in failures.recorded(part)[:1]:
        widgets.headline(f"{failure.headline} {failure.explanation}")
    if peak := buffers.l1_peak(part):
        widgets.headline(buffers.describe_peak("L1", peak, peak["l1_capacity_bytes"]))
    navigation.link("buffers", "What fills the memory?")
if run.has("ops"):
    widgets.headline(performance.time_split(resolve(run.database, Window())).verdict())
if run.source("perf"):
    navigation.link("performance", "Where does the time go?")
trace_controls.link_note(run)
