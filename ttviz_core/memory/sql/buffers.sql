-- An operation without buffer rows left nothing allocated, or has no snapshot at all: because it failed, or because
-- it touched only host tensors, for which the live writer takes none.
CREATE TABLE _snapshots AS
WITH reach AS (
    SELECT rank, first_operation_id,
        max(max(last_operation_id)) OVER (PARTITION BY rank ORDER BY first_operation_id) AS covered_until
    FROM _buffer_spans GROUP BY rank, first_operation_id
),
on_host AS (
    SELECT rank, operation_id, true AS is_on_host FROM operation_tensors JOIN _tensors USING (rank, tensor_id)
    GROUP BY ALL HAVING bool_and(memory = 'HOST')
)
SELECT c.rank, c.operation_id, c.name, row_number() OVER (PARTITION BY c.rank ORDER BY c.operation_id) AS seq
FROM _calls c LEFT JOIN on_host USING (rank, operation_id)
ASOF LEFT JOIN reach r ON r.rank = c.rank AND c.operation_id >= r.first_operation_id
WHERE c.status = 'ok' AND is_on_host IS NULL OR r.covered_until >= c.operation_id;

-- Spans counted in snapshots, and joined up across failed operations and jumps in the ids.
CREATE TABLE _residencies AS
WITH counted AS (
    SELECT b.* EXCLUDE (first_operation_id, last_operation_id), f.seq AS first_seq, l.seq AS last_seq
    FROM _held_spans b
    ASOF JOIN _snapshots f ON f.rank = b.rank AND b.first_operation_id <= f.operation_id
    ASOF JOIN _snapshots l ON l.rank = b.rank AND b.last_operation_id >= l.operation_id
    WHERE f.seq <= l.seq
),
marked AS (
    SELECT *, coalesce(lag(last_seq) OVER buffer != first_seq - 1, true) AS is_new FROM counted
    WINDOW buffer AS (PARTITION BY rank, device_id, memory, address, bytes_per_bank, is_preloaded ORDER BY first_seq)
)
SELECT rank, device_id, memory, address, bytes_per_bank, is_preloaded,
    min(first_seq) AS first_seq, max(last_seq) AS last_seq
FROM (
    SELECT *, sum(is_new::INT) OVER (PARTITION BY rank, device_id, memory, address, bytes_per_bank ORDER BY first_seq) AS run
    FROM marked
)
GROUP BY rank, device_id, memory, address, bytes_per_bank, is_preloaded, run;

--: One row per operation and memory: what was allocated just after the operation returned.
--: Circular buffers and temporaries are gone by then; l1_usage has those. Tensors loaded before the capture count.
CREATE TABLE memory_usage AS
WITH changes AS (
    SELECT rank, device_id, memory, seq, sum(bytes) AS bytes, sum(buffers) AS buffers,
        sum(bytes) FILTER (is_preloaded) AS preloaded
    FROM (
        SELECT *, first_seq AS seq, bytes_per_bank AS bytes, 1 AS buffers FROM _residencies
        UNION ALL SELECT *, last_seq + 1, -bytes_per_bank, -1 FROM _residencies
    ) GROUP BY ALL
)
SELECT
    rank,
    device_id,
    operation_id,
    memory,
    coalesce(sum(bytes) OVER running, 0)::BIGINT AS bytes_per_bank,
    coalesce(sum(buffers) OVER running, 0)::BIGINT AS buffers,  --: Number of live buffers.
    coalesce(sum(preloaded) OVER running, 0)::BIGINT AS preloaded_bytes  --: The part that was loaded before the capture, and is inferred from the tensors that operations read.
FROM _snapshots
JOIN (SELECT DISTINCT rank, device_id, memory FROM _residencies) USING (rank)
LEFT JOIN changes USING (rank, device_id, memory, seq)
WINDOW running AS (PARTITION BY rank, device_id, memory ORDER BY seq)
ORDER BY rank, operation_id, memory, device_id;

-- Chips are never added together: where a report lists several, the fullest stands for all.
CREATE VIEW _fullest_chips AS
SELECT rank, operation_id, memory, max(u.bytes_per_bank) AS bytes_per_bank,
    arg_max(u.device_id, (u.bytes_per_bank, -u.device_id)) AS device_id,
    arg_max(u.preloaded_bytes, (u.bytes_per_bank, -u.device_id)) AS preloaded_bytes
FROM memory_usage u GROUP BY rank, operation_id, memory;

-- The chip whose buffers are listed, drawn and replayed: the one with the highest peak.
CREATE TABLE _shown_chips AS
SELECT rank, memory, first(device_id ORDER BY bytes_per_bank DESC, device_id) AS device_id FROM memory_usage GROUP BY ALL;

CREATE VIEW _tensor_uses AS
SELECT rank, seq, role, tensor_id, memory, address, _is_deallocate(name) AS is_deallocate
FROM operation_tensors JOIN _snapshots USING (rank, operation_id) JOIN _placed_tensors USING (rank, tensor_id)
WHERE address IS NOT NULL;

-- An address can be freed and taken again at the same size within one operation; only the graph shows that.
CREATE TABLE _lifetimes AS
WITH made AS (
    SELECT DISTINCT rank, memory, address, seq
    FROM _buffer_events JOIN _snapshots USING (rank, operation_id) WHERE kind = 'allocate'
),
returned AS (
    SELECT rank, memory, address, seq FROM _tensor_uses GROUP BY ALL HAVING bool_and(role = 'output')
),
remade AS (
    SELECT r.*, m.seq AS start_seq
    FROM made m
    JOIN (SELECT DISTINCT rank, device_id FROM _residencies) d USING (rank)
    ASOF JOIN _residencies r
        ON r.rank = m.rank AND r.device_id = d.device_id AND r.memory = m.memory AND r.address = m.address
        AND m.seq >= r.first_seq
    WHERE m.seq > r.first_seq AND m.seq <= r.last_seq
),
split AS (
    SELECT rank, device_id, memory, address, bytes_per_bank, is_preloaded, start_seq AS first_seq,
        coalesce(lead(start_seq) OVER same - 1, last_seq) AS last_seq
    FROM (SELECT *, first_seq AS start_seq FROM _residencies UNION ALL FROM remade) pieces
    WINDOW same AS (PARTITION BY rank, device_id, memory, address, bytes_per_bank, pieces.first_seq ORDER BY start_seq)
)
SELECT row_number() OVER (ORDER BY s.rank, first_seq, s.memory, s.address, device_id, bytes_per_bank) AS allocation_id,
    s.*, first_seq + (m.seq IS NOT NULL)::INT AS readable_from_seq
FROM split s LEFT JOIN (FROM made UNION FROM returned) m
    ON m.rank = s.rank AND m.memory = s.memory AND m.address = s.address AND m.seq = s.first_seq;

-- An operation that reads a buffer and frees it comes one past the buffer's last snapshot.
CREATE TABLE _allocation_uses AS
WITH uses AS (FROM _tensor_uses JOIN (SELECT DISTINCT rank, device_id FROM _lifetimes) USING (rank))
SELECT a.allocation_id, u.rank, u.seq, u.role, u.tensor_id, u.is_deallocate
FROM uses u ASOF JOIN _lifetimes a
    ON a.rank = u.rank AND a.device_id = u.device_id AND a.memory = u.memory AND a.address = u.address
    AND u.seq >= a.readable_from_seq
WHERE u.role = 'input' AND u.seq <= a.last_seq + 1
UNION ALL
SELECT a.allocation_id, u.rank, u.seq, u.role, u.tensor_id, u.is_deallocate
FROM uses u ASOF JOIN _lifetimes a
    ON a.rank = u.rank AND a.device_id = u.device_id AND a.memory = u.memory AND a.address = u.address
    AND u.seq >= a.first_seq
WHERE u.role = 'output' AND u.seq <= a.last_seq;

-- The public view adds each buffer's role, which peaks need not wait for.
CREATE TABLE _allocations AS
WITH used AS (
    SELECT allocation_id, first(tensor_id ORDER BY seq, role, tensor_id) AS tensor_id,
        max(seq) FILTER (role = 'input' AND NOT is_deallocate) AS read_seq
    FROM _allocation_uses GROUP BY ALL
),
-- No operation lists an L1_SMALL table or an unused weight, so only the address can find their owner.
unlisted AS (
    SELECT rank, memory, address, min(tensor_id) AS tensor_id
    FROM _placed_tensors ANTI JOIN operation_tensors USING (rank, tensor_id)
    GROUP BY ALL HAVING memory = 'L1_SMALL' OR count(*) = 1
),
launching AS (
    SELECT DISTINCT rank, seq FROM _graph_scopes JOIN _snapshots USING (rank, operation_id) WHERE is_device_op AND completed
),
-- A failed call has no snapshot, but it still needed its inputs.
attempted AS (
    SELECT a.allocation_id, max(u.operation_id) AS attempt_id, max(u.seq) AS attempt_seq
    FROM (
        SELECT c.rank, c.operation_id, s.seq, t.memory, t.address
        FROM (FROM _calls ANTI JOIN _snapshots USING (rank, operation_id) WHERE status != 'ok') c
        JOIN operation_tensors USING (rank, operation_id) JOIN _placed_tensors t USING (rank, tensor_id)
        ASOF JOIN _snapshots s ON s.rank = c.rank AND c.operation_id > s.operation_id
        WHERE role = 'input' AND NOT _is_deallocate(c.name)
    ) u
    JOIN _lifetimes a USING (rank, memory, address) WHERE u.seq BETWEEN a.first_seq AND a.last_seq GROUP BY ALL
),
lives AS (
    SELECT *, count(*) OVER (PARTITION BY rank, device_id, memory, address) = 1 AS is_only_one
    FROM _lifetimes LEFT JOIN used USING (allocation_id) LEFT JOIN attempted USING (allocation_id)
)
SELECT
    a.allocation_id,  --: Number of the allocation, in order of appearance.
    a.rank,
    a.device_id,
    a.memory,
    a.address,
    a.bytes_per_bank,
    f.operation_id AS first_operation_id,  --: The first operation after which the buffer is allocated.
    l.operation_id AS last_operation_id,  --: The last operation after which it is still allocated.
    coalesce(p.tensor_id, a.tensor_id, CASE WHEN is_only_one OR a.memory = 'L1_SMALL' THEN u.tensor_id END) AS tensor_id,  --: The first tensor that held this memory. NULL when none is known.
    CASE WHEN r.operation_id < attempt_id THEN attempt_id ELSE r.operation_id END AS last_read_operation_id,  --: The last operation that reads it, through any view.
    coalesce(a.memory = 'L1' AND NOT a.is_preloaded AND w.seq > a.read_seq AND w.seq > coalesce(attempt_seq, 0), false) AS is_late,  --: An L1 buffer that is still held while other work runs after its last read. State kept on purpose looks late too.
    a.memory = 'L1' AND a.read_seq IS NULL AS is_never_read,  --: An L1 buffer that no finished operation takes as an input.
    a.is_preloaded  --: Loaded before the capture, as weights often are. The report does not list it, so its size and life are inferred from its tensor.
FROM lives a
JOIN _snapshots f ON f.rank = a.rank AND f.seq = a.first_seq
JOIN _snapshots l ON l.rank = a.rank AND l.seq = a.last_seq
LEFT JOIN _snapshots r ON r.rank = a.rank AND r.seq = a.read_seq
LEFT JOIN unlisted u ON u.rank = a.rank AND u.memory = a.memory AND u.address = a.address
LEFT JOIN _preloaded p ON a.is_preloaded AND p.rank = a.rank AND p.memory = a.memory AND p.address = a.address
ASOF LEFT JOIN launching w ON w.rank = a.rank AND a.last_seq >= w.seq
ORDER BY allocation_id;

--: One row per piece of an L1 buffer on one core, for the operations after which it was there.
--: Needs enable_detailed_buffer_report.
CREATE VIEW core_allocations AS
SELECT
    rank,
    device_id,
    memory,
    address,
    core_x,  --: Column of the core.
    core_y,  --: Row of the core.
    bank_id,  --: The core's bank. Banks are shuffled over the grid.
    chunk_address,  --: Start of this core's piece.
    chunk_size AS chunk_bytes,  --: Size of this core's piece.
    num_pages AS pages,  --: Number of pages in it.
    page_size AS page_bytes,  --: Size of one page.
    first_operation_id,
    last_operation_id
FROM _chunk_spans;
