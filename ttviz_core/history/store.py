"""Writes the history tables to the cache, under a key that changes with every label and file behind them."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from ttviz_core.basics import progress
from ttviz_core.basics.align import family
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine import cache
from ttviz_core.engine.catalog import pattern
from ttviz_core.engine.checksum import is_whole
from ttviz_core.engine.database import Database, connect
from ttviz_core.engine.job import Job
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.engine.tables import Tables
from ttviz_core.history import shifts
from ttviz_core.history.registration import SUBJECT
from ttviz_core.library import Report, series
from ttviz_core.library.series import SeriesEntry

_TRACKED = {"perf": ("_tracked_ops",), "memory": ("_tracked_peaks", "_tracked_state")}
_PEAK_COLUMNS = {"L1": "l1_peak_bytes", "L1_SMALL": "l1_small_peak_bytes", "DRAM": "dram_peak_bytes"}
# An outdated history is kept this long for the queries that may still be reading it.
_GRACE_SECONDS = 600

_CASES = """
    SELECT series, run_number, left(md5(family || chr(10) || setup), 12) AS case_key,
        last(min(op_code)) OVER (
            PARTITION BY series, family ORDER BY run_number, min(op_code)
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
        ) AS op_type,
        min(category) AS category, setup, count(*) AS ops, count(*) - count(device_time_us) AS untimed_ops,
        sum(device_time_us) AS device_time_us
    FROM ops JOIN traces USING (filename) JOIN families USING (op_code)
    GROUP BY series, run_number, family, setup ORDER BY series, run_number"""


def tables() -> dict[str, Path]:
    """The files of the history tables as the library is now. There are none while it has no series."""
    entries = series.entries()
    if not entries:
        return {}
    sources = {report.id: _source(report) for entry in entries for report in entry.reports}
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


def _source(report: Report) -> Source | str:
    """The report's files, or why they cannot be had."""
    try:
        return report.source()
    except ReportError as error:
        return _problem(report, error)


def _problem(report: Report, error: ReportError) -> str:
    # Every visitor of a shared server can read this, so it leaves out the server's folders.
    return str(error).replace(f"{report.base}/", "")


def _tracked(source: Source, stem: Path) -> list[str]:
    """Copies of what is tracked of one report, since converting the next may evict it.

    The originals stay cached, so a new run costs only its own conversion.
    """
    names, own = _TRACKED[source.kind], Tables([source], TraceOptions())
    paths = [path for name in names if (path := own.path(name))]
    if not all(map(is_whole, paths)):
        with closing(Database([source], TraceOptions())) as database:
            database.healing(lambda: database.convert(names))
    cache.touch(paths[0].parent)
    return [str(shutil.copyfile(path, f"{stem}{path.name}")) for path in paths]


def _write(job: Job, entries: list[SeriesEntry], sources: dict[str, Source | str]) -> None:
    runs, traces = [], []
    for done, entry in enumerate(entries):
        progress.report(f"Reading the history of {entry.series}", done, len(entries))
        place = {"series": entry.series, "run_number": entry.number}
        run: Row = place | {"commit": entry.commit, "date": entry.date}
        for report in entry.reports:
            run[f"{report.kind}_report"] = report.name
            source = sources[report.id]
            try:
                if isinstance(source, str):
                    run["problem"] = source
                elif report.kind == "perf":
                    traces.append(place | {"filename": _tracked(source, job.scratch / report.id)[0]})
                else:
                    run.update(_memory_columns(job, *_tracked(source, job.scratch / report.id)))
            except ReportError as error:
                run["problem"] = _problem(report, error)
        runs.append(run)
    job.write_rows("_history_runs", runs)
    _write_cases(job, traces)
    job.write_rows("_history_shifts", shifts.find(job))


def _memory_columns(job: Job, peaks: str, state: str) -> Iterator[tuple[str, object]]:
    found = {row["memory"]: row["bytes"] for row in job.rows("FROM read_parquet($path)", path=pattern(peaks))}
    # A report with snapshots and no buffer in some memory used none of it.
    yield from ((column, found.get(memory, 0)) for memory, column in _PEAK_COLUMNS.items() if "L1" in found)
    yield from job.rows("FROM read_parquet($path)", path=pattern(state))[0].items()


def _write_cases(job: Job, traces: list[Row]) -> None:
    if not traces:
        job.write_rows("_history_cases", [])
        return
    files = [pattern(trace["filename"]) for trace in traces]
    job.cursor.read_parquet(files, filename=True, hive_partitioning=False).create_view("ops")
    codes = [row["op_code"] for row in job.rows("SELECT DISTINCT op_code FROM ops")]
    job.cursor.execute("CREATE TABLE traces AS SELECT unnest(?, recursive := true)", [traces])
    job.cursor.execute(
        "CREATE TABLE families AS SELECT unnest(?::VARCHAR[]) AS op_code, unnest(?::VARCHAR[]) AS family",
        [codes, [family(code) for code in codes]],
    )
    job.write("_history_cases", _CASES)


def _drop_outdated(current: Path) -> None:
    for folder in current.parent.glob("history-*"):
        with suppress(OSError):
            is_idle = time.time() - folder.stat().st_mtime > _GRACE_SECONDS and not any(folder.glob(".*.tmp"))
            if folder != current and is_idle:
                shutil.rmtree(folder, ignore_errors=True)
