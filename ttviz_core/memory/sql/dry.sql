-- What a dry (NO_DISPATCH) capture adds to the normal capture of the same program.

-- Each rank's last operation that both hold, or else one row that says how they differ.
CREATE TABLE _dry_matches (rank INTEGER, last_operation_id BIGINT, difference VARCHAR);

CREATE TABLE _dry_launches (
    rank INTEGER, operation_id BIGINT, step INTEGER, name VARCHAR, cb_bytes BIGINT,
    inputs STRUCT(shape BIGINT[], dtype VARCHAR, layout VARCHAR, memory VARCHAR, memory_layout VARCHAR)[]
);

-- `height` is how far above the start of L1 the buffer would lie.
CREATE TABLE _dry_scratch (
    rank INTEGER, operation_id BIGINT, step INTEGER, kind VARCHAR, scope_step INTEGER, device_id INTEGER,
    height BIGINT, size BIGINT, core_grid INTEGER[][], is_borrowed BOOLEAN
);

-- `_paired_launches`, filled by a step so that without a dry capture launches need not wait for the buffers.
CREATE TABLE _dry_twins (
    rank INTEGER, operation_id BIGINT, step INTEGER, dry_step INTEGER, dry_bytes BIGINT, room_bytes BIGINT
);

-- Each finished launch of the normal capture with its twin, and the room that it had at the bottom of L1.
CREATE VIEW _paired_launches AS
WITH ours AS (
    SELECT *, row_number() OVER (PARTITION BY rank, operation_id, name, inputs ORDER BY step) AS turn
    FROM _graph_scopes SEMI JOIN _dry_matches USING (rank) WHERE is_device_op AND completed
),
theirs AS (
    SELECT *, row_number() OVER (PARTITION BY rank, operation_id, name, inputs ORDER BY step) AS turn FROM _dry_launches
),
gaps AS (SELECT rank, operation_id, min(bottom_gap_bytes) AS gap_bytes FROM l1_free GROUP BY ALL),
made AS (
    SELECT rank, operation_id, step, min(address - l1_start) OVER (PARTITION BY rank, operation_id ORDER BY step) AS gap_bytes
    FROM _buffer_events JOIN _l1_window USING (rank) WHERE kind = 'allocate' AND memory = 'L1' AND is_temporary
)
SELECT o.rank, o.operation_id, o.step, t.step AS dry_step, t.cb_bytes AS dry_bytes,
    least(g.gap_bytes, m.gap_bytes) AS room_bytes
FROM ours o LEFT JOIN theirs t USING (rank, operation_id, name, inputs, turn)
LEFT JOIN gaps g ON g.rank = o.rank AND g.operation_id = o.operation_id
ASOF LEFT JOIN made m ON m.rank = o.rank AND m.operation_id = o.operation_id AND o.end_step > m.step;
