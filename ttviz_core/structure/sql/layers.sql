-- What each report shows of the model without Python stacks. A row may have a part and no module.

CREATE TABLE _call_layers (rank INTEGER, operation_id BIGINT, module VARCHAR, part VARCHAR, found_by VARCHAR);

CREATE TABLE _module_runs (launch_positions BIGINT[], module VARCHAR, part VARCHAR, found_by VARCHAR);

CREATE VIEW _trace_modules AS SELECT unnest(launch_positions) AS launch_position, module, part, found_by FROM _module_runs;

-- For the ops of every pass, the launch that does the same work in the linked pass.
CREATE TABLE _link_twins (launch_position BIGINT, linked_position BIGINT);
