-- What lists and maps tell of each allocation: its tensor, and the calls that made it and last read it.
CREATE TABLE _allocation_details AS
SELECT allocation_id, coalesce(_dimensions_text(t.shape), t.shape_text) AS shape, t.dtype, t.memory_layout,
    CASE
        WHEN a.is_preloaded THEN 'Loaded before the capture' WHEN l.readable_from_seq > l.first_seq THEN maker.name
    END AS made_by,
    CASE WHEN made_by = maker.name THEN _file_line(maker.source_file, maker.source_line) END AS source,
    _file_line(reader.source_file, reader.source_line) AS last_read_source,
    t.written_as, _file_line(n.source_file, n.source_line) AS written_at,
    coalesce(
        CASE WHEN made_by = maker.name THEN maker.module END,
        CASE WHEN a.role IN ('weight', 'cache') THEN reader.module END
    ) AS module
FROM allocations a JOIN _lifetimes l USING (allocation_id)
LEFT JOIN tensors t ON t.rank = a.rank AND t.tensor_id = a.tensor_id
LEFT JOIN _tensor_names n ON n.rank = a.rank AND n.tensor_id = a.tensor_id
LEFT JOIN operations maker ON maker.rank = a.rank AND maker.operation_id = a.first_operation_id
LEFT JOIN operations reader ON reader.rank = a.rank AND reader.operation_id = a.last_read_operation_id
ORDER BY allocation_id;
