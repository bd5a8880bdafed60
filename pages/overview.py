import streamlit as st

from ttviz_core import export
from ttviz_core.ui import navigation, selection, widgets
from ttviz_core.ui.library import first_page
from ttviz_core.ui.overview import findings_view
from ttviz_core.ui.text import literal

if not selection.chosen():
    first_page.show()
    st.stop()

run = selection.current_run()
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Overview", anchor=False, width="stretch")
    widgets.download("Report as HTML", lambda: export.render(run, "html").encode(), "ttviz-report.html")
    widgets.download("As Markdown", lambda: export.render(run, "md").encode(), "ttviz-report.md")

found = run.summary()
widgets.headline(found.verdict)
widgets.figures(*((figure.label, str(figure), literal(figure.meaning)) for figure in found.figures))
if found.time_parts:
    widgets.time_bar(found.time_parts)
st.caption(literal(found.scope))

if found.findings:
    st.subheader("Findings, most important first", anchor=False)
for finding in found.findings:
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
