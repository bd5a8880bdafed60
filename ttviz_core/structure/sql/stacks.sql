-- One row per operation that its Python stack puts in a module. `is_setup` marks the work of a constructor.
CREATE TABLE _stack_modules (rank INTEGER, operation_id BIGINT, module VARCHAR, class_name VARCHAR, is_setup BOOLEAN);

-- One row per tensor that the source names. The module, file and line are those of the frame that owns it.
CREATE TABLE _tensor_names (
    rank INTEGER, tensor_id BIGINT, variable VARCHAR, name VARCHAR, module VARCHAR, source_file VARCHAR,
    source_line INTEGER
);

-- The user's frames of each distinct stack, outermost first. A function whose source is not stored spans lines 0 to 0.
CREATE TABLE _stack_lines (
    stack UBIGINT, depth INTEGER, source_file VARCHAR, source_line INTEGER, function VARCHAR, code VARCHAR,
    first_line INTEGER, last_line INTEGER
);

CREATE TABLE _call_stacks AS
SELECT rank, operation_id, min(hash(stack_trace)) AS stack FROM _stack_traces WHERE stack_trace != '' GROUP BY ALL ORDER BY ALL;

-- One row per tensor whose name in the source comes to an end: an estimate of the last operation during which it is held.
CREATE TABLE _tensor_holds (rank INTEGER, tensor_id BIGINT, last_operation_id BIGINT);

-- A line that can safely be added after `source_line`, once for each time that it would run and each output that its
-- variable then holds. `after_operation_id` is NULL where the capture ends first; the output too, if it is not made yet.
CREATE TABLE _source_edits (
    rank INTEGER, source_file VARCHAR, source_line INTEGER, indentation VARCHAR, kind VARCHAR, variable VARCHAR,
    text VARCHAR, function VARCHAR, removed_line INTEGER, operation_id BIGINT, slot INTEGER, after_operation_id BIGINT
);

-- How long the source keeps a name for each output, views included. One that is stored, or lost from sight, has no row.
CREATE TABLE _output_holds (rank INTEGER, operation_id BIGINT, slot INTEGER, last_operation_id BIGINT);
