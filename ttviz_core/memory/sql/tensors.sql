--: One row per input or output of an operation: the edges of the model's data flow.
CREATE VIEW operation_tensors AS
SELECT
    rank,
    operation_id,
    'input' AS role,  --: input or output.
    input_index AS slot,  --: Position among the inputs or outputs, from 0.
    tensor_id
FROM _input_tensors
UNION ALL SELECT rank, operation_id, 'output', output_index, tensor_id FROM _output_tensors;

-- A view has no address of its own; `device_tensors` has the address of the memory behind it.
CREATE VIEW _placed_tensors AS
SELECT DISTINCT ON (rank, tensor_id) t.* REPLACE (
    CASE WHEN t.memory != 'HOST' THEN coalesce(t.address, d.address) END AS address,
    CASE WHEN t.memory != 'HOST' THEN coalesce(t.device_id, d.device_id) END AS device_id
), t.address IS NULL AS lacks_own_address
FROM _tensors t LEFT JOIN _device_tensors d USING (rank, tensor_id)
ORDER BY rank, tensor_id, d.device_id;

-- An input that no operation returned, and that is another tensor's memory under a new id: that of the last tensor
-- returned at its address, or else of the oldest one there. One with an address of its own could be a new buffer in
-- freed room, so it must be the same data in another shape.
CREATE TABLE _views AS
WITH unmade AS (FROM _placed_tensors ANTI JOIN _output_tensors USING (rank, tensor_id) WHERE address > 0),
first_reads AS (
    SELECT * FROM unmade
    JOIN (SELECT rank, tensor_id, min(operation_id) AS read_id FROM _input_tensors GROUP BY ALL) USING (rank, tensor_id)
),
returned AS (
    SELECT rank, memory, address, operation_id, min(tensor_id) AS tensor_id FROM _address_uses WHERE role = 'output'
    GROUP BY ALL
),
sources AS (
    SELECT v.*, coalesce(r.tensor_id, oldest.tensor_id) AS view_of
    FROM first_reads v
    ASOF LEFT JOIN returned r
        ON r.rank = v.rank AND r.memory = v.memory AND r.address = v.address AND v.read_id > r.operation_id
    JOIN (SELECT rank, memory, address, min(tensor_id) AS tensor_id FROM unmade GROUP BY ALL) oldest
        ON oldest.rank = v.rank AND oldest.memory = v.memory AND oldest.address = v.address
)
SELECT v.rank, v.tensor_id, view_of
FROM sources v JOIN _placed_tensors t ON t.rank = v.rank AND t.tensor_id = view_of
WHERE view_of != v.tensor_id AND (
    v.lacks_own_address
    OR v.shape != t.shape AND v.dtype = t.dtype AND list_product(v.padded_shape) = list_product(t.padded_shape)
);

-- How a sentence names a tensor.
CREATE MACRO _tensor_label(tensor_id, written_as, module) AS
    coalesce(written_as, concat_ws(' in ', 'tensor ' || tensor_id, module));

--: One row per tensor of the memory report.
CREATE TABLE tensors AS
WITH uses AS (
    SELECT
        rank, tensor_id,
        min(operation_id) FILTER (role = 'output') AS producer_id,
        list(DISTINCT operation_id ORDER BY operation_id) FILTER (role = 'input') AS consumer_ids,
        max(operation_id) FILTER (role = 'input' AND NOT _is_deallocate(name)) AS last_use_id,
        min(operation_id) FILTER (role = 'input' AND _is_deallocate(name)) AS deallocate_id
    FROM (
        SELECT rank, operation_id, role, tensor_id FROM operation_tensors
        UNION ALL SELECT rank, operation_id, role, view_of FROM operation_tensors JOIN _views USING (rank, tensor_id)
        UNION ALL SELECT o.rank, operation_id, 'output', v.tensor_id
        FROM _output_tensors o JOIN _views v ON v.rank = o.rank AND view_of = o.tensor_id
    ) JOIN _calls USING (rank, operation_id) GROUP BY ALL
),
viewed AS (
    SELECT rank, view_of AS tensor_id, list(v.tensor_id ORDER BY v.tensor_id) AS view_ids FROM _views v GROUP BY rank, view_of
),
sized AS (
    SELECT *,
        coalesce(list_product(shape), CASE WHEN shape = [] THEN 1 END) * _element_bytes(dtype) AS useful_bytes,
        coalesce(list_product(padded_shape), CASE WHEN shape = [] THEN 1 END) * _element_bytes(dtype) AS stored_bytes
    FROM _placed_tensors
)
SELECT
    rank,
    tensor_id,
    shape,
    padded_shape,
    dtype,
    layout,
    memory,
    memory_layout,
    shard_shape,  --: Elements held by one core, as height and width. NULL unless sharded.
    shard_grid,  --: Rectangles of cores that hold shards, each as x0, y0, x1, y1.
    _grid_cores(shard_grid) AS shard_cores,  --: Number of cores in the shard grid; for DRAM, banks.
    shard_orientation,  --: Whether shards fill the grid row by row or column by column.
    device_id,
    address,
    try_cast(stored_bytes AS BIGINT) AS size_bytes,  --: Size over all banks of one chip, with tile padding.
    try_cast(stored_bytes - useful_bytes AS BIGINT) AS padding_bytes,  --: The part of the size that is only tile padding.
    producer_id,  --: The operation that returned it, or the tensor that it is a view of. NULL for weights loaded before the capture, and for temporaries.
    coalesce(consumer_ids, []) AS consumer_ids,  --: Operations that take it or one of its views as an input, deallocations included.
    coalesce(len(consumer_ids), 0) > 6 AS has_many_consumers,  --: More than 6 operations take it.
    last_use_id,  --: The last operation that reads it.
    deallocate_id,  --: The call that frees it explicitly.
    shape_text,  --: The shape as the report printed it.
    memory_config,  --: The memory config as the report printed it.
    view_of,  --: For a view that no operation returned, the tensor whose memory it shares.
    coalesce(view_ids, []) AS view_ids,  --: Such views of this tensor: the same memory under other ids.
    name AS written_as  --: Its variable and call in the source, such as gate = self.w1(x) in layers[2].mlp. NULL where the stacks do not show it.
FROM sized LEFT JOIN uses USING (rank, tensor_id) LEFT JOIN viewed USING (rank, tensor_id)
LEFT JOIN _views USING (rank, tensor_id)
LEFT JOIN (SELECT rank, tensor_id, name FROM _tensor_names) USING (rank, tensor_id)
ORDER BY rank, tensor_id;
