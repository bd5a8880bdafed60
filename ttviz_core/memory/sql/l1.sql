-- A program records its circular buffers only the first time it runs; later launches borrow that record.
-- Newer TT-NN shows some kinds only in a normal capture and others only in a dry one, so a program that was built in
-- both and shows none has none.
CREATE TABLE _launches AS
WITH scopes AS (
    SELECT *, CASE
        WHEN cb_bytes IS NOT NULL THEN {'operation_id': operation_id, 'step': step, 'bytes': cb_bytes, 'is_dry': false}
        WHEN dry_bytes IS NOT NULL THEN {'operation_id': operation_id, 'step': dry_step, 'bytes': dry_bytes, 'is_dry': true}
        WHEN dry_step IS NOT NULL AND cache_hit IS NOT true
        THEN {'operation_id': operation_id, 'step': step, 'bytes': 0, 'is_dry': false}
    END AS own
    FROM _graph_scopes LEFT JOIN _dry_twins USING (rank, operation_id, step) WHERE is_device_op OR cb_bytes IS NOT NULL
),
-- The live writer cannot print most arguments, so a launch with the same inputs is preferred.
chosen AS (
    SELECT *, CASE WHEN own IS NOT NULL OR completed THEN coalesce(
        last_value(own IGNORE NULLS) OVER (PARTITION BY rank, signature, inputs ORDER BY operation_id, step),
        last_value(own IGNORE NULLS) OVER (PARTITION BY rank, signature ORDER BY operation_id, step),
        -- An elementwise program serves tensors of any shape.
        CASE WHEN dry_step IS NOT NULL THEN last_value(CASE WHEN NOT own.is_dry THEN own END IGNORE NULLS) OVER (
            PARTITION BY rank, name, [(t.dtype, t.layout, t.memory, t.memory_layout) FOR t IN inputs]
            ORDER BY operation_id, step
        ) END
    ) END AS found
    FROM scopes
),
-- An op with no program config may choose its blocks by the free L1, and in a dry capture all of it is free.
-- If it ran in less room than it took there, it chose smaller ones, of a size that neither capture shows.
checked AS (
    SELECT *, CASE WHEN found.is_dry AND found.bytes > room_bytes THEN found.bytes END AS roomy_cb_bytes,
        CASE WHEN roomy_cb_bytes IS NULL THEN found END AS record
    FROM chosen
)
SELECT
    * EXCLUDE (own, found, record, cb_bytes, signature, dry_step, dry_bytes, room_bytes),
    record.bytes AS cb_bytes, record.operation_id AS cb_operation_id, record.step AS cb_step,
    record.is_dry AS is_cb_dry,
    CASE WHEN record IS NULL THEN 'unknown' WHEN own IS NULL THEN 'inferred' ELSE 'recorded' END AS cb_source
FROM checked;

CREATE VIEW _scratch_buffers AS
SELECT *, false AS is_dry FROM _graph_events WHERE scope_step IS NOT NULL
UNION ALL BY NAME
SELECT d.*, l1_start + height AS address, true AS is_dry FROM _dry_scratch d LEFT JOIN _l1_window USING (rank);

--: One row per device operation: a program that a Python-level operation launched on the chip.
CREATE VIEW device_operations AS
SELECT
    rank,
    operation_id,
    step,  --: Position in the operation's captured graph.
    name,  --: Name of the device operation, as a trace's op code has it.
    completed,  --: False when an error ended it.
    cache_hit,  --: Whether its program was already compiled. NULL when not recorded.
    [t.shape FOR t IN inputs] AS input_shapes,  --: Shapes of its inputs.
    cb_bytes AS circular_buffer_bytes,  --: Circular buffers (scratch space that exists only while a program runs) on the busiest core. Dataflow buffers and scratchpads count too.
    cb_source  --: recorded, in the report or its dry capture; inferred from an earlier identical launch; or unknown.
FROM _launches WHERE is_device_op;

--: One row per circular buffer, dataflow buffer or scratchpad of a launch. Chips of a mesh are listed once.
CREATE VIEW circular_buffers AS
SELECT DISTINCT
    l.rank,
    l.operation_id,
    l.step,
    e.kind,  --: circular buffer, dataflow buffer or scratchpad.
    e.address,
    e.size AS bytes_per_core,  --: Bytes taken on each of its cores.
    e.core_grid,  --: Rectangles of cores that hold it, each as x0, y0, x1, y1.
    e.is_borrowed,  --: It is a window onto an L1 tensor, so it takes no room of its own.
    l.cb_source = 'inferred' AS is_inferred,  --: Carried over from an earlier identical launch.
    row_number() OVER (PARTITION BY l.rank, l.operation_id, l.step, e.device_id ORDER BY e.step) AS slot  --: Its place among the launch's buffers, from 1.
FROM _launches l
JOIN _scratch_buffers e
    ON e.rank = l.rank AND e.operation_id = l.cb_operation_id AND e.scope_step = l.cb_step AND e.is_dry = l.is_cb_dry
WHERE NOT (e.is_borrowed AND l.cb_source = 'inferred');

-- The snapshots whose addresses can be laid out in a known window.
CREATE VIEW _l1_states AS
SELECT rank, operation_id, seq, coalesce(device_id, 0) AS device_id, l1_start, l1_end
FROM _snapshots ANTI JOIN _dry_runs USING (rank) JOIN _l1_window USING (rank)
LEFT JOIN (SELECT DISTINCT rank, device_id FROM _residencies) USING (rank)
WHERE l1_end > l1_start;

-- The L1 level after each step of each operation. The start is worked back from the operation's own snapshot,
-- because tensors that Python frees between two calls appear in no graph.
CREATE TABLE _l1_levels AS
WITH buffer_changes AS (
    SELECT *, if(kind = 'allocate', bytes_per_bank, -bytes_per_bank) AS bytes FROM _buffer_requests WHERE memory = 'L1'
),
after AS (
    SELECT rank, operation_id, coalesce(max(bytes_per_bank), 0) AS after_bytes
    FROM _snapshots ANTI JOIN _dry_runs USING (rank)
    LEFT JOIN (FROM memory_usage WHERE memory = 'L1') USING (rank, operation_id) GROUP BY ALL
),
changes AS (
    SELECT rank, operation_id, step, bytes, CASE WHEN is_temporary THEN bytes END AS temporary FROM buffer_changes
    UNION ALL BY NAME SELECT rank, operation_id, -2 AS step FROM _calls
    UNION ALL BY NAME
    SELECT rank, operation_id, edge.step, edge.bytes AS cb, CASE WHEN cb_source = 'inferred' THEN edge.bytes END AS inferred
    FROM _launches, unnest([
        {'step': coalesce(launch_step, end_step - 0.5)::DOUBLE, 'bytes': cb_bytes},
        {'step': coalesce(end_step, 1e9)::DOUBLE, 'bytes': -cb_bytes}
    ]) AS edges(edge)
    WHERE cb_bytes IS NOT NULL
),
running AS (
    SELECT rank, operation_id, step, after_bytes,
        after_bytes - coalesce(sum(bytes) OVER whole, 0) AS start_bytes,
        coalesce(sum(bytes) OVER so_far, 0) AS grown_bytes,
        coalesce(sum(temporary) OVER so_far, 0)::BIGINT AS temporary_bytes,
        coalesce(sum(cb) OVER so_far, 0)::BIGINT AS cb_bytes,
        coalesce(sum(inferred) OVER so_far, 0)::BIGINT AS inferred_bytes
    FROM changes LEFT JOIN after USING (rank, operation_id)
    WINDOW whole AS (PARTITION BY rank, operation_id), so_far AS (PARTITION BY rank, operation_id ORDER BY step)
)
SELECT * EXCLUDE (start_bytes, grown_bytes),
    (CASE WHEN start_bytes < 0 THEN 0 ELSE start_bytes END + grown_bytes)::BIGINT AS buffer_bytes
FROM running;

-- A call that returned a device tensor but shows no step may have a missing or damaged graph. If a dry capture shows
-- no launch there either, it only made a view.
CREATE VIEW _stepless_calls AS
SELECT DISTINCT rank, operation_id
FROM operation_tensors JOIN _tensors USING (rank, tensor_id) ANTI JOIN _graph_scopes USING (rank, operation_id)
LEFT JOIN _dry_matches USING (rank)
LEFT JOIN (SELECT DISTINCT rank, operation_id, true AS is_launching FROM _dry_launches) USING (rank, operation_id)
WHERE role = 'output' AND memory != 'HOST' AND (is_launching OR NOT coalesce(operation_id <= last_operation_id, false));

--: One row per operation: the most L1 that one core held while it ran, and what that was made of.
CREATE TABLE l1_usage AS
WITH peaks AS (
    SELECT rank, operation_id, any_value(after_bytes) AS after_bytes,
        max(buffer_bytes + cb_bytes - inferred_bytes) AS recorded_peak_bytes,
        first(l ORDER BY coalesce(buffer_bytes, 0) + cb_bytes DESC, step) AS top
    FROM _l1_levels l GROUP BY rank, operation_id
),
late AS (
    SELECT s.rank, s.operation_id, sum(a.bytes_per_bank) AS bytes
    FROM _allocations a JOIN _fullest_chips s ON s.rank = a.rank AND s.memory = a.memory AND s.device_id = a.device_id
        AND s.operation_id > a.last_read_operation_id AND s.operation_id <= a.last_operation_id
    WHERE a.is_late GROUP BY ALL
),
launched AS (
    SELECT rank, operation_id, true AS has_unknown FROM _launches WHERE cb_source = 'unknown'
    UNION SELECT rank, operation_id, true FROM _stepless_calls
),
parts AS (
    SELECT *, top.buffer_bytes - top.temporary_bytes AS tensor_bytes,
        CASE WHEN tensor_bytes IS NOT NULL THEN least(coalesce(late.bytes, 0), tensor_bytes)::BIGINT END AS held_late
    FROM peaks LEFT JOIN late USING (rank, operation_id)
)
SELECT
    rank,
    operation_id,
    top.buffer_bytes + top.cb_bytes AS peak_bytes,  --: The most L1 in use on one core during the operation: the sum of the four parts. NULL without a snapshot.
    tensor_bytes - held_late AS resident_bytes,  --: Part of the peak: tensors that are still needed, or never read.
    held_late AS late_bytes,  --: Part of the peak: tensors past their last read, which could have been freed.
    CASE WHEN tensor_bytes IS NOT NULL THEN top.temporary_bytes END AS temporary_bytes,  --: Part of the peak: buffers made and freed inside the operation.
    top.cb_bytes AS circular_buffer_bytes,
    top.inferred_bytes > 0 AS is_inferred,  --: The circular buffers at the peak were carried over from an earlier identical launch.
    coalesce(has_unknown, false) OR NOT EXISTS (FROM _graph_scopes) AS is_lower_bound,  --: The report does not show the circular buffers of some launch, so the true peak may be higher.
    recorded_peak_bytes,  --: The peak without any inferred circular buffers.
    after_bytes,  --: L1 per core still allocated after the operation returned.
    l1_capacity_bytes,
    _pct(peak_bytes, l1_capacity_bytes) AS peak_pct  --: The peak as a share of one core's usable L1.
FROM parts LEFT JOIN launched USING (rank, operation_id) LEFT JOIN _l1_window USING (rank)
ORDER BY rank, operation_id;

--: One row per free stretch of a core's usable L1, just after an operation returned.
CREATE TABLE l1_gaps AS
WITH held AS (
    SELECT rank, device_id, unnest(range(first_seq, last_seq + 1)) AS seq, address, bytes_per_bank
    FROM _residencies WHERE memory = 'L1'
),
taken AS (
    SELECT rank, device_id, operation_id, l1_start, least(address, l1_end) AS low, address + bytes_per_bank AS high
    FROM _l1_states JOIN held USING (rank, device_id, seq)
    UNION ALL SELECT rank, device_id, operation_id, l1_start, l1_end, l1_end FROM _l1_states
),
gaps AS (
    SELECT *, greatest(l1_start, max(high) OVER (
        PARTITION BY rank, device_id, operation_id ORDER BY low, high ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )) AS free_from
    FROM taken
)
SELECT
    rank,
    device_id,
    operation_id,
    free_from AS address,  --: Start of the free stretch.
    low - free_from AS free_bytes  --: Free bytes per core.
FROM gaps WHERE low > free_from
ORDER BY rank, operation_id, device_id, address;

--: One row per operation and device: how much L1 was free after it, and how scattered that room was.
CREATE VIEW l1_free AS
SELECT
    rank,
    device_id,
    operation_id,
    coalesce(sum(g.free_bytes), 0)::BIGINT AS free_bytes,
    coalesce(max(g.free_bytes), 0) AS largest_gap_bytes,  --: The largest free stretch, which bounds the next tensor's size per core.
    coalesce(max(g.free_bytes) FILTER (address = l1_start), 0) AS bottom_gap_bytes,  --: The free stretch at the bottom of L1, where circular buffers must fit.
    100 - _pct(max(g.free_bytes), sum(g.free_bytes)) AS fragmentation_pct  --: Share of the free room that lies outside the largest gap.
FROM _l1_states LEFT JOIN l1_gaps g USING (rank, device_id, operation_id)
GROUP BY rank, device_id, operation_id;
