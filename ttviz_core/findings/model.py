"""What a rule gives back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ttviz_core.basics.answer import Row
from ttviz_core.findings.answers import Level
from ttviz_core.perf.answers.configs import MatmulConfigs

# Columns of `performance.waits`. They never overlap, so an op's three times can be claimed apart.
Budget = Literal["device_time_us", "wait_us", "host_time_us"]

# Smaller savings are within what two runs of one model differ by.
WORTHWHILE_SHARE = 0.03
# A kind of op with more than this share of device time is always mentioned.
LARGE_SHARE_PCT = 20


def total(rows: Iterable[Row], column: str) -> float:
    """The same in whatever order the rows come."""
    return round(math.fsum(row[column] for row in rows), 6)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Time that some ops could save. Each of the `rows` stands for `weight` calls, and has the times of them all."""

    rows: list[Row]
    budget: Budget
    least_us: float

    @cached_property
    def ops(self) -> int:
        return round(total(self.rows, "weight"))

    @cached_property
    def ids(self) -> list[int]:
        return [row["id"] for row in self.rows]

    @cached_property
    def time_us(self) -> float:
        return total(self.rows, "time_us")

    @cached_property
    def saving_us(self) -> float:
        return total(self.rows, "saving_us")

    @cached_property
    def top(self) -> Row:
        """The op that could save most, with the times of one call."""
        top = max(self.rows, key=lambda row: (row["saving_us"], -row["id"]))
        return top | {name: top[name] / top["weight"] for name in ("time_us", "saving_us")}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A time saving is given as a `claim`, so that ranking can count each op once.

    `places` are rows of `finding_places`; a claim brings its own. A finding whose claim is mostly counted under other
    findings is dropped, unless it `stands_alone`. Ranking sets the `location` of a claim.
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
    location: str | None = None
    configs: MatmulConfigs | None = None
    page: str | None = None
    page_query: dict[str, object] = field(default_factory=dict)
