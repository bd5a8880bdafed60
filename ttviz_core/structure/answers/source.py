"""Source code with its costs."""

from dataclasses import dataclass

from ttviz_core.basics.answer import Answer


@dataclass(frozen=True)
class SourceLine(Answer):
    """The figures count all that the chosen module ran from this line. `operation_id` is the first of that.

    `peak_bytes` is the most L1 in use meanwhile, and `held_bytes` its share of the chosen memory's peak.
    """

    number: int
    text: str
    device_time_us: float | None = None
    peak_bytes: int | None = None
    held_bytes: int | None = None
    operation_id: int | None = None


@dataclass(frozen=True)
class Listing(Answer):
    """One function. Lines far from any call may be left out."""

    source_file: str
    function: str
    is_caller: bool
    lines: list[SourceLine]
