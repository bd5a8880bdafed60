"""The tabs of the Performance page."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.charts import performance as charts
from ttviz_core.perf.answers.ops import FILTER_COLUMNS, OpCharts, OpFilter, Roofline
from ttviz_core.perf.answers.time import ChipTimes, TimeSplit
from ttviz_core.perf.answers.trace import TraceSetup
from ttviz_core.ui import columns, controls, view, widgets
from ttviz_core.ui.perf.trace_controls import ChosenTrace
from ttviz_core.ui.text import literal

_MAX_CODES = 25
_FILTER_LABELS = {"op_code": "Op code", "input_0_memory": "Input 0 memory", "input_0_layout": "Input 0 layout"}


def filters(choices: dict[str, list[str]]) -> OpFilter:
    with st.container(horizontal=True, vertical_alignment="center"):
        text = controls.search("Search op codes and sizes", key="q", is_labelled=False)
        with controls.folded():
            chosen = {
                column: controls.several(
                    _FILTER_LABELS.get(column, columns.label(column)),
                    choices[column],
                    key=column,
                    help=columns.describe(column, "perf_ops"),
                    width=360,
                )
                for column in FILTER_COLUMNS
            }
            decades = {charts.decade_label(decade): decade for decade in range(-3, 8)}
            duration = controls.optional("Device time", decades, key="duration")
    return OpFilter(text=text, chosen=chosen, decade=decades.get(duration or ""))


def _set_filters(**values: object) -> None:
    view.update(**(dict.fromkeys([*FILTER_COLUMNS, "duration"]) | values))


def timeline(trace: ChosenTrace, only: OpFilter, split: TimeSplit) -> None:
    to_scale = not split.has_long_gaps or controls.toggle("Draw gaps to scale", key="true_gaps")
    marks = trace.run.op_timeline(trace.window, only, gap_cap_us=None if to_scale else split.mean_op_us).frame
    if marks.empty or not split.device_us or not marks["end_us"].max():
        return
    widgets.chart(charts.timeline(marks, trace.outline.sections), "Timeline of ops and gaps", opens="id")
    notes = ["Drag to zoom; click an op for its detail."]
    if not to_scale:
        notes.append("Long gaps are drawn shortened, so the axis is not clock time.")
    if marks["ops"].max() > 1:
        notes.append("Neighbouring ops are merged; narrow the window or ID range to see each.")
    st.caption(" ".join(notes))


def op_table(trace: ChosenTrace, only: OpFilter) -> None:
    order = controls.choice("Order", ["Slowest first", "Execution order"], key="order")
    ops = trace.run.op_table(trace.window, only, slowest_first=order == "Slowest first")
    widgets.table(ops, "ops", opens="id", max_rows=16)


def _thinned_note(points: int, ops: int) -> None:
    if ops > points:
        st.caption(f"Of {ops:,} ops, the slowest of each stretch is drawn. Narrow the window to see each.")


def overview_charts(found: OpCharts) -> None:
    points = found.points.frame
    if points.empty:
        st.info("These ops have no device time to chart.")
        return
    st.subheader("Device time and cores of each op", anchor=False)
    widgets.chart(charts.per_op(points, beside=("cores", "Cores")), "Device time per op", opens="id")
    _thinned_note(len(points), points["ops"].iloc[0])
    left, right = st.columns(2)
    with left:
        st.subheader("Share of time against share of ops", anchor=False)
        codes = found.op_codes.frame
        widgets.chart(
            charts.count_against_time(codes.head(_MAX_CODES)),
            "Count against time",
            opens=lambda code: _set_filters(op_code=[code], tab=None),
        )
        if len(codes) > _MAX_CODES:
            st.caption(f"The {_MAX_CODES} slowest of {len(codes)} op codes. The Stacked page has them all.")
    with right:
        st.subheader("How long ops take", anchor=False)
        figure = charts.histogram(found.durations.frame)
        widgets.chart(
            figure,
            "Duration histogram",
            opens=lambda decade: _set_filters(duration=charts.decade_label(int(decade)), tab=None),
        )
        st.subheader("Cores against device time", anchor=False)
        widgets.chart(charts.against_time(points, "cores", "Cores"), "Cores against time", opens="id")


def roofline(found: Roofline, setup: TraceSetup) -> None:
    points = found.points.frame
    if points.empty or not setup.dram_gb_s:
        st.info(
            "A roofline needs timed matmuls, convolutions or attention on a known chip, and these ops include none."
        )
        return
    st.caption(
        "Each line is the most that the whole chip can do: DRAM bandwidth limits it on the slope, compute on the flat. "
        "Ops far below their line have room to gain. Larger dots take longer; triangles use no DRAM; "
        "attention is an estimate."
    )
    widgets.chart(charts.roofline(points, setup.peak_tflops(), setup.dram_gb_s), "Roofline", opens="id")
    _thinned_note(len(points), points["ops"].iloc[0])
    for title, points in (("Matmuls", found.matmuls.frame), ("Convolutions", found.convolutions.frame)):
        if points.empty:
            continue
        has_ideal = points["utilisation_pct"].notna().any()
        measure = ("utilisation_pct", "Utilisation (%)") if has_ideal else ("flops_pct", "FLOPs (%)")
        st.subheader(title, anchor=False, help=columns.describe(measure[0], "perf_ops"))
        figures = {
            "over the run": charts.per_op(points, beside=measure),
            "against time": charts.against_time(points, *measure),
        }
        figures["cores"] = charts.per_op(points, beside=("cores", "Cores"))
        if has_ideal:
            figures["ideal time"] = charts.per_op(points, beside=("ideal_time_us", "Ideal time (µs)"))
        places = st.columns(2)
        for index, (name, figure) in enumerate(figures.items()):
            with places[index % 2]:
                widgets.chart(figure, f"{title} {name}", opens="id")


def devices(times: ChipTimes) -> None:
    widgets.headline(times.imbalance() or "Fewer than two chips have a time for these ops.")
    widgets.chart(charts.devices(times.chips), "Device time per chip")
    widgets.table(times.chips, "devices", views=("perf_device_ops",))


def original_files(run: Run) -> None:
    source = run.source("perf")
    with st.container(horizontal=True):
        for path in [*source.paths("ops"), *source.paths("device_log")] if source else ():
            widgets.download(literal(f"Original {path.name}"), path.read_bytes, path.name)
