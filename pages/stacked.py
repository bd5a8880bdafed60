import streamlit as st

from ttviz_core.basics import units
from ttviz_core.charts import stacked as charts
from ttviz_core.charts import stacked_image
from ttviz_core.compare import side_by_side
from ttviz_core.perf import perf_charts, performance, stacked
from ttviz_core.perf.window import Window, resolve
from ttviz_core.ui import navigation, selection, widgets
from ttviz_core.ui.perf import trace_controls
from ttviz_core.ui.text import literal

GROUPINGS = {
    "Op": "op",
    "Op and input memory": "memory",
    "Category": "category",
    "Section": "section",
    "Device": "device",
    "Python operation": "operation",
    "Source line": "source",
}

st.title("Stacked", anchor=False)
selection.require_file(selection.require("perf"), "ops")
run, span = trace_controls.choose_span()
is_linked = trace_controls.link_note(run)
has_sections = bool(performance.sections(run.database))
available = {
    "section": has_sections,
    "device": performance.setup(run.database)["devices"] > 1,
    "operation": is_linked,
    "source": is_linked,
}
labels = [label for label, key in GROUPINGS.items() if available.get(key, True)]
with st.container(horizontal=True, vertical_alignment="bottom"):
    by = GROUPINGS[widgets.choice("Group by", labels, key="by")]
    others = selection.pick_more_traces()

own = next(report.name for report in selection.chosen() if report.kind == "perf")
if others:
    spans = {report.name: resolve(selection.open_reports([report]).database, Window()) for report in others}
    groups = side_by_side.groups({own: span, **spans}, by=by)
    widgets.headline(side_by_side.verdict(groups))
    st.caption("The other traces are shown in their default windows, with devices merged.")
    widgets.chart(charts.bar(groups, lane="trace"), "Stacked device time of each trace")
    widgets.table(side_by_side.pivoted(groups, [own, *spans]), "stacked_traces", max_rows=16)
    st.stop()

summary = stacked.summary(span, by=by)
groups = summary.rows()
if not groups or not groups[0]["device_time_us"]:
    st.info("These ops have no device time to stack.")
    st.stop()

top = groups[0]
where = f" of device {top['device_id']}" if "device_id" in top else ""
widgets.headline(
    f"{top['name']} takes the most device time{where}: {units.duration(top['device_time_us'])}, "
    f"or {units.percent(top['share_pct'])}, in {units.count(top['ops'], 'op')}."
)
widgets.chart(charts.bar(groups), "Stacked device time", opens=lambda name: navigation.request("stacked", group=name))
with st.container(horizontal=True, horizontal_alignment="right"):
    widgets.download("PNG", lambda: stacked_image.png(groups, title=f"Device time of {own}"), "stacked.png")
widgets.table(summary, "stacked", max_rows=12, on_click=lambda row: navigation.request("stacked", group=row["name"]))

if (name := st.query_params.get("group")) in {group["name"] for group in groups}:
    st.subheader(f"Ops of {literal(name)}", anchor=False)
    widgets.table(stacked.members(span, by=by, name=str(name)), "group_ops", opens="id", max_rows=8)

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.subheader("Treemap", anchor=False, help="Area is device time. Click a box to drill down, and an op to open it.")
    roots = ["Category", *["Section"] * has_sections]
    root = widgets.choice("Start from", roots, key="root")
widgets.chart(charts.treemap(perf_charts.treemap(span, by=root.lower()).rows()), "Treemap of device time", opens="id")
