"""One NoC timeline: where its network is congested, and who causes it."""

from dataclasses import replace
from typing import Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.database import Database, Query
from ttviz_core.noc.answers import (
    ByteShare,
    ChipToChip,
    Congestion,
    ControllerUse,
    HotLink,
    NocUse,
    RankedTimeline,
    SizeBucket,
    Spot,
    TimelineSummary,
    TrafficBalance,
    TrafficChoices,
    TransferSizes,
)
from ttviz_core.noc.traffic import STEPS, Traffic

_MOST_BLAMED = 5


def names(database: Database, row_id: int | None = None) -> list[str]:
    if row_id is None:
        return database.query("SELECT name FROM _npe_files ORDER BY timeline_id").column()
    return database.query("SELECT name FROM perf_timelines WHERE id = $id", id=row_id).column()


def file_of(database: Database, name: str | None) -> Row:
    """The row of `_npe_files` with this name, or else the first."""
    if not database.has("timeline"):
        raise ReportError(
            "The run has no NoC timeline. Profile with --collect-noc-traces, and open the npe_viz folder."
        )
    query = "FROM _npe_files WHERE name = coalesce($name::VARCHAR, name) ORDER BY timeline_id LIMIT 1"
    file = database.query(query, name=name).first()
    if file is None:
        raise ReportError(f"There is no timeline {name!r}. Choose one of: {units.listing(names(database))}.")
    return file


def alone(database: Database, timeline_id: int) -> Database:
    """A database in which this timeline is the only one, so that no other is converted."""
    source = database.tables.source_by_role["timeline"]
    paths = source.paths("timeline")
    if len(paths) == 1:
        return database
    return database.part(replace(source, files=(("timeline", paths[timeline_id - 1]),)))


def summaries(database: Database) -> Query:
    return database.query(
        """SELECT t.*, s.* EXCLUDE (timeline_id), coalesce(transfers, 0) AS transfers, total_bytes FROM npe_timelines t
        LEFT JOIN (
            SELECT timeline_id, count(*) AS timesteps, min(timestep) AS first_timestep, max(timestep) AS last_timestep,
                max(end_cycle) AS last_cycle, max(peak_pct) AS peak_pct,
                CASE WHEN count(peak_pct) > 0 THEN _pct(count(*) FILTER (is_congested), count(*)) END AS congested_pct,
                first(timestep ORDER BY peak_pct DESC NULLS LAST, timestep) AS peak_timestep,
                first(start_cycle ORDER BY peak_pct DESC NULLS LAST, timestep) AS peak_cycle
            FROM npe_timesteps GROUP BY timeline_id
        ) s USING (timeline_id)
        LEFT JOIN (
            SELECT timeline_id, count(*) AS transfers, sum(total_bytes)::BIGINT AS total_bytes
            FROM npe_transfers GROUP BY ALL
        ) USING (timeline_id)
        ORDER BY timeline_id"""
    )


def summary(traffic: Traffic) -> TimelineSummary:
    """The whole timeline's figures, whatever the filter."""
    row = summaries(traffic.database).then("FROM this WHERE timeline_id = $id", id=traffic.timeline_id).one()
    peak_link = traffic.query(
        """SELECT chip, "row", col, link FROM npe_link_demand WHERE timeline_id = $timeline AND timestep = $step
        AND NOT is_port ORDER BY bytes_per_cycle DESC, chip, "row", col, link LIMIT 1""",
        step=row["peak_timestep"],
    ).record(Spot)
    (notes,) = traffic.query("SELECT notes FROM _npe_files WHERE timeline_id = $timeline").column()
    return TimelineSummary(**row, peak_link=peak_link, notes=notes)


def worst(database: Database, by: Literal["peak_pct", "congested_pct"]) -> TimelineSummary:
    """The timeline in which this figure is highest, or the first of those that tie."""
    query = f"SELECT timeline_id FROM this ORDER BY {by} DESC NULLS LAST, timeline_id LIMIT 1"
    (timeline_id,) = summaries(database).then(query).column()
    return summary(Traffic(database, timeline_id))


def congestion(database: Database, name: str | None, most_links: int) -> Congestion:
    file = file_of(database, name)
    ranking = ranked_timelines(database) if len(names(database)) > 1 else []
    if ranking and name is None:
        file = file_of(database, ranking[0].timeline)
    traffic = Traffic(database, file["timeline_id"])
    links = hot_links(traffic, most_links)
    blamed = blame(traffic, links[0]) if links else {}
    return Congestion(
        summary=summary(traffic),
        links=links,
        blame={by: shares[:_MOST_BLAMED] for by, shares in blamed.items()},
        balance=balance(traffic),
        sizes=sizes(traffic),
        ranking=ranking,
    )


def filter_choices(traffic: Traffic, chips: list[int]) -> TrafficChoices:
    row = traffic.query(
        """SELECT
            coalesce(list(DISTINCT event_type ORDER BY event_type) FILTER (event_type IS NOT NULL), []) AS event_types,
            coalesce(bool_or(is_fabric), false) AS has_fabric,
            (SELECT coalesce(list(DISTINCT zone ORDER BY zone), []) FROM (
                SELECT array_to_string(names[:depth], '/') AS zone
                FROM (SELECT DISTINCT string_split(zone, '/') AS names FROM npe_transfers
                    WHERE timeline_id = $timeline),
                    range(1, len(names) + 1) AS depths(depth)
            )) AS zones
        FROM npe_transfers WHERE timeline_id = $timeline"""
    ).one()
    return TrafficChoices(chips, **row)


def hot_links(traffic: Traffic, limit: int) -> list[HotLink]:
    """Links and ports by how much demand they could not meet, summed over time."""
    ranked = traffic.demand().then(
        f"""SELECT chip, "row", col, link, max(demand_pct) AS peak_pct,
            _pct(_steady_sum(bytes_per_cycle), capacity) / (SELECT count(*) FROM npe_timesteps WHERE {STEPS})
                AS mean_pct,
            round(count(*) FILTER (is_congested) * (SELECT avg(end_cycle - start_cycle) FROM npe_timesteps
                WHERE {STEPS}))::BIGINT AS cycles_over_capacity,
            arg_min(timestep, (-bytes_per_cycle, timestep)) AS peak_timestep
        FROM this GROUP BY chip, "row", col, link, capacity
        ORDER BY _steady_sum(greatest(0, bytes_per_cycle - capacity)) DESC, max(bytes_per_cycle) DESC,
            chip, "row", col, link
        LIMIT $limit""",
        limit=limit,
    )
    return ranked.records(HotLink)


def _cell(side: str) -> str:
    kind = f"""(SELECT kind || coalesce(' ' || dram_controller, '') FROM npe_cells c
        WHERE c.timeline_id = this.timeline_id AND c."row" = {side}_row AND c.col = {side}_col)"""
    return f"concat_ws(' at ', {kind}, _place({side}_chip, {side}_row, {side}_col))"


def blame(traffic: Traffic, spot: Spot) -> dict[str, list[ByteShare]]:
    keys = {"sender": _cell("source"), "receiver": _cell("target"), "zone": "coalesce(zone, '(no zone)')"}
    return {by: _shares(traffic.transfers(spot), by, key).records(ByteShare) for by, key in keys.items()}


def _shares(transfers: Query, by: str, key: str) -> Query:
    return transfers.then(
        f"""SELECT '{by}' AS "by", name, sum(total_bytes)::BIGINT AS total_bytes,
            _pct(sum(total_bytes), sum(sum(total_bytes)) OVER ()) AS bytes_pct
        FROM (SELECT {key} AS name, total_bytes FROM this) GROUP BY name ORDER BY total_bytes DESC, name"""
    )


def transfer_table(transfers: Query) -> Query:
    return transfers.then(
        f"""SELECT transfer_id, event_type, {_cell("source")} AS sender,
            {_cell("target")} || if(receivers > 1, ' and ' || receivers - 1 || ' more', '') AS receiver,
            total_bytes, noc, start_cycle, end_cycle, achieved_rate, injection_rate, zone_path
        FROM this ORDER BY start_cycle, transfer_id"""
    )


def sizes(traffic: Traffic) -> TransferSizes:
    buckets = traffic.transfers().then(
        """SELECT pow(2, ceil(log2(greatest(total_bytes, 1))))::BIGINT AS up_to_bytes, count(*) AS transfers,
            sum(total_bytes)::BIGINT AS total_bytes FROM this GROUP BY 1 ORDER BY 1"""
    )
    return TransferSizes(buckets.records(SizeBucket))


def balance(traffic: Traffic) -> TrafficBalance:
    return TrafficBalance(
        _noc_use(traffic).records(NocUse),
        _controller_use(traffic).records(ControllerUse),
        _chip_to_chip(traffic).records(ChipToChip),
    )


def _dram_traffic(traffic: Traffic) -> Query:
    sides = (
        f"""SELECT {side}_chip AS chip, dram_controller, total_bytes, end_cycle, '{way}' AS way FROM this t
        JOIN npe_cells c
        ON c.timeline_id = t.timeline_id AND c."row" = {side}_row AND c.col = {side}_col
        WHERE dram_controller IS NOT NULL"""
        for side, way in (("source", "read"), ("target", "written"))
    )
    return traffic.transfers().then(" UNION ALL ".join(sides))


def _controller_use(traffic: Traffic) -> Query:
    return _dram_traffic(traffic).then(
        """SELECT chip, dram_controller, coalesce(sum(total_bytes) FILTER (way = 'read'), 0)::BIGINT AS read_bytes,
            coalesce(sum(total_bytes) FILTER (way = 'written'), 0)::BIGINT AS written_bytes,
            _pct(sum(total_bytes), sum(sum(total_bytes)) OVER ()) AS bytes_pct
        FROM this GROUP BY chip, dram_controller ORDER BY chip, dram_controller"""
    )


def dram_over_time(traffic: Traffic) -> Query:
    return _dram_traffic(traffic).then(
        """SELECT dram_controller, cycle, coalesce(sum(total_bytes), 0)::BIGINT AS total_bytes
        FROM (SELECT min(end_cycle) AS low, (max(end_cycle) - low) // 60 + 1 AS width FROM this)
        CROSS JOIN range(low, low + 60 * width, width) AS stretches(cycle)
        CROSS JOIN (SELECT DISTINCT dram_controller FROM this)
        LEFT JOIN (SELECT dram_controller AS own, end_cycle, total_bytes FROM this)
            ON own = dram_controller AND (end_cycle - low) // width = (cycle - low) // width
        GROUP BY ALL ORDER BY ALL"""
    )


def _noc_use(traffic: Traffic) -> Query:
    return traffic.transfers().then(
        """SELECT noc, count(*) AS transfers, sum(total_bytes)::BIGINT AS total_bytes, avg(hops) AS mean_hops,
            avg(other_hops) AS mean_hops_on_other_noc,
            _pct(count(*) FILTER (other_hops < hops), count(hops)) AS shorter_on_other_noc_pct
        FROM (
            SELECT *, if(noc = 'NOC0', forward, backward) AS hops, if(noc = 'NOC0', backward, forward) AS other_hops
            FROM (
                SELECT *, receivers = 1 AND source_chip = target_chip AS is_simple,
                    CASE WHEN is_simple THEN (target_row - source_row + grid_rows) % grid_rows +
                        (target_col - source_col + grid_cols) % grid_cols END AS forward,
                    CASE WHEN is_simple THEN (source_row - target_row + grid_rows) % grid_rows +
                        (source_col - target_col + grid_cols) % grid_cols END AS backward
                FROM this JOIN npe_timelines USING (timeline_id)
            )
        ) WHERE noc IS NOT NULL GROUP BY noc ORDER BY noc"""
    )


def _chip_to_chip(traffic: Traffic) -> Query:
    return traffic.transfers().then(
        """SELECT source_chip, target_chip, count(*) AS transfers, sum(total_bytes)::BIGINT AS total_bytes
        FROM this WHERE source_chip != target_chip GROUP BY ALL ORDER BY ALL"""
    )


def ranked_timelines(database: Database) -> list[RankedTimeline]:
    """A report's timelines: by the device time that the trace says congestion costs, else by their own figures."""
    ranked = summaries(database).then(
        """SELECT name AS timeline, lost_us AS lost_to_congestion_us, congestion_pct, device_time_us, peak_pct,
            congested_pct, dram_util_pct, link_util_pct, transfers, total_bytes, id
        FROM this LEFT JOIN (
            SELECT timeline_id, unnest(first(
                {'id': id, 'device_time_us': device_time_us, 'congestion_pct': congestion_pct,
                    'lost_us': device_time_us * congestion_pct / 100}
                ORDER BY device_time_us * congestion_pct DESC NULLS LAST, device_time_us DESC, id
            )) FROM perf_timelines JOIN perf_device_ops USING (id) GROUP BY timeline_id
        ) USING (timeline_id)
        ORDER BY lost_us DESC NULLS LAST, congested_pct * last_cycle DESC NULLS LAST, peak_pct DESC, timeline_id"""
    )
    return ranked.records(RankedTimeline)
