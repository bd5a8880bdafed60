"""What a rule is given, and what it gives back."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ttviz_core import units
from ttviz_core.engine.database import Database, Query
from ttviz_core.ingest.job import Row
from ttviz_core.queries import buffers, performance, scope
from ttviz_core.queries.scope import Scope
from ttviz_core.queries.window import Span, Window, resolve

Level = Literal["failure", "doubt", "saving", "risk", "note"]
# Columns of `performance.waits`. They never overlap, so an op's three times can be claimed apart.
Budget = Literal["device_time_us", "wait_us", "host_time_us"]

# Smaller savings are within what two runs of one model differ by.
WORTHWHILE_SHARE = 0.03
# About the most of a peak rate that real kernels reach.
REACHABLE_PCT = 65
# Launching and draining a kernel takes about this long, however little it does.
SHORTEST_OP_US = 3


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Time that some ops could save. `rows` has the `id`, `saving_us` and `detail` of each."""

    rows: Query
    budget: Budget
    least_us: float
    ops: int
    time_us: float
    saving_us: float
    top: Row  # the op that could save most


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A time saving is given as a `claim`, so that ranking can count each op once.

    `places` are rows of `finding_places`; a claim brings its own. A finding whose claim is mostly counted under other
    findings is dropped, unless it `stands_alone`.
    """

    level: Level
    kind: str
    title: str
    evidence: str
    next_step: str
    basis: str | None = None
    claim: Claim | None = None
    stands_alone: bool = False
    saving_bytes: int | None = None
    places: Sequence[Row] = ()
    page: str | None = None
    page_query: dict[str, object] = field(default_factory=dict)


class Subject:
    """The run under study. Where a report is absent, its queries are empty and its lists too."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def has(self, role: str) -> bool:
        return role in self.database.tables.source_by_role

    @functools.cached_property
    def span(self) -> Span:
        return resolve(self.database, Window())

    @functools.cached_property
    def split(self) -> performance.TimeSplit:
        return performance.time_split(self.span)

    @functools.cached_property
    def hosts(self) -> list[Scope]:
        return scope.hosts(self.database) if self.has("db") else []

    @functools.cached_property
    def l1_peak(self) -> tuple[Scope, Row] | None:
        """The host with the highest L1 peak, and that peak."""
        peaks = [(host, peak) for host in self.hosts if (peak := buffers.l1_peak(host)) and peak["level"]]
        return max(peaks, key=lambda found: found[1]["level"], default=None)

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
        if not self.has("ops"):
            return None
        split = self.split
        whole_us = split.device_us + {"wait_us": split.waiting_us, "host_time_us": split.host_us}.get(budget, 0)
        ops = ops or (performance.waits(self.span) if budget == "wait_us" else self.span.ops())
        rows = ops.then(
            f"""SELECT id, label, op_code, cores, available_cores, flops_pct, dram_pct, {budget} AS time_us,
                least({budget}, greatest(0, {saving})) AS saving_us, ({detail})::VARCHAR AS detail
            FROM this WHERE ({where}) AND {budget} > 0 AND saving_us > 0"""
        )
        totals = rows.then(
            """SELECT count(*) AS ops, sum(time_us) AS time_us, sum(saving_us) AS saving_us,
                first(r ORDER BY saving_us DESC, id) AS top FROM this r"""
        ).one()
        least_us = WORTHWHILE_SHARE * whole_us
        if not totals["ops"] or totals["saving_us"] < least_us:
            return None
        return Claim(rows=rows, budget=budget, least_us=least_us, **totals)

    def is_much_l1(self, size: int) -> bool:
        """Whether this many bytes per core are worth a finding."""
        peak = self.l1_peak[1] if self.l1_peak else None
        return peak is not None and size >= WORTHWHILE_SHARE * (peak["l1_capacity_bytes"] or peak["level"])

    def of_device_time(self, time_us: float) -> str:
        """Such as `116 ms of the 128 ms of device time`."""
        if time_us >= 0.9995 * self.split.device_us:
            return f"all {units.duration(time_us)} of device time"
        return f"{units.duration(time_us)} of the {units.duration(self.split.device_us)} of device time"

    def cost(self, claim: Claim, noun: str = "op") -> str:
        """Such as `12 matmuls take 3 ms of the 9 ms of device time`."""
        return f"{units.count(claim.ops, noun)} take{'s' * (claim.ops == 1)} {self.of_device_time(claim.time_us)}"


def operation_place(host: Scope, operation_id: int | None, **columns: object) -> list[Row]:
    found = host.query(
        """SELECT name AS what, source_file, source_line, rank, operation_id FROM operations
        WHERE rank = $rank AND operation_id = $id""",
        id=operation_id,
    )
    return [row | columns for row in found.rows()]
