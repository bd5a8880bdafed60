"""Download buttons, and the names of their files."""

import re
from collections.abc import Callable

import pandas as pd
import streamlit as st

from ttviz_core.ui import navigation, view

# The parameters that say which part of a run is shown.
_WINDOW_KEYS = ("rank", "window", "after", "before", "ids", "range", "op")
_MAX_NAME_CHARS = 60


def file_name(name: str, suffix: str) -> str:
    """A name for a download that says the run, what it holds, and the part of the run that is shown."""
    window = [" ".join([key, *values]) for key, values in view.part(*_WINDOW_KEYS).items()]
    parts = (re.sub(r"\W+", "-", part).strip("-")[:_MAX_NAME_CHARS] for part in [run_name(), name, *window])
    return "_".join(filter(None, parts)) + suffix


def run_name() -> str:
    """The open run, as the address names it."""
    return " ".join(name for key in navigation.RUN_KEYS for name in view.get_all(key))


def to_csv(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading quote."""

    def defuse(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    safe = frame.apply(
        lambda values: values if pd.api.types.is_numeric_dtype(values) else values.astype(object).map(defuse)
    )
    return safe.rename(columns=defuse).to_csv(index=False).encode()


def button(label: str, data: Callable[[], bytes], file_name: str, *, key: str | None = None) -> None:
    st.download_button(
        label,
        data,
        file_name,
        key=key or f"download_{file_name}",
        on_click="ignore",
        type="tertiary",
        icon=":material/download:",
    )


def csv_button(frame: Callable[[], pd.DataFrame], file_name: str) -> None:
    button("CSV", lambda: to_csv(frame()), file_name)
