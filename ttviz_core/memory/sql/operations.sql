CREATE MACRO _is_deallocate(name) AS name IN ('ttnn.deallocate', 'ttnn::deallocate', 'Tensor::deallocate');

CREATE TABLE _call_sites AS
WITH frames AS (
    -- Traces list the innermost frame first. TT-NN's own wrapper is never the line a user wants.
    SELECT rank, operation_id, regexp_extract(
        regexp_replace(stack_trace, '^(\s*File "[^"]*ttnn/decorators\.py"[^\n]*\n[^\n]*\n)+', ''),
        'File "([^"]*)", line (\d+), in ([^\n]*)(?:\n {4,}([^\n]*))?', ['file', 'line', 'function', 'code']
    ) AS frame
    FROM _stack_traces
)
SELECT DISTINCT ON (rank, operation_id)
    rank, operation_id, frame.file AS source_file, try_cast(frame.line AS INTEGER) AS source_line,
    frame.function AS source_function, nullif(frame.code, '') AS source_code
FROM frames WHERE frame.file != '';

-- After a test fails, pytest prints its tensors. If that fails too, it is no failure of the user's.
CREATE MACRO _prints_a_tensor(name) AS coalesce(regexp_matches(name, '(::|\.)(write_)?to_string$'), false);

CREATE VIEW _failed_ranks AS SELECT DISTINCT rank FROM _errors WHERE NOT _prints_a_tensor(operation_name);

--: One row per error that a memory report recorded. Failing to print a tensor after another error does not count.
CREATE VIEW errors AS
SELECT
    e.rank,
    o.operation_id,  --: The operation that failed. NULL when the report lost it.
    e.operation_name,  --: Name of the call that failed.
    e.error_type,  --: A Python exception, or incomplete_operation when the call never returned.
    coalesce(
        nullif(trim(regexp_extract(e.error_message, '(?s)\binfo:\n(.*?)(?:\nbacktrace:|$)', 1)), ''),
        regexp_replace(e.error_message, '(?s)\nbacktrace:.*', '')
    ) AS message,  --: The useful sentence of the error.
    e.error_message AS full_message,  --: The whole error, with its C++ backtrace.
    nullif(e.stack_trace, '') AS stack_trace
FROM _errors e
LEFT JOIN (SELECT DISTINCT rank, operation_id, name FROM _operations) o
    ON (o.rank, o.operation_id, o.name) = (e.rank, e.operation_id, e.operation_name)
WHERE NOT (_prints_a_tensor(e.operation_name) AND e.rank IN (FROM _failed_ranks));

CREATE TABLE _calls AS
WITH failures AS (SELECT rank, operation_id, min(message) AS error, true AS raised FROM errors GROUP BY ALL),
listed AS (
    SELECT DISTINCT ON (rank, operation_id) * REPLACE (coalesce(name, '(unnamed)') AS name)
    FROM _operations
    WHERE operation_id IS NOT NULL AND NOT (
        _prints_a_tensor(name) AND rank IN (FROM _failed_ranks)
        AND (coalesce(duration, 0) = 0 OR operation_id IN (SELECT operation_id FROM _errors))
    )
)
SELECT
    o.*, f.error,
    CASE
        WHEN f.raised THEN 'failed'
        WHEN coalesce(duration, 0) = 0 AND max(duration) OVER host > 0 AND operation_id = max(operation_id) OVER host
        THEN 'unfinished'
        ELSE 'ok'
    END AS status
FROM listed o LEFT JOIN failures f USING (rank, operation_id)
WINDOW host AS (PARTITION BY rank);

--: One row per Python-level operation of the memory report.
CREATE TABLE operations AS
SELECT
    rank,
    operation_id,
    name,  --: The function that was called, such as ttnn.linear.
    source_file,
    source_line,
    source_function,  --: Function that made the call.
    source_code,  --: Text of the calling line.
    nullif(duration, 0) * 1e6 AS host_time_us,  --: Wall-clock time on the host, in µs. It includes compilation and logging, so it is not device time.
    linked.device_time_us,  --: Device time of the trace rows linked to this operation, in µs. NULL unless linked.
    status,  --: ok, failed, or unfinished when the run stopped inside it.
    error,  --: Why the operation failed.
    module,  --: The innermost module of the model that called it, such as layers[2].mlp.w3. Layers found by repetition alone are layer[0], layer[1], …, within each pass.
    part  --: The part of a transformer: attention, mlp, moe, head or sampling. Inferred from the module's name, or from the operations around it.
FROM _calls
LEFT JOIN _operation_modules USING (rank, operation_id)
LEFT JOIN _call_sites USING (rank, operation_id)
LEFT JOIN (SELECT rank, operation_id, sum(device_time_us) AS device_time_us FROM _links GROUP BY ALL) linked
    USING (rank, operation_id)
ORDER BY rank, operation_id;

--: One row per argument of an operation.
CREATE VIEW arguments AS
SELECT
    rank,
    operation_id,
    name,  --: The keyword, or the position from 0.
    value  --: The value as it was printed.
FROM _arguments;

--: One row per operation that has a Python stack trace.
CREATE VIEW stack_traces AS
SELECT
    rank,
    operation_id,
    stack_trace  --: The Python frames. An operation's trace lists the innermost first.
FROM _stack_traces WHERE stack_trace != '';

--: One row per source file stored in the memory report.
CREATE VIEW source_files AS
SELECT
    path AS source_file,
    contents  --: The file's text when the run was recorded.
FROM _source_files;

--: One row per accuracy check of an operation's output against PyTorch. Needs comparison mode.
CREATE VIEW comparisons AS
SELECT
    rank,
    operation_id,
    tensor_id,
    scope,  --: local gives PyTorch this operation's own inputs; global lets errors add up over the model.
    matches = 1 AS passed,  --: Whether the correlation reached the wanted value.
    actual_pcc,  --: Pearson correlation with PyTorch's result; 1 is a perfect match.
    desired_pcc  --: The correlation that was asked for.
FROM (SELECT *, 'local' AS scope FROM _local_comparisons UNION ALL SELECT *, 'global' FROM _global_comparisons)
LEFT JOIN (SELECT rank, tensor_id, min(operation_id) AS operation_id FROM _output_tensors GROUP BY ALL)
    USING (rank, tensor_id);

--: One row per setting or fact that the memory report recorded about its run.
CREATE VIEW report_details AS
SELECT
    'config' AS origin,  --: config (TT-NN's settings) or metadata (the database's own).
    rank,
    key,  --: Name of the setting.
    value  --: Its value, as text.
FROM _config
UNION ALL SELECT 'metadata', NULL, key, value FROM _metadata;

--: One row per device entry of the memory report. An entry can be a chip or the mesh around it.
CREATE VIEW devices AS
SELECT DISTINCT
    rank,
    device_id,
    num_x_compute_cores AS grid_x,  --: Columns of cores that operations can use.
    num_y_compute_cores AS grid_y,  --: Rows of cores that operations can use.
    l1_num_banks AS l1_banks,  --: Number of L1 banks, one per compute core.
    address_at_first_l1_cb_buffer AS l1_start,  --: Lowest usable L1 address; firmware lies below.
    l1_bank_size AS l1_capacity_bytes,  --: Room for tensors and circular buffers on one core.
    worker_l1_size AS l1_physical_bytes  --: All of one core's L1, with firmware and L1_SMALL.
FROM _devices;

-- Device ids are unreliable across tables, and the chips of one host are alike, so each rank has one window.
CREATE VIEW _l1_window AS
SELECT DISTINCT ON (rank) * EXCLUDE (device_id), l1_start + l1_capacity_bytes AS l1_end
FROM devices ORDER BY rank, l1_capacity_bytes NULLS LAST;
