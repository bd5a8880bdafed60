"""The parts of the History page: choosing a series, opening a diff, downloads and labelling."""

import functools

import streamlit as st

from ttviz_core import ReportError, Run, library
from ttviz_core.basics import units
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.history.answers import VIEWS, Series, SeriesRun
from ttviz_core.library import series
from ttviz_core.ui import access, controls, navigation, view, widgets
from ttviz_core.ui.text import literal

_KINDS = ("perf", "memory")


def choose_series(run: Run) -> Series | None:
    """The series in the address, or else the oldest, so that a link stays true as new ones come."""
    names = run.series_names()
    if not names:
        return None
    linked = view.get("series")
    if linked and linked not in names:
        widgets.warnings([f"The link names a series that is not in this library: {linked}."])
    name = controls.select(
        "Series", names, key="series", width=360, help="The runs of one model or sweep, in order.", on_change=_open
    )
    return run.series(name)


def _open(series_name: str | None) -> None:
    view.replace(view.part(*navigation.SHARED_KEYS) | {"series": series_name})


def open_diff(runs: list[SeriesRun], kind: str | None, number: int, previous: int | None = None) -> None:
    """A callback that compares a run with `previous`, by default the last one before it that has a `kind` report."""
    run = runs[int(number) - 1]
    kinds = [own for own in _KINDS if run.report(own)]
    wanted = [kind] if kind else kinds
    earlier = [other for other in runs[: int(previous or number - 1)] if any(other.report(k) for k in wanted)]
    if not earlier:
        st.toast(f"Run {number} has no earlier run to compare with.", icon=":material/info:")
        return
    later = {own: run.report(own) for own in kinds}
    navigation.request("compare", **later, **{f"before_{own}": earlier[-1].report(own) for own in kinds})


def downloads(run: Run, chosen: str) -> None:
    def parquet(shown: str) -> bytes:
        return run.history_rows(shown, chosen).parquet()

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("This series as Parquet:", width="content")
        for shown, name in VIEWS.items():
            data = functools.partial(parquet, shown)
            widgets.download(shown.replace("_", " ").capitalize(), data, f"{name}.parquet")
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


def labelling(current: str | None) -> None:
    visitor = access.current()
    trackable = list(filter(series.is_trackable, library.reports()))
    reports = {report.name: report for report in trackable if visitor.may_change(report)}
    if len(reports) < len(trackable):
        st.caption(
            f"You cannot label {units.count(len(trackable) - len(reports), 'report')}: shared folders are read-only, "
            "and an upload can be changed only by its uploader or an administrator."
        )
    if not trackable:
        st.markdown("The library has no performance or memory report to label.")
        navigation.link("reports", "Open or upload reports")
    if not reports:
        return
    names = st.multiselect(
        "Reports",
        reports,
        format_func=lambda name: f"{name} ({KIND_LABELS[reports[name].kind].lower()})",
        key="reports_to_label",
        placeholder="Choose one run, or several",
        help="A performance report and a memory report with the same commit make one run.",
    )
    # The choices are looked up again, since a browser can send names that were not offered.
    marked = [reports[name] for name in names if name in reports]
    _label_form(marked, current)


def _label_form(marked: list[library.Report], current: str | None) -> None:
    def shared(label: str) -> str:
        values = {report.labels.get(label, "") for report in marked}
        return values.pop() if len(values) == 1 else ""

    with st.form(f"labels_{'_'.join(report.id for report in marked)}", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Series name", shared("series") or current or "", placeholder="resnet").strip()
            commit = st.text_input("Commit", shared("commit"), placeholder="Optional")
            date = st.text_input("Date (UTC)", shared("date"), placeholder="2025-03-31, or empty for now")
        with st.container(horizontal=True):
            is_saved = st.form_submit_button("Save labels", type="primary", disabled=not marked)
            is_removed = st.form_submit_button("Take out of series", disabled=not any(r.labels for r in marked))
    if not (is_saved or is_removed):
        return
    try:
        if is_removed:
            series.label(marked, series="", commit="", date="")
        elif not name:
            raise ReportError("A series needs a name. Type one, such as the model's.")
        else:
            # A field left as it was shown changes nothing, so reports with different commits keep them.
            edits = {key: text.strip() for key, text in (("commit", commit), ("date", date)) if text != shared(key)}
            for report in series.label(marked, series=name, **edits):
                _open(report.labels.get("series"))
    except ReportError as error:
        st.error(literal(error), icon=":material/error:")
    else:
        st.rerun()
