"""A short message that waits for the page that opens next."""

import streamlit as st

from ttviz_core.ui.text import literal

_WAITING = "waiting_toast"


def say_next(text: str) -> None:
    st.session_state[_WAITING] = text


def show() -> None:
    if text := st.session_state.pop(_WAITING, None):
        st.toast(literal(text), icon=":material/check_circle:", duration="long")
