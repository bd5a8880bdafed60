"""Makes an answer small enough for an agent's context, and says what that left out."""

import math
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ttviz_core.basics.answer import Answer, Table

DEFAULT_ROWS = 10
_MOST_CHARS = 1500
# A list within a row, such as a finding's places, gets this share of the rows.
_INNER_SHARE = 0.3
# A reader must see all of these, however short the answer.
_NEVER_CUT = ("doubts", "notes")


class _Cutter:
    def __init__(self, rows: int) -> None:
        self._rows = max(1, rows)
        self.left_out: Counter[str] = Counter()

    def cut(self, value: object, name: str, *, is_inner: bool = False) -> Any:
        if isinstance(value, Answer):
            value = value.as_json()
        if isinstance(value, Table):
            self._count(name, len(value) - self._most(is_inner))
            shown = value.frame.head(self._most(is_inner)).astype(object)
            value = shown.where(shown.notna(), None).to_dict("records")
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            # A key that is absent is unknown, as null would say at greater length.
            known = {str(key): item for key, item in value.items() if item is not None}
            return {key: self.cut(item, f"{name}.{key}".lstrip("."), is_inner=is_inner) for key, item in known.items()}
        if isinstance(value, list | tuple):
            return self._list(value, name, is_inner)
        return self._scalar(value, name)

    def _list(self, items: list[Any] | tuple[Any, ...], name: str, is_inner: bool) -> list[Any]:
        if name.endswith(_NEVER_CUT):
            return [str(item) for item in items]
        are_rows = any(isinstance(item, Answer | Mapping) for item in items)
        most = self._most(is_inner) if are_rows else max(self._rows, DEFAULT_ROWS)
        self._count(name, len(items) - most)
        return [self.cut(item, name, is_inner=True) for item in items[:most]]

    def _scalar(self, value: object, name: str) -> object:
        if isinstance(value, float | Decimal):
            return float(f"{value:.12g}") if math.isfinite(value) else None
        if value is None or isinstance(value, int):
            return value
        text, most = str(value), _MOST_CHARS * max(1, self._rows // DEFAULT_ROWS)
        self._count(f"characters of {name}", len(text) - most)
        return text[:most]

    def _most(self, is_inner: bool) -> int:
        return math.ceil(_INNER_SHARE * self._rows) if is_inner else self._rows

    def _count(self, name: str, dropped: int) -> None:
        if dropped > 0:
            self.left_out[name] += dropped


def brief(answer: Mapping[str, object], rows: int = DEFAULT_ROWS) -> dict[str, Any]:
    """As JSON, with at most `rows` rows in each list. `left_out` counts the others, by the name of the list."""
    cutter = _Cutter(rows)
    small: dict[str, Any] = cutter.cut(answer, "")
    if cutter.left_out:
        small["left_out"] = {**cutter.left_out, "remedy": "Raise limit, or ask with sql."}
    return small
