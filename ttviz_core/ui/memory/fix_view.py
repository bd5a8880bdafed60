"""The edits that `ttviz fix` proposes, with their patch to download."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.memory.answers.fix import Fix
from ttviz_core.ui import controls, widgets
from ttviz_core.ui.text import literal

_FILE_NAME = "fix.patch"


def of(run: Run, rank: int) -> Fix | None:
    """None unless it has edits."""
    fix = run.fix(rank) if run.has_editable_source(rank) else None
    return fix if fix and fix.edits else None


def show(fix: Fix) -> bool:
    """Returns whether the user wants the edits in the what-if."""
    with st.container(border=True):
        _edits(fix)
        with st.container(horizontal=True, vertical_alignment="center"):
            _download(fix, key="patch")
            is_tried = controls.toggle("Try these edits in the what-if", key="try_fix")
        _how_to_apply(fix)
        with st.expander("The patch"):
            st.code(fix.patch, language="diff")
        # The what-if shows the doubts of its own replay.
        widgets.warnings(() if is_tried else fix.doubts)
    return is_tried


def show_briefly(fix: Fix) -> None:
    """Two buttons, for the account of a failure."""
    _download(fix, key="patch_of_failure")
    with st.popover("See the patch", icon=":material/difference:"):
        _edits(fix)
        _how_to_apply(fix)
        st.code(fix.patch, language="diff")
        for doubt in fix.doubts:
            st.caption(literal(doubt))


def _edits(fix: Fix) -> None:
    lines = (*(edit.sentence() for edit in fix.edits), *fix.advice)
    st.markdown(f"**{literal(fix.sentence())}**\n" + "".join(f"\n- {literal(line)}" for line in lines))


def _download(fix: Fix, *, key: str) -> None:
    st.download_button(
        "Download the patch",
        fix.patch.encode(),
        _FILE_NAME,
        "text/x-diff",
        key=key,
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )


def _how_to_apply(fix: Fix) -> None:
    folder = fix.folder or "the folder where the model ran"
    notes = " ".join(map(literal, fix.notes()))
    st.caption(f"Apply it in {literal(folder)} with `patch -p1 < {_FILE_NAME}`. {notes}")
