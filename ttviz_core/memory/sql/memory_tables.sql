-- A memory report as it is read, the same for every generation.

CREATE TABLE _operations (rank INTEGER, operation_id BIGINT, name VARCHAR, duration DOUBLE);

CREATE TABLE _arguments (rank INTEGER, operation_id BIGINT, name VARCHAR, value VARCHAR);

CREATE TABLE _stack_traces (rank INTEGER, operation_id BIGINT, stack_trace VARCHAR);

CREATE TABLE _source_files (path VARCHAR, contents VARCHAR);

CREATE TABLE _input_tensors (rank INTEGER, operation_id BIGINT, input_index INTEGER, tensor_id BIGINT);

CREATE TABLE _output_tensors (rank INTEGER, operation_id BIGINT, output_index INTEGER, tensor_id BIGINT);

CREATE TABLE _device_tensors (rank INTEGER, tensor_id BIGINT, device_id INTEGER, address BIGINT);

CREATE TABLE _tensors (
    rank INTEGER, tensor_id BIGINT, shape BIGINT[], padded_shape BIGINT[], shape_text VARCHAR, dtype VARCHAR,
    layout VARCHAR, memory VARCHAR, memory_layout VARCHAR, shard_shape BIGINT[], shard_grid INTEGER[][],
    shard_orientation VARCHAR, memory_config VARCHAR, device_id INTEGER, address BIGINT
);

CREATE TABLE _devices (
    rank INTEGER, device_id INTEGER, num_x_compute_cores INTEGER, num_y_compute_cores INTEGER, worker_l1_size BIGINT,
    l1_num_banks INTEGER, l1_bank_size BIGINT, address_at_first_l1_cb_buffer BIGINT
);

CREATE TABLE _errors (
    rank INTEGER, operation_id BIGINT, operation_name VARCHAR, error_type VARCHAR, error_message VARCHAR,
    stack_trace VARCHAR
);

CREATE TABLE _metadata (key VARCHAR, value VARCHAR);

CREATE TABLE _executions (rank INTEGER, operation_id BIGINT, global_call_count BIGINT);

CREATE TABLE _local_comparisons (rank INTEGER, tensor_id BIGINT, matches INTEGER, desired_pcc DOUBLE, actual_pcc DOUBLE);

CREATE TABLE _global_comparisons (rank INTEGER, tensor_id BIGINT, matches INTEGER, desired_pcc DOUBLE, actual_pcc DOUBLE);

CREATE TABLE _config (rank INTEGER, key VARCHAR, value VARCHAR);

CREATE TABLE _operation_history (
    ttnn_operation_id VARCHAR, operation_type VARCHAR, operation_name VARCHAR, program_cache_hit VARCHAR,
    program_hash VARCHAR, input_tensor_records VARCHAR
);

CREATE TABLE _memory_facts (
    arch VARCHAR, chips INTEGER, dram_bank_bytes BIGINT, dram_bank_choices INTEGER[],
    alignment_bytes INTEGER, has_journal BOOLEAN, has_other_capture BOOLEAN, notes VARCHAR[]
);

-- Spans are runs of consecutive operation ids whose snapshots hold the same row.
CREATE TABLE _buffer_spans (
    rank INTEGER, device_id INTEGER, memory VARCHAR, address BIGINT, bytes_per_bank BIGINT,
    first_operation_id BIGINT, last_operation_id BIGINT
);

CREATE TABLE _chunk_spans (
    rank INTEGER, device_id INTEGER, memory VARCHAR, address BIGINT, bank_id INTEGER, core_x INTEGER, core_y INTEGER,
    chunk_address BIGINT, chunk_size BIGINT, page_size BIGINT, num_pages BIGINT,
    first_operation_id BIGINT, last_operation_id BIGINT
);

-- `step` is a node's position in its operation's graph.
CREATE TABLE _graph_events (
    rank INTEGER, operation_id BIGINT, step INTEGER, depth INTEGER, kind VARCHAR, scope_step INTEGER,
    device_id INTEGER, memory VARCHAR, address BIGINT, size BIGINT, page_size BIGINT, num_cores INTEGER,
    is_temporary BOOLEAN, core_grid INTEGER[][], is_borrowed BOOLEAN
);

CREATE TABLE _graph_scopes (
    rank INTEGER, operation_id BIGINT, step INTEGER, end_step INTEGER, launch_step INTEGER, depth INTEGER,
    name VARCHAR, is_device_op BOOLEAN, completed BOOLEAN, cache_hit BOOLEAN, cb_bytes BIGINT, signature VARCHAR,
    inputs STRUCT(shape BIGINT[], dtype VARCHAR, layout VARCHAR, memory VARCHAR, memory_layout VARCHAR)[],
    outputs STRUCT(shape BIGINT[], dtype VARCHAR, layout VARCHAR, memory VARCHAR, memory_layout VARCHAR)[]
);
