import functools

import streamlit as st

from ttviz_core import open_run
from ttviz_core.basics import units
from ttviz_core.charts import history as charts
from ttviz_core.history.answers import log
from ttviz_core.history.answers.series import PEAKS
from ttviz_core.ui import columns, controls, navigation, plots, tables, view, widgets
from ttviz_core.ui.changes import history_view, labelling
from ttviz_core.ui.text import literal

SHIFT_HELP = "A shift is a move to a new level, larger than the run-to-run noise, that the next run did not undo."

st.title("History", anchor=False)
history = open_run()
series = history_view.choose_series(history)
if series is None:
    history_view.how_to_start()
    st.subheader("Or label runs of the library", anchor=False)
    labelling.form(None)
    st.stop()

runs, shifts = series.runs, series.shifts
dates = [run.date for run in runs]
timed = [run for run in runs if run.device_time_us is not None]
sized = [run for run in runs if run.l1_peak_bytes is not None]
peaks = [measure for measure in PEAKS if any(run.peak_bytes(measure) for run in sized)]
open_time_diff = functools.partial(history_view.open_diff, runs, "perf")

widgets.headline(series.verdict())
widgets.warnings(series.doubts())
widgets.figures(
    ("Runs", f"{len(runs):,}", f"From {min(dates):%Y-%m-%d} to {max(dates):%Y-%m-%d}."),
    *[
        (
            "Latest device time",
            units.duration(run.device_time_us),
            "How long the chip worked on one pass, without the gaps.",
        )
        for run in [run for run in timed if not run.incomplete][-1:]
    ],
    *[
        (f"Latest {PEAKS[peak]}", units.size(sized[-1].peak_bytes(peak)), columns.describe(f"{peak}_bytes", "history"))
        for peak in peaks
    ],
)

if timed:
    st.subheader("Device time", anchor=False, help=SHIFT_HELP)
    plots.chart(charts.device_time(runs, shifts), "Device time by run", opens=open_time_diff)
if timed or sized:
    st.caption(
        "▲ and ▼ mark the runs where the level shifted. ○ is an incomplete run, kept at the edge if off the scale. "
        "Click a point to see what changed from the run before."
    )

if timed:
    st.subheader("Tuning log", anchor=False, help="Give a run a note, a PCC and a wall time under **Label runs**.")
    tables.table(
        log.entries(series),
        "tuning_log",
        views=("history",),
        meanings=log.MEANINGS,
        max_rows=7,
        on_click=lambda row: history_view.open_logged(runs, row["run_number"]),
    )

types = history.series_op_types(series.name, most=charts.MAX_OP_TYPES)
if types and types[0].types > 1:
    st.subheader("Device time by op type", anchor=False)
    plots.chart(charts.op_types(runs, types, shifts), "Device time by op type and run", opens=open_time_diff)
    if types[0].types > charts.MAX_OP_TYPES:
        st.caption(f"The {charts.MAX_OP_TYPES} largest of {types[0].types} types. The shifts of all are listed below.")

if peaks:
    st.subheader("Memory peaks", anchor=False, help="The most memory in use at any moment of each run.")
    for column, peak in zip(st.columns(len(peaks)), peaks, strict=True):
        with column:
            plots.chart(
                charts.peak(runs, peak, shifts, across=len(peaks)),
                f"{PEAKS[peak]} by run",
                opens=functools.partial(history_view.open_diff, runs, "memory"),
            )

if any(shift.measure != "case" for shift in shifts):
    st.subheader("Shifts", anchor=False, help=SHIFT_HELP)
    tables.table(
        history.series_shifts(series.name),
        "shifts",
        max_rows=7,
        hide=["previous_run_number"],
        on_click=lambda row: history_view.open_diff(runs, None, row["run_number"], row["previous_run_number"]),
    )

if timed:
    st.subheader(
        "Cases", anchor=False, help="A case is an op with its shapes, data types and memory. Each is tracked by itself."
    )
    text = controls.text("Find a case", key="find", placeholder="matmul BF16 DRAM", width=360)
    cases = tables.table(
        history.series_cases(series.name, text),
        "cases",
        max_rows=7,
        hide=["case_key"],
        empty="No case matches.",
        on_click=lambda row: navigation.request("history", case=row["case_key"]),
    )
    case = history.series_case(series.name, view.get("case") or "")
    if not case and len(cases):
        case = history.series_case(series.name, cases["case_key"][0])
    if case:
        st.markdown(f"**{literal(case[0].op_type)}** {literal(case[0].setup)}")
        plots.chart(charts.case(runs, case, shifts), "Time of one case by run", opens=open_time_diff)

st.subheader("Runs", anchor=False)
tables.table(
    runs[::-1],
    "runs",
    views=("history",),
    meanings={"run": "The run's name in the library."},
    hide=["perf_report", "memory_report"],
    max_rows=7,
    on_click=lambda row: history_view.open_diff(runs, None, row["run_number"]),
)
history_view.download_buttons(history, series.name)
st.subheader("Label runs", anchor=False, help="Add runs to a series, or change their labels.")
labelling.form(series.name)
