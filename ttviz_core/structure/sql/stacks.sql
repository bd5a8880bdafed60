-- One row per operation that its Python stack puts in a module. `is_setup` marks the work of a constructor.
CREATE TABLE _stack_modules (rank INTEGER, operation_id BIGINT, module VARCHAR, class_name VARCHAR, is_setup BOOLEAN);

-- One row per tensor that the source names. The module, file and line are those of the frame that owns it.
CREATE TABLE _tensor_names (
    rank INTEGER, tensor_id BIGINT, variable VARCHAR, name VARCHAR, module VARCHAR, source_file VARCHAR,
    source_line INTEGER
);
