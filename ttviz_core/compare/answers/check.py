"""The outcome of a check, and its wording."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare.answers.passes import ComparedPasses

ChangeKind = Literal["total", "case", "op", "memory"]
ChangeOutcome = Literal["regressed", "improved", "unchanged"]
# Blockers that say nothing against the run itself, only that it is unlike its baselines.
_UNLIKE_RUNS = ("other_chip", "unlike_captures", "few_pairs")


def signed_percent(value: float | None) -> str:
    return "from zero" if value is None else units.signed(lambda size: f"{size:,.1f} %", round(value, 1))


@dataclass(frozen=True, kw_only=True)
class Change(Answer):
    """One figure against its baselines. `baseline` and `value` are in `unit`; `ids` are rows of the run's ops CSV.

    `location` says where in the model a time moved, such as `in layers[*].mlp.w3 (32 layers)`.
    """

    kind: ChangeKind
    name: str
    outcome: ChangeOutcome
    unit: Literal["us", "bytes"]
    baseline: float
    value: float
    limit_pct: float
    detail: str = ""
    ids: list[int] = field(default_factory=list)
    location: str | None = None

    @property
    def change_pct(self) -> float | None:
        if self.baseline:
            return 100 * (self.value / self.baseline - 1)
        return None if self.value else 0

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"change_pct": self.change_pct}

    def worded(self, amount: float) -> str:
        return units.duration(amount) if self.unit == "us" else units.size(amount)

    @property
    def title(self) -> str:
        if not self.ids:
            return self.name
        which = f"ID {self.ids[0]}"
        if self.kind == "case":
            which = f"{units.count(len(self.ids), 'call')}, the worst at {which}"
        return " ".join(filter(None, (f"{self.name} ({which})", self.location)))

    def clause(self) -> str:
        verb = "rose" if self.value > self.baseline else "fell"
        where = f", {self.location}" if self.location and not self.ids else ""
        return (
            f"{self.title} {verb} from {self.worded(self.baseline)} to {self.worded(self.value)} "
            f"({signed_percent(self.change_pct)}){where}"
        )


@dataclass(frozen=True, kw_only=True)
class OpTypePart(Answer):
    """How much one op type adds to the change in total device time, against the last baseline."""

    op_type: str
    delta_us: float
    added_ids: list[int]
    removed_ops: int


@dataclass(frozen=True, kw_only=True)
class CheckResult(Answer):
    """`changes` has every total and memory peak, and the ops and cases that moved, largest move first.

    `blockers` are reasons why the run cannot pass, whatever its figures. `notes` do not affect the result.
    `passes` and `added` are against the last baseline.
    `has_unsure_gain` when lost rows or times may explain a lower total.
    """

    run: str
    baselines: list[str]
    compared_ops: int
    changes: list[Change]
    parts: list[OpTypePart]
    blockers: list[Doubt]
    notes: list[str]
    passes: ComparedPasses | None = None
    added: str | None = None
    has_unsure_gain: bool = False

    @property
    def doubts(self) -> list[str]:
        """The blockers, as sentences."""
        return [str(doubt) for doubt in self.blockers]

    @property
    def unchanged(self) -> list[Change]:
        return [change for change in self.changes if change.outcome == "unchanged"]

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.outcome == "regressed"]

    @property
    def improvements(self) -> list[Change]:
        return [change for change in self.changes if change.outcome == "improved"]

    @property
    def status(self) -> Literal["regressed", "incomplete", "passed"]:
        if self.regressions:
            return "regressed"
        return "incomplete" if self.blockers else "passed"

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    def headline(self) -> str:
        passes = self.passes.sentence() if self.passes else None
        return " ".join(filter(None, (self._outcome(), self.added, passes)))

    def _outcome(self) -> str:
        against = self.baselines[0] if len(self.baselines) == 1 else units.count(len(self.baselines), "baseline")
        if self.regressions:
            gains = [f" Even so, {change.clause()}." for change in self.improvements if change.kind == "total"]
            return f"{self.run} regressed against {against}: {self._gist(self.regressions)}.{''.join(gains[:1])}"
        if self.blockers and all(doubt.kind in _UNLIKE_RUNS for doubt in self.blockers):
            title = self.blockers[0].title
            return f"{self.run} cannot pass against {against}: {title[0].lower()}{title[1:]}."
        if self.doubts:
            return f"{self.run} is incomplete, so it cannot pass against {against}."
        if self.improvements:
            return f"{self.run} passes against {against}, and improved: {self._gist(self.improvements)}."
        if self.has_unsure_gain:
            return f"{self.run} passes against {against}. Its total is lower, but lost rows or times may be why."
        return f"{self.run} passes against {against}: nothing moved beyond its limit."

    def as_dict(self) -> dict[str, Any]:
        return self.as_json()

    def as_json(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "passed": self.passed,
            "headline": self.headline(),
            "run": self.run,
            "baselines": self.baselines,
            "compared_ops": self.compared_ops,
            "passes": to_json(self.passes),
            "regressions": to_json(self.regressions),
            "improvements": to_json(self.improvements),
            "unchanged": to_json(self.unchanged),
            "parts": to_json(self.parts),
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
            if top.delta_us / (named[0].value - named[0].baseline) > 0.5:
                clauses[0] += f", most of it in {top.op_type}"
        if more := len(changes) - len(named):
            clauses.append(f"{units.count(more, 'more figure')} did too")
        return "; ".join(clauses)
