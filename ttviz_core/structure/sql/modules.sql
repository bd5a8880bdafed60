-- The judged pass. Where modules show that the trace's repeats are different layers, one of each makes up the pass.
CREATE VIEW _model_passes AS
WITH named AS (
    SELECT pass_number, is_judged, min(nullif(regexp_extract(module, '^[^\]]*\]'), '')) AS first_layer
    FROM _pass_scores JOIN _op_modules USING (launch_position) GROUP BY ALL
)
SELECT pass_number FROM _perf_passes WHERE is_judged
UNION
SELECT arg_max(pass_number, (named.is_judged, pass_number)) FROM named JOIN _perf_passes USING (pass_number)
WHERE first_layer IS NOT NULL AND found_by = 'repetition' GROUP BY first_layer;

-- The device ops of that pass. `rank` and `operation_id` are of the call that does the same work in the linked pass.
CREATE TABLE _module_ops AS
SELECT s.id, s.position, s.label, s.device_time_us, m.module, m.part, m.found_by, l.rank, l.operation_id
FROM _pass_scores s SEMI JOIN _model_passes USING (pass_number)
LEFT JOIN _op_modules m ON m.launch_position = s.position
LEFT JOIN _link_twins t ON t.launch_position = s.position
LEFT JOIN _links l ON l.launch_position = t.linked_position
WHERE s.kind = 'device' ORDER BY s.position;

-- The memory report's operations. `is_work` leaves out constructors and deallocations.
CREATE TABLE _module_calls AS
SELECT rank, operation_id, name, status, m.module, m.part, m.found_by, s.class_name,
    NOT coalesce(s.is_setup, false) AND NOT _is_deallocate(name) AS is_work,
    u.peak_bytes, u.is_lower_bound
FROM _calls LEFT JOIN _operation_modules m USING (rank, operation_id)
LEFT JOIN _stack_modules s USING (rank, operation_id) LEFT JOIN l1_usage u USING (rank, operation_id)
ORDER BY rank, operation_id;

-- What L1 and DRAM hold at their peaks, and for which operation. The rows of one memory add up to its peak.
CREATE TABLE _module_holdings AS
WITH peaks AS (
    SELECT rank, memory, operation_id AS peak_id, peak_bytes, device_id
    FROM _run_peaks LEFT JOIN _fullest_chips USING (rank, memory, operation_id) WHERE memory IN ('L1', 'DRAM')
), held AS (
    -- The L1 peak lies inside its operation, whose own buffers may not exist yet.
    SELECT a.* FROM allocations a JOIN peaks p USING (rank, memory, device_id)
    WHERE peak_id <= last_operation_id AND if(memory = 'L1', first_operation_id < peak_id, first_operation_id <= peak_id)
), sole_readers AS (
    SELECT allocation_id, min(operation_id) AS reader_id, min(module) AS reader
    FROM _allocation_uses JOIN _snapshots USING (rank, seq) JOIN _module_calls USING (rank, operation_id)
    WHERE role = 'input' AND is_work AND module IS NOT NULL GROUP BY ALL HAVING count(DISTINCT module) = 1
), owned AS (
    -- Weights are often loaded far from the module that they belong to.
    SELECT h.rank, h.memory, h.allocation_id, h.tensor_id, h.bytes_per_bank, h.is_preloaded, reader_id, reader, maker.*,
        regexp_matches(maker.name, '(from_torch|as_tensor|load_tensor|to_device)$') AS is_load,
        reader IS NOT NULL AND (h.is_preloaded OR is_load OR maker.module IS NULL) AS is_readers
    FROM held h LEFT JOIN sole_readers USING (allocation_id)
    JOIN (SELECT rank AS host, operation_id, name, module FROM _module_calls) maker
        ON host = h.rank AND maker.operation_id = h.first_operation_id
)
SELECT o.rank, memory, allocation_id, tensor_id, bytes_per_bank AS bytes,
    CASE WHEN is_readers THEN reader_id WHEN NOT is_preloaded THEN operation_id END AS operation_id,
    CASE WHEN is_readers THEN reader WHEN NOT is_preloaded THEN o.module END AS module,
    coalesce(variable, CASE
        WHEN is_readers OR is_preloaded OR is_load THEN concat_ws(' ', 'Loaded tensor', _dimensions_text(shape))
        ELSE 'Output of ' || o.name
    END) AS label
FROM owned o LEFT JOIN _tensor_names USING (rank, tensor_id)
LEFT JOIN (SELECT rank, tensor_id, min(shape) AS shape FROM _tensors GROUP BY ALL) USING (rank, tensor_id)
UNION ALL
SELECT p.rank, memory, NULL, NULL, p.peak_bytes - coalesce(before_bytes, 0) AS bytes, peak_id, module, 'Inside ' || name
FROM peaks p LEFT JOIN (SELECT rank, memory, sum(bytes_per_bank)::BIGINT AS before_bytes FROM held GROUP BY ALL) USING (rank, memory)
JOIN _module_calls c ON c.rank = p.rank AND c.operation_id = peak_id
WHERE bytes > 0
ORDER BY 1, 2, 3;

-- Each module that has ops of its own, with itself and every module around it.
CREATE VIEW _module_ancestors AS
SELECT module, depth::INTEGER AS depth, segments[depth] AS name, array_to_string(segments[:depth], '.') AS path,
    nullif(array_to_string(segments[:depth - 1], '.'), '') AS parent_path
FROM (
    SELECT module, _path_segments(module) AS segments, unnest(range(1, len(segments) + 1)) AS depth
    FROM (SELECT module FROM _module_ops UNION SELECT module FROM _module_calls) WHERE module IS NOT NULL
);

--: One row per module instance of the model, such as layers[2] and layers[2].mlp. A figure includes the modules inside.
--: Times are for one warm pass. With several hosts, a memory figure is that of the fullest.
CREATE TABLE modules AS
WITH timed AS (
    SELECT path, count(*) AS ops, count(*) - count(device_time_us) AS untimed_ops, min(position) AS first_position,
        _steady_sum(device_time_us) AS time_us, _steady_sum(if(module = path, device_time_us, 0)) AS own_us
    FROM _module_ops JOIN _module_ancestors USING (module) GROUP BY path
), called AS (
    SELECT path, max(calls) AS calls, max(peak_bytes) AS peak_bytes, bool_or(is_lower_bound) AS is_lower_bound,
        min(first_id) AS first_id
    FROM (
        SELECT path, rank, count(*) AS calls, max(peak_bytes) AS peak_bytes, min(operation_id) AS first_id,
            bool_or(is_lower_bound OR status != 'ok') AS is_lower_bound
        FROM _module_calls JOIN _module_ancestors USING (module) WHERE is_work GROUP BY path, rank
    ) GROUP BY path
), held AS (
    SELECT path, max(bytes) FILTER (memory = 'L1') AS l1_bytes, max(bytes) FILTER (memory = 'DRAM') AS dram_bytes
    FROM (
        SELECT path, rank, memory, sum(bytes)::BIGINT AS bytes
        FROM _module_holdings JOIN _module_ancestors USING (module) GROUP BY ALL
    ) GROUP BY path
), described AS (
    SELECT path, parent_path, name, depth, min(class_name) FILTER (module = path) AS class_name,
        if(bool_or(is_work), list(DISTINCT part) FILTER (is_work), list(DISTINCT part)) AS parts,
        min(found_by) AS found_by
    FROM _module_ancestors JOIN (
        SELECT module, part, found_by, class_name, is_work FROM _module_calls
        UNION SELECT module, part, found_by, NULL, true FROM _module_ops
    ) USING (module) GROUP BY path, parent_path, name, depth
)
SELECT
    path,  --: The module's place in the model, such as layers[2].mlp.
    parent_path,  --: The module around it. NULL at the top.
    time_us AS device_time_us,  --: Device time of its ops in one warm pass, in µs: that of its children and its own. NULL without a trace.
    peak_bytes,  --: The most L1 in use on one core while it ran, with what others held. Peaks do not add up.
    name,  --: The last step of the path.
    depth,  --: Steps in the path, from 1.
    class_name,  --: Its Python class, where the stored source shows it.
    CASE WHEN len(parts) = 1 THEN parts[1] END AS part,  --: The part of a transformer, if all its ops are in the same one: attention, mlp, moe, head or sampling.
    found_by,  --: The evidence for it: Python stacks, compiler locations, signposts or repetition.
    CASE WHEN time_us IS NOT NULL THEN own_us END AS own_device_time_us,  --: Device time of the ops that are in none of its children, in µs.
    ops,  --: Its device ops in that pass.
    untimed_ops,  --: How many of them have a missing or corrupt time, which makes the device time a lower bound.
    calls AS operations,  --: Its operations in the whole memory report, without constructors and deallocations.
    is_lower_bound AS peak_is_lower_bound,  --: The true peak may be higher: the report lacks some circular buffers, or a call failed.
    coalesce(l1_bytes, CASE WHEN calls > 0 AND EXISTS (FROM _residencies) THEN 0 END) AS l1_held_bytes,  --: Its share of the run's L1 peak, per core: the buffers that it made, or that were loaded for it alone.
    coalesce(dram_bytes, CASE WHEN calls > 0 AND EXISTS (FROM _residencies) THEN 0 END) AS dram_held_bytes  --: Its share of the run's DRAM peak, per bank, counted the same way.
FROM described LEFT JOIN timed USING (path) LEFT JOIN called USING (path) LEFT JOIN held USING (path)
ORDER BY first_id, first_position, depth, path;
