"""What a user's own query returns."""

from dataclasses import dataclass
from typing import Any

from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt


@dataclass(frozen=True)
class QueryResult(Answer):
    """`cut` is set when there were more rows than the limit."""

    columns: list[str]
    rows: list[tuple[Any, ...]]
    cut: Doubt | None

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]
