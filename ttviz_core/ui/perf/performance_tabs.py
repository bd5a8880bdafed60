"""The tabs of the Performance page."""

from functools import partial

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.charts import performance as charts
from ttviz_core.charts import share_bar
from ttviz_core.perf.answers.ops import FILTER_COLUMNS, OpCharts, OpFilter, Roofline
from ttviz_core.perf.answers.stacked import CATEGORY_NAMES, MEANINGS
from ttviz_core.perf.answers.time import ChipTimes, TimeSplit
from ttviz_core.perf.answers.trace import TraceSetup
from ttviz_core.ui import columns, controls, downloads, plots, tables, view, widgets
from ttviz_core.ui.perf.trace_controls import ChosenTrace
from ttviz_core.ui.text import literal

_MAX_CODES = 25
_CHIP_MEANINGS = {
    "device_id": "The chip.",
    "ops": "Number of ops that it ran.",
    "device_time_us": "Its own work and its collectives together.",
    "own_work_us": "Time in ops that do not involve other chips. This decides which chip is the slowest.",
    "collectives_us": "Time in ops that exchange data between chips, which includes waiting for the others.",
}
_FILTER_LABELS = {"op_code": "Op code", "input_0_memory": "Input 0 memory", "input_0_layout": "Input 0 layout"}


def time_figures(split: TimeSplit) -> None:
    figures = [
        ("Device work", units.duration(split.device_us), columns.describe("device_time_us", "perf_ops")),
        (
            "Gaps",
            units.duration(split.waiting_us),
            "Time that the chip sat idle between ops, apart from host ops and compilation.",
        ),
        ("Host ops", units.duration(split.host_us), columns.describe("host_time_us", "perf_ops")),
        ("Compilation (inferred)", units.duration(split.compile_us), columns.describe("is_compile_gap", "perf_ops")),
        (
            "Efficiency known for",
            units.percent(split.modelled_pct),
            "The share of device time in ops whose arithmetic or memory traffic is known, so that they can be held "
            "against the chip's limits. Of the rest, only the time is known.",
        ),
    ]
    widgets.figures(*figures)
    # In a cold run the bar would be all compilation, which says nothing about the model.
    if split.total_us and not split.is_cold:
        st.html(share_bar.of_time(split.parts()))


def filters(choices: dict[str, list[str]], modules: list[str]) -> OpFilter:
    with st.container(horizontal=True, vertical_alignment="center"):
        text = controls.search("Search op codes and sizes", key="q", is_labelled=False)
        module = _module_filter(modules)
        with controls.folded():
            chosen = {
                column: controls.several(
                    _FILTER_LABELS.get(column, columns.label(column)),
                    choices[column],
                    key=column,
                    help=MEANINGS.get(column) or columns.describe(column, "perf_ops"),
                    format_func=CATEGORY_NAMES.get if column == "category" else str,
                    width=360,
                )
                for column in FILTER_COLUMNS
                if choices[column] or column != "part"
            }
            decades = {charts.decade_label(decade): decade for decade in range(-3, 8)}
            duration = controls.optional("Device time", decades, key="duration")
    return OpFilter(text=text, chosen=chosen, decade=decades.get(duration or ""), module=module)


def _module_filter(modules: list[str]) -> str | None:
    if not modules:
        return None
    # A link may name a module that is not listed, such as a whole list of layers.
    options = dict.fromkeys([*modules, *view.get_all("module")])
    return controls.optional(
        "Module", options, key="module", placeholder="All modules", label_visibility="collapsed", width=300
    )


def _set_filters(**values: object) -> None:
    view.update(**(dict.fromkeys([*FILTER_COLUMNS, "duration"]) | values))


def ops(trace: ChosenTrace, only: OpFilter, split: TimeSplit) -> None:
    """The timeline, and the table below it."""
    picture = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        order = controls.choice(
            "Order", ["Slowest first", "Execution order"], key="order", label_visibility="collapsed"
        )
        to_scale = not split.has_long_gaps or controls.toggle("Draw gaps to scale", key="true_gaps")
        marks = trace.run.op_timeline(trace.window, only, gap_cap_us=None if to_scale else split.mean_op_us).frame
        if not marks.empty and split.device_us and marks["end_us"].max():
            with picture:
                plots.chart(
                    partial(charts.timeline, marks, trace.outline.sections), "Timeline of ops and gaps", opens="id"
                )
            notes = ["Drag to zoom; click an op."]
            if not to_scale:
                notes.append("Long gaps are shortened, so the axis is not clock time.")
            if marks["ops"].max() > 1:
                notes.append("Neighbouring ops are merged; narrow the window or ID range to see each.")
            st.caption(" ".join(notes))
    run, window = trace.run, trace.window
    fetch = partial(run.op_table, window, only, slowest_first=order == "Slowest first")
    rows = tables.Rows(run.op_count(window, only), run.op_table_columns(window, only), fetch)
    tables.show(rows, "ops", opens="id", max_rows=16)


def _thinned_note(points: int, ops: int) -> None:
    if ops > points:
        st.caption(f"Of {ops:,} ops, the slowest of each stretch is drawn. Narrow the window to see each.")


def overview_charts(found: OpCharts) -> None:
    points = found.points.frame
    if points.empty:
        st.info("These ops have no device time to chart.")
        return
    st.subheader("Device time and cores of each op", anchor=False)
    plots.chart(partial(charts.per_op, points, beside=("cores", "Cores")), "Device time per op", opens="id")
    _thinned_note(len(points), points["ops"].iloc[0])
    left, right = st.columns(2)
    with left:
        st.subheader("Share of time against share of ops", anchor=False)
        codes = found.op_codes.frame
        plots.chart(
            charts.count_against_time(codes.head(_MAX_CODES)),
            "Count against time",
            opens=lambda code: _set_filters(op_code=[code], tab=None),
        )
        if len(codes) > _MAX_CODES:
            st.caption(f"The {_MAX_CODES} slowest of {len(codes)} op codes. The Stacked page has them all.")
    with right:
        st.subheader("How long ops take", anchor=False)
        figure = charts.histogram(found.durations.frame)
        plots.chart(
            figure,
            "Duration histogram",
            opens=lambda decade: _set_filters(duration=charts.decade_label(int(decade)), tab=None),
        )
        st.subheader("Cores against device time", anchor=False)
        plots.chart(partial(charts.against_time, points, "cores", "Cores"), "Cores against time", opens="id")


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
    plots.chart(partial(charts.roofline, points, setup.peak_tflops(), setup.dram_gb_s), "Roofline", opens="id")
    _thinned_note(len(points), points["ops"].iloc[0])
    for title, points in (("Matmuls", found.matmuls.frame), ("Convolutions", found.convolutions.frame)):
        if points.empty:
            continue
        has_ideal = points["utilisation_pct"].notna().any()
        measure = ("utilisation_pct", "Utilisation (%)") if has_ideal else ("flops_pct", "FLOPs (%)")
        st.subheader(title, anchor=False, help=columns.describe(measure[0], "perf_ops"))
        figures = {
            "over the run": partial(charts.per_op, points, beside=measure),
            "against time": partial(charts.against_time, points, *measure),
        }
        figures["cores"] = partial(charts.per_op, points, beside=("cores", "Cores"))
        if has_ideal:
            figures["ideal time"] = partial(charts.per_op, points, beside=("ideal_time_us", "Ideal time (µs)"))
        places = st.columns(2)
        for index, (name, figure) in enumerate(figures.items()):
            with places[index % 2]:
                plots.chart(figure, f"{title} {name}", opens="id")


def devices(times: ChipTimes) -> None:
    widgets.headline(times.imbalance() or "Fewer than two chips have a time for these ops.")
    plots.chart(charts.devices(times.chips), "Device time per chip")
    tables.table(times.chips, "devices", views=("perf_device_ops",), meanings=_CHIP_MEANINGS)


def original_files(run: Run) -> None:
    source = run.source("perf")
    with st.container(horizontal=True):
        for number, path in enumerate([*source.paths("ops"), *source.paths("device_log")] if source else ()):
            downloads.button(literal(f"Original {path.name}"), path.read_bytes, path.name, key=f"original_{number}")
