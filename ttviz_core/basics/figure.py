"""A number together with how far it can be relied on."""

from dataclasses import dataclass
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer

Footing = Literal["measured", "inferred", "estimated", "lower bound", "upper bound", "unknown"]
Unit = Literal["us", "bytes", "pct", "count", "rate"]

_QUALIFIERS = {"estimated": "about ", "lower bound": "at least ", "upper bound": "up to "}


@dataclass(frozen=True, kw_only=True)
class Figure(Answer):
    """`name` is its key in JSON. `covered_pct` is the share of the run that it rests on, where that can be told."""

    name: str
    label: str
    value: float | None
    unit: Unit
    footing: Footing
    meaning: str
    covered_pct: float | None = 100

    def __post_init__(self) -> None:
        if self.value is None:
            object.__setattr__(self, "footing", "unknown")

    @property
    def amount(self) -> str:
        """The value in its unit, such as `400 KiB`."""
        if self.value is None:
            return units.UNKNOWN
        if self.unit == "rate":
            return f"{self.value:,.1f}"
        if self.unit == "count":
            return f"{self.value:,.0f}"
        return {"us": units.duration, "bytes": units.size, "pct": units.percent}[self.unit](self.value)

    def __str__(self) -> str:
        """Such as `at least 400 KiB`."""
        return _QUALIFIERS.get(self.footing, "") + self.amount

    def as_json(self) -> dict[str, Any]:
        return {"value": self.value, "footing": self.footing, "covered_pct": self.covered_pct}
