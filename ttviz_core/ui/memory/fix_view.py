"""The edits that `ttviz fix` proposes, with their patch to download."""

import streamlit as st

from ttviz_core.memory.answers.fix import Fix
from ttviz_core.ui import controls, widgets
from ttviz_core.ui.text import literal

_FILE_NAME = "fix.patch"


def show(fix: Fix) -> bool:
    """Returns whether the user wants the edits in the what-if."""
    is_tried = False
    with st.container(border=True):
        lines = (*(edit.sentence() for edit in fix.edits), *fix.advice)
        st.markdown(f"**{literal(fix.sentence())}**\n" + "".join(f"\n- {literal(line)}" for line in lines))
        if fix.edits:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.download_button(
                    "Download the patch",
                    fix.patch.encode(),
                    _FILE_NAME,
                    "text/x-diff",
                    type="primary",
                    icon=":material/download:",
                    on_click="ignore",
                )
                is_tried = controls.toggle("Try these edits in the what-if", key="try_fix")
            folder = fix.folder or "the folder where the model ran"
            notes = " ".join(map(literal, fix.notes()))
            st.caption(f"Apply it in {literal(folder)} with `patch -p1 < {_FILE_NAME}`. {notes}")
            with st.expander("The patch"):
                st.code(fix.patch, language="diff")
        widgets.warnings(() if is_tried else fix.doubts)
    return is_tried
