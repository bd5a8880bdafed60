"""A run: the chosen reports, and the model over them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ttviz_core import library, subjects
from ttviz_core.basics import units
from ttviz_core.basics.closable import Closable
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.kinds import Kind
from ttviz_core.compare.questions import CompareQuestions
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source, one_run
from ttviz_core.findings.questions import FindingsQuestions
from ttviz_core.history.questions import HistoryQuestions
from ttviz_core.ingest import detect, formats
from ttviz_core.memory import dry_capture
from ttviz_core.memory.doubts import memory_doubts
from ttviz_core.memory.questions import MemoryQuestions
from ttviz_core.noc.questions import NocQuestions
from ttviz_core.perf.doubts import trace_doubts
from ttviz_core.perf.questions import PerfQuestions
from ttviz_core.structure.questions import StructureQuestions
from ttviz_core.topology.questions import TopologyQuestions

if TYPE_CHECKING:
    from ttviz_core.compare.answers.check import CheckResult

subjects.register()


class Run(
    MemoryQuestions,
    PerfQuestions,
    StructureQuestions,
    NocQuestions,
    TopologyQuestions,
    FindingsQuestions,
    CompareQuestions,
    HistoryQuestions,
    Closable,
):
    """Immutable and safe to share between threads. Make one with `open_run`.

    Tables are converted when a query first needs them. A view whose report is absent is empty.
    """

    def __init__(self, sources: Iterable[Source], options: TraceOptions | None = None) -> None:
        self.sources = one_run(dry_capture.joined(sources))
        self.options = options or TraceOptions()
        self._database = Database(self.sources, self.options, _history_tables)

    def source(self, kind: Kind) -> Source | None:
        return next((source for source in self.sources if source.kind == kind), None)

    def require(self, role: str) -> None:
        if not self.has(role):
            raise ReportError(f"{self._database.name or 'The run'} has no {missing(role)}")

    def check(
        self,
        *baselines: "Run | str | os.PathLike[str]",
        series: str | None = None,
        margin_pct: float | None = None,
        op_margin_pct: float | None = None,
        sweep: bool = False,
    ) -> "CheckResult":
        """Whether this run regressed against baselines, each a run or a path, or against a series of the library."""
        from ttviz_core.compare import check, judge
        from ttviz_core.history import check_series

        if bool(baselines) == (series is not None):
            raise ReportError("A check needs baselines or a series. Give one of the two.")
        rules = judge.Rules(margin_pct=margin_pct, op_margin_pct=op_margin_pct, sweep=sweep)
        if series is not None:
            return check_series.against(self._database, series, rules)
        sources = [run.sources if isinstance(run, Run) else _sources_at(os.fspath(run)) for run in baselines]
        return check.against(self._database, sources, rules)

    def doubts(self) -> list[Doubt]:
        """Doubts about the data that a reader of any figure should know."""
        return [*memory_doubts(self._database), *trace_doubts(self._database)]

    def notices(self) -> list[str]:
        """The same doubts, as sentences."""
        return [str(doubt) for doubt in self.doubts()]

    def close(self) -> None:
        self._database.close()

    def __repr__(self) -> str:
        return f"<Run of {', '.join(source.name for source in self.sources) or 'nothing'}>"


def open_run(*paths: str | os.PathLike[str], options: TraceOptions | None = None) -> Run:
    """Opens files, folders, archives or library names as one run.

    A run has one memory report, or a normal and a dry (NO_DISPATCH) capture of one program, which are joined.
    Several ops CSVs are its hosts, in the order given.
    A stored run brings its settings, where `options` leaves them open.
    """
    sources: list[Source] = []
    options = options or TraceOptions()
    for path in (os.fspath(each) for each in paths):
        stored = library.stored_as(path, prefer_report=len(paths) > 1)
        sources += stored.sources() if stored else _files_at(path)
        if stored and stored.report("perf"):
            arch, experts = stored.settings.arch, stored.settings.active_experts
            options = replace(options, arch=options.arch or arch, active_experts=options.active_experts or experts)
    return Run(sources, options)


def missing(role: str) -> str:
    """Completes "The run has no …", with how to get such a file."""
    return formats.BY_ROLE[role].missing


def _history_tables() -> dict[str, Path]:
    from ttviz_core.history import store

    return store.tables()


def _sources_at(path: str) -> list[Source]:
    stored = library.stored_as(path)
    return stored.sources() if stored else _files_at(path)


def _files_at(path: str) -> list[Source]:
    search = detect.search(Path(path))
    sources = dry_capture.joined(search.sources)
    kinds = [source.kind for source in sources]
    if len(kinds) > len(set(kinds)):
        listed = units.listing([str(source.main.relative_to(search.folder)) for source in search.sources], most=12)
        raise ReportError(
            f"{path} holds several runs: {listed}. Give one of them, or run `ttviz add` to list them all."
        )
    # A damaged file beside a sound one is part of the run that was asked for; going on would hide it.
    if search.damage:
        raise search.damage[0]
    return sources
