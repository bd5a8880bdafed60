"""Judges one figure against the same figure in the baselines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from ttviz_core.basics import noise
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.noise import Noise
from ttviz_core.compare.answers.check import Change, ChangeKind, ChangeOutcome, CheckResult, OpTypePart
from ttviz_core.compare.answers.passes import ComparedPasses

_OUTCOMES: dict[int, ChangeOutcome] = {1: "regressed", 0: "unchanged", -1: "improved"}


@dataclass(kw_only=True)
class Tally:
    """What a check has found so far."""

    run: str
    baselines: list[str]
    compared_ops: int = 0
    passes: ComparedPasses | None = None
    added: str | None = None
    has_unsure_gain: bool = False
    changes: list[Change] = field(default_factory=list)
    parts: list[OpTypePart] = field(default_factory=list)
    blockers: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def result(self) -> CheckResult:
        return CheckResult(**vars(self))


@dataclass(frozen=True, kw_only=True)
class Rules:
    """`margin_pct` replaces the limit of totals and memory peaks, and is the least that ops and cases are allowed.

    `op_margin_pct` replaces the limit of ops and cases. `sweep` leaves added and removed ops out of the total.
    `settle` picks the earlier values that count, given all of them, their noise and the number of tests.
    """

    margin_pct: float | None = None
    op_margin_pct: float | None = None
    sweep: bool = False
    settle: Callable[[Sequence[float], Noise, int], Sequence[float]] | None = None

    def __post_init__(self) -> None:
        for margin in (self.margin_pct, self.op_margin_pct):
            if margin is not None and not 0 <= margin < math.inf:
                raise ReportError(f"The margin is {margin} %. Give 0 or more.")

    def judge(
        self,
        kind: ChangeKind,
        value: float,
        earlier: Sequence[float],
        model: Noise,
        *,
        tests: int = 1,
        least_spread: float = 0,
        **naming: Any,
    ) -> Change:
        """`tests` is how many figures like it are judged at once, and `naming` the other fields of the change."""
        if self.settle:
            earlier = self.settle(earlier, model, tests)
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
