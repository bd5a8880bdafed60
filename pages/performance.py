import streamlit as st

from ttviz_core.run import missing
from ttviz_core.ui import controls, navigation, selection, widgets
from ttviz_core.ui.perf import configs_view, device_log_view, performance_tabs, trace_controls, trace_op

head = trace_controls.heading("Performance")
run = selection.require("perf")
if not run.has("ops"):
    st.info(f"This report is a device log with no {missing('ops')}", icon=":material/info:")
    device_log_view.show(run)
    performance_tabs.original_files(run)
    st.stop()

trace = trace_controls.choose_trace(head)
run, window = trace.run, trace.window
split = run.time_split(window)
widgets.headline(split.verdict())
performance_tabs.time_figures(split)

only = performance_tabs.filters(run.op_filter_choices(window), run.op_modules(window))
names = ["Ops", "Charts", "Roofline", "Chips", "Device log"]
if trace.setup.devices < 2:
    names.remove("Chips")
if sweeps := run.sweeps():
    names.insert(1, "Sweep")
name, tab = controls.tabs(names, key="tab")
with tab:
    if name == "Device log" and run.has("device_log"):
        device_log_view.show(run)
    elif name == "Device log":
        st.info(f"This report has no {missing('device_log')}", icon=":material/info:")
    elif name == "Sweep":
        configs_view.sweeps(sweeps)
    elif not run.op_count(window, only):
        st.info("No op passes these filters.")
    elif name == "Chips":
        performance_tabs.devices(run.chip_times(window, only))
    elif name == "Ops":
        performance_tabs.ops(trace, only, split)
    elif name == "Charts":
        performance_tabs.overview_charts(run.op_charts(window, only))
    else:
        performance_tabs.roofline(run.roofline(window, only), trace.setup)
performance_tabs.original_files(run)

if (row_id := navigation.shown("id")) is not None:
    trace_op.show(trace, row_id)
