"""What rules about time are given."""

import functools
import re

from ttviz_core.basics import units
from ttviz_core.basics.window import Window
from ttviz_core.engine.database import Database, Query
from ttviz_core.findings.model import WORTHWHILE_SHARE, Budget, Claim
from ttviz_core.perf import passes, performance, sweeps
from ttviz_core.perf.answers.passes import Passes
from ttviz_core.perf.answers.sweeps import Sweep
from ttviz_core.perf.answers.time import OpCodeTime, TimeSplit
from ttviz_core.perf.window import ResolvedWindow, resolve

# Launching and draining a kernel takes about this long, however little it does.
SHORTEST_OP_US = 3


class TimeStudy:
    database: Database
    # Ops that a pattern would rewrite. Advice on tuning them as they are would be wasted.
    rewritten_ids: frozenset[int] = frozenset()

    @functools.cached_property
    def window(self) -> ResolvedWindow:
        """Speed is judged on one warm pass."""
        return resolve(self.database, Window(one_pass=True))

    @functools.cached_property
    def passes(self) -> Passes:
        return passes.describe(self.database)

    @functools.cached_property
    def split(self) -> TimeSplit:
        return performance.time_split(self.window)

    @functools.cached_property
    def op_codes(self) -> list[OpCodeTime]:
        return performance.by_op_code(self.window) if self.database.has("ops") else []

    @functools.cached_property
    def sweeps(self) -> list[Sweep]:
        return sweeps.find(self.database)

    def spends_time_in(self, pattern: str) -> bool:
        """Whether ops whose code matches take enough time for a finding. Asking costs no query."""
        return (
            sum(kind.share_pct for kind in self.op_codes if re.search(pattern, kind.op_code)) >= 100 * WORTHWHILE_SHARE
        )

    def claim(
        self,
        where: str,
        saving: str,
        *,
        budget: Budget = "device_time_us",
        detail: str = "NULL",
        ops: Query | None = None,
    ) -> Claim | None:
        """The saving of the ops that pass `where`, or None if it is too small to mention.

        All three are SQL on the columns of `perf_ops`, or of `ops` if given. No op can save more than its `budget`.
        """
        if not self.database.has("ops"):
            return None
        split = self.split
        whole_us = (split.device_us or 0) + {"wait_us": split.waiting_us or 0, "host_time_us": split.host_us}.get(
            budget, 0
        )
        ops = ops or (performance.waits(self.window) if budget == "wait_us" else self.window.ops())
        saved = ops.then(
            f"""SELECT id, label, op_code, case_id, module, rank, operation_id, {budget} AS time_us,
                least({budget}, greatest(0, {saving})) AS saving_us, ({detail})::VARCHAR AS detail, 1::DOUBLE AS weight
            FROM this WHERE ({where}) AND {budget} > 0 AND saving_us > 0"""
        )
        left_out = self._trial_ids | self.rewritten_ids if budget == "device_time_us" else self._trial_ids
        rows = [row for row in self._weighted(saved).rows() if row["id"] not in left_out]
        claim = Claim(rows=rows, budget=budget, least_us=WORTHWHILE_SHARE * whole_us)
        return claim if rows and claim.saving_us >= claim.least_us else None

    @functools.cached_property
    def _trial_ids(self) -> frozenset[int]:
        """The calls of a sweep are trials, and not a model's ops."""
        return frozenset(op_id for sweep in self.sweeps for op_id in sweep.ids)

    def _weighted(self, rows: Query) -> Query:
        """The rows of a claim, with the times of as many calls as each op stands for."""
        return rows

    def of_device_time(self, time_us: float) -> str:
        """Such as `116 ms of the 128 ms of device time`."""
        if self.split.device_us and time_us >= 0.9995 * self.split.device_us:
            return f"all {units.duration(time_us)} of device time"
        return f"{units.duration(time_us)} of the {units.duration(self.split.device_us)} of device time"

    def cost(self, claim: Claim, noun: str = "op") -> str:
        """Such as `12 matmuls take 3 ms of the 9 ms of device time`."""
        verb = "takes" if claim.ops == 1 else "take"
        return f"{units.count(claim.ops, noun)} {verb} {self.of_device_time(claim.time_us)}"
