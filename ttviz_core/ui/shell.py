"""What runs around every page: menu, report pickers, progress, and the one place that catches our errors."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from ttviz_core import progress
from ttviz_core.errors import TtvizError
from ttviz_core.ui import navigation, selection
from ttviz_core.ui.text import literal

_QUIET_SECONDS = 0.4
_REDRAW_SECONDS = 0.15
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 4.2rem 2.5rem 4rem; }
.st-key-progress { position: fixed; z-index: 999; top: 4rem; right: 2.5rem; width: 24rem; }
[data-test-script-state="notRunning"] .st-key-progress { display: none; }
div:has(> .st-key-progress) { position: absolute; }
</style>"""


def main() -> None:
    st.set_page_config(layout="wide", page_icon=":material/query_stats:", initial_sidebar_state=270)
    name, page = navigation.menu()
    st.set_page_config(page_title=f"{page.title} · ttviz")
    st.html(_STYLE)
    try:
        with _progress_bar():
            selection.sidebar()
            navigation.follow_request(name)
            page.run()
    except TtvizError as error:
        st.error(literal(error), icon=":material/error:")


@contextmanager
def _progress_bar() -> Iterator[None]:
    # Styling hides the bar when the script ends, since nothing can be drawn after `st.stop()`.
    slot = st.container(key="progress").empty()
    next_draw = time.monotonic() + _QUIET_SECONDS

    def draw(task: str, fraction: float) -> None:
        nonlocal next_draw
        if time.monotonic() >= next_draw:
            next_draw = time.monotonic() + _REDRAW_SECONDS
            slot.progress(fraction, literal(task))

    with progress.listening(draw):
        yield
