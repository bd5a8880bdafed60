"""Writes the history tables to the cache, under a key that changes with every label and file behind them."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from ttviz_core.basics import progress
from ttviz_core.basics.align import family
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare.one_pass import Trace
from ttviz_core.engine import cache
from ttviz_core.engine.catalog import pattern
from ttviz_core.engine.checksum import is_whole
from ttviz_core.engine.database import Database, connect
from ttviz_core.engine.job import Job
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.engine.tables import Tables
from ttviz_core.history import completeness, ledger, shifts, tracked
from ttviz_core.history.registration import SUBJECT
from ttviz_core.library import Report, series
from ttviz_core.library.series import SeriesEntry

if TYPE_CHECKING:
    import pyarrow as pa

_TRACKED = ("_tracked_peaks", "_tracked_state")
_PEAK_COLUMNS = {"L1": "l1_peak_bytes", "L1_SMALL": "l1_small_peak_bytes", "DRAM": "dram_peak_bytes"}
# An outdated history is kept this long for the queries that may still be reading it.
_GRACE_SECONDS = 600

_CASES = """
    SELECT series, run_number, case_key,
        last(min(op_code)) OVER (
            PARTITION BY series, family ORDER BY run_number, min(op_code)
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
        ) AS op_type,
        min(category) AS category, setup, count(*) AS ops, count(*) - count(device_time_us) AS untimed_ops,
        sum(device_time_us) AS device_time_us
    FROM calls WHERE is_of_pass
    GROUP BY series, run_number, family, setup, case_key ORDER BY series, run_number"""
_CALLS = "CREATE VIEW calls AS SELECT *, left(md5(family || chr(10) || setup), 12) AS case_key FROM ops"


def tables() -> dict[str, Path]:
    """The files of the history tables as the library is now. There are none while it has no series."""
    entries = series.entries()
    if not entries:
        return {}
    sources = {report.id: _source(entry, report) for entry in entries for report in entry.reports}
    states = [source.fingerprint() if isinstance(source, Source) else source for source in sources.values()]
    folder = cache.root() / f"history-{cache.digest([cache.version(), entries, states])}"
    paths = {name: folder / f"{name}.parquet" for name in SUBJECT.supplied}

    def fill(scratch: Path) -> None:
        with connect() as connection:
            _write(Job(Source("perf", "The history", ()), connection, scratch), entries, sources)
        _drop_outdated(folder)

    cache.ensure_published(list(paths.values()), fill, failure="The history could not be written")
    cache.touch(folder)
    return paths


def snapshot() -> Database:
    """The history views as they are now, for several queries that must agree with each other."""
    paths = tables()
    return Database([], TraceOptions(), lambda: paths)


def _source(entry: SeriesEntry, report: Report) -> Source | str:
    """The report's files, or why they cannot be had."""
    try:
        return entry.run.source(report)
    except ReportError as error:
        return _problem(report, error)


def _problem(report: Report, error: ReportError) -> str:
    # Every visitor of a shared server can read this, so it leaves out the server's folders.
    return str(error).replace(f"{report.base}/", "")


def _tracked(source: Source, stem: Path) -> list[str]:
    """Copies of what is tracked of a memory report, since converting the next may evict it.

    The originals stay cached, so a new run costs only its own conversion.
    """
    names, own = _TRACKED, Tables([source], TraceOptions())
    paths = [path for name in names if (path := own.path(name))]
    if not all(map(is_whole, paths)):
        with closing(Database([source], TraceOptions())) as database:
            database.healing(lambda: database.convert(names))
    cache.touch(paths[0].parent)
    return [str(shutil.copyfile(path, f"{stem}{path.name}")) for path in paths]


def _write(job: Job, entries: list[SeriesEntry], sources: dict[str, Source | str]) -> None:
    runs, calls = [], [_calls({"series": "", "run_number": 0}, Trace([[]], []))]
    for _, group in groupby(entries, key=lambda entry: entry.series):
        members, traced = list(group), []
        for entry, noted in zip(members, ledger.noted(members), strict=True):
            run: Row = {"series": entry.series, "run_number": entry.number, "commit": entry.commit, "date": entry.date}
            run.update(noted, run_name=entry.run.name)
            runs.append(run)
            for report in entry.reports:
                run[f"{report.kind}_report"] = report.name
                source = sources[report.id]
                if isinstance(source, str):
                    run["problem"] = source
                elif report.kind == "perf":
                    traced.append((run, report, source))
                else:
                    progress.report(f"Reading the history of {entry.series}", len(runs) - 1, len(entries))
                    try:
                        run.update(_memory_columns(job, *_tracked(source, job.scratch / report.id)))
                    except ReportError as error:
                        run["problem"] = _problem(report, error)
        calls += _read_traces(traced)
    job.write_rows("_history_runs", runs)
    _write_cases(job, calls)
    job.write_rows("_history_shifts", shifts.find(job))


def _read_traces(traced: list[tuple[Row, Report, Source]]) -> Iterator["pa.Table"]:
    """The calls of each run of one series. What its trace says of the run as a whole goes into the run's row."""
    readable: list[Row] = []

    def traces() -> Iterator[Trace]:
        found = tracked.traces([source for _, _, source in traced])
        for (run, report, _), trace in zip(traced, found, strict=True):
            if isinstance(trace, ReportError):
                run["problem"] = _problem(report, trace)
            else:
                readable.append(run)
                yield trace

    gains = ledger.Gains()
    for place, reviewed in enumerate(completeness.review(traces())):
        run, trace = readable[place], reviewed.trace
        run.update(passes=len(trace.passes), may_be_layers=trace.may_be_layers, spread=trace.spread, chip=trace.chip)
        run.update(incomplete=reviewed.doubt and str(reviewed.doubt), stretch=reviewed.stretch)
        run.update(gains.of(run, trace))
        yield _calls(run, trace)


def _calls(run: Row, trace: Trace) -> "pa.Table":
    """The ops of one pass, and those whose calls are tracked singly: of every repeat, if these may be layers."""
    import pyarrow as pa

    rows = [(op, True, not trace.may_be_layers) for op in trace.ops]
    if trace.may_be_layers:
        rows += [(op, False, True) for op in trace.every_pass()]
    ops = [op for op, _, _ in rows]
    return pa.table(
        {
            "series": pa.array([run["series"]] * len(ops), pa.string()),
            "run_number": pa.array([run["run_number"]] * len(ops), pa.int32()),
            "position": pa.array(range(len(ops)), pa.int32()),
            "op_code": pa.array([op.op_code for op in ops], pa.string()),
            "family": pa.array([family(op.op_code) for op in ops], pa.string()),
            "category": pa.array([op.category for op in ops], pa.string()),
            "module": pa.array([op.module for op in ops], pa.string()),
            "setup": pa.array([op.setup for op in ops], pa.string()),
            "device_time_us": pa.array([op.device_time_us for op in ops], pa.float64()),
            "rounding_us": pa.array([op.rounding_us for op in ops], pa.float64()),
            "spread": pa.array([op.spread for op in ops], pa.float64()),
            "is_of_pass": pa.array([is_of_pass for _, is_of_pass, _ in rows], pa.bool_()),
            "is_tracked_singly": pa.array([is_single for _, _, is_single in rows], pa.bool_()),
        }
    )


def _memory_columns(job: Job, peaks: str, state: str) -> Iterator[tuple[str, object]]:
    found = {row["memory"]: row["bytes"] for row in job.rows("FROM read_parquet($path)", path=pattern(peaks))}
    # A report with snapshots and no buffer in some memory used none of it.
    yield from ((column, found.get(memory, 0)) for memory, column in _PEAK_COLUMNS.items() if "L1" in found)
    yield from job.rows("FROM read_parquet($path)", path=pattern(state))[0].items()


def _write_cases(job: Job, calls: list["pa.Table"]) -> None:
    import pyarrow as pa

    job.cursor.register("ops", pa.concat_tables(calls))
    job.cursor.execute(_CALLS)
    job.write("_history_cases", _CASES)


def _drop_outdated(current: Path) -> None:
    for folder in current.parent.glob("history-*"):
        with suppress(OSError):
            is_idle = time.time() - folder.stat().st_mtime > _GRACE_SECONDS and not any(folder.glob(".*.tmp"))
            if folder != current and is_idle:
                shutil.rmtree(folder, ignore_errors=True)
