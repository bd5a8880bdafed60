import streamlit as st

from ttviz_core.basics import units
from ttviz_core.run import missing
from ttviz_core.ui import columns, controls, navigation, selection, widgets
from ttviz_core.ui.perf import device_log_view, performance_tabs, trace_controls, trace_op

st.title("Performance", anchor=False)
run = selection.require("perf")
if not run.has("ops"):
    st.info(f"This report is a device log with no {missing('ops')}", icon=":material/info:")
    device_log_view.show(run)
    performance_tabs.original_files(run)
    st.stop()

trace = trace_controls.choose_trace()
run, window = trace.run, trace.window
split = run.time_split(window)
widgets.headline(split.verdict())
widgets.figures(
    ("Device work", units.duration(split.device_us), columns.describe("device_time_us", "perf_ops")),
    (
        "Gaps",
        units.duration(split.waiting_us),
        "Time that the chip sat idle between ops, apart from host ops and compilation.",
    ),
    ("Host ops", units.duration(split.host_us), columns.describe("host_time_us", "perf_ops")),
    ("Compilation (inferred)", units.duration(split.compile_us), columns.describe("is_compile_gap", "perf_ops")),
    (
        "Time with a model",
        units.percent(split.modelled_pct),
        "Share of device time in ops whose FLOPs or DRAM bandwidth is known.",
    ),
)
if split.total_us:
    widgets.time_bar(split.parts())
trace_controls.link_note(run)

only = performance_tabs.filters(run.op_filter_choices(window))
names = ["Ops", "Charts", "Roofline", "Chips", "Device log"]
if trace.setup.devices < 2:
    names.remove("Chips")
name, tab = controls.tabs(names, key="tab")
with tab:
    if name == "Chips":
        performance_tabs.devices(run.chip_times(window))
    elif name == "Device log" and run.has("device_log"):
        device_log_view.show(run)
    elif name == "Device log":
        st.info(f"This report has no {missing('device_log')}", icon=":material/info:")
    elif not run.op_count(window, only):
        st.info("No op passes these filters.")
    elif name == "Ops":
        performance_tabs.timeline(trace, only, split)
        performance_tabs.op_table(trace, only)
    elif name == "Charts":
        performance_tabs.overview_charts(run.op_charts(window, only))
    else:
        performance_tabs.roofline(run.roofline(window, only), trace.setup)
performance_tabs.original_files(run)

if (row_id := navigation.shown("id")) is not None:
    trace_op.show(run, row_id, merged=window.merge_devices)
