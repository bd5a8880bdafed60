"""What a rule is given when each op of the trace stands for many in the whole model."""

import functools
from dataclasses import replace

from ttviz_core.engine.database import Query
from ttviz_core.findings.study import Study
from ttviz_core.perf import performance
from ttviz_core.perf.answers.time import OpCodeTime, TimeSplit
from ttviz_core.perf.window import ResolvedWindow
from ttviz_core.structure.whole_model.weights import Weights

_MULTIPLIED = ("device_us", "host_us", "gaps_us", "waiting_us", "traceable_us", "untimed_ops")
_BY_OP_CODE = """
    SELECT op_code, round(sum(times))::BIGINT AS ops, _steady_sum(times * device_time_us) AS total_us,
        _pct(total_us, sum(total_us) OVER ()) AS share_pct
    FROM this WHERE device_time_us > 0 GROUP BY op_code"""
_CLAIMED = """
    SELECT * EXCLUDE (times) REPLACE (times * time_us AS time_us, times * saving_us AS saving_us, times AS weight)
    FROM this"""


class WholeModelStudy(Study):
    """Rules see each op as it was recorded. Only sums and savings are multiplied."""

    def __init__(self, weights: Weights, rank: int | None = None) -> None:
        super().__init__(weights.window.database, rank)
        self._weights = weights

    @functools.cached_property
    def window(self) -> ResolvedWindow:
        return self._weights.window

    @functools.cached_property
    def split(self) -> TimeSplit:
        """Compilation happens once, however many layers there are."""
        recorded = performance.time_split(self.window)
        whole = replace(recorded, **{name: self._weights.sums[name] for name in _MULTIPLIED})
        return replace(whole, gaps_us=recorded.gaps_us) if recorded.is_cold else whole

    @functools.cached_property
    def op_codes(self) -> list[OpCodeTime]:
        sums = self._weights.joined(self.window.scores()).then(_BY_OP_CODE)
        return sums.then("SELECT *, total_us AS device_time_us FROM this ORDER BY total_us DESC, op_code").records(
            OpCodeTime
        )

    def _weighted(self, rows: Query) -> Query:
        return self._weights.joined(rows).then(_CLAIMED)
