"""The pages, and moving between them. A link keeps the run, and sets all else."""

from typing import NamedTuple
from urllib.parse import urlencode

import streamlit as st

from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.ui import view
from ttviz_core.ui.launcher import APP_FOLDER

# The parameters that say which run is open: its name, or else its reports.
RUN_KEYS = ("run", *KIND_LABELS)
# What every link carries along.
SHARED_KEYS = (*RUN_KEYS, "rank", "arch", "experts")
# What the menu also carries between the pages of one group.
_KEYS_OF_GROUP = {
    "Speed": ("window", "after", "before", "ids", "host_ops", "merge", "file_order"),
    "Memory": ("range",),
}


class PageInfo(NamedTuple):
    """`elements` are those that the page opens with and that are slow to load, by Streamlit's names for them."""

    group: str
    title: str
    icon: str
    elements: tuple[str, ...] = ()


_TABLE = ("DataFrame",)
_CHART_AND_TABLE = ("PlotlyChart", *_TABLE)
PAGES = {
    "overview": PageInfo("", "Overview", "home"),
    "model": PageInfo("", "Model", "layers"),
    "performance": PageInfo("Speed", "Performance", "speed", _CHART_AND_TABLE),
    "stacked": PageInfo("Speed", "Stacked", "stacked_bar_chart", _CHART_AND_TABLE),
    "buffers": PageInfo("Memory", "Buffers", "memory", _CHART_AND_TABLE),
    "operations": PageInfo("Memory", "Operations", "list", _TABLE),
    "tensors": PageInfo("Memory", "Tensors", "grid_on", _TABLE),
    "graph": PageInfo("Memory", "Graph", "account_tree"),
    "npe": PageInfo("Network", "NPE", "hub"),
    "topology": PageInfo("Network", "Topology", "lan"),
    "compare": PageInfo("Changes", "Compare", "compare_arrows"),
    "history": PageInfo("Changes", "History", "timeline"),
    "reports": PageInfo("Tools", "Reports", "folder_open"),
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

_PENDING = "pending_navigation"


def path(page: str) -> str:
    return str(APP_FOLDER / "pages" / f"{page}.py")


def current_page() -> tuple[str, st.Page]:
    pages = [
        st.Page(path(name), title=info.title, url_path=name, default=name == "overview") for name, info in PAGES.items()
    ]
    # Streamlit's own menu would drop the run from the address.
    current = st.navigation(pages, position="hidden")
    return current.url_path or "overview", current


def menu(current: str) -> None:
    group = ""
    with st.sidebar.container(key="menu", gap=None):
        for name, info in PAGES.items():
            if info.group != group:
                group = info.group
                st.caption(group)
            kept = _KEYS_OF_GROUP.get(group, ()) if group == PAGES[current].group else ()
            link(name, info.title, **view.part(*kept))


def _address(parameters: dict[str, object]) -> dict[str, list[str]]:
    """Nothing is carried to another run."""
    is_other_run = any(key in parameters for key in RUN_KEYS)
    return view.encoded(parameters if is_other_run else view.part(*SHARED_KEYS) | parameters)


def request(page: str, **parameters: object) -> None:
    """For callbacks, which cannot switch pages themselves.

    On the same page and run the rest of the view stays, and a parameter of None is removed.
    """
    st.session_state[_PENDING] = (page, parameters)


def show(kind: str, number: object) -> None:
    """A callback that opens the detail of an operation, tensor, buffer or trace row."""
    page, parameter = DETAILS[kind]
    request(page, **{parameter: None if number is None else int(number)})  # type: ignore[call-overload]


def follow_request(current: str) -> None:
    page, parameters = st.session_state.pop(_PENDING, (current, {}))
    if page != current:
        st.switch_page(path(page), query_params=_address(parameters))
    if any(key in parameters for key in RUN_KEYS):
        view.replace(parameters)
    elif parameters:
        view.update(**parameters)


def shown(kind: str) -> int | None:
    """The id that the URL asks to see in detail."""
    return view.number(DETAILS[kind][1])


def link(page: str, label: str, **parameters: object) -> None:
    """`label` is Markdown. The link also works when opened in a new tab."""
    st.page_link(path(page), label=label, icon=f":material/{PAGES[page].icon}:", query_params=_address(parameters))


def href(page: str, **parameters: object) -> str:
    """The address for a link inside HTML, relative to any page of the app."""
    return f"{page}?{urlencode(_address(parameters), doseq=True)}"


def link_to(kind: str, number: int, label: str) -> None:
    page, parameter = DETAILS[kind]
    link(page, label, **{parameter: number})
