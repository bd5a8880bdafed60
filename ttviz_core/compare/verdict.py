"""The outcome of a check, and its wording."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from ttviz_core.basics import units

Kind = Literal["total", "case", "op", "memory"]
Outcome = Literal["regressed", "improved", "unchanged"]


def signed_percent(value: float | None) -> str:
    return "from zero" if value is None else units.signed(lambda size: f"{size:,.1f} %", round(value, 1))


@dataclass(frozen=True, kw_only=True)
class Change:
    """One figure against its baselines. `baseline` and `value` are in `unit`; `ids` are rows of the run's ops CSV."""

    kind: Kind
    name: str
    outcome: Outcome
    unit: Literal["us", "bytes"]
    baseline: float
    value: float
    limit_pct: float
    detail: str = ""
    ids: list[int] = field(default_factory=list)

    @property
    def change_pct(self) -> float | None:
        return 100 * (self.value / self.baseline - 1) if self.baseline else None if self.value else 0

    def worded(self, amount: float) -> str:
        return units.duration(amount) if self.unit == "us" else units.size(amount)

    @property
    def title(self) -> str:
        if self.kind == "case":
            return f"{self.name} ({units.count(len(self.ids), 'call')}, the worst at ID {self.ids[0]})"
        return f"{self.name} (ID {self.ids[0]})" if self.ids else self.name

    def clause(self) -> str:
        verb = "rose" if self.value > self.baseline else "fell"
        return (
            f"{self.title} {verb} from {self.worded(self.baseline)} to {self.worded(self.value)} "
            f"({signed_percent(self.change_pct)})"
        )


@dataclass(frozen=True, kw_only=True)
class Part:
    """How much one op type adds to the change in total device time, against the last baseline."""

    op_type: str
    delta_us: float
    added_ids: list[int]
    removed_ops: int


@dataclass(kw_only=True)
class Verdict:
    """`changes` has every total and memory peak, and the ops and cases that moved, largest move first.

    `doubts` are reasons why the run cannot pass, whatever its figures. `notes` do not affect the result.
    """

    run: str
    baselines: list[str]
    compared_ops: int = 0
    changes: list[Change] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.outcome == "regressed"]

    @property
    def improvements(self) -> list[Change]:
        return [change for change in self.changes if change.outcome == "improved"]

    @property
    def status(self) -> Literal["regressed", "incomplete", "passed"]:
        return "regressed" if self.regressions else "incomplete" if self.doubts else "passed"

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def headline(self) -> str:
        against = self.baselines[0] if len(self.baselines) == 1 else units.count(len(self.baselines), "baseline")
        if self.regressions:
            gains = [f" Even so, {change.clause()}." for change in self.improvements if change.kind == "total"]
            return f"{self.run} regressed against {against}: {self._gist(self.regressions)}.{''.join(gains[:1])}"
        if self.doubts:
            return f"{self.run} is incomplete, so it cannot pass against {against}."
        if self.improvements:
            return f"{self.run} passes against {against}, and improved: {self._gist(self.improvements)}."
        return f"{self.run} passes against {against}: nothing moved beyond its limit."

    def as_dict(self) -> dict[str, object]:
        def rows(changes: list[Change]) -> list[dict[str, object]]:
            return [asdict(change) | {"change_pct": change.change_pct} for change in changes]

        return {
            "status": self.status,
            "passed": self.passed,
            "headline": self.headline(),
            "run": self.run,
            "baselines": self.baselines,
            "compared_ops": self.compared_ops,
            "regressions": rows(self.regressions),
            "improvements": rows(self.improvements),
            "unchanged": rows([change for change in self.changes if change.outcome == "unchanged"]),
            "parts": [asdict(part) for part in self.parts],
            "doubts": self.doubts,
            "notes": self.notes,
        }

    def _gist(self, changes: list[Change]) -> str:
        """The first total, op and memory peak, and a count of the rest."""
        groups = (("total",), ("case", "op"), ("memory",))
        named = [first for kinds in groups if (first := next((c for c in changes if c.kind in kinds), None))]
        clauses = [change.clause() for change in named]
        if named[0].kind == "total" and len(self.parts) > 1:
            top = self.parts[0]
            clauses[0] += f", most of it in {top.op_type}" * (top.delta_us / (named[0].value - named[0].baseline) > 0.5)
        more = [units.count(len(changes) - len(named), "more figure") + " did too"] * (len(changes) > len(named))
        return "; ".join([*clauses, *more])
