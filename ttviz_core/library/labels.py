"""The labels of a run: its place in a series, and what its author noted of it."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ttviz_core.basics.errors import ReportError
from ttviz_core.library import records

MAX_NOTE_CHARS = 500
# What each label that holds a number is, and how to write it.
_NUMBERS = {
    "pcc": "a PCC. Give a number from -1 to 1, such as 0.9987",
    "min_pcc": "a PCC. Give a number from -1 to 1, such as 0.995",
    "wall_ms": "a wall time. Give the milliseconds as a number above 0, such as 18.5",
}


def parse_number(name: str, text: str) -> float:
    """The value of the label `pcc`, `min_pcc` or `wall_ms`."""
    with suppress(ValueError):
        value = float(text)
        if 0 < value < math.inf if name == "wall_ms" else -1 <= value <= 1:
            return value
    raise ReportError(f"{text!r} is not {_NUMBERS[name]}.")


def numbers(labels: Mapping[str, str]) -> dict[str, float]:
    """The labels that hold a number. One that is not valid is left out, so that it cannot take a history down."""
    found = {}
    for name in _NUMBERS.keys() & labels.keys():
        with suppress(ReportError):
            found[name] = parse_number(name, labels[name])
    return found


def _tidy(name: str, text: str) -> str:
    if name == "note":
        if len(text) > MAX_NOTE_CHARS:
            raise ReportError(f"The note has {len(text):,} characters. Shorten it to {MAX_NOTE_CHARS}.")
        return records.one_line(text)
    if name in _NUMBERS and text.strip():
        parse_number(name, text)
    return records.tidy_name(text)


def parse_date(text: str) -> datetime:
    """In UTC, without a zone."""
    try:
        date = datetime.fromisoformat(text.strip())
        return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, OverflowError) as error:
        raise ReportError(f"{text!r} is not a date. Write it as 2025-03-31 or 2025-03-31T14:00:00+01:00.") from error


def _now() -> str:
    return datetime.now(UTC).replace(tzinfo=None).isoformat(timespec="milliseconds")


def is_stamp(date: str) -> bool:
    """Whether a date label only says when the run joined its series. A date that was given has whole seconds."""
    return "." in date


@dataclass(frozen=True)
class Labelling:
    """A change of labels. One that is not in `stated` stays as it is, and an empty one is removed."""

    stated: Mapping[str, str] = field(default_factory=dict)
    # One time for all reports that are labelled together, since a shared date makes them one run.
    now: str = field(default_factory=_now)

    @classmethod
    def of(cls, **given: str | None) -> "Labelling":
        if date := given.get("date"):
            given["date"] = parse_date(date).isoformat(timespec="seconds")
        return cls({name: _tidy(name, value) for name, value in given.items() if value is not None})

    def changes(self, labels: Mapping[str, str]) -> dict[str, str]:
        """What to set on a report with these labels. One that joins a series undated is dated now."""
        is_undated = not {**labels, **self.stated}.get("date")
        return {**self.stated, "date": self.now} if self.stated.get("series") and is_undated else dict(self.stated)

    def applied_to(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in {**labels, **self.changes(labels)}.items() if value}

    def repeats(self, labels: Mapping[str, str]) -> bool:
        """Whether a new report would get these same labels, but for a date that nobody stated."""
        names = ("series", "commit", "date") if self.stated.get("date") else ("series", "commit")
        return all(labels.get(name, "") == self.stated.get(name, "") for name in names)
