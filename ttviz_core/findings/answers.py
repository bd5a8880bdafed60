"""The verdict on a run, and its findings in order."""

from dataclasses import dataclass
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.basics.figure import Figure

Level = Literal["failure", "doubt", "saving", "risk", "note"]


@dataclass(frozen=True, kw_only=True)
class Place(Answer):
    """Where to look for a finding. The view `finding_places` describes the fields."""

    what: str | None
    ops: int | None
    time_us: float | None
    saving_us: float | None
    bytes_per_bank: int | None
    source: str | None
    detail: str | None
    id: int | None
    operation_id: int | None


@dataclass(frozen=True, kw_only=True)
class RankedFinding(Answer):
    """The view `findings` describes the fields."""

    position: int
    level: Level
    kind: str
    title: str
    saving_us: float | None
    saving_bytes: int | None
    evidence: str
    basis: str | None
    next_step: str
    page: str | None
    page_query: str
    places: list[Place]

    @property
    def saving(self) -> str | None:
        """Such as `up to 3 ms`."""
        if self.saving_us:
            return f"up to {units.duration(self.saving_us)}"
        if self.saving_bytes:
            return f"up to {units.size(self.saving_bytes)} of L1 per core"
        return None


@dataclass(frozen=True, kw_only=True)
class Summary(Answer):
    """`scope` says what the figures cover. A run is healthy when all of it could be judged, and only notes were found.

    `time_parts` is the time of work, gaps and the like in µs, where that says something about a warm run.
    `totals` are figures for programs only.
    """

    verdict: str
    is_healthy: bool
    scope: str
    figures: list[Figure]
    findings: list[RankedFinding]
    time_parts: dict[str, float]
    totals: list[Figure]

    def as_json(self) -> dict[str, Any]:
        figures = [*self.totals, *self.figures]
        return {
            "verdict": self.verdict,
            "is_healthy": self.is_healthy,
            "scope": self.scope,
            "figures": {figure.name: figure.value for figure in figures},
            "footings": {figure.name: figure.as_json() for figure in figures},
            "findings": to_json(self.findings),
        }
