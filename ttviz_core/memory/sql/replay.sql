-- What the allocator's replay reads: each operation's requests, in order.

-- Given no program config, these ops look at the free L1 before they choose their blocks.
CREATE VIEW _launch_requests AS
SELECT rank, operation_id, coalesce(launch_step, end_step - 0.5, 1e9)::DOUBLE AS step, 'launch' AS kind, completed,
    coalesce(cb_bytes, roomy_cb_bytes) AS scratch_bytes,
    roomy_cb_bytes IS NOT NULL OR regexp_matches(l.name, '(?i)matmul|tilize') AND is_configured IS NULL AS adapts,
    l.name, signature, l.name || [(t.dtype, t.layout, t.memory, t.memory_layout) FOR t IN inputs]::VARCHAR AS family
FROM _launches l
JOIN (SELECT rank, operation_id, step, signature FROM _graph_scopes) USING (rank, operation_id, step)
LEFT JOIN (
    SELECT DISTINCT rank, operation_id, true AS is_configured FROM _arguments
    WHERE regexp_matches(value, '^[\w.:]*ProgramConfig')
) USING (rank, operation_id);

CREATE VIEW _requests AS
FROM _buffer_requests UNION ALL BY NAME FROM _launch_requests
UNION ALL BY NAME
SELECT rank, operation_id, 1e9 AS step, 'launch' AS kind, true AS completed, false AS adapts
FROM _stepless_calls ANTI JOIN _dry_runs USING (rank);

-- What a change needs to know of a tensor, to size its buffer anew.
CREATE VIEW _tensor_forms AS
SELECT rank, tensor_id, memory, dtype, layout, written_as, pages, page_bytes, p.shard_cores, h.last_operation_id AS held_until
FROM tensors JOIN (SELECT * EXCLUDE (memory, address) FROM _device_pages) p USING (rank, tensor_id)
LEFT JOIN _tensor_holds h USING (rank, tensor_id);
