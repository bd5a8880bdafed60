"""One op of the trace."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.charts import performance as charts
from ttviz_core.noc import npe
from ttviz_core.perf import device_log, performance
from ttviz_core.ui import columns, navigation, widgets
from ttviz_core.ui.perf import device_log_view
from ttviz_core.ui.text import literal

_BOUNDS = {
    "DRAM": "It is limited by DRAM bandwidth.",
    "FLOP": "It is limited by compute.",
    "BOTH": "It is near the limits of both compute and DRAM bandwidth.",
    "SLOW": "It reaches neither the compute limit nor the DRAM limit, so it could be faster.",
    "HOST": "It ran on the host, while the chip waited. Move it onto the device.",
}
# A processor that is active for this share of the op is on its critical path.
_DOMINANT_SHARE = 0.9


def show(run: Run, row_id: int, *, merged: bool) -> None:
    op = performance.op(run.database, row_id, merged=merged)
    if op is None:
        st.warning(f"This trace has no op with ID {row_id}.")
    else:
        widgets.drawer(f"{row_id} {op['label']}", "id", lambda: _body(run, op))


def _body(run: Run, op: Row) -> None:
    _figures(op)
    advice = "".join(f"\n- {literal(item)}" for item in op["advice"].split(" • ")) if op["advice"] else ""
    if op["bound"] or advice:
        st.info(_BOUNDS.get(op["bound"], "") + advice, icon=":material/lightbulb:")
    if op["useful_flops_pct"] is not None and op["useful_flops_pct"] < 0.95 * op["flops_pct"]:
        st.caption(f"Without padding, the useful work is {units.percent(op['useful_flops_pct'])} of peak.")
    st.caption(
        f"tt-metal's ideal time: {units.duration(op['ideal_time_us']) if op['ideal_time_us'] else 'not modelled'}."
    )
    if op["operation_id"] is not None and (call := run.operation(op["operation_id"], op["rank"])):
        peak = f", with an L1 peak of {units.size(call.l1.peak_bytes)}" if call.l1.peak_bytes else ""
        navigation.link_to(
            "operation_id",
            op["operation_id"],
            literal(f"Launched by operation {op['operation_id']}, {call.name}{peak}"),
        )
        if call.source_file:
            st.code(
                f"# {call.source_file}:{call.source_line}\n{call.source_code or ''}",
                language="python",
                wrap_lines=True,
            )
    if run.has("timeline") and not run.source("npe") and (timeline := npe.timeline_of_row(run.database, op["id"])):
        navigation.link("npe", "See its traffic on the chip's network", timeline=timeline)
    widgets.table(
        performance.op_tensors(run.database, op["id"]), "op_tensors", empty="The trace lists no tensors for this op."
    )
    _processors(op)
    tables = {
        "Attributes": performance.op_attributes(run.database, op["attributes"]),
        "Kernels": performance.op_cells(run.database, op["id"], kernels=True),
        "Other columns": performance.op_cells(run.database, op["id"], kernels=False),
    }
    names = [*tables, *["Cores"] * run.has("device_log")]
    for name, tab in zip(names, st.tabs(names, key="op_tab", on_change="rerun"), strict=True):
        if tab.open and name in tables:
            with tab:
                widgets.pairs(
                    tables[name], f"op_{name.lower().replace(' ', '_')}", empty="The trace has none for this op."
                )
        elif tab.open:
            with tab:
                if launch := device_log.launch_of_row(run.database, op["id"]):
                    device_log_view.show_launch(run, launch, key="op")
                else:
                    st.caption("The device log holds no markers for this op.")


def _figures(op: Row) -> None:
    shown = (
        ("Device time", "device_time_us", units.duration),
        ("Host time", "host_time_us", units.duration),
        ("Gap before", "gap_us", units.duration),
        (
            "Cores",
            "cores",
            lambda cores: f"{cores} of {op['available_cores']}" if op["available_cores"] else str(cores),
        ),
        ("FLOPs" + " (est.)" * (op["model"] == "attention"), "flops_pct", units.percent),
        ("DRAM" + " (est.)" * op["dram_is_estimate"], "dram_pct", units.percent),
    )
    widgets.figures(
        *(
            (label, text(op[column]), columns.describe(column))
            for label, column, text in shown
            if op[column] is not None
        )
    )


def _processors(op: Row) -> None:
    times = {label: op[column] for column, label in performance.PROCESSORS.items() if op[column]}
    if not times:
        return
    longest = max(times, key=lambda label: times[label])
    others = [label for label in times if label != longest and times[label] >= _DOMINANT_SHARE * times[longest]]
    close = f" Close behind: {', '.join(others)}. Their times include waiting for each other." if others else ""
    st.markdown(literal(f"{longest} runs longest, for {units.duration(times[longest])}.{close}"))
    widgets.chart(charts.processors(op), "Kernel time per processor")
