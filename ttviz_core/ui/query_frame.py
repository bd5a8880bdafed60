"""The rows of a user's query as a table in which whole numbers keep every digit."""

from collections.abc import Sequence
from datetime import timedelta

import pandas as pd

# Beyond this a float drops digits. pandas goes through floats beside a NULL, and the browser always does.
_LARGEST_EXACT = 2**53 - 1
_PLAIN_KINDS = {"empty", "boolean", "integer", "floating", "mixed-integer-float", "decimal", "string"}


def from_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    """The names must be unique. What is neither a number nor text becomes text, which any table can show."""
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    for name in columns:
        if pd.api.types.infer_dtype(frame[name]) not in _PLAIN_KINDS:
            frame[name] = pd.Series([None if value is None else _text(value) for value in frame[name]], dtype=object)
    typed = frame.convert_dtypes()
    for name in _with_long_numbers(frame):
        typed[name] = frame[name]
    return typed


def for_screen(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(dict.fromkeys(_with_long_numbers(frame), "string"))


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_text(key)}: {_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, timedelta) and value < timedelta(0):
        return f"-{-value}"
    return "NULL" if value is None else str(value)


def _with_long_numbers(frame: pd.DataFrame) -> list[str]:
    return [
        name
        for name in frame.columns
        if any(isinstance(value, int) and abs(value) > _LARGEST_EXACT for value in frame[name])
    ]
