"""The verdict on a run, and its findings in order."""

from dataclasses import dataclass
from typing import Any, Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.basics.figure import Figure
from ttviz_core.memory.answers.usage import Peak
from ttviz_core.perf.answers.configs import MatmulConfigs
from ttviz_core.structure.answers.whole_model import WholeModel

Level = Literal["failure", "doubt", "saving", "risk", "note"]
OP_ADVICE_OPENING = "At ID "
# The kind of the finding that leads when a trace is a benchmark.
SWEEP_TRACE = "sweep_trace"


@dataclass(frozen=True, kw_only=True)
class Place(Answer):
    """Where to look for a finding. The view `finding_places` describes the fields."""

    what: str | None
    module: str | None
    layers: int | None
    ops: int | None
    time_us: float | None
    saving_us: float | None
    bytes_per_bank: int | None
    source: str | None
    detail: str | None
    id: int | None
    rank: int | None
    operation_id: int | None


@dataclass(frozen=True, kw_only=True)
class RankedFinding(Answer):
    """The view `findings` describes the fields. `configs` are for the matmul that its next step speaks of."""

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
    location: str | None
    places: list[Place]
    configs: MatmulConfigs | None = None

    @property
    def is_about_waits(self) -> bool:
        """The times of its places are the waits before those ops, not what the ops took."""
        return self.kind in ("cold_run", "dispatch_gaps", "stalls", "traced_gaps", "replay_gaps")

    @property
    def is_sweep(self) -> bool:
        """Its places are the configs that were timed."""
        return self.kind in ("sweep", SWEEP_TRACE)

    @property
    def quotes_op_advice(self) -> bool:
        """Its next step is the advice of its largest ops, which need not fit the others."""
        return self.next_step.startswith(OP_ADVICE_OPENING)

    @property
    def saving(self) -> str | None:
        """Such as `up to 3 ms`."""
        if self.saving_us:
            return f"up to {units.duration(self.saving_us)}"
        if self.saving_bytes:
            return f"up to {units.size(self.saving_bytes)} of L1 per core"
        return None


@dataclass(frozen=True, kw_only=True)
class TimePart(Answer):
    """`kind` is one of the parts of a `TimeSplit`. `savings_us` has what each marked saving could take off it."""

    label: str
    kind: str
    time_us: float
    savings_us: list[float]


@dataclass(frozen=True, kw_only=True)
class PassTime(Answer):
    """Where the time of the judged pass goes. The `parts` add up to `total_us`; `savings` are the largest ones."""

    title: str
    caption: str
    total_us: float
    parts: list[TimePart]
    savings: list[RankedFinding]


@dataclass(frozen=True, kw_only=True)
class MemoryCourse(Answer):
    """One memory over the run. `levels` are operation ids and bytes per bank, thinned so that peaks stay.

    `failure` says what failed, if the run did; `failed_at` is that operation, unless the report lost it.
    """

    title: str
    caption: str
    peak: Peak
    levels: list[tuple[int, int]]
    first: int
    last: int
    failure: str | None
    failed_at: int | None


@dataclass(frozen=True, kw_only=True)
class Summary(Answer):
    """`scope` says what the figures cover. A run is healthy when all of it could be judged, and only notes were found.

    `headline` is one sentence on what to fix first, which is the finding `lead`. Without one, `facts` say what is
    known. `totals` are figures for programs only. With a `model`, the findings are weighted by its counts of layers.
    """

    verdict: str
    headline: str
    lead: RankedFinding | None
    facts: str
    time: PassTime | None
    memories: list[MemoryCourse]
    is_healthy: bool
    scope: str
    figures: list[Figure]
    findings: list[RankedFinding]
    totals: list[Figure]
    model: WholeModel | None = None

    @property
    def doubts(self) -> list[RankedFinding]:
        """Those that leave the headline standing."""
        return [finding for finding in self.findings if finding.level == "doubt" and finding is not self.lead]

    @property
    def others(self) -> list[RankedFinding]:
        """The findings that are neither the lead nor a doubt."""
        return [finding for finding in self.findings if finding.level != "doubt" and finding is not self.lead]

    def as_json(self) -> dict[str, Any]:
        figures = [*self.totals, *self.figures]
        return {
            "verdict": self.verdict,
            "headline": self.headline,
            "is_healthy": self.is_healthy,
            "scope": self.scope,
            "figures": {figure.name: figure.value for figure in figures},
            "footings": {figure.name: figure.as_json() for figure in figures},
            "findings": to_json(self.findings),
            "model": to_json(self.model),
        }
