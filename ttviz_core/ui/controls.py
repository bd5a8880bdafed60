"""Inputs that show a parameter of the address and write to it. A value that does not fit the run is ignored.

Streamlit's own `bind` is not used, since it keeps values in the session, where they outlive their run.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ttviz_core.ui import view
from ttviz_core.ui.text import literal

T = TypeVar("T")

_GENERATIONS = "control_generations"
_MAX_CHIP_CHARS = 60
# While a group of folded controls is drawn: the text for each that is not at its default, by parameter.
_active: ContextVar[dict[str, str] | None] = ContextVar("active", default=None)


def _showing(name: str, value: object, default: object, on_change: Callable[[Any], None] | None = None) -> Any:
    """The arguments that make a widget show `value`."""
    generations: dict[str, int] = st.session_state.setdefault(_GENERATIONS, {})
    key = _key(name, generations)
    # A browser keeps the old value of a widget that is out of sight, and would send it back as a change.
    if st.session_state.get(key, value) != value:
        generations[name] = generations.get(name, 0) + 1
        key = _key(name, generations)
    st.session_state[key] = value

    def changed() -> None:
        new = st.session_state[key]
        if on_change:
            on_change(new)
        else:
            view.update(**{name: None if new == default else new})

    return {"key": key, "on_change": changed}


def _key(name: str, generations: dict[str, int]) -> str:
    return f"{name}-{generations[name]}" if name in generations else name


def _note(name: str, text: str, is_set: object) -> None:
    if is_set and (active := _active.get()) is not None:
        active[name] = text


def _among(options: Iterable[T], texts: list[str]) -> list[T]:
    by_text = {str(option): option for option in options}
    return [by_text[text] for text in dict.fromkeys(texts) if text in by_text]


def _one_of(options: Iterable[T], name: str, default: Any) -> Any:
    return next(reversed(_among(options, view.get_all(name))), default)


def select(
    label: str, options: Iterable[T], *, key: str, on_change: Callable[[T], None] | None = None, **look: Any
) -> T:
    """One of many options, the first by default. `on_change` takes the new value, and writes the address itself."""
    listed = list(options)
    value = _one_of(listed, key, listed[0])
    st.selectbox(label, listed, **_showing(key, value, listed[0], on_change), **look)
    _note(key, f"{label}: {value}", value != listed[0])
    return value


def optional(
    label: str,
    options: Iterable[T],
    *,
    key: str,
    default: T | None = None,
    on_change: Callable[[T | None], None] | None = None,
    **look: Any,
) -> T | None:
    """One of many options, or none."""
    listed = list(options)
    value = _one_of(listed, key, default)
    st.selectbox(label, listed, None, **_showing(key, value, default, on_change), **look)
    _note(key, f"{label}: {value}", value != default)
    return value


def choice(label: str, options: Sequence[str], *, key: str, **look: Any) -> str:
    """One of a few options, the first by default. With only one, there is nothing to draw."""
    value = _one_of(options, key, options[0])
    if len(options) > 1:
        st.segmented_control(label, options, required=True, **_showing(key, value, options[0]), **look)
    return value


def pill(label: str, options: Sequence[str], *, key: str, **look: Any) -> str | None:
    """One of a few options, or none."""
    value = _one_of(options, key, None)
    st.pills(label, options, **_showing(key, value, None), **look)
    return value


def pills(label: str, options: Sequence[str], *, key: str, **look: Any) -> list[str]:
    """Any of a few options."""
    values = _among(options, view.get_all(key))
    st.pills(label, options, selection_mode="multi", **_showing(key, values, []), **look)
    return values


def several(label: str, options: Iterable[T], *, key: str, **look: Any) -> list[T]:
    """Any of many options."""
    listed = list(options)
    values = _among(listed, view.get_all(key))
    st.multiselect(label, listed, **_showing(key, values, []), **look)
    _note(key, f"{label}: {', '.join(map(look.get('format_func', str), values))}", values)
    return values


def toggle(label: str, default: bool = False, *, key: str, **look: Any) -> bool:
    value = {"true": True, "false": False}.get((view.get(key) or "").lower(), default)
    st.toggle(label, **_showing(key, value, default), **look)
    _note(key, label if value else f"{label}: off", value != default)
    return value


def text(label: str, *, key: str, **look: Any) -> str:
    value = view.get(key) or ""
    st.text_input(label, **_showing(key, value, ""), **look)
    _note(key, f"{label}: {value}", value)
    return value


def search(placeholder: str, *, key: str, label: str = "Search", is_labelled: bool = True) -> str:
    visibility = "visible" if is_labelled else "collapsed"
    return text(
        label, key=key, placeholder=placeholder, label_visibility=visibility, icon=":material/search:", width=290
    )


def text_area(label: str, default: str = "", *, key: str, **look: Any) -> str:
    value = view.get(key) or default
    st.text_area(label, **_showing(key, value, None), **look)
    return value


def number(
    label: str,
    least: int,
    most: int,
    *,
    key: str,
    default: int | None = None,
    on_change: Callable[[int | None], None] | None = None,
    **look: Any,
) -> int | None:
    """A whole number, or none."""
    value = view.number(key)
    if value is None or not least <= value <= most:
        value = default
    st.number_input(label, least, most, None, **_showing(key, value, default, on_change), **look)
    _note(key, f"{label}: {value}", value != default)
    return value


def slider(label: str, least: int, most: int, default: int, *, key: str, **look: Any) -> int:
    value = view.number(key)
    if value is None or not least <= value <= most:
        value = default
    st.slider(label, least, most, **_showing(key, value, default), **look)
    _note(key, f"{label}: {value}", value != default)
    return value


def span(label: str, least: int, most: int, *, key: str, **look: Any) -> tuple[int, int]:
    """A range, the whole by default. One that reaches past the ends is cut to them."""
    value = (least, most)
    ends = sorted(end for end in map(view.whole_number, view.get_all(key)) if end is not None)
    if len(ends) == 2 and ends[0] <= most and ends[1] >= least:
        value = (max(least, ends[0]), min(most, ends[1]))
    if most > least:
        st.slider(label, least, most, **_showing(key, value, (least, most)), **look)
    _note(key, f"{label}: {value[0]:,} to {value[1]:,}", value != (least, most))
    return value


def tabs(names: Sequence[str], *, key: str) -> tuple[str, DeltaGenerator]:
    """Only the open tab is returned, so the others cost nothing."""
    name = _one_of(names, key, names[0])
    return name, st.tabs(names, **_showing(key, name, names[0]))[names.index(name)]


@contextmanager
def folded(label: str = "Filters", icon: str = "filter_list") -> Iterator[None]:
    """Folds controls away. Each one that is set stays in sight, as a button that clears it."""
    active: dict[str, str] = {}
    token = _active.set(active)
    try:
        with st.popover(label, icon=f":material/{icon}:"):
            yield
    finally:
        _active.reset(token)
    for name, shown in active.items():
        clear_button(shown, name)


def clear_button(shown: str, *names: str) -> None:
    """Shows what is set, and takes these parameters out of the address when pressed."""
    if len(shown) > _MAX_CHIP_CHARS:
        shown = f"{shown[: _MAX_CHIP_CHARS - 1]}…"
    st.button(
        literal(shown),
        icon=":material/close:",
        icon_position="right",
        key=f"clear_{names[0]}",
        on_click=view.update,
        kwargs=dict.fromkeys(names),
    )
