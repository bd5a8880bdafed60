"""Opening what was added, and saying what became of each file."""

from collections.abc import Sequence

import streamlit as st

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.ui import navigation, selection, toasts, widgets
from ttviz_core.ui.text import literal

_ADDED = "library_news"
_MOST_LINES = 6


def open_added(added: library.Added) -> None:
    """One run opens at once. Several, or a skipped file, are first accounted for on the Reports page."""
    if len(added.runs) == 1 and all(fate.outcome != "skipped" for fate in added.fates):
        toasts.say_next(" ".join(_sentences(added.fates)))
        selection.show(added.runs[0])
    else:
        st.session_state[_ADDED] = added
        selection.show(added.runs[0], "reports")
    st.rerun()


def show() -> None:
    """The account of the last add, once."""
    added: library.Added | None = st.session_state.pop(_ADDED, None)
    if added is None:
        return
    kept = [fate for fate in added.fates if fate.outcome != "skipped"]
    with st.container(border=True, gap="xsmall"):
        _skipped(added.fates)
        if len(added.runs) > _MOST_LINES:
            st.success(f"Found {units.count(len(added.runs), 'run')}. The most recently recorded come first here.")
        for run in added.runs[:_MOST_LINES]:
            with st.container(horizontal=True, vertical_alignment="center"):
                sentences = _sentences([fate for fate in kept if fate.run == run.name])
                st.markdown(f":green[:material/check_circle:] {literal(' '.join(sentences))}", width="stretch")
                navigation.link("overview", literal(f"Open {run.name}"), run=run.name)
        if len(added.fates) > _MOST_LINES:
            _every_file(added.fates)


def _skipped(fates: Sequence[library.Fate]) -> None:
    refused = [fate for fate in fates if fate.outcome == "skipped"]
    widgets.warnings(map(_why_skipped, refused[:_MOST_LINES]))
    if len(refused) > _MOST_LINES:
        st.caption(f"{units.count(len(refused), 'file')} were skipped in all.")


def _why_skipped(fate: library.Fate) -> str:
    """Most reasons begin with the file's name already."""
    return f"Skipped: {fate.reason}" if str(fate.reason).startswith(fate.file) else str(fate)


def refusal(error: Exception) -> None:
    """Why nothing was added."""
    fates = error.fates if isinstance(error, library.NothingAdded) else []
    widgets.show_error(f"Nothing was added. {error}")
    _skipped([fate for fate in fates if fate.reason != str(error)])
    if len(fates) > _MOST_LINES:
        _every_file(fates)


def _sentences(fates: Sequence[library.Fate]) -> list[str]:
    """About the files of one run."""
    sentences = []
    if new := [fate.file for fate in fates if fate.outcome == "added"]:
        sentences.append(f"Added {units.listing(new, 4)} as the run {fates[0].run}.")
    if known := [fate.file for fate in fates if fate.outcome == "already here"]:
        verb = "is" if len(known) == 1 else "are"
        sentences.append(f"{units.listing(known, 4)} {verb} already here, in the run {fates[0].run}.")
    return sentences


def _every_file(fates: Sequence[library.Fate]) -> None:
    with st.expander(f"What became of each of the {len(fates):,} files"):
        rows = [
            {"File": fate.file, "Outcome": fate.outcome, "Run, or reason": fate.run or fate.reason} for fate in fates
        ]
        st.dataframe(rows, hide_index=True, alt="what became of each file")
