"""Two runs' NoC timelines: how the load on each link changed."""

import functools
from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.noc import npe

_LOADS = """
    SELECT chip, "row", col, link, max(demand_pct) AS peak_pct,
        sum(demand_pct) / (SELECT count(*) FROM npe_timesteps) AS mean_pct
    FROM npe_link_demand WHERE NOT is_port AND demand_pct IS NOT NULL GROUP BY ALL"""
_TOTALS = """
    SELECT count(*) AS timelines, max(peak_pct) AS peak_pct, sum(last_cycle)::BIGINT AS cycles,
        sum(congested_pct * timesteps) / sum(timesteps) FILTER (congested_pct IS NOT NULL) AS congested_pct,
        sum(total_bytes)::BIGINT AS total_bytes, string_agg(DISTINCT arch, ', ' ORDER BY arch) AS arch
    FROM this"""


@dataclass(frozen=True)
class TimelineDiff:
    """Where a run has several timelines, its figures are over all of them."""

    before: Database
    after: Database

    @functools.cached_property
    def totals(self) -> dict[str, Row]:
        return {
            "before": npe.summaries(self.before).then(_TOTALS).one(),
            "after": npe.summaries(self.after).then(_TOTALS).one(),
        }

    @functools.cached_property
    def links(self) -> list[Row]:
        """Links whose load differs, the largest change in mean demand first. An unused link has a demand of 0."""
        old, new = ({npe.Spot.of(row): row for row in side.query(_LOADS).rows()} for side in (self.before, self.after))
        rows = []
        for spot in sorted({*old, *new}, key=lambda spot: spot.key):
            mean, peak = (
                [side.get(spot, {}).get(name, 0.0) for side in (old, new)] for name in ("mean_pct", "peak_pct")
            )
            if max(abs(mean[1] - mean[0]), abs(peak[1] - peak[0])) > 1e-6:
                means = {"mean_change_pct": mean[1] - mean[0], "before_mean_pct": mean[0], "after_mean_pct": mean[1]}
                rows.append(vars(spot) | means | {"before_peak_pct": peak[0], "after_peak_pct": peak[1]})
        return sorted(rows, key=lambda row: -abs(row["mean_change_pct"]))

    def as_json(self) -> Row:
        return self.totals | {"links": self.links}

    def verdict(self) -> str:
        old, new = self.totals["before"], self.totals["after"]
        if old["peak_pct"] is None or new["peak_pct"] is None:
            return "A timeline has no link loads, so the network cannot be compared."
        if not self.links:
            return "No link's load changed."
        return (
            f"The worst link went from {units.percent(old['peak_pct'])} to {units.percent(new['peak_pct'])} of its "
            f"capacity, and the time with congestion from {units.percent(old['congested_pct'])} to "
            f"{units.percent(new['congested_pct'])}."
        )

    def doubts(self) -> list[str]:
        old, new = self.totals["before"]["arch"], self.totals["after"]["arch"]
        return [f"The timelines are of different chips, {old} and {new}, so their links do not correspond."] * (
            old != new
        )
