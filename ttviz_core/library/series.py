"""The runs of each series, in the order that a person would put them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from typing import Literal

from ttviz_core.basics import units
from ttviz_core.basics.errors import ReportError
from ttviz_core.library import names, run_changes, stored_runs
from ttviz_core.library.labels import Labelling, is_stamp, parse_date
from ttviz_core.library.records import Report
from ttviz_core.library.stored_runs import StoredRun
from ttviz_core.library.stored_runs import is_trackable as is_trackable

Rule = Literal["given", "added", "recorded", "date in name", "name"]
RULES: dict[Rule, str] = {
    "given": "the dates given",
    "added": "when they were added",
    "recorded": "when they were recorded",
    "date in name": "the dates in their names",
    "name": "their names",
}
_CHOOSABLE: tuple[Rule, ...] = ("recorded", "date in name", "name")


@dataclass(frozen=True)
class SeriesEntry:
    """One run of a series. `ordered_by` is the rule that gave it its place."""

    series: str
    number: int
    run: StoredRun
    date: datetime
    ordered_by: Rule

    @property
    def reports(self) -> tuple[Report, ...]:
        """Its performance report, its memory report, or both in that order."""
        return tuple(own for own in reversed(self.run.reports) if is_trackable(own) and own != self.run.dry_capture)

    @property
    def commit(self) -> str | None:
        return self.run.labels.get("commit")

    def name(self, kind: str) -> str | None:
        return next((report.name for report in self.reports if report.kind == kind), None)


def label(reports: Iterable[Report], **labels: str | None) -> list[Report]:
    """None leaves a label as it is, and an empty text removes it. A run that joins a series undated is dated now."""
    return run_changes.label_reports(list(reports), Labelling.of(**labels))


def entries() -> list[SeriesEntry]:
    """The runs of all series, each series oldest first."""
    by_series: dict[str, list[StoredRun]] = {}
    for run in stored_runs.runs():
        if run.labels.get("series") and any(map(is_trackable, run.reports)):
            by_series.setdefault(run.labels["series"], []).append(run)
    return [
        SeriesEntry(series, number, place.run, place.date, place.rule)
        for series in sorted(by_series)
        for number, place in enumerate(_as_chosen(series, by_series[series]), 1)
    ]


def require(series: str) -> list[SeriesEntry]:
    known = entries()
    if found := [entry for entry in known if entry.series == series]:
        return found
    listed = list(dict.fromkeys(entry.series for entry in known))
    others = f"It has: {units.listing(listed)}. " if listed else ""
    raise ReportError(
        f"The library has no series named {series!r}. {others}Start one with `ttviz add PATH --series NAME`."
    )


def ordering(series: str) -> str:
    """A sentence on which rules gave the series its order."""
    used = {entry.ordered_by for entry in require(series)}
    return f"Runs are ordered by {' and by '.join(words for rule, words in RULES.items() if rule in used)}."


def chosen_rule(series: str) -> Rule | None:
    """The rule that `reorder` set, while it fits all runs."""
    return _chosen(series, [entry.run for entry in require(series)])


def possible_rules(series: str) -> list[Rule]:
    """Those that can order all runs of the series."""
    runs = [entry.run for entry in require(series)]
    return [rule for rule in _CHOOSABLE if _fits(rule, runs)]


def reorder(series: str, rule: Rule | None) -> None:
    """Orders a series by one rule, whatever its date labels say. None goes back to those."""
    if rule and rule not in possible_rules(series):
        raise ReportError(f"The runs of {series!r} cannot all be ordered by {RULES[rule]}. Give them dates instead.")
    reports = [report for entry in require(series) for report in entry.run.reports]
    run_changes.label_reports(reports, Labelling({_order_label(series): rule or ""}))


def losses(runs: Iterable[StoredRun], **labels: str) -> list[str]:
    """A sentence for each run that would leave its series, or lose a label that it was given, by these labels."""
    stated = Labelling.of(**labels).stated
    sentences = []
    for run in runs:
        lost = [
            f"its {name} {old} {f'becomes {new}' if new else 'is erased'}"
            for name, new in stated.items()
            if (old := run.labels.get(name, new)) != new and not (name == "date" and is_stamp(old))
        ]
        if lost:
            sentences.append(f"{run.name}: {', '.join(lost)}.")
    return sentences


def _order_label(series: str) -> str:
    """It names the series, so that a run which moves to another does not reorder that one."""
    return f"order of {series}"


def _chosen(series: str, runs: list[StoredRun]) -> Rule | None:
    stated = {run.labels.get(_order_label(series)) for run in runs}
    return next((rule for rule in _CHOOSABLE if rule in stated and _fits(rule, runs)), None)


def _fits(rule: Rule, runs: list[StoredRun]) -> bool:
    return rule == "name" or all(map(_DATE_OF[rule], runs))


@dataclass(frozen=True)
class _Place:
    run: StoredRun
    date: datetime
    rule: Rule


def _as_chosen(series: str, runs: list[StoredRun]) -> list[_Place]:
    places, rule = _in_order(runs), _chosen(series, runs)
    if rule is None:
        return places
    places.sort(key=lambda place: names.natural_key(place.run.name))
    if rule == "name":
        return [_Place(place.run, place.date, rule) for place in places]
    dated = [_Place(place.run, _DATE_OF[rule](place.run) or place.date, rule) for place in places]
    return sorted(dated, key=lambda place: place.date)


def _in_order(runs: list[StoredRun]) -> list[_Place]:
    """By date label. Runs that joined the series at one moment, or have no date, are ordered among themselves."""
    dated = [(date, run) for run in runs if (date := _labelled_date(run))]
    undated = [run for run in runs if not _labelled_date(run)]
    places = _among_themselves(undated, parse_date(max(run.added for run in undated))) if undated else []
    keyed = [(place.date, place) for place in places]
    dated.sort(key=lambda pair: (pair[0], pair[1].added, names.natural_key(pair[1].name)))
    for date, pairs in groupby(dated, key=lambda pair: pair[0]):
        together = [run for _, run in pairs]
        if not is_stamp(together[0].labels["date"]):
            places = [_Place(run, date, "given") for run in together]
        elif len(together) == 1:
            places = [_Place(together[0], date, "added")]
        else:
            places = _among_themselves(together, date)
        keyed += [(date, place) for place in places]
    return [place for _, place in sorted(keyed, key=lambda pair: pair[0])]


def _among_themselves(runs: list[StoredRun], otherwise: datetime) -> list[_Place]:
    """By the first kind of date that every one of them has, and else by name."""
    runs = sorted(runs, key=lambda run: names.natural_key(run.name))
    for rule, date_of in _DATE_OF.items():
        places = [_Place(run, date, rule) for run in runs if (date := date_of(run))]
        if len(places) == len(runs) and (len(runs) == 1 or len({place.date for place in places}) > 1):
            return sorted(places, key=lambda place: place.date)
    return [_Place(run, otherwise, "name") for run in runs]


def _labelled_date(run: StoredRun) -> datetime | None:
    try:
        return parse_date(run.labels["date"]) if "date" in run.labels else None
    except ReportError:
        return None  # One mistyped label must not take the whole history down.


def _recorded(run: StoredRun) -> datetime | None:
    """Only a memory report states it. One that does not is listed with its file's time, which any copy changes."""
    report = run.report("memory")
    if report is None:
        return None
    try:
        modified = datetime.fromtimestamp(report.source().main.stat().st_mtime, UTC)
        return None if report.recorded == modified.isoformat(timespec="seconds") else parse_date(report.recorded)
    except ReportError:
        return None


def _date_in_name(run: StoredRun) -> datetime | None:
    texts = (run.name, *(text for report in run.reports for text in (report.name, report.main)))
    return next(filter(None, map(names.date_in, texts)), None)


_DATE_OF: dict[Rule, Callable[[StoredRun], datetime | None]] = {"recorded": _recorded, "date in name": _date_in_name}
