"""What a rule gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Query
from ttviz_core.findings.answers import Level
from ttviz_core.perf.answers.configs import MatmulConfigs

# Columns of `performance.waits`. They never overlap, so an op's three times can be claimed apart.
Budget = Literal["device_time_us", "wait_us", "host_time_us"]

# Smaller savings are within what two runs of one model differ by.
WORTHWHILE_SHARE = 0.03
# A kind of op with more than this share of device time is always mentioned.
LARGE_SHARE_PCT = 20


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Time that some ops could save. `rows` has the `id`, `saving_us` and `detail` of each."""

    rows: Query
    budget: Budget
    least_us: float
    ops: int
    ids: list[int]
    time_us: float
    saving_us: float
    top: Row  # the op that could save most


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
