"""The first page, which a visitor sees while no run is open."""

import streamlit as st

from ttviz_core import library
from ttviz_core.ui import navigation, widgets
from ttviz_core.ui.library import library_view


def show() -> None:
    st.title("ttviz", anchor=False)
    widgets.headline("Why is your model slow on a Tenstorrent chip, what fills its memory, and what changed?")
    is_empty = not library.reports()
    st.markdown(
        "Open the reports of a run, or look around the demo first." if is_empty else "Choose a run in the sidebar."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        library_view.demo_button(primary=is_empty)
        navigation.link("reports", "Open your own reports")
