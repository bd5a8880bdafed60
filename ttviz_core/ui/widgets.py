"""What frames a page's answer: its headline, figures, warnings and side panel."""

from collections.abc import Callable, Iterable

import streamlit as st

from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import TtvizError
from ttviz_core.ui import navigation
from ttviz_core.ui.text import literal


def headline(text: str) -> None:
    """The page's answer, in a sentence or two."""
    st.markdown(f"#### {literal(text)}", anchors=False)


def figures(*items: tuple[str, str, str | None]) -> None:
    """Each item is a label, a value and a tooltip in Markdown."""
    with st.container(horizontal=True):
        for label, value, tooltip in items:
            st.metric(label, literal(value), help=tooltip, border=True)


def warnings(texts: Iterable[object]) -> None:
    """Doubts share a line, where each title opens its fact and remedy. Any other text is shown in full."""
    found = list(filter(None, texts))
    if doubts := [doubt for doubt in found if isinstance(doubt, Doubt)]:
        with st.container(horizontal=True):
            for doubt in doubts:
                with st.popover(f":orange[:material/warning:] {literal(doubt.title)}", type="tertiary"):
                    st.warning(literal(doubt), width=560)
    for text in found:
        if not isinstance(text, Doubt):
            st.warning(literal(text), icon=":material/warning:")


def show_error(error: object) -> None:
    st.error(literal(error), icon=":material/error:")


def drawer(title: str, kind: str, body: Callable[[], None]) -> None:
    """A detail panel at the right. Closing it takes its id out of the URL."""
    panel(title, body, on_close=lambda: navigation.show(kind, None))


def panel(title: str, body: Callable[[], None], *, on_close: Callable[[], None]) -> None:
    """A panel at the right. It catches our errors itself, since they do not reach the page around it."""

    @st.dialog(literal(title), width=720, position="right", on_dismiss=on_close)
    def show() -> None:
        try:
            body()
        except TtvizError as error:
            show_error(error)

    show()
