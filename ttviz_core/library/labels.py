"""The labels of a run: `series`, `commit` and `date`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ttviz_core.basics.errors import ReportError
from ttviz_core.library import records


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
        return cls({name: records.tidy_name(value) for name, value in given.items() if value is not None})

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
