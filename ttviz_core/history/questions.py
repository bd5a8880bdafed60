"""What a run can be asked about the library's series, whichever reports it holds itself."""

from __future__ import annotations

from contextlib import closing
from typing import TYPE_CHECKING

from ttviz_core.basics.answer import Table
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import QueryError
from ttviz_core.engine.questions import Questions
from ttviz_core.library import series as labelled

if TYPE_CHECKING:
    from collections.abc import Iterable

    import pandas as pd

    from ttviz_core.history.answers.series import CaseTime, HistoryRows, OpTypeTime, Series
    from ttviz_core.library import Report

_RUNS = """
    SELECT *, _short_commit(commit) AS short_commit, coalesce(short_commit, run_name) AS short_name,
        coalesce(measures, []) AS comparable_peaks
    FROM history LEFT JOIN (
        SELECT series, run_number, list(measure) AS measures FROM ({peaks}) GROUP BY ALL
    ) USING (series, run_number)
    WHERE series = $series ORDER BY run_number"""
_SHIFTS = """
    SELECT s.*, coalesce(c.op_type, subject) AS name, setup
    FROM history_shifts s LEFT JOIN history_cases c
        ON (c.series, c.run_number, c.case_key) = (s.series, s.run_number, s.subject)
    WHERE s.series = $series ORDER BY s.run_number DESC, abs(level_after - level_before) DESC, subject"""
_OP_TYPES = """
    WITH shares AS (
        SELECT *, device_time_us / sum(device_time_us) OVER (PARTITION BY run_number) AS share
        FROM history_op_types WHERE series = $series
    ),
    ranked AS (
        SELECT op_type, count(*) OVER () AS types,
            row_number() OVER (ORDER BY sum(share) DESC, op_type) AS place
        FROM shares GROUP BY op_type
    )
    FROM shares JOIN ranked USING (op_type) WHERE place <= $most ORDER BY place, run_number"""
_CASES = """
    WITH cases AS (
        SELECT case_key, any_value(op_type) AS op_type, any_value(setup) AS setup, count(*) AS runs,
            max(run_number) AS last_run, arg_max(ops, run_number) AS calls,
            arg_max(time_per_call_us, run_number) AS time_per_call_us
        FROM history_cases WHERE series = $series GROUP BY case_key
    ),
    last_shifts AS (
        SELECT DISTINCT ON (subject) subject AS case_key, run_number AS shifted_at_run, change_pct,
            abs(level_after - level_before) AS size
        FROM history_shifts WHERE series = $series AND measure IN ('case', 'call')
        ORDER BY subject, run_number DESC, size DESC
    )
    SELECT op_type, setup, time_per_call_us, calls, change_pct AS last_shift_pct, shifted_at_run,
        nullif(last_run, (SELECT max(last_run) FROM cases)) AS gone_after_run, case_key
    FROM cases LEFT JOIN last_shifts USING (case_key)
    WHERE list_bool_and([contains(lower(op_type || ' ' || setup), word) FOR word IN $words])
    ORDER BY last_run DESC, size * calls DESC NULLS LAST, time_per_call_us * calls DESC NULLS LAST, case_key"""
_SHIFT_TABLE = """
    SELECT run_number, _short_commit(commit) AS commit,
        CASE measure WHEN 'device_time' THEN 'Total device time' WHEN 'op_type' THEN subject
            WHEN 'call' THEN format('{}, call {} of {}', op_type, call_number, coalesce(nullif(setup, ''), 'its case'))
            ELSE replace(upper(measure), '_PEAK', ' peak') END AS figure,
        change_pct, location,
        if(is_time, level_before, NULL) AS time_before_us, if(is_time, level_after, NULL) AS time_after_us,
        if(is_time, NULL, level_before) AS memory_before_bytes,
        if(is_time, NULL, level_after) AS memory_after_bytes,
        is_confirmed, previous_run_number
    FROM (SELECT *, NOT ends_with(measure, '_peak') AS is_time FROM history_shifts)
    LEFT JOIN (SELECT series, run_number, case_key AS subject, op_type, setup FROM history_cases)
        USING (series, run_number, subject)
    WHERE series = $series AND measure != 'case'
    ORDER BY run_number DESC, measure IN ('op_type', 'call'), NOT is_time, abs(level_after - level_before) DESC"""


class HistoryQuestions(Questions):
    def history(self) -> pd.DataFrame:
        """The runs of every series in the library, whichever reports this run holds."""
        return self._database.query("FROM history").df()

    def history_rows(self, view: str = "runs", series: str | None = None) -> HistoryRows:
        """The runs, op_types, cases or shifts of one series or of all."""
        from ttviz_core.history.answers.series import VIEWS, HistoryRows

        if view not in VIEWS:
            raise QueryError(f"The history has no {view!r}. Choose from: {', '.join(VIEWS)}.")
        if series is not None:
            labelled.require(series)
        query = f"FROM {VIEWS[view]} WHERE $series::VARCHAR IS NULL OR series = $series"
        return HistoryRows(self._database.query(query, series=series).arrow())

    def series_names(self) -> list[str]:
        """The oldest series first."""
        query = "SELECT series FROM _history_runs GROUP BY series ORDER BY min(date), series"
        return self._database.query(query).column()

    def series(self, name: str) -> Series:
        """The runs of a series, and where its figures moved to a new level."""
        from ttviz_core.history import store
        from ttviz_core.history.answers.series import LevelShift, Series, SeriesRun
        from ttviz_core.history.shifts import comparable_peaks

        ordering = labelled.ordering(name)
        with closing(store.snapshot()) as database:
            runs = database.query(_RUNS.format(peaks=comparable_peaks("_history_runs")), series=name).records(SeriesRun)
            return Series(name, runs, database.query(_SHIFTS, series=name).records(LevelShift), ordering)

    def incomplete_runs(self, reports: Iterable[Report]) -> dict[str, Doubt]:
        """Those of these reports of the library whose trace is only a part of a run of their series, by name."""
        from ttviz_core.history import completeness

        return {report.name: doubt for report, doubt in completeness.of_reports(reports)}

    def series_shifts(self, name: str) -> Table:
        """The shifts of the totals, op types and single calls, the latest first. Cases are in `series_cases`."""
        return self._database.query(_SHIFT_TABLE, series=name).table()

    def series_op_types(self, name: str, *, most: int) -> list[OpTypeTime]:
        """The runs of the types that take the largest share of a run on average, the largest first."""
        from ttviz_core.history.answers.series import OpTypeTime

        return self._database.query(_OP_TYPES, series=name, most=most).records(OpTypeTime)

    def series_cases(self, name: str, search: str = "") -> Table:
        """A row per case. Those of the latest run come first, by how much time their last shift added or saved."""
        return self._database.query(_CASES, series=name, words=search.lower().split() or [""]).table()

    def series_case(self, name: str, case_key: str) -> list[CaseTime]:
        """One case in each run that has it, oldest first."""
        from ttviz_core.history.answers.series import CaseTime

        query = "FROM history_cases WHERE series = $series AND case_key = $key ORDER BY run_number"
        return self._database.query(query, series=name, key=case_key).records(CaseTime)
