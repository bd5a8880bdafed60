-- What each buffer is for, from how it came to be and what reads it.

-- Python's `ttnn.experimental.paged_update_cache` and C++'s `PagedUpdateCacheDeviceOperation` are one call.
CREATE MACRO _bare_name(name) AS
    regexp_replace(lower(replace(regexp_extract(name, '[^.:]*$'), '_', '')), '(device)?operation$', '');

CREATE MACRO _call_kind(bare) AS CASE
    WHEN regexp_matches(bare, 'fusedupdatecache') THEN 'writes two caches'
    WHEN regexp_matches(bare, '(update|fill)(kv)?cache') THEN 'writes a cache'
    WHEN regexp_matches(bare, '(mla|latentattention)decode|chunked.*mla') THEN 'attends to one cache'
    WHEN regexp_matches(bare, '(sdpa|attention)decode|chunkedscaleddot') THEN 'attends to two caches'
    WHEN regexp_matches(bare, '^prepareconv') THEN 'prepares weights'
    WHEN regexp_matches(bare, '^conv(transpose)?\dd') THEN 'convolves'
    WHEN regexp_matches(bare, 'linear$|matmul|(layer|rms|group|batch)norm|^embeddings?$') THEN 'applies weights'
    WHEN regexp_matches(bare, '^(copy|assign)') THEN 'copies'
    WHEN regexp_matches(bare, '^(to(layout|dtype|device|memoryconfig)|typecast|transpose|permute|clone|move|reallocate)$')
        OR regexp_matches(bare, '^(tilize|untilize|reshape|view|(un)?squeeze|pad$|concat$|reshard|interleavedto|shardedto)')
    THEN 'rearranges'
    ELSE 'computes'
END;

-- `site` is the same for calls from one Python stack, such as one line of each layer.
CREATE VIEW _call_kinds AS
WITH kinds AS (SELECT name, _call_kind(_bare_name(name)) AS kind FROM (SELECT DISTINCT name FROM _snapshots)),
stacks AS (
    SELECT rank, operation_id, min(hash(stack_trace)) AS site,
        bool_or(contains(stack_trace, ', in __init__')) AS is_in_constructor
    FROM _stack_traces WHERE stack_trace != '' GROUP BY ALL
)
SELECT rank, seq, operation_id, kind, site, coalesce(is_in_constructor, false) AS is_in_constructor
FROM _snapshots JOIN kinds USING (name) LEFT JOIN stacks USING (rank, operation_id);

CREATE TABLE _allocation_roles AS
WITH RECURSIVE calls AS MATERIALIZED (FROM _call_kinds),
touches AS MATERIALIZED (
    SELECT allocation_id, c.*, role = 'input' AS is_read, slot
    FROM _allocation_uses JOIN calls c USING (rank, seq) JOIN operation_tensors USING (rank, operation_id, role, tensor_id)
    WHERE NOT is_deallocate
),
evidence AS (
    SELECT allocation_id,
        bool_or(is_read AND (
            kind = 'writes a cache' AND slot = 0 OR kind = 'writes two caches' AND slot IN (0, 2)
        )) AS is_filled_as_cache,
        count(*) FILTER (is_read AND (
            kind = 'attends to one cache' AND slot = 1 OR kind = 'attends to two caches' AND slot IN (1, 2)
        )) AS reads_as_cache,
        bool_or(is_read AND kind IN ('applies weights', 'convolves') AND slot > 0) AS is_read_as_weight,
        bool_or(is_read AND kind IN ('applies weights', 'convolves') AND slot = 0) AS is_read_as_data,
        bool_or(NOT is_read AND (kind = 'prepares weights' OR kind = 'convolves' AND slot > 0 AND memory = 'DRAM'))
            AS is_prepared,
        bool_or(NOT is_read AND seq = first_seq) AS is_returned,
        bool_or(seq > first_seq AND if(is_read, kind = 'copies' AND slot > 0, kind != 'rearranges')) AS is_overwritten,
        bool_or(is_read AND NOT is_in_constructor) AS is_read_at_work,
        count(DISTINCT seq) FILTER (is_read AND site IS NOT NULL) > count(DISTINCT site) FILTER (is_read) AS is_read_again
    FROM touches JOIN _lifetimes USING (rank, allocation_id) GROUP BY allocation_id
),
origins AS MATERIALIZED (
    SELECT l.allocation_id, l.rank, l.first_seq, l.bytes_per_bank, l.readable_from_seq > l.first_seq AS is_made, c.kind,
        if(is_made, c.site, NULL) AS site, is_made AND c.is_in_constructor AS is_constructed,
        is_made AND d.seq IS NOT NULL AS is_computed, l.last_seq = e.final_seq AS is_kept
    FROM _lifetimes l JOIN calls c ON c.rank = l.rank AND c.seq = l.first_seq
    JOIN (SELECT rank, max(seq) AS final_seq FROM calls GROUP BY rank) e ON e.rank = l.rank
    LEFT JOIN (SELECT DISTINCT rank, seq FROM _tensor_uses WHERE role = 'input') d
        ON d.rank = l.rank AND d.seq = l.first_seq
),
copies AS MATERIALIZED (
    SELECT o.allocation_id, t.allocation_id AS original_id
    FROM origins o JOIN touches t ON t.rank = o.rank AND t.seq = o.first_seq
    WHERE o.is_computed AND o.kind = 'rearranges' AND t.is_read AND t.slot = 0
),
-- Data that came from the host or was there before the capture, in whatever layout it was then given.
loaded AS (
    SELECT allocation_id FROM origins WHERE NOT is_computed
    UNION SELECT c.allocation_id FROM copies c JOIN loaded l ON l.allocation_id = c.original_id
),
judged AS (
    SELECT o.*, e.is_read_at_work, l.allocation_id IS NOT NULL AS is_loaded, CASE
        WHEN is_filled_as_cache OR reads_as_cache > if(is_loaded, 0, 1) THEN 'cache'
        WHEN is_prepared OR is_loaded AND is_read_as_weight THEN 'weight'
        WHEN is_constructed AND is_read_at_work THEN CASE WHEN NOT is_overwritten THEN 'weight' END
        WHEN is_constructed AND is_kept OR NOT is_made THEN NULL
        -- What is kept, and read each time that one line runs, may be state or a table that was worked out once.
        WHEN is_kept AND is_read_again THEN NULL
        WHEN NOT is_loaded THEN CASE WHEN is_returned OR is_read_at_work THEN 'activation' END
        WHEN is_read_as_data AND NOT is_overwritten OR is_computed AND is_returned AND NOT is_kept THEN 'activation'
    END AS role
    FROM origins o LEFT JOIN evidence e USING (allocation_id) LEFT JOIN loaded l USING (allocation_id)
),
-- A run that fails never reads its later layers. Their buffers are what the same line made for an earlier one.
fellows AS (
    SELECT rank, site, bytes_per_bank, min(role) AS role FROM judged WHERE is_read_at_work AND site IS NOT NULL
    GROUP BY ALL HAVING count(judged.role) = count(*) AND min(judged.role) = max(judged.role)
)
SELECT allocation_id,
    coalesce(j.role, CASE WHEN is_kept AND is_read_at_work IS NOT true AND f.role != 'activation' THEN f.role END) AS role
FROM judged j LEFT JOIN fellows f USING (rank, site, bytes_per_bank)
ORDER BY allocation_id;

--: One row per buffer lifetime: from the first operation after which it is allocated to the last.
CREATE TABLE allocations AS
SELECT
    a.*,
    role  --: weight (a parameter or other constant), cache (keys and values for attention) or activation (the data that flows through the model). Inferred from how it is made and read; NULL where that does not tell.
FROM _allocations a LEFT JOIN _allocation_roles USING (allocation_id)
ORDER BY allocation_id;
