"""Two runs' NoC timelines: how the load on each link changed."""

from ttviz_core.compare.answers.network import LinkChange, NetworkTotals, TimelineDiff
from ttviz_core.engine.database import Database
from ttviz_core.noc import npe

_LEAST_CHANGE_PCT = 1e-6
_LOADS = """
    SELECT chip, "row", col, link, max(peak_pct) AS peak_pct,
        sum(summed_pct) / (SELECT count(*) FROM npe_timesteps) AS mean_pct
    FROM (
        SELECT chip, "row", col, link, max(demand_pct) AS peak_pct,
            _pct(_steady_sum(bytes_per_cycle), capacity) AS summed_pct
        FROM npe_link_demand WHERE NOT is_port AND demand_pct IS NOT NULL GROUP BY chip, "row", col, link, capacity
    ) GROUP BY ALL"""
_TOTALS = """
    SELECT count(*) AS timelines, max(peak_pct) AS peak_pct, sum(last_cycle)::BIGINT AS cycles,
        sum(congested_pct * timesteps) / sum(timesteps) FILTER (congested_pct IS NOT NULL) AS congested_pct,
        sum(total_bytes)::BIGINT AS total_bytes, string_agg(DISTINCT arch, ', ' ORDER BY arch) AS arch
    FROM this"""


def between(before: Database, after: Database) -> TimelineDiff:
    return TimelineDiff(_totals(before), _totals(after), _link_changes(before, after))


def _totals(database: Database) -> NetworkTotals:
    return NetworkTotals(**npe.summaries(database).then(_TOTALS).one())


def _loads(database: Database) -> dict[tuple[int, int, int, str], tuple[float, float]]:
    """The mean and the peak demand of each link that is used."""
    rows = database.query(_LOADS).rows()
    return {(row["chip"], row["row"], row["col"], row["link"]): (row["mean_pct"], row["peak_pct"]) for row in rows}


def _link_changes(before: Database, after: Database) -> list[LinkChange]:
    old, new = _loads(before), _loads(after)
    changes = []
    for place in old.keys() | new.keys():
        old_mean, old_peak = old.get(place, (0.0, 0.0))
        new_mean, new_peak = new.get(place, (0.0, 0.0))
        if max(abs(new_mean - old_mean), abs(new_peak - old_peak)) > _LEAST_CHANGE_PCT:
            changes.append(
                LinkChange(
                    *place,
                    mean_change_pct=new_mean - old_mean,
                    before_mean_pct=old_mean,
                    after_mean_pct=new_mean,
                    before_peak_pct=old_peak,
                    after_peak_pct=new_peak,
                )
            )
    return sorted(changes, key=lambda change: (-abs(change.mean_change_pct), change.key))
