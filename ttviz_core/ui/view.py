"""The view that a page shows, which is its address and nothing else.

So a link sets the whole view, Back returns to it, and two tabs never affect each other.
"""

from collections.abc import Mapping

import streamlit as st

_DRAWN = "drawn_address"
_MAX_DIGITS = 18


def get(name: str) -> str | None:
    return st.query_params.get(name) or None


def get_all(name: str) -> list[str]:
    return [value for value in st.query_params.get_all(name) if value]


def number(name: str) -> int | None:
    return whole_number(get(name))


def whole_number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() and len(text) <= _MAX_DIGITS else None


def part(*names: str) -> dict[str, list[str]]:
    """Those of the parameters that the address has."""
    return {name: values for name in names if (values := get_all(name))}


def remember() -> None:
    """Notes the address of the page that is being drawn."""
    st.session_state[_DRAWN] = part(*st.query_params)


def update(**changes: object) -> None:
    """Changes some parameters. None removes one."""
    # A second quick click comes with the address from before the first, so the browser's is not built upon.
    replace(st.session_state.get(_DRAWN, {}) | changes)


def replace(parameters: Mapping[str, object]) -> None:
    st.query_params.from_dict(encoded(parameters))
    remember()


def encoded(parameters: Mapping[str, object]) -> dict[str, list[str]]:
    texts = {name: _texts(value) for name, value in parameters.items()}
    return {name: values for name, values in texts.items() if values}


def _texts(value: object) -> list[str]:
    if value is None or value == "":
        return []
    if isinstance(value, bool):
        return [str(value).lower()]
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [str(value)]
