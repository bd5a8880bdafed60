"""The rows of a user's query as a table in which whole numbers keep every digit."""

from collections.abc import Sequence

import pandas as pd

# Beyond this a float drops digits. pandas goes through floats beside a NULL, and the browser always does.
_LARGEST_EXACT = 2**53 - 1


def from_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> pd.DataFrame:
    """The names must be unique."""
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    typed = frame.convert_dtypes()
    for name in _with_long_numbers(frame):
        typed[name] = frame[name]
    return typed


def for_screen(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(dict.fromkeys(_with_long_numbers(frame), "string"))


def _with_long_numbers(frame: pd.DataFrame) -> list[str]:
    return [
        name
        for name in frame.columns
        if any(isinstance(value, int) and abs(value) > _LARGEST_EXACT for value in frame[name])
    ]
