"""The tabs of the Compare page."""

import pandas as pd
import streamlit as st

from ttviz_core import units
from ttviz_core.charts import compare as charts
from ttviz_core.compare.memory import MemoryDiff
from ttviz_core.compare.timelines import TimelineDiff
from ttviz_core.compare.traces import TraceDiff
from ttviz_core.queries import buffers
from ttviz_core.ui import columns, navigation, widgets
from ttviz_core.ui.text import literal

_CHANGES = ("slower", "faster", "added", "removed")


def trace(diff: TraceDiff, earlier_name: str) -> None:
    totals = diff.totals
    host = f"{units.duration(totals['before_host_us'])} → {units.duration(totals['after_host_us'])}"
    widgets.figures(
        ("Device time before", units.duration(totals["before_us"]), columns.describe("device_time_us")),
        ("After", units.duration(totals["after_us"]), None),
        ("Change", units.signed(units.duration, totals["delta_us"]), "The changes of all ops add up to this."),
        ("Ops added, removed", f"{totals['added']:,}, {totals['removed']:,}", f"{totals['paired']:,} ops are paired."),
        *[("Host ops", host, columns.describe("host_time_us"))]
        * bool(totals["before_host_us"] or totals["after_host_us"]),
    )
    st.caption(literal(diff.scope()))
    if not totals["changed"]:
        return
    op_types = diff.by_op_type()
    widgets.chart(
        charts.waterfall(totals, op_types),
        "Change by op type",
        opens=lambda code: navigation.request("compare", type=code),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Op by op", anchor=False, width="content")
        only = st.pills(
            "Only", _CHANGES, selection_mode="multi", key="changes", bind="query-params", label_visibility="collapsed"
        )
        if kind := next((row for row in op_types if row["op_code"] == st.query_params.get("type")), None):
            st.button(
                literal(f"Clear: {kind['op_code']}"),
                icon=":material/close:",
                type="tertiary",
                on_click=lambda: navigation.request("compare", type=None),
            )

    def show(row: pd.Series) -> None:
        if pd.isna(row["after_id"]):
            navigation.request("performance", perf=earlier_name, row=int(row["before_id"]))
        else:
            navigation.show("id", row["after_id"])

    widgets.table(
        diff.changes(only, op_codes=kind["op_codes"] if kind else ()),
        "op_changes",
        on_click=show,
        hide=("op_code", "category", "operation_id"),
        empty="No op changed in that way.",
    )
    navigation.link("stacked", "Stack these and more traces side by side", beside=earlier_name)


def memory(diff: MemoryDiff) -> None:
    peaks = {row["memory"]: row for row in diff.peaks}
    if not peaks:
        st.info("Neither report shows any memory in use.")
        return
    name = widgets.choice("Memory", list(peaks), key="peak_of", help=columns.describe("memory"))
    peak = peaks[name]
    widgets.figures(
        ("Peak before", units.size(peak["before_bytes"]), f"At operation {peak['before_operation_id']}."),
        ("After", units.size(peak["after_bytes"]), f"At operation {peak['after_operation_id']}."),
        ("Change", units.signed(units.size, peak["delta_bytes"]), None),
        *(
            (f"Of that, {buffers.L1_PARTS[part].lower()}", units.signed(units.size, size), columns.describe(part))
            for part, size in peak["parts"].items()
            if size
        ),
    )
    curves = (buffers.usage(scope, name).df() for scope in (diff.before, diff.after))
    widgets.chart(charts.usage(*curves, bank=units.bank(name)), "Use over both runs", opens="operation_id")
    st.subheader("Allocations at only one of the peaks", anchor=False)
    widgets.table(diff.at_peak(name), "peak_changes", max_rows=8, empty="Both peaks hold the same tensors.")
    if name == "L1":
        st.subheader("Late allocations", anchor=False, help=columns.describe("is_late"))
        widgets.table(diff.late, "late_changes", max_rows=8, hide=("is_late",), empty="None came and none went.")


def timeline(diff: TimelineDiff) -> None:
    old, new = diff.totals["before"], diff.totals["after"]
    widgets.figures(
        (
            "Worst link",
            f"{units.percent(old['peak_pct'])} → {units.percent(new['peak_pct'])}",
            columns.describe("peak_pct"),
        ),
        (
            "Time congested",
            f"{units.percent(old['congested_pct'])} → {units.percent(new['congested_pct'])}",
            columns.describe("congested_pct"),
        ),
        ("Cycles", f"{old['cycles'] or 0:,} → {new['cycles'] or 0:,}", "Estimated length of the timelines."),
        ("Data moved", f"{units.size(old['total_bytes'])} → {units.size(new['total_bytes'])}", None),
    )
    if diff.links:
        widgets.chart(charts.link_changes(diff.links), "Change in link load")
        widgets.table(diff.links, "link_changes", max_rows=10)
