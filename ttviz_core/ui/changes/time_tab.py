"""The Time tab of the Compare page."""

import streamlit as st

from ttviz_core.basics import units
from ttviz_core.charts import compare as charts
from ttviz_core.compare.answers.traces import MODULE_MEANINGS, TraceDiff
from ttviz_core.ui import columns, controls, navigation, plots, tables, view, widgets
from ttviz_core.ui.changes import op_drawer
from ttviz_core.ui.text import literal

_CHANGES = ("slower", "faster", "added", "removed")


def show(diff: TraceDiff, earlier_name: str) -> None:
    totals = diff.totals
    change = units.UNKNOWN if totals.delta_us is None else units.signed(units.duration, totals.delta_us)
    figures = [
        ("Device time before", units.duration(totals.before_us), columns.describe("device_time_us", "perf_ops")),
        ("After", units.duration(totals.after_us), None),
        ("Change", change, "The changes of all ops add up to this."),
        ("Ops added, removed", f"{totals.added:,}, {totals.removed:,}", f"{totals.paired:,} ops are paired."),
    ]
    if totals.before_host_us or totals.after_host_us:
        host = f"{units.duration(totals.before_host_us)} → {units.duration(totals.after_host_us)}"
        figures.append(("Host ops", host, columns.describe("host_time_us", "perf_ops")))
    widgets.figures(*figures)
    st.caption(literal(diff.scope))
    if not totals.changed:
        return
    if totals.before_us is not None and totals.after_us is not None:
        plots.chart(
            charts.waterfall(totals.before_us, totals.after_us, diff.op_types),
            "Change by op type",
            opens=lambda code: navigation.request("compare", type=code),
        )
    if diff.modules:
        st.subheader("By module", anchor=False)
        tables.table(
            diff.modules,
            "module_changes",
            meanings=MODULE_MEANINGS,
            on_click=lambda row: view.update(module=row["module"]),
            max_rows=6,
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Op by op", anchor=False, width="content")
        only = controls.pills("Only", _CHANGES, key="changes", label_visibility="collapsed")
        if kind := next((row for row in diff.op_types if row.op_code == view.get("type")), None):
            controls.clear_button(kind.op_code, "type")
        if module := next((row.module for row in diff.modules if row.module == view.get("module")), None):
            controls.clear_button(module, "module")
    tables.table(
        diff.changes(only, op_codes=kind.op_codes if kind else (), module=module),
        "op_changes",
        on_click=op_drawer.request,
        hide=("op_code", "category", "operation_id"),
        empty="No op changed in that way.",
    )
    navigation.link("stacked", "Stack these and more traces side by side", beside=earlier_name)
