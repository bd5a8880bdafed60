"""Putting runs in a series, and choosing its order."""

from collections.abc import Mapping

import streamlit as st

from ttviz_core import ReportError, library
from ttviz_core.basics import units
from ttviz_core.library import StoredRun, series
from ttviz_core.ui import access, controls, navigation, view, widgets
from ttviz_core.ui.text import literal

_MOST_LOSSES_SHOWN = 8
# The labels of the tuning log, each with its field's name and tooltip.
_RESULTS = {
    "note": ("Note", "What was changed for this run."),
    "pcc": ("PCC", "The accuracy that you measured, as the correlation with a reference. 1 is exact."),
    "min_pcc": ("Lowest PCC that will do", "The bar for this run and all later ones, such as 0.995."),
    "wall_ms": ("Wall time (ms)", "The time of one pass by the clock."),
}


def open_series(name: str | None) -> None:
    view.replace(view.part(*navigation.SHARED_KEYS) | {"series": name})


def order(name: str, ordering: str) -> None:
    """Says which rule gave the series its order, and offers the others that fit its runs."""
    st.caption(ordering, width="content")
    entries = series.require(name)
    if len(entries) < 2 or not all(access.current().may_change_run(entry.run) for entry in entries):
        return
    chosen = series.chosen_rule(name)
    with st.popover("Change the order", icon=":material/sort:", type="tertiary"):
        st.caption("The order is kept with the series, for every visitor and for `ttviz check`. No date is changed.")
        for rule in (None, *series.possible_rules(name)):
            st.button(
                f"By {series.RULES[rule]}" if rule else "By their date labels (the default)",
                icon=":material/radio_button_checked:" if rule == chosen else ":material/radio_button_unchecked:",
                type="tertiary",
                on_click=_reorder,
                args=(name, rule),
            )
        st.caption("To move one run, give it a date under **Label runs**.")


def _reorder(name: str, rule: series.Rule | None) -> None:
    try:
        series.reorder(name, rule)
    except ReportError as error:
        st.toast(literal(error), icon=":material/error:")


def form(current: str | None) -> None:
    """`current` is the series that is shown."""
    trackable = [run for run in library.runs() if any(map(series.is_trackable, run.reports))]
    runs = {run.name: run for run in trackable if access.current().may_change_run(run)}
    if len(runs) < len(trackable):
        st.caption(
            f"You cannot label {units.count(len(trackable) - len(runs), 'run')}: shared folders are read-only, "
            "and an upload can be changed only by its uploader or an administrator."
        )
    if not trackable:
        st.markdown("The library has no run with a performance or memory report to label.")
        navigation.link("reports", "Open or upload reports")
    if not runs:
        return
    names = controls.several(
        "Runs",
        runs,
        key="label",
        placeholder="Choose one run, or several",
        help="A trace and a memory report that are given the same series and commit become one run.",
    )
    _fields([runs[name] for name in names], current)


def _fields(marked: list[StoredRun], current: str | None) -> None:
    def shared(label: str) -> str:
        values = {run.labels.get(label, "") for run in marked}
        return values.pop() if len(values) == 1 else ""

    with st.form(f"labels_{'_'.join(run.id for run in marked)}", border=False):
        with st.container(horizontal=True):
            name = st.text_input("Series name", shared("series") or current or "", placeholder="resnet").strip()
            typed = {
                "commit": st.text_input("Commit", shared("commit"), placeholder="Optional"),
                "date": st.text_input("Date (UTC)", shared("date"), placeholder="2025-03-31, or empty for now"),
            }
        if len(marked) == 1:
            with st.container(horizontal=True):
                for key, (title, about) in _RESULTS.items():
                    typed[key] = st.text_input(title, shared(key), placeholder="Optional", help=about)
        with st.container(horizontal=True):
            is_saved = st.form_submit_button("Save labels", type="primary", disabled=not marked)
            is_in_series = any("series" in run.labels for run in marked)
            is_removed = st.form_submit_button("Take out of series", disabled=not is_in_series)
    try:
        if is_removed:
            _save_or_ask(marked, {"series": "", "commit": "", "date": ""})
        elif is_saved and not name:
            raise ReportError("A series needs a name. Type one, such as the model's.")
        elif is_saved:
            # A field left as it was shown changes nothing, so runs with different commits keep them.
            edits = {key: text.strip() for key, text in typed.items() if text != shared(key)}
            _save_or_ask(marked, {"series": name, **edits})
    except ReportError as error:
        widgets.show_error(error)


def _save_or_ask(marked: list[StoredRun], labels: Mapping[str, str]) -> None:
    losses = series.losses(marked, **labels)
    if not losses:
        _save(marked, labels)
        st.rerun()
    lines = [f"- {literal(loss)}" for loss in losses[:_MOST_LOSSES_SHOWN]]
    if more := len(losses) - len(lines):
        lines.append(f"- And {units.count(more, 'more run')}.")
    st.warning("\n".join(["Nothing is saved yet, because this replaces labels:", *lines]), icon=":material/warning:")
    with st.container(horizontal=True):
        st.button("Replace the labels", type="primary", on_click=_confirmed, args=(marked, labels))
        st.button("Keep them")


def _confirmed(marked: list[StoredRun], labels: Mapping[str, str]) -> None:
    try:
        _save(marked, labels)
    except ReportError as error:
        st.toast(literal(error), icon=":material/error:")


def _save(marked: list[StoredRun], labels: Mapping[str, str]) -> None:
    """Shows the series afterwards, with no run marked, so that the next labels go only to the runs chosen for them."""
    saved = series.label([report for run in marked for report in run.reports], **labels)
    shown = saved[0].labels.get("series") or view.get("series")
    open_series(shown if any(entry.series == shown for entry in series.entries()) else None)
