-- What each report shows of the model without Python stacks. A row may have a part and no module.

CREATE TABLE _call_layers (rank INTEGER, operation_id BIGINT, module VARCHAR, part VARCHAR, found_by VARCHAR);

CREATE TABLE _trace_modules (launch_position BIGINT, module VARCHAR, part VARCHAR, found_by VARCHAR);

-- For the ops of every pass, the launch that does the same work in the linked pass.
CREATE TABLE _link_twins (launch_position BIGINT, linked_position BIGINT);
