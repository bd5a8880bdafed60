"""Reads what is tracked of many traces.

Analysing a trace costs the same half second however short it is, and the runs of a series mostly differ only in their
times. So traces with the same rows share one analysis, and each brings its own times.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from ttviz_core.basics import progress
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import one_pass
from ttviz_core.compare.one_pass import Trace
from ttviz_core.engine import cache, copies
from ttviz_core.engine.database import Database
from ttviz_core.engine.job import Job
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.engine.tables import Tables
from ttviz_core.perf import ops_csv

if TYPE_CHECKING:
    import pyarrow as pa

# Most of the time goes into planning queries, which takes one core each.
_READERS = 2
# Analyses are kept in memory up to this many rows in all.
_MOST_KEPT_ROWS = 100_000

# All that decides which rows are compared, as what, in which order and in which pass. Chips are merged by their times,
# so a trace of several has no outline.
_OUTLINE = """
    SELECT
        CASE WHEN count(DISTINCT (host, device_id)) FILTER (device_id IS NOT NULL) <= 1 THEN hash(list(
            (file_row_number, case_id, op_type, fidelity, const_eval, loop_number, first_of_call, trace_id, replay_id,
                kernel_ns IS NULL, isfinite(kernel_ns), time_us IS NULL)
            ORDER BY host_start_ns, file_row_number
        )) END AS outline,
        list(time_us ORDER BY file_row_number) AS times_us,
        list(_whole(call_count) ORDER BY file_row_number) AS call_counts,
        (SELECT bool_or(cut_off_line IS NOT NULL) FROM read_parquet($files)) AS is_cut_off
    FROM (
        SELECT *, _sound_kernel_ns(kernel_ns, latency_ns) / 1000 AS time_us,
            min(file_row_number) OVER (PARTITION BY call_count) AS first_of_call
        FROM read_parquet($rows, file_row_number = true, hive_partitioning = false)
    )"""


def traces(sources: Sequence[Source]) -> Iterator[Trace | ReportError]:
    """Each source's trace, or why it cannot be read."""
    with closing(Database([], TraceOptions())) as database:
        reader, pool = _Reader(database), ThreadPoolExecutor(_READERS)
        try:
            for done, stored in enumerate(pool.map(reader.store_or_error, sources)):
                progress.report(f"Reading run {done + 1:,} of {len(sources):,}", done, len(sources))
                try:
                    yield stored if isinstance(stored, ReportError) else reader.read(sources[done])
                except ReportError as error:
                    yield error
        finally:
            pool.shutdown(cancel_futures=True)


class _Reader:
    """Keeps each trace's rows of `_tracked_ops` in the cache, so that a new run costs only its own reading."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._analyses: dict[tuple[int, bool], pa.Table] = {}

    def store_or_error(self, source: Source) -> Path | ReportError:
        try:
            return self._store(source)
        except ReportError as error:
            return error

    def read(self, source: Source) -> Trace:
        import pyarrow as pa
        import pyarrow.parquet as pq

        # The file may have been evicted or damaged since it was stored.
        path = self._store(source)
        with suppress(pa.ArrowException, OSError):
            return one_pass.from_rows(pq.ParquetFile(path).read().to_pylist())
        path.unlink(missing_ok=True)
        return one_pass.from_rows(_analysed(source).to_pylist())

    def _store(self, source: Source) -> Path:
        import pyarrow.parquet as pq

        tables = Tables([source], TraceOptions())
        path = cache.root() / cache.digest([cache.version(), source.fingerprint(), "series"]) / "series_ops.parquet"

        def fill(scratch: Path) -> None:
            copies.restore(source.paths())
            pq.write_table(self._rows(source, scratch), scratch / path.name)
            tables.require_unchanged(source)

        cache.ensure_published([path], fill, failure=f"{source.name} could not be converted")
        cache.touch(path.parent)
        return path

    def _rows(self, source: Source, scratch: Path) -> "pa.Table":
        def outline(cursor: duckdb.DuckDBPyConnection, _parameters: object) -> Row:
            job = Job(source, cursor, scratch)
            ops_csv.convert_rows(job)
            return job.rows(_OUTLINE, rows=job.pattern("_perf_rows"), files=job.pattern("_perf_files"))[0]

        try:
            facts = self._database.with_cursor(_OUTLINE, {}, outline)
        except duckdb.Error:
            return _analysed(source)  # Which says what is wrong with the file.
        key = facts["outline"], facts["is_cut_off"]
        if key in self._analyses:
            return _with_own_figures(self._analyses[key], facts)
        rows = _analysed(source)
        if facts["outline"] is not None and sum(map(len, list(self._analyses.values()))) < _MOST_KEPT_ROWS:
            self._analyses[key] = rows
        return rows


def _analysed(source: Source) -> "pa.Table":
    with closing(Database([source], TraceOptions())) as database:
        return database.query("FROM _tracked_ops").arrow()


def _with_own_figures(rows: "pa.Table", facts: Row) -> "pa.Table":
    import pyarrow as pa

    # An op's ID is its line in the file.
    places = [number - 2 for number in rows["id"].to_pylist()]
    for column, values in (("device_time_us", facts["times_us"]), ("call_count", facts["call_counts"])):
        own = pa.array([values[place] for place in places], rows[column].type)
        rows = rows.drop_columns(column).append_column(column, own)
    return rows
