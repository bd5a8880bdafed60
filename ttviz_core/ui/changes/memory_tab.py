"""The Memory tab of the Compare page."""

import streamlit as st

from ttviz_core.basics import units
from ttviz_core.charts import compare as charts
from ttviz_core.compare.memory import MemoryDiff
from ttviz_core.memory import buffers
from ttviz_core.ui import columns, widgets


def show(diff: MemoryDiff) -> None:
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
