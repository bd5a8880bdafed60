"""How the load on the network changed between two runs."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt
from ttviz_core.noc.answers import Spot


@dataclass(frozen=True)
class NetworkTotals(Answer):
    """One run's figures, over all its timelines."""

    timelines: int
    peak_pct: float | None
    cycles: int | None
    congested_pct: float | None
    total_bytes: int | None
    arch: str | None


@dataclass(frozen=True, kw_only=True)
class LinkChange(Spot):
    """Demand as a share of capacity. An unused link has a demand of 0."""

    mean_change_pct: float
    before_mean_pct: float
    after_mean_pct: float
    before_peak_pct: float
    after_peak_pct: float


@dataclass(frozen=True)
class TimelineDiff(Answer):
    """`links` are those whose load differs: the largest change in mean demand first, and then by place."""

    before: NetworkTotals
    after: NetworkTotals
    links: list[LinkChange]

    def verdict(self) -> str:
        old, new = self.before, self.after
        if old.peak_pct is None or new.peak_pct is None:
            return "A timeline has no link loads, so the network cannot be compared."
        if not self.links:
            return "No link's load changed."
        return (
            f"The worst link went from {units.percent(old.peak_pct)} to {units.percent(new.peak_pct)} of its "
            f"capacity, and the time with congestion from {units.percent(old.congested_pct)} to "
            f"{units.percent(new.congested_pct)}."
        )

    def doubts(self) -> list[Doubt]:
        old, new = self.before.arch, self.after.arch
        if old == new:
            return []
        fact = f"The timelines are of different chips, {old} and {new}, so their links do not correspond."
        return [Doubt("different_networks", "The timelines are of different chips", fact)]
