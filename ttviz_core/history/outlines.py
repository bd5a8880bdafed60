"""A trace's outline, which is equal for traces that differ only in their times, and those times."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import duckdb

from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.database import Database
from ttviz_core.engine.job import Job
from ttviz_core.engine.source import Source
from ttviz_core.ingest import text_file
from ttviz_core.perf import ops_csv
from ttviz_core.perf.trace_setup import MHZ

# A larger file takes longer to read than its queries take to plan, so it gains little from sharing them.
_MOST_SHORT_BYTES = 1 << 20

# All that decides which rows are compared, as what, in which order and in which pass. Chips are merged by their times,
# so a trace of several has no outline. The clock tells the chip of a trace that does not name it.
# `$starts` has the first row of each trace.
_OUTLINES = f"""
    SELECT
        CASE WHEN count(DISTINCT (host, device_id)) FILTER (device_id IS NOT NULL) <= 1 THEN hash(list(
            (place, case_id, op_type, fidelity, const_eval, loop_number, first_of_call, trace_id, replay_id,
                location, arch, kernel_ns IS NULL, isfinite(kernel_ns), time_us IS NULL)
            ORDER BY host_start_ns, place
        )) END AS outline,
        {MHZ} AS mhz,
        list(time_us ORDER BY place) AS times_us,
        list(_whole(call_count) ORDER BY place) AS call_counts,
        (SELECT bool_or(cut_off_line IS NOT NULL) FROM read_parquet($files)) AS is_cut_off
    FROM (
        SELECT *, file_row_number - start AS place, _sound_kernel_ns(kernel_ns, latency_ns) / 1000 AS time_us,
            min(file_row_number - start) OVER (PARTITION BY start, call_count) AS first_of_call
        FROM read_parquet($rows, file_row_number = true, hive_partitioning = false)
        ASOF JOIN (SELECT unnest($starts::BIGINT[]) AS start) ON file_row_number >= start
    )
    GROUP BY start ORDER BY start"""


class _Short(NamedTuple):
    """`state` is the source's fingerprint, from before it was read."""

    state: str
    header: bytes
    body: bytes


def of_one(database: Database, source: Source, scratch: Path) -> Row:
    return _query(database, source, scratch, [0], allow_tidying=True)[0]


def of_short(database: Database, sources: Iterable[Source]) -> dict[str, Row]:
    """By fingerprint. Short files with one header are read as one, since planning the queries is most of their cost.

    Files that are odd in any way are left out, to be read alone.
    """
    by_header: dict[bytes, list[_Short]] = {}
    for short in _short_files(sources):
        by_header.setdefault(short.header, []).append(short)
    found: dict[str, Row] = {}
    for alike in by_header.values():
        if len(alike) > 1:
            with suppress(ReportError, duckdb.Error, OSError), tempfile.TemporaryDirectory() as scratch:
                found |= _together(database, alike, Path(scratch))
    return found


def _short_files(sources: Iterable[Source]) -> Iterator[_Short]:
    for source in sources:
        is_alone = len(source.paths("ops")) == 1 and not source.paths("op_messages")
        with suppress(OSError):
            if is_alone and source.main.stat().st_size <= _MOST_SHORT_BYTES and text_file.is_plain(source.main):
                state = source.fingerprint()
                header, _, body = source.main.read_bytes().partition(b"\n")
                if body.endswith(b"\n") and body.count(b"\r") == body.count(b"\r\n"):
                    yield _Short(state, header, body)


def _together(database: Database, files: Sequence[_Short], scratch: Path) -> dict[str, Row]:
    path = scratch / "joined.csv"
    path.write_bytes(b"".join([files[0].header, b"\n", *(file.body for file in files)]))
    lines = [file.body.count(b"\n") for file in files]
    joined = Source("perf", "The series", (("ops", path),))
    rows = _query(database, joined, scratch, [0, *accumulate(lines[:-1])], allow_tidying=False)
    # Rows belong to their files only if each line was one row.
    if [len(row["times_us"]) for row in rows] != lines:
        return {}
    return {file.state: row for file, row in zip(files, rows, strict=True)}


def _query(database: Database, source: Source, scratch: Path, starts: list[int], *, allow_tidying: bool) -> list[Row]:
    """Tidying judges a file's numbers as a whole, so it must not see several as one."""

    def read(cursor: duckdb.DuckDBPyConnection, _parameters: object) -> list[Row]:
        job = Job(source, cursor, scratch)
        if not ops_csv.write_rows(job) and not allow_tidying:
            return []
        return job.rows(_OUTLINES, rows=job.pattern("_perf_rows"), files=job.pattern("_perf_files"), starts=starts)

    return database.with_cursor(_OUTLINES, {}, read)
