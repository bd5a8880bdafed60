"""Reads what is tracked of many traces.

Analysing a trace costs the same half second however short it is, and the runs of a series mostly differ only in their
times. So traces with the same rows share one analysis, and each brings its own times.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing

from ttviz_core.basics import progress
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import one_pass
from ttviz_core.compare.one_pass import Trace
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source

# Analyses are kept in memory up to this many rows in all.
_MOST_KEPT_ROWS = 100_000

# All that decides which rows are compared, as what, in which order and in which pass. Chips are merged by their times,
# so a trace of several has no outline.
_OUTLINE = """
    SELECT
        CASE WHEN count(DISTINCT (host, device_id)) FILTER (device_id IS NOT NULL) <= 1 THEN hash(list(
            (file_row_number, case_id, op_type, fidelity, const_eval, loop_number, call_count, trace_id, replay_id,
                kernel_ns IS NULL, isfinite(kernel_ns), time_us IS NULL)
            ORDER BY host_start_ns, file_row_number
        )) END AS outline,
        list(time_us ORDER BY file_row_number) AS times_us,
        (SELECT bool_or(cut_off_line IS NOT NULL) FROM _perf_files) AS is_cut_off
    FROM (SELECT *, _sound_kernel_ns(kernel_ns, latency_ns) / 1000 AS time_us FROM _perf_rows)"""


def traces(sources: Sequence[Source]) -> Iterator[Trace | ReportError]:
    """Each source's trace, or why it cannot be read."""
    analyses: dict[tuple[int, bool], list[Row]] = {}
    for done, source in enumerate(sources):
        progress.report(f"Reading run {done + 1:,} of {len(sources):,}", done, len(sources))
        try:
            # The steps of one run would otherwise reset the bar.
            with progress.listening(lambda *_: None), closing(Database([source], TraceOptions())) as database:
                trace = one_pass.from_rows(_rows(database, analyses))
        except ReportError as error:
            yield error
        else:
            yield trace


def _rows(database: Database, analyses: dict[tuple[int, bool], list[Row]]) -> list[Row]:
    facts = database.query(_OUTLINE).one()
    key = facts["outline"], facts["is_cut_off"]
    if key in analyses:
        # An op's ID is its line in the file.
        return [row | {"device_time_us": facts["times_us"][row["id"] - 2]} for row in analyses[key]]
    rows = database.query("FROM _tracked_ops").rows()
    if facts["outline"] is not None and sum(map(len, analyses.values())) < _MOST_KEPT_ROWS:
        analyses[key] = rows
    return rows
