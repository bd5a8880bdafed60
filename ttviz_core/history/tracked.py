"""One series of the history: its runs, op types, cases and level shifts."""

from dataclasses import dataclass

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database, Query

VIEWS = {"runs": "history", "op_types": "history_op_types", "cases": "history_cases", "shifts": "history_shifts"}
PEAKS = {"l1_peak": "L1 peak", "l1_small_peak": "L1_SMALL peak", "dram_peak": "DRAM peak"}


def series_names(database: Database) -> list[str]:
    """The oldest series first."""
    return database.query("SELECT series FROM _history_runs GROUP BY series ORDER BY min(date), series").column()


def rows(database: Database, view: str, series: str | None = None) -> Query:
    """One of `VIEWS`, for one series or all."""
    return database.query(f"FROM {VIEWS[view]} WHERE $series::VARCHAR IS NULL OR series = $series", series=series)


def parquet(database: Database, view: str, series: str | None = None) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(rows(database, view, series).arrow(), sink)
    return bytes(sink.getvalue())


@dataclass(frozen=True)
class Series:
    database: Database
    name: str

    def query(self, sql: str, **parameters: object) -> Query:
        return self.database.query(sql, series=self.name, **parameters)

    def runs(self) -> Query:
        """Oldest first. `short_name` stands for a run on charts and in sentences."""
        return self.query(
            """SELECT * EXCLUDE (series), coalesce(_short_commit(commit), perf_report, memory_report) AS short_name
            FROM history WHERE series = $series ORDER BY run_number"""
        )

    def run_table(self) -> Query:
        return self.runs().then(
            """SELECT run_number, _short_commit(commit) AS commit, strftime(date, '%Y-%m-%d %H:%M') AS date,
                device_time_us, l1_peak_bytes, nullif(l1_small_peak_bytes, 0) AS l1_small_peak_bytes, dram_peak_bytes,
                ops, nullif(untimed_ops, 0) AS untimed_ops, perf_report, memory_report,
                if(has_failed, 'The run failed.', problem) AS note
            FROM this ORDER BY run_number DESC"""
        )

    def shifts(self) -> list[Row]:
        """The latest first, and within a run the largest first. `name` says what shifted."""
        return self.query(
            """SELECT s.*, coalesce(c.op_type, subject) AS name, setup
            FROM history_shifts s LEFT JOIN history_cases c
                ON (c.series, c.run_number, c.case_key) = (s.series, s.run_number, s.subject)
            WHERE s.series = $series ORDER BY s.run_number DESC, abs(level_after - level_before) DESC, subject"""
        ).rows()

    def op_types(self, most: int) -> list[Row]:
        """The runs of the types that take the largest share of a run on average, the largest first."""
        return self.query(
            """WITH shares AS (
                SELECT *, device_time_us / sum(device_time_us) OVER (PARTITION BY run_number) AS share
                FROM history_op_types WHERE series = $series
            ),
            ranked AS (
                SELECT op_type, count(*) OVER () AS types,
                    row_number() OVER (ORDER BY sum(share) DESC, op_type) AS place
                FROM shares GROUP BY op_type
            )
            FROM shares JOIN ranked USING (op_type) WHERE place <= $most ORDER BY place, run_number""",
            most=most,
        ).rows()

    def cases(self, text: str = "") -> Query:
        """A row per case. Those of the latest run come first, by how much time their last shift added or saved."""
        return self.query(
            """WITH cases AS (
                SELECT case_key, any_value(op_type) AS op_type, any_value(setup) AS setup, count(*) AS runs,
                    max(run_number) AS last_run, arg_max(ops, run_number) AS calls,
                    arg_max(time_per_call_us, run_number) AS time_per_call_us
                FROM history_cases WHERE series = $series GROUP BY case_key
            ),
            last_shifts AS (
                SELECT DISTINCT ON (subject) subject AS case_key, run_number AS shifted_at_run, change_pct,
                    abs(level_after - level_before) AS size
                FROM history_shifts WHERE series = $series AND measure = 'case' ORDER BY subject, run_number DESC
            )
            SELECT op_type, setup, time_per_call_us, calls, change_pct AS last_shift_pct, shifted_at_run,
                nullif(last_run, (SELECT max(last_run) FROM cases)) AS gone_after_run, case_key
            FROM cases LEFT JOIN last_shifts USING (case_key)
            WHERE list_bool_and([contains(lower(op_type || ' ' || setup), word) FOR word IN $words])
            ORDER BY last_run DESC, size * calls DESC NULLS LAST, time_per_call_us * calls DESC NULLS LAST, case_key""",
            words=text.lower().split() or [""],
        )

    def case(self, key: str) -> list[Row]:
        return self.query(
            "FROM history_cases WHERE series = $series AND case_key = $key ORDER BY run_number", key=key
        ).rows()

    def shift_table(self) -> Query:
        """The shifts of the totals and op types in words, the latest first. Those of cases are in `cases`."""
        return self.query(
            """SELECT run_number, _short_commit(commit) AS commit,
                CASE measure WHEN 'device_time' THEN 'Total device time' WHEN 'op_type' THEN subject
                    ELSE replace(upper(measure), '_PEAK', ' peak') END AS figure,
                change_pct,
                if(is_time, level_before, NULL) AS time_before_us, if(is_time, level_after, NULL) AS time_after_us,
                if(is_time, NULL, level_before) AS memory_before_bytes,
                if(is_time, NULL, level_after) AS memory_after_bytes,
                is_confirmed, previous_run_number
            FROM (SELECT *, NOT ends_with(measure, '_peak') AS is_time FROM history_shifts)
            WHERE series = $series AND measure != 'case'
            ORDER BY run_number DESC, measure = 'op_type', NOT is_time, abs(level_after - level_before) DESC"""
        )
