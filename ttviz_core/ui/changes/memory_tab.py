"""The Memory tab of the Compare page."""

import pandas as pd
import streamlit as st

from ttviz_core.basics import units
from ttviz_core.basics.answer import to_json
from ttviz_core.charts import compare as charts
from ttviz_core.compare.answers.memory import MemoryDiff
from ttviz_core.memory.answers.usage import L1_PARTS
from ttviz_core.ui import columns, controls, widgets
from ttviz_core.ui.memory import parts


def _place(operation_id: int | None) -> str | None:
    return None if operation_id is None else f"At operation {operation_id}."


def show(diff: MemoryDiff) -> None:
    peaks = {row.memory: row for row in diff.peaks}
    if not peaks:
        st.info("Neither report shows any memory in use.")
        return
    name = controls.choice("Memory", list(peaks), key="peak_of", help=columns.describe("memory", "allocations"))
    peak = peaks[name]
    widgets.figures(
        ("Peak before", units.size(peak.before_bytes), _place(peak.before_operation_id)),
        ("After", units.size(peak.after_bytes), _place(peak.after_operation_id)),
        ("Change", units.UNKNOWN if peak.delta_bytes is None else units.signed(units.size, peak.delta_bytes), None),
        *(
            (f"Of that, {L1_PARTS[part].lower()}", units.signed(units.size, size), columns.describe(part, "l1_usage"))
            for part, size in peak.parts.items()
            if size
        ),
    )
    curves = (pd.DataFrame(to_json(curve), columns=["operation_id", "name", "level"]) for curve in peak.curves)
    widgets.chart(charts.usage(*curves, bank=units.bank(name)), "Use over both runs", opens="operation_id")
    if not all(diff.lists_buffers):
        return
    st.subheader("Allocations at only one of the peaks", anchor=False)
    widgets.table(
        parts.buffer_table(peak.allocations), "peak_changes", max_rows=8, empty="Both peaks hold the same tensors."
    )
    if name == "L1":
        st.subheader("Late allocations", anchor=False, help=columns.describe("is_late", "allocations"))
        widgets.table(
            parts.buffer_table(diff.late),
            "late_changes",
            max_rows=8,
            hide=("is_late",),
            empty="None came and none went.",
        )
