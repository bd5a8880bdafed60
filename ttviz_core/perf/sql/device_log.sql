CREATE TABLE _device_markers (
    host INTEGER, device_id INTEGER, core_x INTEGER, core_y INTEGER, processor VARCHAR, cycle BIGINT, data UBIGINT,
    call_count BIGINT, trace_id BIGINT, replay_id BIGINT, zone VARCHAR, kind VARCHAR, source_line INTEGER,
    source_file VARCHAR, meta_data VARCHAR, file_row_number BIGINT
);

CREATE TABLE _device_log_facts (arch VARCHAR, mhz DOUBLE, devices INTEGER, notes VARCHAR[], cut_off_file VARCHAR);

--: One row per line of the device log.
CREATE VIEW device_markers AS
SELECT
    host AS rank,
    device_id,
    core_x,  --: Physical column of the core.
    core_y,  --: Physical row of the core.
    processor,  --: BRISC and NCRISC move data; TRISC_0, 1 and 2 unpack, compute and pack; ERISC drives Ethernet.
    call_count,  --: The op's GLOBAL CALL COUNT. 0 for a program launched outside TT-NN.
    trace_id,
    replay_id,
    zone,  --: A named stretch of firmware or kernel code.
    kind,  --: ZONE_START, ZONE_END, ZONE_TOTAL (summed cycles), or an instant such as TS_DATA.
    cycle,  --: Clock cycles since the chip was reset. Not comparable between chips.
    data,  --: The value recorded with it.
    source_file,  --: Kernel or firmware file that holds the marker.
    source_line,  --: Its line.
    meta_data  --: Further details, such as a hardware counter.
FROM _device_markers;

-- An end closes the latest open start of the same name. Counting starts up and ends down gives both the same
-- level, and within one level they alternate.
CREATE TABLE _zone_edges AS
WITH edges AS (
    SELECT host, device_id, core_x, core_y, processor, call_count, trace_id, replay_id, zone, cycle, file_row_number,
        kind = 'ZONE_START' AS is_start,
        sum(if(kind = 'ZONE_START', 1, -1)) OVER (
            PARTITION BY host, device_id, core_x, core_y, processor, call_count, trace_id, replay_id, zone
            ORDER BY cycle, file_row_number ROWS UNBOUNDED PRECEDING
        )::INTEGER + (kind = 'ZONE_END')::INTEGER AS level
    FROM _device_markers WHERE kind IN ('ZONE_START', 'ZONE_END')
)
SELECT * EXCLUDE (file_row_number, level, cycle, is_start),
    CASE WHEN is_start THEN cycle END AS start_cycle,
    CASE WHEN NOT is_start THEN cycle WHEN NOT lead(is_start) OVER nest THEN lead(cycle) OVER nest END AS end_cycle
FROM edges
WINDOW nest AS (
    PARTITION BY host, device_id, core_x, core_y, processor, call_count, trace_id, replay_id, zone, level
    ORDER BY cycle, file_row_number
)
QUALIFY is_start OR NOT coalesce(lag(is_start) OVER nest, false);

-- Logs without ids, or with repeated ones, show a new launch as a core's firmware starting again. Without ids,
-- a moment when no firmware runs also ends a launch, since the next may use other cores.
CREATE TABLE _device_launches AS
WITH firmware AS (
    SELECT host, device_id, call_count, trace_id, replay_id, core_x, core_y, processor, start_cycle,
        coalesce(call_count, 0) = 0 AND start_cycle > max(coalesce(end_cycle, start_cycle)) OVER (
            ids ORDER BY start_cycle ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS follows_pause
    FROM _zone_edges WHERE ends_with(zone, '-FW') AND start_cycle IS NOT NULL
    WINDOW ids AS (PARTITION BY host, device_id, call_count, trace_id, replay_id)
),
bursts AS (
    SELECT *, count(*) FILTER (follows_pause) OVER (
        PARTITION BY host, device_id, call_count, trace_id, replay_id ORDER BY start_cycle
    ) AS burst
    FROM firmware
),
rounds AS (
    SELECT *, row_number() OVER (
        PARTITION BY host, device_id, call_count, trace_id, replay_id, burst, core_x, core_y, processor ORDER BY start_cycle
    ) AS nth
    FROM bursts
),
starts AS (
    SELECT host, device_id, call_count, trace_id, replay_id, min(start_cycle) AS from_cycle
    FROM rounds WHERE burst > 0 OR nth > 1 GROUP BY host, device_id, call_count, trace_id, replay_id, burst, nth
    UNION SELECT host, device_id, call_count, trace_id, replay_id, min(coalesce(start_cycle, end_cycle))
    FROM _zone_edges GROUP BY ALL
)
SELECT row_number() OVER (ORDER BY host, device_id, from_cycle, call_count) AS launch_id, *,
    hash(host, device_id, call_count, trace_id, replay_id) AS ids
FROM starts;

--: One row per zone that a processor went through, from the device log.
CREATE TABLE device_zones AS
SELECT
    l.launch_id,  --: One launch of a program on one chip, numbered by chip and time.
    e.host AS rank,
    e.device_id,
    core_x,  --: Physical column of the core.
    core_y,  --: Physical row of the core.
    processor,
    zone,  --: A named stretch of firmware or kernel code.
    start_cycle,  --: When the zone began. NULL when its marker was lost.
    end_cycle,  --: When it ended. NULL when its marker was lost.
    end_cycle - start_cycle AS cycles,  --: Its length in clock cycles.
    cycles * 1000 / (SELECT mhz FROM _device_log_facts) AS duration_ns  --: Its length in ns. NULL for a simulator.
FROM (
    SELECT *, hash(host, device_id, call_count, trace_id, replay_id) AS ids, coalesce(start_cycle, end_cycle) AS seen
    FROM _zone_edges
) e
ASOF JOIN _device_launches l ON l.ids = e.ids AND e.seen >= l.from_cycle
ORDER BY launch_id;

--: One row per launch of a program on one chip, from the device log.
CREATE TABLE device_programs AS
WITH spans AS (
    SELECT launch_id,
        count(DISTINCT (core_x, core_y)) AS cores,
        max(end_cycle) FILTER (ends_with(zone, '-KERNEL')) - min(start_cycle) FILTER (ends_with(zone, '-KERNEL')) AS kernel_cycles,
        max(end_cycle) FILTER (ends_with(zone, '-FW')) - min(start_cycle) FILTER (ends_with(zone, '-FW')) AS firmware_cycles,
        count(*) - count(cycles) AS unpaired_markers
    FROM device_zones GROUP BY launch_id
),
-- The nth launch with some ids belongs to the nth row with them. Ids that the log lacks are left out on both sides.
recorded AS (SELECT count(call_count) > 0 AS has_counts, count(trace_id) > 0 AS has_traces FROM _device_launches),
logged AS (
    SELECT l.*, hash(host, device_id::BIGINT, call_count, trace_id, replay_id) AS key,
        row_number() OVER (PARTITION BY ids ORDER BY from_cycle) AS nth
    FROM _device_launches l
),
traced AS (
    SELECT file_row_number + 2 AS id, op_code, hash(
        host, _whole(device_id), if(has_counts, _whole(call_count), NULL),
        if(has_traces, _whole(trace_id), NULL), if(has_traces, _whole(replay_id), NULL)
    ) AS key, row_number() OVER (PARTITION BY key ORDER BY file_row_number) AS nth
    FROM _perf_rows, recorded WHERE device_id IS NOT NULL AND NOT (has_counts AND call_count = 0)
)
SELECT
    launch_id,
    host AS rank,
    device_id,
    call_count,  --: The op's GLOBAL CALL COUNT. 0 for a program launched outside TT-NN.
    trace_id,
    replay_id,
    id,  --: The matching row of the ops CSV. NULL without one.
    op_code,
    cores,  --: Cores that left markers.
    kernel_cycles,  --: From the first kernel's start to the last one's end, over all cores.
    round(kernel_cycles * 1000 / mhz)::BIGINT AS kernel_ns,  --: The same in ns: the CSV's DEVICE KERNEL DURATION.
    firmware_cycles,  --: The same span for the firmware around the kernels.
    round(firmware_cycles * 1000 / mhz)::BIGINT AS firmware_ns,  --: The same in ns: the CSV's DEVICE FW DURATION.
    unpaired_markers  --: Starts without an end, or the reverse. They mean that the on-device buffer overflowed.
FROM logged JOIN spans USING (launch_id) LEFT JOIN traced USING (key, nth), _device_log_facts
ORDER BY launch_id;
