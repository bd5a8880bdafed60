"""The Memory tab of the Compare page."""

from functools import partial

import pandas as pd
import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.basics.answer import to_json
from ttviz_core.charts import compare as charts
from ttviz_core.compare.answers.memory import MemoryDiff, layers_folded
from ttviz_core.memory.answers.usage import L1_PARTS
from ttviz_core.ui import columns, controls, plots, tables, widgets
from ttviz_core.ui.memory import parts

_OF_BOTH = {
    "module": "The module that made it. With [*], the row adds up the same change in several layers.",
    "tensor_id": "The tensor in the later run. Of several layers, that of the first.",
}
_AT_PEAK = _OF_BOTH | {
    "differences": "Why the tensor takes another share of this peak. Peaks can be at different points of the two runs.",
    "before_bytes": "What it takes of one bank at the earlier run's peak.",
    "after_bytes": "What it takes of one bank at the later run's peak.",
}
_ANYWHERE = _OF_BOTH | {
    "differences": "How the tensor differs from the one that the same call has in the earlier run.",
    "before_bytes": "Its size over all banks in the earlier run.",
    "after_bytes": "Its size over all banks in the later run.",
}


def _place(operation_id: int | None) -> str | None:
    return None if operation_id is None else f"At operation {operation_id}."


def show(diff: MemoryDiff, before: Run, after: Run, rank: int | None) -> None:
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
    levels = (to_json(run.compared_curve(name, rank=rank)) for run in (before, after))
    curves = (pd.DataFrame(rows, columns=["operation_id", "name", "level"]) for rows in levels)
    plots.chart(partial(charts.usage, *curves, bank=units.bank(name)), "Use over both runs", opens="operation_id")
    if diff.is_of_other_models:
        return
    views = ("allocations", "tensors")
    if all(diff.lists_buffers):
        st.subheader("What differs at the peak", anchor=False)
        if peak.has_moved:
            st.caption(peak.movement())
        empty = "Both peaks hold the same tensors."
        tables.table(
            layers_folded(peak.tensors),
            "peak_changes",
            views=views,
            meanings=_AT_PEAK,
            opens="tensor_id",
            max_rows=8,
            empty=empty,
        )
    if diff.tensors:
        st.subheader("Tensors that changed", anchor=False, help="In any memory, and at any point of the run.")
        tables.table(
            layers_folded(diff.tensors),
            "tensor_changes",
            views=views,
            meanings=_ANYWHERE,
            opens="tensor_id",
            max_rows=8,
            hide=("earlier_tensor_id",),
        )
    if name == "L1" and all(diff.lists_buffers):
        st.subheader("Late allocations", anchor=False, help=columns.describe("is_late", "allocations"))
        tables.table(
            parts.buffer_table(diff.late),
            "late_changes",
            max_rows=8,
            hide=("is_late",),
            empty="None came and none went.",
        )
