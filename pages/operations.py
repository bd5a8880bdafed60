import streamlit as st

from ttviz_core.memory.answers.operations import ORDERS, SOURCE_LEVELS, OperationFilter
from ttviz_core.ui import controls, navigation, tables, widgets
from ttviz_core.ui.memory import operation_detail, scope_picker
from ttviz_core.ui.perf import trace_controls
from ttviz_core.ui.text import literal

number = navigation.shown("operation_id")
run, part = scope_picker.memory_scope("Operations" if number is None else None)
if number is not None:
    if operation := run.operation(number, part.rank):
        operation_detail.show(run, operation)
        st.stop()
    st.warning(f"This report has no operation {number}.")

if (bare := run.operation_preview(part)) is not None:
    preview = st.empty()
    with preview.container():
        st.caption("Memory figures and filters follow when the report's buffers have been read.")
        tables.table(bare, "calls", opens="operation_id", max_rows=18)
    run.memory_use(part)  # Reads the buffers.
    preview.empty()

facts = run.operation_counts(part)
widgets.headline(facts.sentence())
if suspects := facts.suspects():
    with st.container(horizontal=True):
        for role, suspect in suspects.items():
            navigation.link_to("operation_id", suspect.operation_id, literal(f"{role}: {suspect}"))
trace_controls.link_note(run)

name, tab = controls.tabs(["Calls", "By source", "Report details"], key="view")
with tab:
    if name == "Calls":
        with st.container(horizontal=True, vertical_alignment="bottom"):
            text = controls.search("Name, file or code", key="call_text")
            module = scope_picker.module(run, part)
            orders = [name for name in ORDERS if name != "Device time" or facts.device_time_us]
            with controls.folded():
                device_op = controls.optional("Device operation", facts.device_ops, key="device_op", width=360)
                file = controls.optional("Source file", facts.files, key="file", width=360)
                only_failed = controls.toggle(
                    "Only failed",
                    key="failed",
                    help="Calls that raised an error, never returned or failed the accuracy check.",
                )
                deallocations = controls.toggle("Deallocations", True, key="deallocations")
                order = controls.select("Sort by", orders, key="sort", width=160)
        wanted = OperationFilter(
            text=text,
            device_op=device_op,
            file=file,
            module=module,
            only_failed=only_failed,
            deallocations=deallocations,
            order=order,
        )
        rows = run.operation_list(part, wanted)
        tables.table(rows, "operations", opens="operation_id", max_rows=14, empty="No operation passes these filters.")
    elif name == "By source":
        level = controls.choice("Add up by", SOURCE_LEVELS, key="level")
        missing = "This report has no stack traces. Record it again with `ttviz record`."
        tables.table(
            run.operations_by_source(level, part), "by_source", opens="operation_id", max_rows=18, empty=missing
        )
    else:
        for title, table in run.report_details(part.rank).items():
            st.subheader(title, anchor=False)
            tables.table(table, title.lower().replace(" ", "_"))
