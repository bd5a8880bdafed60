"""The icicle of the Model page, with the source beside it."""

from html import escape
from urllib.parse import parse_qsl

import streamlit as st

from ttviz_core.charts import icicle, listing
from ttviz_core.structure.answers.model import Box, ModelTree
from ttviz_core.structure.answers.source import Listing
from ttviz_core.ui import assets, navigation, view

_KEY = "model_view"


def show(tree: ModelTree, listings: list[Listing]) -> None:
    def address(box: Box) -> str:
        if box.opens is None:
            return _module_address(box.path)
        kind, number = box.opens
        # Buffers shows L1 unless told otherwise.
        return _detail_address(kind, number, kind=tree.by) if kind == "allocation_id" else _detail_address(kind, number)

    panes = f'<div><div class="steps">{_steps(tree)}</div>{icicle.html(tree, address)}</div>'
    if listings:
        source = listing.html(listings, tree, lambda number: _detail_address("operation_id", number))
        panes += f'<div><div class="steps">Source</div>{source}</div>'
    component = st.components.v2.component(
        _KEY,
        html='<div class="model"></div>',
        js=assets.read("structure/model_view.js"),
        css=assets.read("structure/model_view.css"),
    )
    component(key=_KEY, data=panes, on_follow_change=_follow)


def _steps(tree: ModelTree) -> str:
    """The way back out."""
    *outer, last = ["Model", *tree.steps]
    links = [
        f'<a href="{escape(_module_address(".".join(tree.steps[:depth])))}">{escape(name)}</a>'
        for depth, name in enumerate(outer)
    ]
    return " › ".join([*links, f"<b>{escape(last)}</b>"])


def _module_address(path: str | None) -> str:
    return navigation.href("model", module=path, **view.part("measure", "list"))


def _detail_address(of: str, number: int, /, **more: object) -> str:
    page, parameter = navigation.DETAILS[of]
    return navigation.href(page, **{parameter: number}, **more)


def _follow() -> None:
    page, _, query = str(st.session_state[_KEY].get("follow")).partition("?")
    own = {name: value for name, value in parse_qsl(query) if name not in navigation.SHARED_KEYS}
    if page == "model":
        open_module(own.get("module"))
    elif page in navigation.PAGES:
        navigation.request(page, **own)


def open_module(path: str | None) -> None:
    view.update(module=path, modules_page=None, contents_page=None)
