import streamlit as st

from ttviz_core.basics import units
from ttviz_core.perf import performance
from ttviz_core.run import missing
from ttviz_core.ui import columns, navigation, selection, widgets
from ttviz_core.ui.perf import device_log_view, performance_tabs, trace_controls, trace_op

st.title("Performance", anchor=False)
run = selection.require("perf")
if not run.has("ops"):
    st.info(f"This report is a device log with no {missing('ops')}", icon=":material/info:")
    device_log_view.show(run)
    performance_tabs.original_files(run)
    st.stop()

run, span = trace_controls.choose_span()
split = performance.time_split(span)
widgets.headline(split.verdict())
widgets.figures(
    ("Device work", units.duration(split.device_us), columns.describe("device_time_us")),
    (
        "Gaps",
        units.duration(split.waiting_us),
        "Time that the chip sat idle between ops, apart from host ops and compilation.",
    ),
    ("Host ops", units.duration(split.host_us), columns.describe("host_time_us")),
    ("Compilation (inferred)", units.duration(split.compile_us), columns.describe("is_compile_gap")),
    (
        "Time with a model",
        units.percent(split.modelled_pct),
        "Share of device time in ops whose FLOPs or DRAM bandwidth is known.",
    ),
)
if split.total_us:
    widgets.time_bar(split.parts())
trace_controls.link_note(run)

ops = performance_tabs.filters(span)
names = ["Ops", "Charts", "Roofline", *["Chips"] * (performance.setup(run.database)["devices"] > 1), "Device log"]
name, tab = widgets.open_tab(names, key="tab")
with tab:
    if name == "Chips":
        performance_tabs.devices(span)
    elif name == "Device log" and run.has("device_log"):
        device_log_view.show(run)
    elif name == "Device log":
        st.info(f"This report has no {missing('device_log')}", icon=":material/info:")
    elif not performance.count(ops):
        st.info("No op passes these filters.")
    elif name == "Ops":
        performance_tabs.timeline(span, ops, split)
        performance_tabs.op_table(ops)
    elif name == "Charts":
        performance_tabs.overview_charts(ops)
    else:
        performance_tabs.roofline(span, ops)
performance_tabs.original_files(run)

if (row_id := navigation.shown("id")) is not None:
    trace_op.show(run, row_id, merged=span.window.merge_devices)
