"""The tabs of the Performance page."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.charts import performance as charts
from ttviz_core.engine.database import Query
from ttviz_core.perf import perf_charts, performance
from ttviz_core.perf.window import ResolvedWindow
from ttviz_core.ui import columns, widgets
from ttviz_core.ui.text import literal

_MAX_CODES = 25
_FILTER_LABELS = {"op_code": "Op code", "input_0_memory": "Input 0 memory", "input_0_layout": "Input 0 layout"}


def filters(span: ResolvedWindow) -> Query:
    choices = performance.filter_choices(span)
    with st.container(horizontal=True, vertical_alignment="center"):
        text = widgets.search("Search op codes and sizes", key="q", is_labelled=False)
        with st.popover("Filters", icon=":material/filter_list:"):
            chosen = {
                column: st.multiselect(
                    _FILTER_LABELS.get(column, columns.label(column)),
                    choices[column],
                    key=column,
                    bind="query-params",
                    help=columns.describe(column),
                    width=360,
                )
                for column in performance.FILTER_COLUMNS
            }
            decades = {charts.decade_label(decade): decade for decade in range(-3, 8)}
            duration = st.selectbox("Device time", decades, None, key="duration", bind="query-params")
        if active := [*(value for values in chosen.values() for value in values), *filter(None, [duration])]:
            st.button(
                literal(f"Clear: {', '.join(active)}"), icon=":material/close:", type="tertiary", on_click=_set_filters
            )
    return performance.filtered(span, text=text, chosen=chosen, decade=decades.get(duration or ""))


def _set_filters(**values: object) -> None:
    st.session_state.update({column: [] for column in performance.FILTER_COLUMNS} | {"duration": None} | values)


def timeline(span: ResolvedWindow, ops: Query, split: performance.TimeSplit) -> None:
    device_ops = max(1, split.ops - split.host_ops)
    # With gaps many times the work, ops would be thinner than a pixel.
    has_long_gaps = split.gaps_us > 3 * split.device_us
    to_scale = not has_long_gaps or st.toggle("Draw gaps to scale", key="true_gaps", bind="query-params")
    cap = None if to_scale else split.device_us / device_ops
    marks = perf_charts.timeline(ops, gap_cap_us=cap, per_device=not span.window.merge_devices).df()
    if marks.empty or not marks["end_us"].max():
        return
    widgets.chart(charts.timeline(marks, performance.sections(span.database)), "Timeline of ops and gaps", opens="id")
    notes = ["Drag to zoom; click an op for its detail."]
    notes += ["Long gaps are drawn shortened, so the axis is not clock time."] * (not to_scale)
    notes += ["Neighbouring ops are merged; narrow the window or ID range to see each."] * bool(marks["ops"].max() > 1)
    st.caption(" ".join(notes))


def op_table(ops: Query) -> None:
    order = widgets.choice("Order", ["Slowest first", "Execution order"], key="order")
    widgets.table(performance.table(ops, slowest_first=order == "Slowest first"), "ops", opens="id", max_rows=16)


def _thinned_note(points: int, ops: int) -> None:
    if ops > points:
        st.caption(f"Of {ops:,} ops, the slowest of each stretch is drawn. Narrow the window to see each.")


def overview_charts(ops: Query) -> None:
    points = perf_charts.points(ops).df()
    if points.empty:
        st.info("These ops have no device time to chart.")
        return
    st.subheader("Device time and cores of each op", anchor=False)
    widgets.chart(charts.per_op(points, beside=("cores", "Cores")), "Device time per op", opens="id")
    _thinned_note(len(points), points["ops"].iloc[0])
    left, right = st.columns(2)
    with left:
        st.subheader("Share of time against share of ops", anchor=False)
        codes = perf_charts.count_against_time(ops).df()
        widgets.chart(
            charts.count_against_time(codes.head(_MAX_CODES)),
            "Count against time",
            opens=lambda code: _set_filters(op_code=[code], tab="Ops"),
        )
        if len(codes) > _MAX_CODES:
            st.caption(f"The {_MAX_CODES} slowest of {len(codes)} op codes. The Stacked page has them all.")
    with right:
        st.subheader("How long ops take", anchor=False)
        figure = charts.histogram(perf_charts.histogram(ops).df())
        widgets.chart(
            figure,
            "Duration histogram",
            opens=lambda decade: _set_filters(duration=charts.decade_label(int(decade)), tab="Ops"),
        )
        st.subheader("Cores against device time", anchor=False)
        widgets.chart(charts.against_time(points, "cores", "Cores"), "Cores against time", opens="id")


def roofline(span: ResolvedWindow, ops: Query) -> None:
    setup, points = performance.setup(span.database), perf_charts.modelled_points(ops).df()
    if points.empty or not setup["core_tflops"]:
        st.info(
            "A roofline needs timed matmuls, convolutions or attention on a known chip, and these ops include none."
        )
        return
    st.caption(
        "Each line is the most that the whole chip can do: DRAM bandwidth limits it on the slope, compute on the flat. "
        "Ops far below their line have room to gain. Larger dots take longer; triangles use no DRAM; "
        "attention is an estimate."
    )
    widgets.chart(charts.roofline(points, setup), "Roofline", opens="id")
    _thinned_note(len(points), points["ops"].iloc[0])
    for model, title in (("matmul", "Matmuls"), ("conv", "Convolutions")):
        points = perf_charts.modelled_points(ops, model).df()
        if points.empty:
            continue
        has_ideal = points["ideal_time_us"].notna().any()
        measure = ("utilisation_pct", "Utilisation (%)") if has_ideal else ("flops_pct", "FLOPs (%)")
        st.subheader(title, anchor=False, help=columns.describe(measure[0]))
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


def devices(span: ResolvedWindow) -> None:
    query = performance.by_device(span)
    widgets.headline(performance.imbalance(query.rows()) or "Only one chip ran these ops.")
    widgets.chart(charts.devices(query.df()), "Device time per chip")
    widgets.table(query, "devices")


def original_files(run: Run) -> None:
    source = run.source("perf")
    with st.container(horizontal=True):
        for path in [*source.paths("ops"), *source.paths("device_log")] if source else ():
            widgets.download(literal(f"Original {path.name}"), path.read_bytes, path.name)
