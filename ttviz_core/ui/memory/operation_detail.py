"""One operation of the memory report."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.charts import memory as charts
from ttviz_core.memory.answers.operations import Operation
from ttviz_core.ui import columns, controls, navigation, plots, tables, widgets
from ttviz_core.ui.memory import failure_view, parts, source_view
from ttviz_core.ui.text import literal


def show(run: Run, operation: Operation) -> None:
    _header(operation)
    if operation.status != "ok":
        for index, failure in enumerate(run.failures(operation.rank)):
            if failure.operation_id == operation.operation_id:
                failure_view.show(failure, key=str(index), link=False)
    _figures(operation)
    tables.table(
        run.operation_table(operation, "tensors"),
        "inputs_and_outputs",
        opens="tensor_id",
        empty="It takes and returns no tensors.",
    )
    if operation.device_time_us is not None:
        tables.table(run.operation_table(operation, "linked_ops"), "linked_ops", opens="id")
    names = ["Memory", "Steps", "Cores", "Arguments", "Source"]
    if operation.has_accuracy:
        names.append("Accuracy")
    name, tab = controls.tabs(names, key="detail")
    with tab:
        if name == "Memory":
            _before_and_after(run, operation)
        elif name == "Steps":
            st.caption(
                "What happened inside the call, in order: device operations, their buffers and their circular buffers."
            )
            tables.table(
                run.operation_table(operation, "steps"),
                "steps",
                max_rows=25,
                empty="The report captured no steps for this call.",
            )
        elif name == "Cores":
            _cores(run, operation)
        elif name == "Arguments":
            tables.pairs(
                run.operation_table(operation, "arguments"),
                "arguments",
                empty="The report holds no arguments for this call.",
            )
        elif name == "Source":
            source_view.show(run, operation)
        else:
            tables.table(run.operation_table(operation, "accuracy"), "accuracy", opens="tensor_id")


def _header(operation: Operation) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("All operations", icon=":material/list:", on_click=navigation.show, args=("operation_id", None))
        neighbours = (("Previous", "chevron_left", operation.previous_id), ("Next", "chevron_right", operation.next_id))
        for label, icon, target in neighbours:
            st.button(
                label,
                icon=f":material/{icon}:",
                disabled=target is None,
                on_click=navigation.show,
                args=("operation_id", target),
            )
        navigation.link("graph", "Show in the graph", around=operation.operation_id)
    module = f" in {operation.module}" if operation.module else ""
    st.header(literal(f"{operation.operation_id} {operation.name}{module}"), anchor=False)
    if operation.source_file:
        place = f"# {operation.source_file}:{operation.source_line}, in {operation.source_function}"
        st.code(f"{place}\n{operation.source_code or ''}", language="python", wrap_lines=True)


def _figures(operation: Operation) -> None:
    l1 = operation.l1
    peak, scratch = units.size(l1.peak_bytes), units.size(l1.circular_buffer_bytes)
    if l1.is_lower_bound and l1.peak_bytes is not None:
        peak = f"≥ {peak}"
    if l1.is_lower_bound and not l1.circular_buffer_bytes:
        scratch = "not recorded"
    figures = [
        ("L1 peak per core", peak, "peak_bytes"),
        ("Circular buffers (inferred)" if l1.is_inferred else "Circular buffers", scratch, "circular_buffer_bytes"),
        ("Late tensors", units.size(l1.late_bytes), "late_bytes"),
    ]
    if operation.device_time_us:
        figures.append(("Device time", units.duration(operation.device_time_us), "device_time_us"))
    if operation.host_time_us:
        figures.append(("Host time", units.duration(operation.host_time_us), "host_time_us"))
    widgets.figures(
        *((label, value, columns.describe(column, "l1_usage", "operations")) for label, value, column in figures)
    )


def _before_and_after(run: Run, operation: Operation) -> None:
    if operation.is_dry_run:
        st.info(
            "This is a NO_DISPATCH capture: nothing was allocated, so there are no addresses. "
            "The Steps tab has its scratch space."
        )
        return
    for held in run.operation_memory(operation):
        st.markdown(f"**{literal(held.memory)}** per {units.bank(held.memory)}: {literal(held.summary())}")
        during = {list(held.states)[-1]: held.scratch} if held.scratch else None
        plots.chart(
            charts.snapshots(held.states, addresses=held.addresses, scratch=during),
            f"{held.memory} before and after",
            opens="allocation_id",
        )


def _cores(run: Run, operation: Operation) -> None:
    contents = run.core_contents(operation)
    cores = run.core_loads(contents[controls.select("Show", contents, key="on_cores", width=520)])
    if cores is None:
        st.info("Nothing is recorded on any core here. `ttviz record` captures where tensors are placed.")
        return
    with st.container(width=720):
        parts.core_chart(cores, "Load per core")
