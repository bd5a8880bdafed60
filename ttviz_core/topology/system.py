"""The chips of a system and the links between them."""

from ttviz_core.basics import units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf import performance
from ttviz_core.perf.window import ResolvedWindow, resolve
from ttviz_core.topology.answers import LinkBundle, SystemChip, TensixCore, Topology

_CHIPS = """
    WITH ends AS (
        SELECT rank, chip_id FROM cluster_links UNION ALL SELECT peer_rank, peer_chip_id FROM cluster_links
    )
    SELECT rank || ':' || chip_id AS key, c.*, coalesce(links, 0) AS links
    FROM cluster_chips c LEFT JOIN (SELECT *, count(*) AS links FROM ends GROUP BY ALL) USING (rank, chip_id)"""
# A trace numbers the devices of each host after those of the host before.
_TIMES = """
    SELECT host AS rank, device_id - device_offset AS chip_id, device_time_us
    FROM this ASOF JOIN _perf_files ON device_id >= device_offset"""
_COUNTS = """
    FROM (
        SELECT count(DISTINCT rank) AS hosts, list(DISTINCT arch ORDER BY arch) AS archs,
            nullif(count(DISTINCT (rank, board)) FILTER (board IS NOT NULL), 0) AS boards,
            coalesce(list(DISTINCT board_type ORDER BY board_type) FILTER (board_type IS NOT NULL), []) AS board_types,
            count(*) FILTER (is_host_attached) AS host_attached,
            sum(usable_cores) AS usable_cores, sum(harvested_cores) AS harvested_cores
        FROM cluster_chips
    ), (
        SELECT count(peer_rank) AS links, count(*) FILTER (reach = 'between hosts') AS links_between_hosts,
            count(*) FILTER (reach = 'unresolved') AS unresolved_links
        FROM cluster_links
    )"""
_BUNDLES = """
    SELECT rank || ':' || chip_id AS key, peer_rank || ':' || peer_chip_id AS peer_key, reach,
        list([channel, peer_channel] ORDER BY channel) AS channels
    FROM cluster_links GROUP BY ALL ORDER BY ALL"""


def topology(database: Database) -> Topology:
    if not database.has("cluster"):
        raise ReportError("The run has no cluster descriptor. Give one, or a memory report that has one beside it.")
    counts = database.query(_COUNTS).one()
    doubts = _doubts(database)
    window = None
    if database.has("ops"):
        try:
            window = resolve(database, Window())
        except ReportError as error:
            fact = f"Chips are not coloured by device time. {error}"
            doubts.append(Doubt("unreadable_trace", "The trace cannot be read", fact))
    chips = _chips(database, window).records(SystemChip)
    if window and (mismatch := _trace_mismatch(window, chips)):
        doubts.append(mismatch)
    rules = database.query("SELECT placed_by FROM cluster_hosts ORDER BY rank").column()
    return Topology(
        **counts,
        chips=chips,
        bundles=database.query(_BUNDLES).records(LinkBundle),
        placed_by=list(dict.fromkeys(rules)),
        timed_in=window.label if window else None,
        doubts=doubts,
    )


def links(database: Database, chip: SystemChip | None) -> Query:
    if chip is None:
        return database.query("FROM cluster_links ORDER BY rank, chip_id, channel")
    return database.query(
        """SELECT channel, peer_rank, peer_chip_id, peer_channel, reach
        FROM cluster_links WHERE rank = $rank AND chip_id = $chip
        UNION ALL SELECT peer_channel, rank, chip_id, channel, reach
        FROM cluster_links WHERE peer_rank = $rank AND peer_chip_id = $chip
        ORDER BY channel""",
        rank=chip.rank,
        chip=chip.chip_id,
    )


def cores(database: Database, chip: SystemChip) -> list[TensixCore]:
    query = "SELECT noc_x, noc_y, is_harvested FROM _cluster_cores WHERE rank = $rank AND chip_id = $chip ORDER BY ALL"
    return database.query(query, rank=chip.rank, chip=chip.chip_id).records(TensixCore)


def _chips(database: Database, window: ResolvedWindow | None) -> Query:
    if window is None:
        return database.query(f"SELECT *, NULL::DOUBLE AS device_time_us FROM ({_CHIPS}) ORDER BY rank, chip_id")
    joined = f"FROM ({_CHIPS}) LEFT JOIN ({_TIMES}) USING (rank, chip_id) ORDER BY rank, chip_id"
    return performance.by_device(window).then(joined)


def _doubts(database: Database) -> list[Doubt]:
    notes = database.query("SELECT note FROM _cluster_notes").column()
    doubts = [Doubt("partial_system", "The system is not described in full", note) for note in notes]
    if cut := database.query("SELECT file FROM _cluster_hosts WHERE is_cut_off ORDER BY rank").column():
        fact = f"{cut[0]} is cut off: it lacks the chips' details that come last, and may lack some links too."
        return [*doubts, Doubt("cut_off", "The cluster descriptor is cut off", fact, "Copy the file again.")]
    groups = database.query(
        """SELECT list(CASE WHEN (SELECT count(*) > 1 FROM cluster_hosts) THEN rank || ':' ELSE '' END || chip_id
            ORDER BY rank, chip_id)
        FROM cluster_chips GROUP BY linked_group ORDER BY linked_group"""
    ).column()
    if len(groups) > 1:
        listed = units.listing([f"({units.listing(group, most=4)})" for group in groups], most=4)
        fact = (
            f"The chips form {len(groups):,} groups with no Ethernet link between them: {listed}. "
            "Data from one group to another has to pass through a host."
        )
        remedy = (
            "If they should be one mesh, the descriptor may be cut off: copy it again. Failing that, check the cables."
        )
        doubts.append(Doubt("unlinked_chips", "Some chips cannot reach each other", fact, remedy))
    return doubts


def _trace_mismatch(window: ResolvedWindow, chips: list[SystemChip]) -> Doubt | None:
    (timed,) = performance.by_device(window).then("SELECT count(device_time_us) FROM this").column()
    missing = timed - sum(chip.device_time_us is not None for chip in chips)
    if not missing:
        return None
    fact = (
        f"The trace ran on {units.count(timed, 'device')}, and this system lacks {missing:,} of them. "
        "The two reports may come from different machines."
    )
    return Doubt("other_system", "The trace does not fit this system", fact)
