import streamlit as st

from ttviz_core.basics import units
from ttviz_core.memory import operations
from ttviz_core.ui import navigation, selection, widgets
from ttviz_core.ui.memory import operation_detail, scope_picker
from ttviz_core.ui.perf import trace_controls

number = navigation.shown("operation_id")
if number is None:
    st.title("Operations", anchor=False)
scope = scope_picker.memory_scope()
if number is not None:
    if operation := operations.one(scope, number):
        operation_detail.show(scope, operation)
        st.stop()
    st.warning(f"This report has no operation {number}.")

if bare := operations.bare_listing(scope):
    st.caption("Memory figures and filters follow when the report's buffers have been read.")
    widgets.table(bare, "operations", opens="operation_id", max_rows=18)
    scope.database.convert(["l1_usage"])
    st.rerun()

facts = operations.choices(scope)
failed = f", of which {facts['failed']} failed or never returned" if facts["failed"] else ""
timed = f" They took {units.duration(facts['device_time_us'])} on the chip." if facts["device_time_us"] else ""
widgets.headline(f"The program made {units.count(facts['operations'], 'TT-NN call')}{failed}.{timed}")
trace_controls.link_note(selection.current_run())

calls, by_source, details = st.tabs(["Calls", "By source", "Report details"], key="view", bind="query-params")
if calls.open:
    with calls:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            text = widgets.search("Name, file or code", key="call_text")
            orders = [name for name in operations.ORDERS if name != "Device time" or facts["device_time_us"]]
            order = st.selectbox("Sort by", orders, key="sort", bind="query-params", width=160)
            with st.popover("Filters", icon=":material/filter_list:"):
                device_op = st.selectbox(
                    "Device operation", facts["device_ops"], None, key="device_op", bind="query-params", width=360
                )
                file = st.selectbox("Source file", facts["files"], None, key="file", bind="query-params", width=360)
                only_failed = st.toggle("Only failed", key="failed", bind="query-params")
                deallocations = st.toggle("Deallocations", True, key="deallocations", bind="query-params")
        rows = operations.listing(
            scope,
            text=text,
            device_op=device_op,
            file=file,
            only_failed=only_failed,
            deallocations=deallocations,
            order=order,
        )
        widgets.table(rows, "operations", opens="operation_id", max_rows=18, empty="No operation passes these filters.")
if by_source.open:
    with by_source:
        level = widgets.choice("Add up by", list(operations.SOURCE_LEVELS), key="level")
        missing = "This report has no stack traces. Record it with `enable_graph_python_stack_traces` on."
        widgets.table(operations.by_source(scope, level), "by_source", opens="operation_id", max_rows=18, empty=missing)
if details.open:
    with details:
        for title, query in operations.report_details(scope).items():
            if query.first():
                st.subheader(title, anchor=False)
                widgets.table(query, title.lower().replace(" ", "_"))
