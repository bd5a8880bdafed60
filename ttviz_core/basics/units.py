"""Numbers as people read them."""

import math
from collections.abc import Callable

UNKNOWN = "unknown"


def size(count: float | None) -> str:
    if count is None or math.isnan(count):
        return UNKNOWN
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if abs(count) >= scale:
            digits = 1 if unit == "KiB" else 2
            return f"{count / scale:,.{digits}f}".rstrip("0").rstrip(".") + f" {unit}"
    return f"{count:,.0f} B"


def duration(microseconds: float | None) -> str:
    if microseconds is None or math.isnan(microseconds):
        return UNKNOWN
    for unit, scale in (("s", 1e6), ("ms", 1e3)):
        if abs(microseconds) >= scale:
            return f"{_three_figures(microseconds / scale)} {unit}"
    return f"{_three_figures(microseconds)} µs"


def percent(value: float | None) -> str:
    if value is None or math.isnan(value):
        return UNKNOWN
    if 0 < value < 0.05:
        return "under 0.1 %"
    return f"{value:.1f} %" if 0 < abs(value) < 10 or 99 < value < 100 else f"{value:,.0f} %"


def signed(unit: Callable[[float], str], value: float) -> str:
    """A change, such as `+3 ms`."""
    return f"{'+' if value > 0 else '−' if value < 0 else ''}{unit(abs(value))}"


def bank(memory: str) -> str:
    """What the sizes of a memory are given per."""
    return "core" if memory.startswith("L1") else "bank"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: list[object] | list[str] | list[int], most: int = 8) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def _three_figures(value: float) -> str:
    digits = 0 if abs(value) >= 100 or value == 0 else 1 if abs(value) >= 10 else 2
    return f"{value:,.{digits}f}"
