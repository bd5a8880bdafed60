-- One row per operation that its Python stack puts in a module. `is_setup` marks the work of a constructor.
CREATE TABLE _stack_modules (rank INTEGER, operation_id BIGINT, module VARCHAR, class_name VARCHAR, is_setup BOOLEAN);
