import streamlit as st

from ttviz_core.charts import stacked as charts
from ttviz_core.charts import stacked_image
from ttviz_core.perf.answers.stacked import GROUPINGS
from ttviz_core.ui import controls, navigation, run_pickers, selection, view, widgets
from ttviz_core.ui.perf import trace_controls
from ttviz_core.ui.text import literal

st.title("Stacked", anchor=False)
selection.require_file(selection.require("perf"), "ops")
trace = trace_controls.choose_trace()
run, window = trace.run, trace.window
is_linked = trace_controls.link_note(run)
has_sections = bool(trace.outline.sections)
available = {
    "section": has_sections,
    "device": trace.setup.devices > 1,
    "operation": is_linked,
    "source": is_linked,
}
labels = {label: key for key, label in GROUPINGS.items() if available.get(key, True)}
with st.container(horizontal=True, vertical_alignment="bottom"):
    by = labels[controls.choice("Group by", list(labels), key="by")]
    others = run_pickers.more_traces()

own = selection.chosen().name
if others:
    runs = {other.name: other.open() for other in others}
    beside = run.stacked_beside(runs, window, name=own, by=by)
    widgets.headline(beside.verdict())
    st.caption("Every trace has its devices merged. The others are shown in their default windows.")
    widgets.chart(charts.bar(beside.groups), "Stacked device time of each trace")
    widgets.table(beside.table(), "stacked_traces", max_rows=16)
    st.stop()

report = run.stacked_report(window, by=by)
groups, verdict = report.groups, report.verdict()
if not verdict:
    st.info("These ops have no device time to stack.")
    st.stop()

widgets.headline(verdict)
if by == "section":
    st.caption("A section includes the sections inside it, so the shares can add up to more than 100 %.")
widgets.chart(charts.bar(groups), "Stacked device time", opens=lambda name: navigation.request("stacked", group=name))
with st.container(horizontal=True, horizontal_alignment="right"):
    widgets.download("PNG", lambda: stacked_image.png(groups, title=f"Device time of {own}"), "stacked.png")
widgets.table(
    report.table(), "stacked", max_rows=12, on_click=lambda row: navigation.request("stacked", group=row["name"])
)

if (name := view.get("group")) in {group.name for group in groups}:
    st.subheader(f"Ops of {literal(name)}", anchor=False)
    widgets.table(run.stacked_ops(str(name), window, by=by), "group_ops", opens="id", max_rows=8)

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.subheader("Treemap", anchor=False, help="Area is device time. Click a box to drill down, and an op to open it.")
    roots = ["Category", "Section"] if has_sections else ["Category"]
    root = controls.choice("Start from", roots, key="root")
leaves = run.time_treemap(window, by_section=root == "Section")
widgets.chart(charts.treemap(leaves), "Treemap of device time", opens="id")
