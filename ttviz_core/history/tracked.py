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

from ttviz_core.basics import hardware, progress
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import one_pass
from ttviz_core.compare.one_pass import Trace
from ttviz_core.engine import cache, checksum, copies
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.engine.tables import Tables
from ttviz_core.history import outlines

if TYPE_CHECKING:
    import pyarrow as pa

# Most of the time goes into planning queries, which takes one core each.
_READERS = 2
# Analyses are kept in memory up to this many rows in all.
_MOST_KEPT_ROWS = 100_000
# This many traces are read at a time.
_BATCH = 100


def traces(sources: Sequence[Source]) -> Iterator[Trace | ReportError]:
    """Each source's trace, or why it cannot be read."""
    with closing(Database([], TraceOptions())) as database:
        reader, pool = _Reader(database), ThreadPoolExecutor(_READERS)
        try:
            for done, stored in enumerate(reader.store_all(sources, pool)):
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
        self._analyses: dict[tuple[int, bool, str | None], pa.Table] = {}
        self._outlines: dict[str, Row] = {}

    def store_all(self, sources: Sequence[Source], pool: ThreadPoolExecutor) -> Iterator[Path | ReportError]:
        for start in range(0, len(sources), _BATCH):
            batch = sources[start : start + _BATCH]
            self._outlines = outlines.of_short(
                self._database, (own for own in batch if not checksum.is_whole(_path(own)))
            )
            yield from pool.map(self._store_or_error, batch)

    def _store_or_error(self, source: Source) -> Path | ReportError:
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
        path = _path(source)

        def fill(scratch: Path) -> None:
            copies.restore(source.paths())
            pq.write_table(self._rows(source, scratch), scratch / path.name)
            tables.require_unchanged(source)

        cache.ensure_published([path], fill, failure=f"{source.name} could not be converted")
        cache.touch(path.parent)
        return path

    def _rows(self, source: Source, scratch: Path) -> "pa.Table":
        try:
            facts = self._outlines.get(source.fingerprint()) or outlines.of_one(self._database, source, scratch)
        except duckdb.Error:
            return _analysed(source)  # Which says what is wrong with the file.
        key = facts["outline"], facts["is_cut_off"], facts["mhz"] and hardware.arch_for_clock(facts["mhz"])
        if key in self._analyses:
            return _with_own_figures(self._analyses[key], facts)
        rows = _analysed(source)
        if facts["outline"] is not None and sum(map(len, list(self._analyses.values()))) < _MOST_KEPT_ROWS:
            self._analyses[key] = rows
        return rows


def _path(source: Source) -> Path:
    return cache.root() / cache.digest([cache.version(), source.fingerprint(), "series"]) / "series_ops.parquet"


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
