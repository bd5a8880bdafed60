-- One bank of each memory: where its usable room starts, and how large it is.
CREATE VIEW _memory_rooms AS
FROM (
    SELECT rank, 'L1' AS memory, l1_start AS start_address, l1_capacity_bytes AS capacity_bytes FROM _l1_window
    UNION ALL SELECT rank, 'L1_SMALL', l1_end, l1_physical_bytes - l1_end FROM _l1_window
    UNION ALL SELECT DISTINCT rank, 'DRAM', 0, dram_bank_bytes FROM _calls, _memory_facts
) WHERE capacity_bytes > 0;

-- What each operation needs of each memory. `L1` is the level within operations, and `L1_BETWEEN` that between them.
CREATE TABLE _memory_levels AS
SELECT rank, operation_id, 'L1' AS memory, coalesce(peak_bytes, circular_buffer_bytes) AS level,
    peak_bytes IS NULL AS is_scratch_only, is_lower_bound AS is_incomplete, is_inferred AS has_inferred_scratch,
    coalesce(preloaded_bytes, 0) AS preloaded_bytes
FROM l1_usage LEFT JOIN (FROM _fullest_chips WHERE memory = 'L1') USING (rank, operation_id)
UNION ALL
SELECT rank, operation_id, if(memory = 'L1', 'L1_BETWEEN', memory), bytes_per_bank, false, false, false,
    preloaded_bytes
FROM _fullest_chips;

-- The report lost a call that failed, and with it what that call took.
CREATE VIEW _ranks_lacking_a_call AS SELECT rank FROM errors WHERE operation_id IS NULL;

-- The one definition of a peak: the first operation at the highest level. Scratch space alone counts only where no
-- operation has a snapshot.
CREATE MACRO _peaks_within(first_id, last_id) AS TABLE
WITH levels AS (FROM _memory_levels WHERE operation_id BETWEEN first_id AND last_id),
tops AS (
    SELECT rank, memory, count(*) FILTER (is_incomplete) AS incomplete_operations,
        bool_and(is_scratch_only) AS is_scratch_only,
        coalesce(max(level) FILTER (NOT levels.is_scratch_only), max(level)) AS level
    FROM levels GROUP BY rank, memory
),
peaks AS (
    SELECT rank, memory, level AS peak_bytes, is_scratch_only, incomplete_operations,
        min(operation_id) AS operation_id, count(*) AS operations_at_peak,
        arg_min(preloaded_bytes, operation_id) AS preloaded_bytes,
        arg_min(has_inferred_scratch, operation_id) AS has_inferred_scratch,
        rank IN (SELECT rank FROM _residencies) AS lists_buffers,
        rank IN (SELECT rank FROM _dry_matches WHERE difference IS NULL) AS has_dry_capture,
        rank IN (FROM _ranks_lacking_a_call) AS lacks_a_call
    FROM tops JOIN levels USING (rank, memory, level, is_scratch_only)
    GROUP BY rank, memory, level, is_scratch_only, incomplete_operations
)
SELECT peaks.* EXCLUDE (has_inferred_scratch, lacks_a_call), coalesce(unsized.tensors, 0) AS unsized_tensors,
    incomplete_operations > 0 OR is_scratch_only OR NOT lists_buffers OR unsized_tensors > 0
        OR (memory = 'L1' AND lacks_a_call) AS is_lower_bound,
    CASE
        WHEN is_lower_bound THEN 'lower bound' WHEN preloaded_bytes > 0 OR has_inferred_scratch THEN 'inferred'
        ELSE 'measured'
    END AS footing,
    capacity_bytes, name, _file_line(source_file, source_line) AS source
FROM peaks JOIN _calls USING (rank, operation_id)
LEFT JOIN _call_sites USING (rank, operation_id) LEFT JOIN _memory_rooms USING (rank, memory)
LEFT JOIN (
    SELECT rank, memory, count(*) AS tensors FROM _preloaded WHERE bytes_per_bank IS NULL GROUP BY ALL
) unsized USING (rank, memory);

CREATE TABLE _run_peaks AS
FROM _peaks_within((SELECT min(operation_id) FROM _calls), (SELECT max(operation_id) FROM _calls));

--: One row per rank and memory in use: the most that one bank held, on the fullest chip.
CREATE VIEW memory_peaks AS
SELECT
    rank,
    memory,
    peak_bytes,  --: The most in use in one bank; for L1, one core. L1 counts temporaries and circular buffers too, and other memories what is held between operations.
    is_lower_bound,  --: The true peak may be higher: the report lacks some circular buffers or sizes, or lists no buffers.
    footing,  --: measured; inferred, when it counts tensors loaded before the capture or circular buffers of an earlier launch; or lower bound.
    preloaded_bytes,
    capacity_bytes,  --: The usable room of one bank. NULL when the report does not say.
    operation_id,  --: The first operation at the peak.
    operations_at_peak,  --: How many operations reach it.
    lists_buffers  --: The report lists this rank's buffers, so a memory with no row was not used. False for a NO_DISPATCH capture, which shows only scratch space.
FROM _run_peaks WHERE memory != 'L1_BETWEEN'
ORDER BY rank, memory;
