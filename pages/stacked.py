from functools import partial

import streamlit as st

from ttviz_core.charts import stacked as charts
from ttviz_core.charts import stacked_image
from ttviz_core.perf.answers.stacked import BY_MODULE, GROUPINGS, MODEL_GROUPINGS
from ttviz_core.ui import controls, downloads, plots, run_pickers, selection, tables, view, widgets
from ttviz_core.ui.perf import stacked_parts, trace_controls, trace_op
from ttviz_core.ui.text import literal

head = trace_controls.heading("Stacked")
selection.require_file(selection.require("perf"), "ops")
trace = trace_controls.choose_trace(head)
run, window = trace.run, trace.window
has_sections = bool(trace.outline.sections)
in_model = run.model_groupings(window)
available = {
    **{by: by in in_model for by in MODEL_GROUPINGS},
    "section": has_sections,
    "device": trace.setup.devices > 1,
    "operation": trace.is_linked,
    "source": trace.is_linked,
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
    theirs = "with one pass each" if window.one_pass else "in their default windows"
    st.caption(f"Every trace has its devices merged. The others are shown {theirs}.")
    plots.chart(partial(charts.bar, beside.groups), "Stacked device time of each trace")
    tables.table(beside.table(), "stacked_traces", max_rows=16)
    st.stop()

report = run.stacked_report(window, by=by)
groups, verdict = report.groups, report.verdict()
if not verdict:
    st.info("These ops have no device time to stack.")
    st.stop()

# A chip that waits in a collective is not the slow one, so chips are ranked as on the Performance page.
widgets.headline((by == "device" and run.chip_times(window).imbalance()) or verdict)
if by == "section":
    st.caption("A section includes the sections inside it, so the shares can add up to more than 100 %.")
if by == "module":
    st.caption(literal(BY_MODULE))
plots.chart(partial(charts.bar, groups), "Stacked device time", opens=lambda name: view.update(group=name))
with st.container(horizontal=True, vertical_alignment="center"):
    st.caption("Click a part of the bar for its ops.")
    downloads.button(
        "PNG", lambda: stacked_image.png(groups, title=f"Device time of {own}"), downloads.file_name("stacked", ".png")
    )
tables.table(
    report.table(),
    "stacked",
    max_rows=8,
    hide=["name"] if by == "category" else [],
    on_click=lambda row: view.update(group=row["name"]),
)
stacked_parts.treemap(trace)

if (row_id := view.number("row")) is not None:
    trace_op.show(trace, row_id)
elif opened := next((group for group in groups if group.name == view.get("group")), None):
    stacked_parts.group_panel(trace, opened, by=by)
