"""The level shifts of every figure that a series tracks."""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import median

from ttviz_core.basics import module_paths, noise
from ttviz_core.basics.answer import Row
from ttviz_core.compare.captures import LEAST_RELATIVE_COVERAGE
from ttviz_core.engine import catalog
from ttviz_core.engine.job import Job
from ttviz_core.history import level_shifts

# The profiler corrupts an odd timing in healthy runs too.
_MOST_UNTIMED_SHARE = 0.02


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


# Incomplete traces, and times that lack more timings than is usual in their series, are left out, as they would look
# like gains. A call is known by its number, so it is followed only through runs that call its case equally often.
_TRACKS = f"""
    WITH _history_cases AS (FROM read_parquet($cases)),
    types AS ({catalog.relations()["_history_op_types"].body}),
    whole AS (
        SELECT series, run_number, stretch, spread AS run_spread FROM read_parquet($runs) WHERE incomplete IS NULL
    ),
    times AS (
        SELECT series, run_number, 'op_type' AS measure, op_type AS subject, category, ops AS calls,
            untimed_ops AS untimed, device_time_us AS value, NULL::DOUBLE AS spread, NULL::BIGINT[] AS call
        FROM types
        UNION ALL
        SELECT series, run_number, 'device_time', NULL, NULL, sum(ops), sum(untimed_ops), sum(device_time_us),
            NULL, NULL
        FROM types GROUP BY series, run_number
        UNION ALL
        SELECT series, run_number, 'case', case_key, min(category), count(*), count(*) - count(device_time_us),
            avg(device_time_us), median(spread), NULL
        FROM calls WHERE is_of_pass GROUP BY series, run_number, case_key
        UNION ALL
        SELECT series, run_number, 'call', case_key, category, 1, 0, device_time_us, spread,
            [row_number() OVER (own ORDER BY position), count(*) OVER own]
        FROM calls WHERE is_tracked_singly
        WINDOW own AS (PARTITION BY series, run_number, case_key) QUALIFY count(*) OVER own > 1
    ),
    points AS (
        FROM times JOIN whole USING (series, run_number) WINDOW track AS (PARTITION BY series, measure, subject)
        QUALIFY untimed <= quantile_disc(untimed, 0.5) OVER track
            AND untimed <= min(untimed) OVER track + {_MOST_UNTIMED_SHARE} * calls
        UNION ALL BY NAME
        ({comparable_peaks("read_parquet($runs)")})
    )
    SELECT series, measure, subject, call[1] AS call_number, min(category) AS category, max(calls) AS calls,
        coalesce(median(coalesce(spread, run_spread)), 0) AS spread,
        list(run_number ORDER BY run_number) AS runs, list(value ORDER BY run_number) AS values
    FROM points WHERE value > 0 OR (value = 0 AND coalesce(calls, 0) = 0)
    GROUP BY series, measure, subject, call, stretch ORDER BY measure = 'call'"""
_MODULE_TIMES = """
    SELECT run_number, module, sum(device_time_us ORDER BY position) AS time_us,
        count(*) - count(device_time_us) AS untimed
    FROM calls WHERE is_of_pass AND series = $series AND run_number IN ($before, $after) GROUP BY ALL ORDER BY ALL"""

_ROUNDING = "SELECT series, 2 * max(rounding_us) AS between_runs_us FROM calls GROUP BY series"
# The errors of many rounded times mostly cancel out. This leaves room for equal ops, whose errors do not.
_ROUNDING_DEVIATIONS = 4


def find(job: Job) -> Iterator[Row]:
    """The rows of `_history_shifts`, from the two other history tables in the job's folder and its view `calls`."""
    tracks = job.rows(_TRACKS, cases=job.pattern("_history_cases"), runs=job.pattern("_history_runs"))
    peers = Counter((track["series"], track["measure"]) for track in tracks)
    pass_us = {track["series"]: median(track["values"]) for track in tracks if track["measure"] == "device_time"}
    rounding_us = {row["series"]: row["between_runs_us"] for row in job.rows(_ROUNDING)}
    shifted_cases = set()
    for track in tracks:
        series, measure, runs = track["series"], track["measure"], track["runs"]
        model = _noise(track, pass_us.get(series, 0)).rounded(rounding_us.get(series, 0) * _rounded_times(track))
        for shift in level_shifts.find(track["values"], model, peers[series, measure]):
            place = series, track["subject"], runs[shift.start]
            if measure == "case":
                shifted_cases.add(place)
            elif measure == "call" and place in shifted_cases:
                continue
            is_total = measure == "device_time"
            yield {
                "series": series,
                "run_number": runs[shift.start],
                "previous_run_number": runs[shift.previous],
                "measure": measure,
                "subject": track["subject"],
                "level_before": shift.before,
                "level_after": shift.after,
                "is_confirmed": shift.is_confirmed,
                "call_number": track["call_number"],
                "location": _location(job, series, runs[shift.previous], runs[shift.start]) if is_total else None,
            }


def _location(job: Job, series: str, before: int, after: int) -> str | None:
    """Where in the model the time moved between two runs. Unknown unless both have the same modules."""
    rows = job.rows(_MODULE_TIMES, series=series, before=before, after=after)

    def modules(run: int) -> set[str]:
        return {module_paths.folded(row["module"] or "") for row in rows if row["run_number"] == run}

    if modules(before) != modules(after):
        return None
    untimed = {row["module"] for row in rows if row["untimed"]}
    return module_paths.location(
        (row["module"], row["time_us"] if row["run_number"] == after else -row["time_us"])
        for row in rows
        if row["module"] not in untimed
    )


def _rounded_times(track: Row) -> float:
    """How many times' worth of rounding the figure can hold."""
    if track["measure"] in ("device_time", "op_type"):
        return min(float(track["calls"]), _ROUNDING_DEVIATIONS * math.sqrt(track["calls"]))
    return 1 if track["measure"] in ("case", "call") else 0


def _noise(track: Row, pass_us: float) -> noise.Noise:
    if track["measure"].endswith("_peak"):
        return noise.MEMORY
    if track["measure"] == "device_time":
        return noise.TOTAL.with_spread(track["spread"])
    # The figure of a case is its time per call.
    least = noise.least_that_matters(pass_us) / (track["calls"] if track["measure"] == "case" else 1)
    return noise.of_ops(track["category"], track["calls"]).with_spread(track["spread"]).ignoring(least)
