"""The chips of a system and the links between them."""

from ttviz_core.basics import hardware, units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf import performance
from ttviz_core.perf.window import ResolvedWindow

_RULES = {
    "mesh": "by the mesh mapping",
    "coordinates": "by the descriptor's coordinates, shelves side by side",
    "grid": "by the grid that their links form",
    "hops": "near those they are linked to",
}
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


def overview(database: Database) -> Row:
    return database.query(
        """FROM (
            SELECT count(*) AS chips, count(DISTINCT rank) AS hosts, list(DISTINCT arch ORDER BY arch) AS archs,
                count(DISTINCT (rank, board)) FILTER (board IS NOT NULL) AS boards,
                list(DISTINCT board_type ORDER BY board_type) FILTER (board_type IS NOT NULL) AS board_types,
                count(*) FILTER (is_host_attached) AS host_attached,
                sum(usable_cores) AS usable_cores, sum(harvested_cores) AS harvested_cores
            FROM cluster_chips
        ), (
            SELECT count(peer_rank) AS links, count(*) FILTER (reach = 'between hosts') AS between_hosts,
                count(*) FILTER (reach = 'unresolved') AS unresolved
            FROM cluster_links
        )"""
    ).one()


def headline(facts: Row) -> str:
    family = " and ".join(hardware.chip_label(arch) or "" for arch in facts["archs"])
    text = units.count(facts["chips"], f"{family} chip")
    text += f" ({units.listing(facts['board_types'], most=3)})" if facts["board_types"] else ""
    text += f" on {units.count(facts['hosts'], 'host')}"
    if facts["links"]:
        text += f", joined by {units.count(facts['links'], 'Ethernet link')}"
    elif facts["chips"] > 1:
        text += ", with no Ethernet links between them"
    if facts["between_hosts"]:
        text += f", {facts['between_hosts']:,} of them between hosts"
    if loose := facts["unresolved"]:
        text += f". {units.count(loose, 'link leads', 'links lead')} to chips that were not captured"
    return text + "."


def doubts(database: Database) -> list[str]:
    notes = database.query("SELECT note FROM _cluster_notes").column()
    groups = database.query(
        """SELECT list(CASE WHEN (SELECT count(*) > 1 FROM cluster_hosts) THEN rank || ':' ELSE '' END || chip_id
            ORDER BY rank, chip_id)
        FROM cluster_chips GROUP BY linked_group ORDER BY linked_group"""
    ).column()
    if len(groups) > 1:
        listed = units.listing([f"({units.listing(group, most=4)})" for group in groups], most=4)
        notes.append(
            f"The chips form {len(groups):,} groups with no Ethernet link between them: {listed}. "
            "Data from one group to another has to pass through a host. If they should be one mesh, check the cables."
        )
    return notes


def placement(database: Database) -> str:
    used = dict.fromkeys(database.query("SELECT placed_by FROM cluster_hosts ORDER BY rank").column())
    return f"Chips are placed {', or '.join(_RULES[rule] for rule in used)}."


def chips(database: Database, span: ResolvedWindow | None = None) -> Query:
    """With each chip's device time in the span, if there is one. `key` names a chip in a URL."""
    if span is None:
        return database.query(f"SELECT *, NULL::DOUBLE AS device_time_us FROM ({_CHIPS}) ORDER BY rank, chip_id")
    joined = f"FROM ({_CHIPS}) LEFT JOIN ({_TIMES}) USING (rank, chip_id) ORDER BY rank, chip_id"
    return performance.by_device(span).then(joined)


def chip_listing(rows: Query) -> Query:
    return rows.then(
        """SELECT key, rank, chip_id, arch, board_type, board, is_host_attached, device_time_us, links, usable_cores,
            harvested_cores, pcie_index, pci_location, unique_id, board_id
        FROM this ORDER BY rank, chip_id"""
    )


def trace_mismatch(span: ResolvedWindow, rows: list[Row]) -> str | None:
    timed = performance.by_device(span).then("SELECT count(device_time_us) AS devices FROM this").one()["devices"]
    missing = timed - sum(row["device_time_us"] is not None for row in rows)
    if not missing:
        return None
    return (
        f"The trace ran on {units.count(timed, 'device')}, and this system lacks {missing:,} of them. "
        "The two reports may come from different machines."
    )


def links(database: Database) -> Query:
    return database.query("FROM cluster_links ORDER BY rank, chip_id, channel")


def links_of(database: Database, chip: Row) -> Query:
    """One chip's links, each seen from that chip."""
    return database.query(
        """SELECT channel, peer_rank, peer_chip_id, peer_channel, reach
        FROM cluster_links WHERE rank = $rank AND chip_id = $chip
        UNION ALL SELECT peer_channel, rank, chip_id, channel, reach
        FROM cluster_links WHERE peer_rank = $rank AND peer_chip_id = $chip
        ORDER BY channel""",
        rank=chip["rank"],
        chip=chip["chip_id"],
    )


def edges(database: Database) -> Query:
    """One row per linked pair of chips, and one for all unresolved links of a chip."""
    return database.query(
        """SELECT rank || ':' || chip_id AS key, peer_rank || ':' || peer_chip_id AS peer_key, reach,
            list([channel, peer_channel] ORDER BY channel) AS channels
        FROM cluster_links GROUP BY ALL ORDER BY ALL"""
    )


def cores(database: Database, chip: Row) -> Query:
    return database.query(
        "SELECT noc_x, noc_y, is_harvested FROM _cluster_cores WHERE rank = $rank AND chip_id = $chip ORDER BY ALL",
        rank=chip["rank"],
        chip=chip["chip_id"],
    )
