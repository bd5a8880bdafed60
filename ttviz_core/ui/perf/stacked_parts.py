"""What a click on the Stacked page leads to: the ops of a group, and the levels of the treemap."""

from functools import partial

import streamlit as st

from ttviz_core.charts import treemap as charts
from ttviz_core.perf.answers.stacked import StackedGroup
from ttviz_core.ui import controls, plots, tables, view, widgets
from ttviz_core.ui.perf.trace_controls import ChosenTrace


def group_panel(trace: ChosenTrace, group: StackedGroup, *, by: str) -> None:
    def body() -> None:
        # A click inside a panel reruns only the panel, and the op's own panel is drawn by the page.
        if view.number("row") is not None:
            st.rerun()
        ops = trace.run.stacked_ops(group.name, trace.window, by=by)
        tables.table(ops, "group_ops", on_click=lambda op: view.update(row=int(op["id"])), max_rows=18)

    widgets.panel(f"Ops of {group.title}", body, on_close=lambda: view.update(group=None))


def treemap(trace: ChosenTrace) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(
            "Treemap", anchor=False, help="Area is device time. Click a box to drill down, and an op to open it."
        )
        roots = ["Category", "Section"] if trace.outline.sections else ["Category"]
        root = controls.choice("Start from", roots, key="root")
        boxes = charts.boxes(trace.run.time_treemap(trace.window, by_section=root == "Section"))
        level = view.get("level") or charts.ROOT
        if level not in boxes or not boxes[level].is_group:
            level = charts.ROOT
        if level != charts.ROOT:
            controls.clear_button(f"Inside {boxes[level].label}", "level")

    def clicked(key: str) -> None:
        box = boxes[key]
        if box.op_id is not None:
            view.update(row=box.op_id)
            return
        # As in any treemap, the heading of the open group leads back out of it.
        target = key if box.is_group and key != level else box.parent
        view.update(level=None if target == charts.ROOT else target)

    # A fixed height keeps the page from jumping while the figure is drawn anew.
    with st.container(height=490, border=False):
        plots.chart(partial(charts.figure, boxes, level), "Treemap of device time", opens=clicked)
