"""The parts of the History page: choosing a series, opening a diff, and downloads."""

import functools

import streamlit as st

from ttviz_core import Run
from ttviz_core.history.answers.series import VIEWS, Series, SeriesRun
from ttviz_core.ui import controls, downloads, navigation, view, widgets
from ttviz_core.ui.changes import labelling

_KINDS = ("perf", "memory")


def choose_series(run: Run) -> Series | None:
    """The series in the address, or else the oldest, so that a link stays true as new ones come."""
    names = run.series_names()
    if not names:
        return None
    linked = view.get("series")
    if linked and linked not in names:
        widgets.warnings([f"The link names a series that is not in this library: {linked}."])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = controls.select(
            "Series",
            names,
            key="series",
            width=300,
            help="The runs of one model or sweep, in order.",
            on_change=labelling.open_series,
        )
        chosen = run.series(name)
        with st.container(horizontal=True, vertical_alignment="center"):
            labelling.order(name, chosen.ordering)
    return chosen


def open_diff(runs: list[SeriesRun], kind: str | None, number: int, previous: int | None = None) -> None:
    """A callback that compares a run with `previous`, by default the last one before it that has a `kind` report."""
    run = runs[int(number) - 1]
    kinds = [own for own in _KINDS if run.report(own)]
    wanted = [kind] if kind else kinds
    earlier = [other for other in runs[: int(previous or number - 1)] if any(other.report(k) for k in wanted)]
    if not earlier:
        st.toast(f"Run {number} has no earlier run to compare with.", icon=":material/info:")
        return
    part = "Memory" if kind == "memory" else None
    navigation.request("compare", run=run.run_name, earlier=earlier[-1].run_name, part=part)


def open_logged(runs: list[SeriesRun], number: int) -> None:
    """A callback that compares a run with the one that its gain is measured from."""
    open_diff(runs, "perf", number, runs[int(number) - 1].against_run_number)


def download_buttons(run: Run, chosen: str) -> None:
    def parquet(shown: str) -> bytes:
        return run.history_rows(shown, chosen).parquet()

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("This series as Parquet:", width="content")
        for shown, name in VIEWS.items():
            data = functools.partial(parquet, shown)
            downloads.button(shown.replace("_", " ").capitalize(), data, f"{name}.parquet")
        navigation.link("sql", "Query it in SQL", query="SELECT * FROM history")


def how_to_start() -> None:
    st.info(
        "There is no history yet. Put the runs of one model or sweep in a **series**, and this page shows how their "
        "speed and memory change from commit to commit.",
        icon=":material/timeline:",
    )
    st.markdown("From a terminal or a CI job, add each run, and check the next one against them:")
    st.code(
        "ttviz add generated/profiler/reports --copy --series resnet --commit $(git rev-parse HEAD)\n"
        "ttviz check generated/profiler/reports --series resnet",
        language="bash",
    )
