"""What became of each file that was added, under the user's own name for it."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Literal

from ttviz_core.basics.errors import ReportError
from ttviz_core.ingest.detect import Search
from ttviz_core.library import stored_runs
from ttviz_core.library.batch import Stored
from ttviz_core.library.records import Report
from ttviz_core.library.stored_runs import StoredRun


@dataclass(frozen=True)
class Fate:
    """`run` names the run that holds the file. One that was skipped has a `reason` instead."""

    file: str
    outcome: Literal["added", "already here", "skipped"]
    run: str | None = None
    reason: str | None = None

    def __str__(self) -> str:
        if self.outcome == "added":
            return f"{self.file} was added to the run {self.run}."
        if self.outcome == "already here":
            return f"{self.file} is already here, in the run {self.run}."
        return f"{self.file} was skipped: {self.reason}"


@dataclass
class Added:
    """`runs` hold the `reports`, and come with the latest recorded first.

    `problems` are the damaged files that were passed over while others were added.
    `earlier` holds, by id, the former records of the reports that were listed already.
    """

    reports: list[Report] = field(default_factory=list)
    problems: list[ReportError] = field(default_factory=list)
    earlier: dict[str, Report] = field(default_factory=dict)
    runs: list[StoredRun] = field(default_factory=list)
    fates: list[Fate] = field(default_factory=list)


class NothingAdded(ReportError):
    """An add that gave no report. The message is the most telling reason, and `fates` has each file's own."""

    def __init__(self, message: str, fates: list[Fate]) -> None:
        super().__init__(message)
        self.fates = fates


class Ledger:
    """Follows the files of one add. `names` holds the user's name for each file or folder that has one."""

    def __init__(self) -> None:
        self.names: dict[Path, str] = {}
        self.problems: list[ReportError] = []
        self._skipped: dict[Path, Fate] = {}

    def shown(self, path: Path) -> str:
        known = next(place for place in (path, *path.parents) if place in self.names)
        return PurePosixPath(self.names[known], *path.relative_to(known).parts).as_posix()

    def note(self, search: Search, *, shown: PurePosixPath) -> None:
        """Skips what the search refused, but for files that have nothing to do with TT-NN."""
        self.names[search.folder] = shown.as_posix()
        problems, damage = set(search.problems), set(search.damage)
        for path, problem in search.refused.items():
            if problem in problems:
                self.skip(path, problem, is_damage=problem in damage)

    def skip(self, path: Path, problem: ReportError, *, is_damage: bool = True) -> ReportError:
        """Returns the problem as the user should read it."""
        problem = as_named(problem, path, self.shown(path))
        self._skipped[path] = Fate(self.shown(path), "skipped", reason=str(problem))
        if is_damage:
            self.problems.append(problem)
        return problem

    def is_skipped(self, path: Path) -> bool:
        return path in self._skipped

    def refusal(self, problem: ReportError) -> NothingAdded:
        return NothingAdded(str(problem), list(self._skipped.values()))

    def added(self, stored: list[Stored]) -> Added:
        runs = stored_runs.runs_holding(each.report for each in stored)
        run_names = {report.id: run.name for run in runs for report in run.reports}
        fates = [
            Fate(self.shown(path), "already here" if each.earlier else "added", run_names.get(each.report.id))
            for each in stored
            for role, path in each.arrived.files
            if role != "journal"
        ]
        return Added(
            reports=[each.report for each in stored],
            problems=self.problems,
            earlier={each.report.id: each.earlier for each in stored if each.earlier},
            runs=sorted(runs, key=lambda run: max(report.recorded for report in run.reports), reverse=True),
            fates=[*fates, *self._skipped.values()],
        )


def as_named(problem: ReportError, path: Path, shown: str) -> ReportError:
    """A reader names the file and the folder where it met it, which may be one of the library's own."""
    start = rf"{re.escape(path.name)}(?: in (?:{re.escape(path.parent.name)}|files))?(?=[ ,])"
    if match := re.match(start, str(problem)):
        return ReportError(shown + str(problem)[match.end() :])
    return problem
