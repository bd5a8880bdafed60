"""One NoC timeline: where its network is congested, and who causes it."""

from dataclasses import dataclass, replace

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database, Query

ESTIMATES = "Link loads and transfer times are estimates from tt-npe's model, not measurements."
DIRECTIONS = ("NOC0_EAST", "NOC0_SOUTH", "NOC1_WEST", "NOC1_NORTH")

_LAST_STEP = 1 << 30
_STEPS = "timeline_id = $timeline AND timestep BETWEEN $first AND $last"


@dataclass(frozen=True)
class Spot:
    """A link or, without `link`, a cell with all its links and ports."""

    chip: int
    row: int
    col: int
    link: str | None = None

    @staticmethod
    def parse(text: str) -> "Spot | None":
        *numbers, link = [*text.split(".", 3), ""][:4] if text.count(".") >= 2 else [""]
        if len(numbers) != 3 or not all(number.isdecimal() and len(number) < 7 for number in numbers):
            return None
        chip, row, col = map(int, numbers)
        return Spot(chip, row, col, link or None)

    @staticmethod
    def of(row: Row) -> "Spot":
        return Spot(int(row["chip"]), int(row["row"]), int(row["col"]), row["link"])

    @property
    def key(self) -> str:
        return ".".join(str(part) for part in (self.chip, self.row, self.col, self.link) if part is not None)

    def __str__(self) -> str:
        return f"{self.link or 'the cell'} at chip {self.chip}, row {self.row}, col {self.col}"


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """A timeline's traffic within some timesteps and filters. A filter of None lets everything pass."""

    database: Database
    timeline: int = 1
    first: int = 0
    last: int = _LAST_STEP
    noc: str | None = None
    chip: int | None = None
    event_type: str | None = None
    is_fabric: bool | None = None
    zone: str | None = None

    def during(self, first: int, last: int) -> "Traffic":
        return replace(self, first=first, last=last)

    def query(self, sql: str, **parameters: object) -> Query:
        return self.database.query(sql, **{k: v for k, v in vars(self).items() if k != "database"} | parameters)

    @property
    def picks_transfers(self) -> bool:
        return (self.event_type, self.is_fabric, self.zone) != (None, None, None)

    def _link_tests(self) -> str:
        return " AND starts_with(link, $noc)" * (self.noc is not None) + " AND chip = $chip" * (self.chip is not None)

    def route_links(self) -> str:
        """SQL for the route links that pass the filters, of segments in flight within the timesteps."""
        return f"""(
            SELECT l.* FROM npe_route_links l SEMI JOIN {self._matching()} USING (transfer_id)
            WHERE timeline_id = $timeline {self._link_tests()} AND {self._in_time()})"""

    def _matching(self) -> str:
        tests = {
            "event_type = $event_type": self.event_type,
            "is_fabric = $is_fabric": self.is_fabric,
            "starts_with(zone || '/', $zone || '/')": self.zone,
        }
        chosen = "".join(f" AND {test}" for test, value in tests.items() if value is not None)
        return f"(FROM npe_transfers WHERE timeline_id = $timeline {chosen})"

    def _in_time(self) -> str:
        if (self.first, self.last) == (0, _LAST_STEP):
            return "true"
        return f"""start_cycle <= (SELECT max(end_cycle) FROM npe_timesteps WHERE {_STEPS})
            AND end_cycle > (SELECT min(start_cycle) FROM npe_timesteps WHERE {_STEPS})"""

    def transfers(self, spot: Spot | None = None) -> Query:
        """All that pass the filters, or those through one link or cell."""
        if spot is None and self.noc is None and self.chip is None:
            return self.query(f"FROM {self._matching()} WHERE {self._in_time()}")
        through = (
            "true"
            if spot is None
            else """chip = $at_chip AND "row" = $at_row AND col = $at_col AND link = coalesce($at_link, link)"""
        )
        return self.query(
            f"""FROM {self._matching()} t SEMI JOIN (FROM {self.route_links()} WHERE {through}) USING (transfer_id)""",
            **{f"at_{name}": value for name, value in (vars(spot) if spot else {}).items()},
        )

    def demand(self, *, per_step: bool = False) -> Query:
        """With a filter on transfers, only the links that those cross; the demand shown is still that of all."""
        rows = f"FROM npe_link_demand d WHERE {_STEPS} {self._link_tests()}"
        if not self.picks_transfers:
            return self.query(rows)
        same_link = """l.chip = d.chip AND l."row" = d."row" AND l.col = d.col AND l.link = d.link"""
        if not per_step:
            return self.query(f"{rows} AND EXISTS (FROM {self.route_links()} l WHERE {same_link})")
        active = f"(SELECT timestep, unnest(active_transfers) AS transfer_id FROM npe_timesteps WHERE {_STEPS})"
        crossed = f"(FROM {active} JOIN {self.route_links()} USING (transfer_id))"
        return self.query(f"{rows} AND EXISTS (FROM {crossed} l WHERE {same_link} AND l.timestep = d.timestep)")


def timelines(database: Database) -> list[Row]:
    """Their names, found without converting any."""
    return database.query("FROM _npe_files ORDER BY timeline_id").rows()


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


def summary(traffic: Traffic) -> Row:
    """The whole timeline's figures. `peak_link` is None when no link has any demand."""
    row = summaries(traffic.database).then("FROM this WHERE timeline_id = $timeline", timeline=traffic.timeline).one()
    row["peak_link"] = traffic.query(
        """SELECT chip, "row", col, link FROM npe_link_demand WHERE timeline_id = $timeline AND timestep = $step
        AND NOT is_port ORDER BY bytes_per_cycle DESC, chip, "row", col, link LIMIT 1""",
        step=row["peak_timestep"],
    ).first()
    (row["notes"],) = traffic.query("SELECT notes FROM _npe_files WHERE timeline_id = $timeline").column()
    return row


def verdict(found: Row) -> str:
    if not found["timesteps"]:
        return "This timeline holds no timesteps."
    if found["congestion_model"] == "none":
        return "This timeline was made with the congestion model turned off, so it has transfers but no link loads."
    if found["peak_link"] is None:
        return "No link carries any traffic in this timeline."
    if found["peak_pct"] is None:
        return f"The link capacity of {found['arch']} is not known, so demand can only be given in bytes per cycle."
    worst = (
        f"{Spot.of(found['peak_link'])}, is asked for {found['peak_pct']:,.0f} % of its capacity at cycle "
        f"{found['peak_cycle']:,}"
    )
    if not found["congested_pct"]:
        return f"The network is never congested. The busiest link, {worst}."
    return (
        f"The worst link, {worst}. Some link is over capacity for {units.percent(found['congested_pct'])} of the time."
    )


def caveats(found: Row) -> list[str]:
    if found["parts"] is None:
        return list(found["notes"])
    return [
        *found["notes"],
        f"This is part {(found['part'] or 0) + 1} of {found['parts']} of a split timeline, "
        "and lacks the transfers that cross its ends. "
        "Open the file without _split_ in its name.",
    ]


def filter_choices(traffic: Traffic) -> Row:
    return traffic.query(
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


def ranked_links(traffic: Traffic, *, limit: int = 200) -> Query:
    """Links and ports by how much demand they could not meet, summed over time."""
    return traffic.demand().then(
        f"""SELECT chip, "row", col, link, max(demand_pct) AS peak_pct,
            sum(demand_pct) / (SELECT count(*) FROM npe_timesteps WHERE {_STEPS}) AS mean_pct,
            round(count(*) FILTER (is_congested) * (SELECT avg(end_cycle - start_cycle) FROM npe_timesteps
                WHERE {_STEPS}))::BIGINT AS cycles_over_capacity,
            arg_max(timestep, bytes_per_cycle) AS peak_timestep
        FROM this GROUP BY chip, "row", col, link
        ORDER BY sum(greatest(0, bytes_per_cycle - capacity)) DESC, max(bytes_per_cycle) DESC, chip, "row", col, link
        LIMIT $limit""",
        limit=limit,
    )


def _cell(side: str) -> str:
    kind = f"""(SELECT kind || coalesce(' ' || dram_controller, '') FROM npe_cells c
        WHERE c.timeline_id = this.timeline_id AND c."row" = {side}_row AND c.col = {side}_col)"""
    return f"concat_ws(' at ', {kind}, _place({side}_chip, {side}_row, {side}_col))"


def blame(transfers: Query, by: str) -> Query:
    """Whose bytes these are: by `sender`, `receiver` or `zone`."""
    key = {"sender": _cell("source"), "receiver": _cell("target"), "zone": "coalesce(zone, '(no zone)')"}[by]
    return transfers.then(
        f"""SELECT {by}, sum(total_bytes)::BIGINT AS total_bytes,
            _pct(sum(total_bytes), sum(sum(total_bytes)) OVER ()) AS bytes_pct
        FROM (SELECT {key} AS {by}, total_bytes FROM this) GROUP BY {by} ORDER BY total_bytes DESC, {by}"""
    )


def transfer_table(transfers: Query) -> Query:
    return transfers.then(
        f"""SELECT transfer_id, event_type, {_cell("source")} AS sender,
            {_cell("target")} || if(receivers > 1, ' and ' || receivers - 1 || ' more', '') AS receiver,
            total_bytes, noc, start_cycle, end_cycle, achieved_rate, injection_rate, zone_path
        FROM this ORDER BY start_cycle, transfer_id"""
    )


def sizes(traffic: Traffic) -> Query:
    """Transfers by size, rounded up to a power of two."""
    return traffic.transfers().then(
        """SELECT pow(2, ceil(log2(greatest(total_bytes, 1))))::BIGINT AS up_to_bytes, count(*) AS transfers,
            sum(total_bytes)::BIGINT AS total_bytes FROM this GROUP BY 1 ORDER BY 1"""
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


def dram_controllers(traffic: Traffic) -> Query:
    return _dram_traffic(traffic).then(
        """SELECT chip, dram_controller, coalesce(sum(total_bytes) FILTER (way = 'read'), 0)::BIGINT AS read_bytes,
            coalesce(sum(total_bytes) FILTER (way = 'written'), 0)::BIGINT AS written_bytes,
            _pct(sum(total_bytes), sum(sum(total_bytes)) OVER ()) AS bytes_pct
        FROM this GROUP BY chip, dram_controller ORDER BY chip, dram_controller"""
    )


def dram_over_time(traffic: Traffic) -> Query:
    """Bytes per controller, over all chips, in 60 stretches of time."""
    return _dram_traffic(traffic).then(
        """SELECT dram_controller, cycle, coalesce(sum(total_bytes), 0)::BIGINT AS total_bytes
        FROM (SELECT min(end_cycle) AS low, (max(end_cycle) - low) // 60 + 1 AS width FROM this)
        CROSS JOIN range(low, low + 60 * width, width) AS stretches(cycle)
        CROSS JOIN (SELECT DISTINCT dram_controller FROM this)
        LEFT JOIN (SELECT dram_controller AS own, end_cycle, total_bytes FROM this)
            ON own = dram_controller AND (end_cycle - low) // width = (cycle - low) // width
        GROUP BY ALL ORDER BY ALL"""
    )


def noc_balance(traffic: Traffic) -> Query:
    """Each NoC runs one way round, so the other one's hop count hints at which transfers should swap."""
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


def chip_matrix(traffic: Traffic) -> Query:
    return traffic.transfers().then(
        """SELECT source_chip, target_chip, count(*) AS transfers, sum(total_bytes)::BIGINT AS total_bytes
        FROM this WHERE source_chip != target_chip GROUP BY ALL ORDER BY ALL"""
    )


def ranked_ops(database: Database) -> Query:
    """A report's timelines: by the device time that the trace says congestion costs, else by their own figures."""
    return summaries(database).then(
        """SELECT name AS timeline, lost_us AS lost_to_congestion_us, congestion_pct, device_time_us, peak_pct,
            congested_pct, dram_util_pct, link_util_pct, transfers, total_bytes, id
        FROM this LEFT JOIN (
            SELECT timeline_id, unnest(first(
                {'id': id, 'device_time_us': device_time_us, 'congestion_pct': congestion_pct,
                    'lost_us': device_time_us * congestion_pct / 100}
                ORDER BY device_time_us * congestion_pct DESC NULLS LAST, device_time_us DESC
            )) FROM perf_timelines JOIN perf_device_ops USING (id) GROUP BY timeline_id
        ) USING (timeline_id)
        ORDER BY lost_us DESC NULLS LAST, congested_pct * last_cycle DESC NULLS LAST, peak_pct DESC"""
    )


def timeline_of_row(database: Database, row_id: int) -> str | None:
    return next(iter(database.query("SELECT name FROM perf_timelines WHERE id = $id", id=row_id).column()), None)
