"""One operation of the memory report."""

import streamlit as st

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.charts import base
from ttviz_core.charts import memory as charts
from ttviz_core.memory import buffers, failures, operations
from ttviz_core.memory.scope import HostOperations
from ttviz_core.perf import performance
from ttviz_core.ui import columns, navigation, widgets
from ttviz_core.ui.memory import failure_view, source_view
from ttviz_core.ui.text import literal


def show(scope: HostOperations, operation: Row) -> None:
    number = operation["operation_id"]
    _header(operation)
    if operation["status"] != "ok":
        for index, failure in enumerate(failures.recorded(scope)):
            if failure.operation_id == number:
                failure_view.show(failure, scope, key=str(index), link=False)
    _figures(operation)
    widgets.table(
        operations.tensors(scope, number),
        "inputs_and_outputs",
        opens="tensor_id",
        empty="It takes and returns no tensors.",
    )
    if operation["device_time_us"] is not None:
        widgets.table(performance.ops_of_operation(scope.database, scope.rank, number), "linked_ops", opens="id")
    accuracy = operations.comparisons(scope, number)
    names = ["Memory", "Steps", "Cores", "Arguments", "Source", *(["Accuracy"] if accuracy.rows() else [])]
    name, tab = widgets.open_tab(names, key="detail")
    with tab:
        if name == "Memory":
            _before_and_after(scope, operation)
        elif name == "Steps":
            st.caption(
                "What happened inside the call, in order: device operations, their buffers and their circular buffers."
            )
            widgets.table(
                operations.steps(scope, number),
                "steps",
                max_rows=25,
                empty="The report captured no steps for this call.",
            )
        elif name == "Cores":
            _cores(scope, operation)
        elif name == "Arguments":
            widgets.pairs(
                operations.arguments(scope, number),
                "arguments",
                empty="The report holds no arguments for this call.",
            )
        elif name == "Source":
            source_view.show(scope, operation)
        else:
            widgets.table(accuracy, "accuracy", opens="tensor_id")


def _header(operation: Row) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("All operations", icon=":material/list:", on_click=navigation.show, args=("operation_id", None))
        for label, icon, key in (("Previous", "chevron_left", "previous_id"), ("Next", "chevron_right", "next_id")):
            target = operation[key]
            st.button(
                label,
                icon=f":material/{icon}:",
                disabled=target is None,
                on_click=navigation.show,
                args=("operation_id", target),
            )
        navigation.link("graph", "Show in the graph", around=operation["operation_id"])
    st.header(literal(f"{operation['operation_id']} {operation['name']}"), anchor=False)
    if operation["source_file"]:
        place = f"# {operation['source_file']}:{operation['source_line']}, in {operation['source_function']}"
        st.code(f"{place}\n{operation['source_code'] or ''}", language="python", wrap_lines=True)


def _figures(operation: Row) -> None:
    def size(label: str, column: str, prefix: str = "") -> tuple[str, str, str | None]:
        known = operation[column] is not None
        return label, (prefix * known) + units.size(operation[column]), columns.describe(column)

    scratch = size("Circular buffers" + " (inferred)" * operation["is_inferred"], "circular_buffer_bytes")
    if operation["is_lower_bound"] and not operation["circular_buffer_bytes"]:
        scratch = (scratch[0], "not recorded", scratch[2])
    times = (("Device time", "device_time_us"), ("Host time", "host_time_us"))
    widgets.figures(
        size("L1 peak per core", "peak_bytes", "≥ " * operation["is_lower_bound"]),
        scratch,
        size("Late tensors", "late_bytes"),
        *(
            (label, units.duration(operation[column]), columns.describe(column))
            for label, column in times
            if operation[column]
        ),
    )


def _before_and_after(scope: HostOperations, operation: Row) -> None:
    number, limits = operation["operation_id"], buffers.limits(scope)
    if limits["is_dry_run"]:
        st.info(
            "This is a NO_DISPATCH capture: nothing was allocated, so there are no addresses. "
            "The Steps tab has its scratch space."
        )
        return
    moments = {"Before": operation["before_id"], "After": number if operation["has_snapshot"] else None}
    moments = {label: at for label, at in moments.items() if at is not None}
    scratch = [
        cb for cb in operations.circular_buffers(scope, number).rows() if not cb["is_borrowed"] and cb["address"]
    ]
    for memory in buffers.memories(scope) if moments else ():
        states = {label: buffers.resident(scope, memory, at).df() for label, at in moments.items()}
        held = [frame for frame in states.values() if len(frame)]
        addresses = buffers.address_range(limits, memory) if memory != "DRAM" else None
        if not held and not (memory == "L1" and scratch and addresses):
            continue
        addresses = addresses or (
            min(f["address"].min() for f in held),
            max((f["address"] + f["bytes_per_bank"]).max() for f in held),
        )
        summary = ", ".join(
            f"{units.size(frame['bytes_per_bank'].sum())} {label.lower()}" for label, frame in states.items()
        )
        if memory == "L1" and (room := buffers.free_room(scope, list(moments.values())[-1])):
            summary += (
                f". That leaves {units.size(room['free_bytes'])} free, "
                f"with a largest gap of {units.size(room['largest_gap_bytes'])}"
            )
        st.markdown(f"**{literal(memory)}** per {'bank' if memory == 'DRAM' else 'core'}: {literal(summary)}.")
        during = None
        if memory == "L1" and scratch:
            during = {
                list(states)[-1]: (
                    min(cb["address"] for cb in scratch),
                    max(cb["address"] + cb["bytes_per_core"] for cb in scratch),
                )
            }
        widgets.chart(
            charts.snapshots(states, addresses=addresses, scratch=during),
            f"{memory} before and after",
            opens="allocation_id",
        )


def _cores(scope: HostOperations, operation: Row) -> None:
    number, limits = operation["operation_id"], buffers.limits(scope)
    views = {"All L1 tensors after the operation": operations.core_loads(scope, number)}
    for row in buffers.resident(scope, "L1", number).rows():
        name = f"Tensor {row['tensor_id']}, {row['shape']}" if row["tensor_id"] is not None else "Buffer"
        views[f"{name} at {row['address']:#x}"] = operations.core_loads(scope, number, address=row["address"])
    launches = {cb["step"]: cb for cb in operations.circular_buffers(scope, number).rows()}
    for index, (step, cb) in enumerate(launches.items(), 1):
        views[f"Circular buffers of launch {index}: {cb['name']}{' (inferred)' * cb['is_inferred']}"] = (
            operations.cb_core_loads(scope, number, step)
        )
    loads = views[st.selectbox("Show", views, width=520)].df()
    if loads.empty:
        st.info("Nothing is recorded on any core here. Placement of tensors needs `enable_detailed_buffer_report`.")
        return
    grid = (limits["grid_x"], limits["grid_y"])
    with st.container(width=720):
        widgets.chart(base.core_grid(loads, "bytes", unit="KiB", scale=base.KIB, grid=grid), "Load per core")
