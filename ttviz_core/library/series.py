"""Labels, and how labelled reports make up the runs of a series."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.basics.errors import ReportError
from ttviz_core.library import Report
from ttviz_core.library.labels import Labelling, parse_date

_TRACKED_ROLES = ("ops", "db")


@dataclass(frozen=True)
class SeriesEntry:
    """One run of a series: a performance report, a memory report, or one of each."""

    series: str
    number: int
    reports: tuple[Report, ...]

    @property
    def commit(self) -> str | None:
        return self.reports[0].labels.get("commit")

    @property
    def date(self) -> datetime:
        return _date_of(self.reports[0])

    def name(self, kind: str) -> str | None:
        return next((report.name for report in self.reports if report.kind == kind), None)


def is_trackable(report: Report) -> bool:
    return report.files[0][0] in _TRACKED_ROLES


def label(
    reports: Iterable[Report], *, series: str | None = None, commit: str | None = None, date: str | None = None
) -> list[Report]:
    """None leaves a label as it is, and an empty text removes it. A report that joins a series undated is dated now."""
    labelling = Labelling.of(series=series, commit=commit, date=date)
    return [library.label(report, **labelling.changes(report.labels)) for report in reports]


def entries() -> list[SeriesEntry]:
    """The runs of all series, each series oldest first."""
    by_series: dict[str, list[Report]] = {}
    for report in library.reports():
        if report.labels.get("series") and is_trackable(report):
            by_series.setdefault(report.labels["series"], []).append(report)
    return [
        SeriesEntry(series, number, tuple(reports))
        for series in sorted(by_series)
        for number, reports in enumerate(_runs(by_series[series]), 1)
    ]


def require(series: str) -> list[SeriesEntry]:
    known = entries()
    if found := [entry for entry in known if entry.series == series]:
        return found
    names = list(dict.fromkeys(entry.series for entry in known))
    others = f"It has: {units.listing(names)}. " if names else ""
    raise ReportError(
        f"The library has no series named {series!r}. {others}Start one with `ttviz add PATH --series NAME`."
    )


def _date_of(report: Report) -> datetime:
    try:
        return parse_date(report.labels.get("date") or report.added)
    except ReportError:
        return parse_date(report.added)  # One mistyped label must not take the whole history down.


def _runs(reports: list[Report]) -> list[list[Report]]:
    """A memory report joins the trace with its commit and date, or failing that one with its commit."""

    def order(report: Report) -> tuple[datetime, str, str]:
        return _date_of(report), report.added, report.name

    ordered = sorted(reports, key=order)
    runs = [[report] for report in ordered if report.kind == "perf"]
    single = [report for report in ordered if report.kind == "memory"]
    for keys in (("commit", "date"), ("commit",)):
        waiting: dict[tuple[str | None, ...], list[list[Report]]] = {}
        for run in runs:
            if len(run) == 1 and any(key := tuple(map(run[0].labels.get, keys))):
                waiting.setdefault(key, []).append(run)
        unplaced, single = single, []
        for report in unplaced:
            partners = waiting.get(tuple(map(report.labels.get, keys)))
            (partners.pop(0) if partners else single).append(report)
    return sorted([*runs, *([report] for report in single)], key=lambda run: order(run[0]))
