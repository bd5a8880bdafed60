"""Judges one figure against the same figure in the baselines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import level_shifts, noise
from ttviz_core.compare.noise import Noise
from ttviz_core.compare.verdict import Change, Kind, Outcome

_OUTCOMES: dict[int, Outcome] = {1: "regressed", 0: "unchanged", -1: "improved"}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """`margin_pct` replaces the limit of totals and memory peaks, and is the least that ops and cases are allowed.

    `op_margin_pct` replaces the limit of ops and cases. `sweep` leaves added and removed ops out of the total.
    `in_order` says that the baselines are a series, oldest first, so that only a figure's latest level counts.
    """

    margin_pct: float | None = None
    op_margin_pct: float | None = None
    sweep: bool = False
    in_order: bool = False

    def __post_init__(self) -> None:
        for margin in (self.margin_pct, self.op_margin_pct):
            if margin is not None and not 0 <= margin < math.inf:
                raise ReportError(f"The margin is {margin} %. Give 0 or more.")

    def judge(
        self,
        kind: Kind,
        value: float,
        earlier: Sequence[float],
        model: Noise,
        *,
        tests: int = 1,
        least_spread: float = 0,
        **naming: Any,
    ) -> Change:
        """`tests` is how many figures like it are judged at once, and `naming` the other fields of the change."""
        if self.in_order:
            earlier = level_shifts.settled(earlier, model, tests)
        level = median(earlier)
        is_part = kind in ("op", "case")
        fixed_pct = self.op_margin_pct if is_part else self.margin_pct
        if fixed_pct is None:
            spread = max(noise.spread(earlier, model, tests), least_spread)
            limit = max(model.limit(spread, len(earlier), tests), (self.margin_pct or 0) / 100)
        else:
            limit = fixed_pct / 100
        return Change(
            kind=kind,
            outcome=_OUTCOMES[model.direction(level, value, limit)],
            unit="bytes" if kind == "memory" else "us",
            baseline=level,
            value=value,
            limit_pct=100 * limit,
            **naming,
        )
