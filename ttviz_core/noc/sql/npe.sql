-- Coordinates are [chip, row, col]. Times are device clock cycles from the trace's first event.

CREATE TABLE _npe_files (
    timeline_id INTEGER, name VARCHAR, call_count BIGINT, trace_id BIGINT, replay_id BIGINT, notes VARCHAR[]
);

CREATE TABLE _npe_info (
    timeline_id INTEGER, arch VARCHAR, system VARCHAR, format VARCHAR, congestion_model VARCHAR, num_rows INTEGER,
    num_cols INTEGER, link_capacity DOUBLE, cycles_per_timestep DOUBLE, dram_bw_util DOUBLE, link_util DOUBLE,
    link_demand DOUBLE, mcast_write_link_util DOUBLE, part INTEGER, parts INTEGER
);

CREATE TABLE _npe_chips (timeline_id INTEGER, chip INTEGER, x INTEGER, y INTEGER, rack INTEGER, shelf INTEGER);

CREATE TABLE _npe_cells (
    timeline_id INTEGER, "row" INTEGER, col INTEGER, kind VARCHAR, controller INTEGER, sending DOUBLE, receiving DOUBLE
);

CREATE TABLE _npe_zones (
    timeline_id INTEGER, chip INTEGER, "row" INTEGER, col INTEGER, processor VARCHAR, zone_path VARCHAR, depth INTEGER,
    start_cycle DOUBLE, end_cycle DOUBLE
);

CREATE TABLE _npe_transfers (
    timeline_id INTEGER, transfer_id BIGINT, src INTEGER[], dst INTEGER[][], total_bytes BIGINT, start_cycle BIGINT,
    end_cycle BIGINT, event_type VARCHAR, zone_path VARCHAR,
    route STRUCT(device_id INTEGER, noc_type VARCHAR, injection_rate DOUBLE, start_cycle DOUBLE, end_cycle DOUBLE, src INTEGER[], dst INTEGER[][], links VARCHAR[][])[]
);

CREATE TABLE _npe_steps (
    timeline_id INTEGER, timestep INTEGER, start_cycle BIGINT, end_cycle BIGINT, active_transfers BIGINT[],
    avg_link_demand DOUBLE, avg_link_util DOUBLE, mcast_write_link_util DOUBLE, stated_peak_pct DOUBLE
);

CREATE TABLE _npe_demand (
    timeline_id INTEGER, timestep INTEGER, chip INTEGER, "row" INTEGER, col INTEGER, link VARCHAR, demand DOUBLE
);

CREATE MACRO _is_port(link) AS ends_with(link, '_IN') OR ends_with(link, '_OUT');

CREATE MACRO _zone_name(zone_path) AS regexp_replace(zone_path, '\[\d+\]', '', 'g');

CREATE MACRO _place(chip, cell_row, col) AS 'chip ' || chip || ', row ' || cell_row || ', col ' || col;

--: One row per NoC timeline: tt-npe's model of the network traffic of one op.
CREATE TABLE npe_timelines AS
-- A file does not store link capacity, but each timestep states its worst link in percent, which gives it.
WITH implied AS (
    SELECT timeline_id, _pct(max(demand), (SELECT max(stated_peak_pct) FROM _npe_steps s WHERE s.timeline_id = d.timeline_id)) AS capacity,
        max("row") + 1 AS rows_seen, max(col) + 1 AS cols_seen
    FROM _npe_demand d
    WHERE NOT _is_port(link) AND timeline_id IN (SELECT timeline_id FROM _npe_info WHERE link_capacity IS NULL)
    GROUP BY timeline_id
)
SELECT
    timeline_id,  --: The timeline, numbered from 1 in op order.
    name,  --: Its file's name.
    call_count,  --: The GLOBAL CALL COUNT of its op on chip 0.
    arch,  --: The chip's architecture.
    system,  --: The board or system that was modelled.
    format,  --: The file's format: v0 or v1.
    congestion_model,  --: fast, or none when link loads were not modelled.
    coalesce(num_rows, rows_seen) AS grid_rows,  --: Rows of one chip's grid.
    coalesce(num_cols, cols_seen) AS grid_cols,  --: Columns of one chip's grid.
    coalesce(link_capacity, round(capacity, 3)) AS link_capacity,  --: Bytes per cycle that one link can carry.
    cycles_per_timestep,  --: Length of a timestep.
    dram_bw_util AS dram_util_pct,  --: Estimated use of all chips' DRAM bandwidth. It can pass 100.
    link_util AS link_util_pct,  --: Mean use of all links, idle ones included, each capped at its capacity.
    link_demand AS mean_demand_pct,  --: The same without the cap. Averages hide hot spots.
    mcast_write_link_util AS multicast_util_pct,  --: Mean link use by multicast writes alone.
    part,  --: For one part of a split timeline, its number from 0. Parts lose the transfers that cross their ends.
    parts  --: How many parts there are.
FROM _npe_files JOIN _npe_info USING (timeline_id) LEFT JOIN implied USING (timeline_id) ORDER BY timeline_id;

--: One row per cell of a timeline's chip grid.
CREATE VIEW npe_cells AS
SELECT
    timeline_id,
    "row",  --: Row of the cell, from the top.
    col,  --: Column of the cell, from the left.
    kind,  --: What the cell holds: Tensix (a compute core), DRAM, Ethernet and so on.
    controller AS dram_controller  --: The DRAM controller that the cell belongs to.
FROM _npe_cells;

--: One row per timestep and link or port that has any demand. These are a model's estimates.
CREATE VIEW npe_link_demand AS
SELECT
    d.timeline_id,
    timestep,  --: Position in the timeline, from 0.
    chip,  --: The chip.
    d."row",
    d.col,
    link,  --: Named for the cell that it leaves and its direction, such as NOC0_EAST. _IN and _OUT are the cell's sending and receiving ports.
    _is_port(link) AS is_port,  --: A port between a cell and the network, rather than a link between cells.
    demand AS bytes_per_cycle,  --: The rate that its transfers would reach if nothing slowed them.
    coalesce(CASE WHEN ends_with(link, '_IN') THEN sending WHEN is_port THEN receiving END, link_capacity) AS capacity,  --: Bytes per cycle that it can carry.
    _pct(demand, capacity) AS demand_pct,  --: Demand as a share of capacity. Above 100, its transfers are slowed.
    demand > capacity + 0.001 AS is_congested  --: Demand is over capacity.
FROM _npe_demand d JOIN npe_timelines USING (timeline_id)
LEFT JOIN _npe_cells c ON c.timeline_id = d.timeline_id AND c."row" = d."row" AND c.col = d.col;

--: One row per timestep, idle ones included and padding left out.
CREATE TABLE npe_timesteps AS
SELECT
    timeline_id,
    timestep,
    start_cycle,  --: When it starts, in clock cycles.
    end_cycle,  --: When it ends.
    coalesce(active_transfers, []) AS active_transfers,  --: Transfers in flight.
    CASE WHEN congestion_model IS DISTINCT FROM 'none' AND link_capacity > 0 THEN _pct(coalesce(peak, 0), link_capacity) END AS peak_pct,  --: Demand on the worst link, as a share of its capacity.
    coalesce(peak > link_capacity + 0.001, false) AS is_congested,  --: Some link is over capacity.
    coalesce(entries, 0) AS loaded_links,  --: Links and ports with any demand.
    avg_link_demand AS mean_demand_pct,
    avg_link_util AS link_util_pct,
    mcast_write_link_util AS multicast_util_pct
FROM _npe_steps JOIN (SELECT timeline_id, link_capacity, congestion_model FROM npe_timelines) USING (timeline_id)
LEFT JOIN (
    SELECT timeline_id, timestep, max(demand) FILTER (NOT _is_port(link)) AS peak, count(*) AS entries FROM _npe_demand GROUP BY ALL
) USING (timeline_id, timestep)
ORDER BY timeline_id, timestep;

--: One row per transfer. Issue times and sizes are measured; durations are estimates.
CREATE TABLE npe_transfers AS
SELECT
    timeline_id,
    transfer_id,  --: The transfer.
    event_type,  --: The NoC call that made it, such as READ or WRITE_MULTICAST.
    total_bytes,  --: Payload, counted once whatever the number of hops or receivers.
    src[1] AS source_chip,  --: Chip that the data comes from.
    src[2] AS source_row,  --: Row of the sending cell. For a read, that is the DRAM or remote core.
    src[3] AS source_col,  --: Its column.
    dst[1][1] AS target_chip,  --: Chip that the data goes to.
    dst[1][2] AS target_row,  --: Row of the first receiver.
    dst[1][3] AS target_col,  --: Its column.
    len(dst) AS receivers,  --: Number of receivers: several for a multicast.
    start_cycle,  --: When it was issued, in clock cycles.
    end_cycle,  --: When the model has it arrive.
    total_bytes / nullif(end_cycle - start_cycle, 0) AS achieved_rate,  --: Bytes per cycle from start to end.
    route[1].injection_rate AS injection_rate,  --: Bytes per cycle that the source can offer.
    route[1].noc_type AS noc,  --: NOC0 runs east, then south; NOC1 runs north, then west.
    coalesce(starts_with(event_type, 'FABRIC_'), false) OR len(list_distinct([s.device_id FOR s IN route])) > 1 AS is_fabric,  --: Traffic between chips.
    _zone_name(zone_path) AS zone,  --: The kernel zones that were open when it was issued.
    zone_path  --: The same, with each zone's occurrence number.
FROM _npe_transfers ORDER BY timeline_id, start_cycle, transfer_id;

--: One row per link or port on a transfer's route.
CREATE TABLE npe_route_links AS
SELECT
    timeline_id,
    transfer_id,
    segment,  --: Part of the route, from 1. Each lies within one chip.
    hop[1]::INTEGER AS chip,  --: The chip.
    hop[2]::INTEGER AS "row",
    hop[3]::INTEGER AS col,
    hop[4] AS link,
    _is_port(hop[4]) AS is_port,
    part.start_cycle::BIGINT AS start_cycle,  --: When this part of the route starts to carry it, in clock cycles.
    part.end_cycle::BIGINT AS end_cycle  --: When it has passed.
FROM (
    SELECT *, unnest(part.links) AS hop
    FROM (SELECT timeline_id, transfer_id, unnest(route) AS part, generate_subscripts(route, 1) AS segment FROM _npe_transfers)
);

--: One row per Ethernet hop of a transfer. Files do not record these; they are inferred where a route changes chips.
CREATE TABLE npe_chip_hops AS
WITH segments AS (
    SELECT timeline_id, transfer_id, total_bytes, unnest(route) AS part, generate_subscripts(route, 1) AS segment
    FROM _npe_transfers WHERE len(route) > 1
),
-- A multicast also has delivery segments, which end on a Tensix core and lead to no other chip.
exits AS (
    SELECT s.* FROM segments s
    LEFT JOIN _npe_cells c ON c.timeline_id = s.timeline_id AND c."row" = part.dst[1][2] AND c.col = part.dst[1][3]
    WHERE coalesce(c.kind, 'Ethernet') = 'Ethernet'
),
entries AS (SELECT * FROM segments QUALIFY segment = min(segment) OVER (PARTITION BY timeline_id, transfer_id, part.device_id))
SELECT
    b.timeline_id,
    b.transfer_id,
    b.total_bytes,
    a.part.dst[1][1] AS source_chip,
    a.part.dst[1][2] AS source_row,  --: Row of the Ethernet cell that sends.
    a.part.dst[1][3] AS source_col,
    b.part.src[1] AS target_chip,
    b.part.src[2] AS target_row,  --: Row of the Ethernet cell that receives.
    b.part.src[3] AS target_col
FROM entries b ASOF JOIN exits a ON a.timeline_id = b.timeline_id AND a.transfer_id = b.transfer_id AND b.segment > a.segment;

--: One row per kernel zone of a timeline.
CREATE VIEW npe_zones AS
SELECT
    timeline_id,
    chip,  --: The chip.
    "row",
    col,
    processor,
    _zone_name(zone_path) AS zone,  --: The names of the zones from the outermost down to this one.
    zone_path,
    depth,  --: 1 for an outermost zone.
    start_cycle,  --: When it opened, in clock cycles.
    end_cycle  --: When it closed. NULL when the trace never closed it.
FROM _npe_zones;

--: One row per trace row that has a timeline. A timeline covers all chips of its op.
CREATE VIEW perf_timelines AS
SELECT file_row_number + 2 AS id, timeline_id,
    f.name  --: The timeline's name.
FROM _perf_rows r JOIN _npe_files f ON _whole(r.call_count) // 1024 = f.call_count // 1024
WHERE (f.trace_id IS NULL OR (f.trace_id, f.replay_id) = (r.trace_id, r.replay_id))
    AND (r.call_count = f.call_count OR (f.call_count >= 1024 AND r.call_count % 1024 = r.device_id))
QUALIFY row_number() OVER (PARTITION BY id ORDER BY r.call_count != f.call_count, f.trace_id IS NULL, timeline_id) = 1;
