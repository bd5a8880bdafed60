import streamlit as st

from ttviz_core import export
from ttviz_core.ui import downloads, navigation, selection, widgets
from ttviz_core.ui.library import first_page
from ttviz_core.ui.memory import scope_picker
from ttviz_core.ui.overview import findings_view
from ttviz_core.ui.text import literal

if not selection.chosen():
    first_page.show()
    st.stop()

run = selection.current_run()
rank = run.memory_host(scope_picker.rank(run)).rank if run.has("db") else None
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Overview", anchor=False, width="stretch")
    findings_view.notation()
    downloads.button("Report as HTML", lambda: export.render(run, "html", rank).encode(), "ttviz-report.html")
    downloads.button("As Markdown", lambda: export.render(run, "md", rank).encode(), "ttviz-report.md")

found = run.summary(rank)
findings_view.answer(found)
widgets.figures(*((figure.label, str(figure), literal(figure.meaning)) for figure in found.figures))
st.caption(literal(found.scope))

if found.others:
    st.subheader("Other findings" if found.lead else "Notes", anchor=False)
for finding in found.others:
    findings_view.card(finding)

with st.container(horizontal=True):
    if run.source("perf"):
        navigation.link("performance", "Where does the time go?")
    if run.has("db"):
        navigation.link("buffers", "What fills the memory?")
    if run.has("timeline"):
        navigation.link("npe", "Where is the network busy?")
    if run.has("cluster"):
        navigation.link("topology", "How are the chips connected?")
    navigation.link("compare", "What changed since another run?")
