"""The level shifts of every figure that a series tracks."""

from collections import Counter
from collections.abc import Iterator

from ttviz_core.basics.answer import Row
from ttviz_core.compare import noise
from ttviz_core.compare.captures import LEAST_RELATIVE_COVERAGE
from ttviz_core.engine import catalog
from ttviz_core.engine.job import Job
from ttviz_core.history import level_shifts


def comparable_peaks(runs: str) -> str:
    """SQL for the peaks, in a relation like `_history_runs`, that can be set against the rest of their series.

    Left out are those of failed runs, of other chips than the latest, of reports without buffers (whose DRAM peak is
    unknown), and L1 peaks with far more or fewer circular buffers than is usual.
    """
    return f"""
        SELECT series, run_number, replace(name, '_bytes', '') AS measure, value FROM (
            FROM {runs} WHERE NOT has_failed AND dram_peak_bytes IS NOT NULL
            QUALIFY coalesce(arch = arg_max(arch, run_number) OVER (PARTITION BY series), true)
        )
        UNPIVOT (value FOR name IN (l1_peak_bytes, l1_small_peak_bytes, dram_peak_bytes))
        WINDOW whole AS (PARTITION BY series)
        QUALIFY name != 'l1_peak_bytes' OR least(l1_coverage_pct, median(l1_coverage_pct) OVER whole)
            >= {LEAST_RELATIVE_COVERAGE} * greatest(l1_coverage_pct, median(l1_coverage_pct) OVER whole)"""


# Times that lack more timings than is usual in their series are left out, as they would look like gains.
_TRACKS = f"""
    WITH _history_cases AS (FROM read_parquet($cases)),
    types AS ({catalog.relations()["_history_op_types"].body}),
    times AS (
        SELECT series, run_number, 'op_type' AS measure, op_type AS subject, category, ops AS calls,
            untimed_ops AS untimed, device_time_us AS value
        FROM types
        UNION ALL
        SELECT series, run_number, 'device_time', NULL, NULL, sum(ops), sum(untimed_ops), sum(device_time_us)
        FROM types GROUP BY series, run_number
        UNION ALL
        SELECT series, run_number, 'case', case_key, category, ops, untimed_ops,
            device_time_us / nullif(ops - untimed_ops, 0)
        FROM _history_cases
    ),
    points AS (
        FROM times QUALIFY untimed <= quantile_disc(untimed, 0.5) OVER (PARTITION BY series, measure, subject)
        UNION ALL BY NAME
        ({comparable_peaks("read_parquet($runs)")})
    )
    SELECT series, measure, subject, min(category) AS category, max(calls) AS calls,
        list(run_number ORDER BY run_number) AS runs, list(value ORDER BY run_number) AS values
    FROM points WHERE value > 0 OR (value = 0 AND coalesce(calls, 0) = 0) GROUP BY series, measure, subject"""


def find(job: Job) -> Iterator[Row]:
    """The rows of `_history_shifts`, from the two other history tables in the job's folder."""
    tracks = job.rows(_TRACKS, cases=job.pattern("_history_cases"), runs=job.pattern("_history_runs"))
    peers = Counter((track["series"], track["measure"]) for track in tracks)
    for track in tracks:
        series, measure, runs = track["series"], track["measure"], track["runs"]
        for shift in level_shifts.find(track["values"], _noise(track), peers[series, measure]):
            yield {
                "series": series,
                "run_number": runs[shift.start],
                "previous_run_number": runs[shift.previous],
                "measure": measure,
                "subject": track["subject"],
                "level_before": shift.before,
                "level_after": shift.after,
                "is_confirmed": shift.is_confirmed,
            }


def _noise(track: Row) -> noise.Noise:
    if track["measure"].endswith("_peak"):
        return noise.MEMORY
    return noise.TOTAL if track["measure"] == "device_time" else noise.of_ops(track["category"], track["calls"])
