"""What runs around every page: run picker, menu, progress, and the one place that catches our errors."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from ttviz_core import library
from ttviz_core.basics import progress
from ttviz_core.basics.errors import TtvizError
from ttviz_core.ui import access, assets, navigation, run_pickers, selection, toasts, view, widgets
from ttviz_core.ui.text import literal

_QUIET_SECONDS = 0.4
_REDRAW_SECONDS = 0.4
# A Material icon here would be fetched from Google.
_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">
<path fill="#7B68D9" d="M1 9h4v6H1zM6 1h4v14H6zM11 5h4v10h-4z"/></svg>"""
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 1.4rem 2.5rem 4rem; }
[data-testid="stHeader"] { background: none; }
[data-testid="stHeader"], [data-testid="stHeader"] div { pointer-events: none; }
[data-testid="stHeader"] button { pointer-events: auto; }
[data-testid="stSidebarHeader"] { position: absolute; z-index: 1; right: 0.6rem; height: 2.2rem; }
[data-testid="stSidebarUserContent"] { padding: 2rem 0 1rem; }
.st-key-menu [data-testid="stCaptionContainer"] { margin: 0.7rem 0 0.1rem 0.5rem; }
.st-key-menu [data-testid="stCaptionContainer"] p { margin: 0; }
.st-key-menu [data-testid="stElementContainer"], .st-key-menu a { width: 100%; margin: 0; }
.st-key-menu [data-testid="stMarkdown"] div { margin-bottom: 0; }
.st-key-progress { position: fixed; z-index: 999; top: 0.5rem; right: 2.5rem; width: 24rem; }
[data-test-script-state="notRunning"] .st-key-progress { display: none; }
.st-key-answer h4 { font-size: 1.25rem; line-height: 1.3; }
[role="dialog"] h3, [role="dialog"] h4 { font-size: 1rem; }
.share-bar { display: flex; height: 1.8rem; border-radius: 0.4rem; overflow: hidden; }
.share-keys { display: flex; flex-wrap: wrap; gap: 0 1.5rem; margin-top: 0.3rem; font-size: 0.875rem; }
div:has(> .st-key-progress), div:has(> .st-key-script) { position: absolute; }
</style>"""
_SCRIPT = assets.read("history_steps.js", "chart_zoom.js", "table_scroll.js")


def main() -> None:
    if access.current().is_shared:
        # A traceback would show visitors the server's paths. It still goes to the log.
        st.set_option("client.showErrorDetails", "type")
    st.set_page_config(layout="wide", page_icon=_ICON, initial_sidebar_state=240)
    name, page = navigation.current_page()
    st.set_page_config(page_title=f"{page.title} · ttviz")
    st.html(_STYLE)
    with st.container(key="script"):
        for script in (_SCRIPT, assets.loading_early(*navigation.PAGES[name].elements)):
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    try:
        with _progress_bar():
            _sign_in()
            library.refresh_watched()
            view.remember()
            navigation.follow_request(name)
            selection.read_address()
            run_pickers.sidebar()
            navigation.menu(name)
            toasts.show()
            page.run()
    except TtvizError as error:
        widgets.show_error(error)


def _sign_in() -> None:
    """Ends the script for a visitor who has not signed in, where the operator asks for it."""
    if not access.has_sign_in():
        return
    if not st.user.is_logged_in:
        st.title("ttviz", anchor=False)
        st.markdown("This server shows its reports only to people who have signed in.")
        st.button("Sign in", type="primary", on_click=st.login)
        st.stop()
    st.sidebar.button(
        literal(f"Sign out {access.current().user}"), type="tertiary", icon=":material/logout:", on_click=st.logout
    )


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
