-- What the allocator really takes, where a report says less or nothing.

CREATE MACRO _divided_up(number, divisor) AS (number + divisor - 1) // nullif(divisor, 0);

CREATE MACRO _aligned(bytes, alignment) AS _divided_up(bytes, alignment) * alignment;

-- The one rule for a buffer's size. Pages are dealt over the banks, or the shard cores, and every bank gives up as
-- much as the fullest. `_bank_rules` has the alignments.
CREATE MACRO _bytes_per_bank(pages, page_bytes, banks, page_alignment, alignment) AS
    _aligned(_divided_up(pages, banks) * _aligned(page_bytes, page_alignment), alignment);

-- A NO_DISPATCH capture allocates nothing: every address is 0. One listed buffer at 0 does not show that.
CREATE VIEW _dry_runs AS
SELECT rank FROM (
    SELECT rank, address, true AS is_step FROM _graph_events WHERE kind = 'allocate'
    UNION ALL SELECT rank, address, false FROM _buffer_spans
) GROUP BY rank HAVING max(address) = 0 AND (bool_or(is_step) OR count(*) > 1);

-- Each device tensor in pages: tiles, or else rows of the tensor or of its shard.
CREATE VIEW _device_pages AS
WITH paged AS (
    SELECT *,
        if(layout = 'TILE', 32, 1) AS page_height,
        if(layout = 'TILE', 32, coalesce(shard_shape[-1], padded_shape[-1], 1)) AS page_width,
        ceil(coalesce(list_product(padded_shape[:-2]), 1) / page_height)
            * ceil(coalesce(padded_shape[-1], 1) / page_width) AS tensor_pages,
        ceil(list_product(shard_shape) / page_height / page_width) * _grid_cores(shard_grid) AS shard_pages
    FROM _placed_tensors WHERE memory != 'HOST'
)
SELECT rank, tensor_id, memory, address, _grid_cores(shard_grid) AS shard_cores,
    CASE WHEN padded_shape IS NOT NULL THEN _within(greatest(tensor_pages, shard_pages), 1, 1e10) END AS pages,
    _within(_element_bytes(dtype) * page_height * page_width, 1, 1e8) AS page_bytes
FROM paged;

CREATE VIEW _tensor_pages AS FROM _device_pages WHERE address > 0;

-- How each memory deals out and aligns pages. A report does not say how many DRAM banks its chip has, so the count
-- that explains most listed sizes is taken. On a chip that is not known, sizes stay as they are listed.
CREATE TABLE _bank_rules AS
WITH choices AS (SELECT unnest(dram_bank_choices) AS banks, alignment_bytes FROM _memory_facts),
votes AS (
    SELECT banks, count(*) AS explained
    FROM choices, (SELECT DISTINCT rank, memory, address, pages, page_bytes FROM _tensor_pages WHERE shard_cores IS NULL)
    JOIN (SELECT DISTINCT rank, memory, address, bytes_per_bank FROM _buffer_spans) USING (rank, memory, address)
    WHERE memory = 'DRAM' AND bytes_per_bank = _bytes_per_bank(pages, page_bytes, banks, 1, 1) GROUP BY banks
),
dram AS (
    SELECT first(banks ORDER BY explained DESC NULLS LAST, banks DESC) AS dram_banks
    FROM choices LEFT JOIN votes USING (banks) WHERE explained > 0 OR alignment_bytes IS NOT NULL
)
SELECT rank, memory, if(memory = 'DRAM', dram_banks, l1_banks) AS banks,
    CASE WHEN alignment_bytes IS NULL THEN 1 WHEN memory = 'DRAM' THEN alignment_bytes ELSE 16 END AS page_alignment,
    coalesce(alignment_bytes, 1) AS alignment
FROM (SELECT DISTINCT rank FROM _calls) LEFT JOIN _l1_window USING (rank),
    unnest(['DRAM', 'L1', 'L1_SMALL']) AS memories(memory), dram, _memory_facts;

-- `unaligned_bytes`, here and below, is the size that the detailed buffer report would list.
CREATE VIEW _tensor_sizes AS
SELECT rank, tensor_id, memory, address,
    _bytes_per_bank(pages, page_bytes, coalesce(shard_cores, banks), 1, 1) AS unaligned_bytes,
    _bytes_per_bank(pages, page_bytes, coalesce(shard_cores, banks), page_alignment, alignment) AS bytes_per_bank
FROM _tensor_pages JOIN _bank_rules USING (rank, memory);

-- Allocations and deallocations inside operations. The live writer reports L1_SMALL as L1, so the address decides.
CREATE VIEW _buffer_events AS
WITH events AS (
    SELECT e.* REPLACE (CASE WHEN e.memory = 'L1' AND e.address >= w.l1_end THEN 'L1_SMALL' ELSE e.memory END AS memory),
        size // nullif(page_size, 0) AS pages
    FROM _graph_events e LEFT JOIN _l1_window w USING (rank) WHERE kind IN ('allocate', 'deallocate')
)
SELECT events.*,
    _bytes_per_bank(pages, page_size, coalesce(nullif(num_cores, 0), banks), 1, 1) AS unaligned_bytes,
    _bytes_per_bank(pages, page_size, coalesce(nullif(num_cores, 0), banks), page_alignment, alignment) AS bytes_per_bank
FROM events LEFT JOIN _bank_rules USING (rank, memory);

-- A graph may repeat a request for each chip of a mesh. It numbers its chips unlike the snapshots, so the one on
-- which most moves is taken.
CREATE VIEW _buffer_requests AS
SELECT rank, operation_id, step::DOUBLE AS step, kind, memory, address, bytes_per_bank, pages, page_size AS page_bytes,
    nullif(num_cores, 0) AS shard_cores, is_temporary
FROM (
    SELECT *, sum(bytes_per_bank) OVER (PARTITION BY rank, operation_id, memory, kind, device_id) AS moved_bytes
    FROM _buffer_events WHERE bytes_per_bank > 0
)
QUALIFY coalesce(device_id = first_value(device_id IGNORE NULLS) OVER (
    PARTITION BY rank, operation_id, memory, kind ORDER BY moved_bytes DESC, device_id
), true);

-- The listed buffers at their true sizes. The page size comes from the step that allocated one, or else its tensor.
CREATE TABLE _listed_spans AS
WITH steps AS (
    SELECT rank, memory, address, unaligned_bytes, operation_id, arg_max(bytes_per_bank, step) AS true_bytes
    FROM _buffer_events WHERE kind = 'allocate' GROUP BY ALL
),
owners AS (SELECT rank, memory, address, unaligned_bytes, min(bytes_per_bank) AS true_bytes FROM _tensor_sizes GROUP BY ALL)
SELECT b.* REPLACE (
    coalesce(s.true_bytes, o.true_bytes, _aligned(b.bytes_per_bank, r.alignment), b.bytes_per_bank) AS bytes_per_bank
)
FROM (FROM _buffer_spans ANTI JOIN _dry_runs USING (rank)) b
ASOF LEFT JOIN steps s ON s.rank = b.rank AND s.memory = b.memory AND s.address = b.address
    AND s.unaligned_bytes = b.bytes_per_bank AND b.first_operation_id >= s.operation_id
LEFT JOIN owners o ON o.rank = b.rank AND o.memory = b.memory AND o.address = b.address
    AND o.unaligned_bytes = b.bytes_per_bank
LEFT JOIN _bank_rules r ON r.rank = b.rank AND r.memory = b.memory;
