-- A report need not list what was allocated before its capture began, which for a compiler is all the weights.

CREATE VIEW _address_uses AS
SELECT rank, memory, address, operation_id, role, tensor_id, _is_deallocate(name) AS is_deallocate
FROM operation_tensors JOIN _calls USING (rank, operation_id) JOIN _placed_tensors USING (rank, tensor_id)
WHERE address > 0;

-- One row per address that is read before anything in the capture has put a buffer there.
-- `bytes_per_bank` is NULL where the tensor's size cannot be worked out.
CREATE TABLE _preloaded AS
WITH taken AS (
    SELECT rank, memory, address, min(operation_id) AS taken_id FROM (
        SELECT rank, memory, address, first_operation_id AS operation_id FROM _listed_spans
        UNION ALL SELECT rank, memory, address, operation_id FROM _buffer_events WHERE kind = 'allocate'
    ) GROUP BY ALL
),
first_reads AS (
    SELECT rank, memory, address, min(operation_id) AS first_read_id,
        first(tensor_id ORDER BY operation_id, role, tensor_id) AS tensor_id
    FROM _address_uses SEMI JOIN _listed_spans USING (rank)
    GROUP BY ALL HAVING first(role ORDER BY operation_id, role) = 'input'
),
candidates AS (
    SELECT r.rank, r.memory, r.address, first_read_id, coalesce(view_of, tensor_id) AS tensor_id, taken_id,
        -- Two of them cannot overlap, whatever their shapes suggest.
        CASE WHEN bytes_per_bank IS NOT NULL THEN least(
            bytes_per_bank, lead(r.address) OVER (PARTITION BY r.rank, r.memory ORDER BY r.address) - r.address
        ) END AS bytes_per_bank
    FROM first_reads r LEFT JOIN taken USING (rank, memory, address)
    LEFT JOIN (SELECT rank, tensor_id, bytes_per_bank FROM _tensor_sizes) USING (rank, tensor_id)
    LEFT JOIN _views USING (rank, tensor_id)
    WHERE taken_id IS NULL OR taken_id > first_read_id
),
-- Once a listed buffer lies on any part of it, it is gone. If that was before its first read, it came later.
reused AS (
    SELECT c.rank, c.memory, c.address, min(s.first_operation_id) AS reused_id
    FROM candidates c JOIN (
        SELECT rank, memory, address, bytes_per_bank, min(first_operation_id) AS first_operation_id
        FROM _listed_spans GROUP BY ALL
    ) s ON s.rank = c.rank AND s.memory = c.memory
        AND s.address < c.address + coalesce(c.bytes_per_bank, 1) AND s.address + s.bytes_per_bank > c.address
    GROUP BY ALL
),
kept AS (
    SELECT *, least(reused_id, taken_id) AS gone_id FROM candidates LEFT JOIN reused USING (rank, memory, address)
    WHERE reused_id IS NULL OR reused_id >= first_read_id
),
lives AS (
    SELECT k.*, max(u.operation_id) FILTER (u.is_read) AS last_read_id,
        list(u.operation_id) FILTER (NOT u.is_read) AS free_ids
    FROM kept k LEFT JOIN (
        SELECT rank, memory, address, operation_id, NOT is_deallocate AS is_read FROM _address_uses WHERE role = 'input'
        UNION ALL SELECT rank, memory, address, operation_id, false FROM _buffer_events WHERE kind = 'deallocate'
    ) u ON u.rank = k.rank AND u.memory = k.memory AND u.address = k.address
        AND u.operation_id <= coalesce(k.gone_id, u.operation_id)
    GROUP BY ALL
)
SELECT rank, memory, address, tensor_id, bytes_per_bank, first_operation_id,
    -- A free that the report does not show is put at the last read, if the room was used again.
    coalesce(
        list_min([id FOR id IN free_ids IF id >= coalesce(last_read_id, 0)]) - 1,
        CASE WHEN gone_id IS NOT NULL THEN least(last_read_id, gone_id - 1) END,
        final_id
    ) AS last_operation_id
FROM lives JOIN (
    SELECT rank, min(operation_id) AS first_operation_id, max(operation_id) AS final_id FROM _calls GROUP BY rank
) USING (rank);

-- Every buffer, listed or not. A tensor of a mesh is on each of its chips.
CREATE VIEW _held_spans AS
SELECT *, false AS is_preloaded FROM _listed_spans
UNION ALL BY NAME
SELECT * EXCLUDE (tensor_id), true AS is_preloaded
FROM _preloaded JOIN (SELECT DISTINCT rank, device_id FROM _listed_spans) USING (rank) WHERE bytes_per_bank > 0;
