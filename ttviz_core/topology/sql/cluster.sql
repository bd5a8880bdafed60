CREATE TABLE _cluster_chips (
    rank INTEGER, chip_id INTEGER, arch VARCHAR, unique_id UBIGINT, board INTEGER, board_id VARCHAR, board_type VARCHAR,
    board_position INTEGER, pcie_index INTEGER, pci VARCHAR, bus_id INTEGER,
    harvest_mask INTEGER, dram_harvest_mask INTEGER, ethernet_harvest_mask INTEGER,
    x INTEGER, y INTEGER, rack INTEGER, shelf INTEGER, drawn_x INTEGER, drawn_y INTEGER, linked_group INTEGER
);

CREATE TABLE _cluster_links (
    rank INTEGER, chip_id INTEGER, channel INTEGER,
    peer_rank INTEGER, peer_chip_id INTEGER, peer_channel INTEGER, peer_unique_id UBIGINT
);

CREATE TABLE _cluster_hosts (rank INTEGER, file VARCHAR, placed_by VARCHAR, is_cut_off BOOLEAN);

CREATE TABLE _cluster_notes (note VARCHAR);

-- Bit i of the harvest mask disables the i-th line of Tensix cores: a row on Wormhole, a column on Blackhole.
CREATE VIEW _cluster_cores AS
WITH grids(arch, xs, ys, loses_rows) AS (
    VALUES
        ('wormhole', [1, 2, 3, 4, 6, 7, 8, 9], [1, 2, 3, 4, 5, 7, 8, 9, 10, 11], true),
        ('blackhole', [1, 2, 3, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16], [2, 3, 4, 5, 6, 7, 8, 9, 10, 11], false)
),
cores AS (
    SELECT arch, noc_x, noc_y,
        CASE WHEN loses_rows THEN list_position(ys, noc_y) ELSE list_position(xs, noc_x) END - 1 AS line
    FROM grids, unnest(xs) AS across(noc_x), unnest(ys) AS down(noc_y)
)
SELECT rank, chip_id, noc_x, noc_y, (harvest_mask >> line) & 1 = 1 AS is_harvested
FROM _cluster_chips JOIN cores USING (arch) WHERE harvest_mask IS NOT NULL;

--: One row per host that has a cluster descriptor.
CREATE VIEW cluster_hosts AS
SELECT
    rank,
    file,  --: Name of the file that describes it.
    placed_by  --: What decides where its chips are drawn: mesh (the mesh mapping), coordinates (the descriptor's), grid (links that form one) or hops (other links).
FROM _cluster_hosts;

--: One row per chip of the system, from its cluster descriptors.
CREATE VIEW cluster_chips AS
WITH cores AS (
    SELECT rank, chip_id, count(*) FILTER (NOT is_harvested) AS usable, count(*) FILTER (is_harvested) AS harvested
    FROM _cluster_cores GROUP BY ALL
)
SELECT
    rank,
    chip_id,  --: The chip, numbered within its host.
    arch,  --: The family of the chip, such as wormhole or blackhole.
    board,  --: The card or tray that carries the chip, numbered within its host.
    board_type,  --: The product that carries the chip, such as n300 or p150. A ubb is a Galaxy's board.
    pcie_index IS NOT NULL AS is_host_attached,  --: The host reaches the chip directly (MMIO). It reaches the others through these, over Ethernet.
    usable AS usable_cores,  --: Tensix (compute) cores that are enabled. The runtime keeps a few of them for dispatch.
    harvested AS harvested_cores,  --: Tensix cores switched off at the factory, in whole rows or columns. This is normal.
    linked_group,  --: Chips that can reach each other over Ethernet share this number.
    pcie_index,  --: The chip's device number on its host, as in /dev/tenstorrent.
    pci AS pci_location,  --: PCI domain, bus, device and function.
    bus_id,  --: PCI bus of the chip's board.
    unique_id::VARCHAR AS unique_id,  --: Identifies the chip across hosts. Text, because it takes all of 64 bits.
    board_id,  --: Serial number of the board.
    board_position,  --: Place of the chip on its board.
    harvest_mask,  --: A set bit is a disabled row (Wormhole) or column (Blackhole) of Tensix cores.
    dram_harvest_mask,  --: A set bit is a disabled DRAM channel.
    ethernet_harvest_mask,  --: A set bit is a disabled Ethernet core.
    x AS shelf_x,  --: Column within the shelf, where the descriptor has coordinates.
    y AS shelf_y,  --: Row within the shelf.
    rack,  --: Rack, in the descriptor's coordinates.
    shelf,  --: Shelf within the rack.
    drawn_x,  --: Column of the chip in the Topology picture.
    drawn_y  --: Row of the chip in the Topology picture.
FROM _cluster_chips LEFT JOIN cores USING (rank, chip_id);

--: One row per two-way Ethernet link between chips. A link is listed once, from its lower end.
CREATE VIEW cluster_links AS
SELECT
    l.rank,
    l.chip_id,
    channel,  --: The Ethernet port of the chip.
    peer_rank,  --: Host of the chip at the other end. NULL when no descriptor has that chip.
    peer_chip_id,  --: The chip at the other end.
    peer_channel,  --: The Ethernet port at the other end.
    CASE WHEN peer_rank IS NULL THEN 'unresolved' WHEN peer_rank = l.rank THEN 'within host' ELSE 'between hosts' END
        AS reach,  --: within host, between hosts, or unresolved: the other end is on a host that was not captured.
    coalesce(peer_unique_id, p.unique_id)::VARCHAR AS peer_unique_id  --: Identifies the other chip across hosts.
FROM _cluster_links l LEFT JOIN _cluster_chips p ON p.rank = peer_rank AND p.chip_id = peer_chip_id;
