"""The pages, and moving between them with the selection intact."""

from typing import NamedTuple

import streamlit as st

from ttviz_core.ui.launcher import APP_FOLDER


class PageInfo(NamedTuple):
    group: str
    title: str
    icon: str


PAGES = {
    "overview": PageInfo("", "Overview", "home"),
    "reports": PageInfo("", "Reports", "folder_open"),
    "performance": PageInfo("Speed", "Performance", "speed"),
    "stacked": PageInfo("Speed", "Stacked", "stacked_bar_chart"),
    "buffers": PageInfo("Memory", "Buffers", "memory"),
    "operations": PageInfo("Memory", "Operations", "list"),
    "tensors": PageInfo("Memory", "Tensors", "grid_on"),
    "graph": PageInfo("Memory", "Graph", "account_tree"),
    "npe": PageInfo("Network", "NPE", "hub"),
    "topology": PageInfo("Network", "Topology", "lan"),
    "compare": PageInfo("Changes", "Compare", "compare_arrows"),
    "history": PageInfo("Changes", "History", "timeline"),
    "sql": PageInfo("Tools", "SQL", "terminal"),
    "remote": PageInfo("Tools", "Remote", "cloud_download"),
}
# The page and URL parameter that show each kind of thing.
DETAILS = {
    "operation_id": ("operations", "op"),
    "tensor_id": ("tensors", "tensor"),
    "allocation_id": ("buffers", "buffer"),
    "id": ("performance", "row"),
}
# Widgets of the sidebar, which every link carries along.
SHARED_KEYS = ("memory", "perf", "npe", "cluster", "rank")

_PENDING = "pending_navigation"


def path(page: str) -> str:
    return str(APP_FOLDER / "pages" / f"{page}.py")


def menu() -> tuple[str, st.Page]:
    """Draws the menu. Returns the current page and its name."""
    pages = {
        name: st.Page(
            path(name), title=info.title, icon=f":material/{info.icon}:", url_path=name, default=name == "overview"
        )
        for name, info in PAGES.items()
    }
    groups: dict[str, list[st.Page]] = {}
    for name, page in pages.items():
        groups.setdefault(PAGES[name].group, []).append(page)
    current = st.navigation(groups, position="top")
    return current.url_path or "overview", current


def request(page: str, **parameters: object) -> None:
    """For callbacks, which cannot switch pages themselves. A parameter of None is removed."""
    st.session_state.update({key: parameters.pop(key) for key in SHARED_KEYS if key in parameters})
    st.session_state[_PENDING] = (page, parameters)


def show(kind: str, number: object) -> None:
    """A callback that opens the detail of an operation, tensor, buffer or trace row."""
    page, parameter = DETAILS[kind]
    request(page, **{parameter: None if number is None else int(number)})  # type: ignore[call-overload]


def follow_request(current: str) -> None:
    page, parameters = st.session_state.pop(_PENDING, (current, {}))
    if page != current:
        st.switch_page(
            path(page), query_params={name: str(value) for name, value in parameters.items() if value is not None}
        )
    for name, value in parameters.items():
        if value is None:
            st.query_params.pop(name, None)
        else:
            st.query_params[name] = str(value)


def shown(kind: str) -> int | None:
    """The id that the URL asks to see in detail."""
    text = st.query_params.get(DETAILS[kind][1], "")
    return int(text) if text.isdecimal() and len(text) < 19 else None


def link(page: str, label: str, **parameters: object) -> None:
    """`label` is Markdown. The link also works when opened in a new tab."""
    shared = {key: st.session_state.get(key) for key in SHARED_KEYS}
    values = {name: str(value) for name, value in (shared | parameters).items() if value is not None}
    st.page_link(path(page), label=label, icon=f":material/{PAGES[page].icon}:", query_params=values)


def link_to(kind: str, number: int, label: str) -> None:
    page, parameter = DETAILS[kind]
    link(page, label, **{parameter: number})
