"""Choices that change how a trace is scored. They are part of the cache key of what depends on them."""

from dataclasses import dataclass

import orjson

from ttviz_core.basics import hardware
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.engine.catalog import literal


@dataclass(frozen=True, kw_only=True)
class TraceOptions:
    """`arch` overrides the chip, `active_experts` scores sparse matmuls, and `file_order` keeps rows unsorted.

    `window` is the part of the trace that is judged and compared, in place of the pass that ttviz would find.
    """

    arch: str | None = None
    active_experts: int | None = None
    file_order: bool = False
    window: Window | None = None

    def __post_init__(self) -> None:
        if self.arch is not None:
            object.__setattr__(self, "arch", hardware.require_architecture(self.arch).name)
        if self.active_experts is not None and self.active_experts < 1:
            raise ReportError(f"The number of active experts is {self.active_experts}. Give 1 or more.")

    def as_query(self) -> str:
        arch = f"'{self.arch}'" if self.arch else "NULL"
        experts = int(self.active_experts) if self.active_experts else "NULL"
        window = literal(orjson.dumps(self.window).decode()) if self.window else "NULL"
        return (
            f"SELECT {arch}::VARCHAR AS arch, {experts}::BIGINT AS active_experts, "
            f"{bool(self.file_order)} AS file_order, {window}::VARCHAR AS chosen_window"
        )
