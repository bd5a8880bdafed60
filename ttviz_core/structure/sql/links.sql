CREATE TABLE _links (id BIGINT, launch_position BIGINT, rank INTEGER, operation_id BIGINT, device_time_us DOUBLE);

CREATE TABLE _link_status (
    method VARCHAR, launches BIGINT, linked BIGINT, trace_ops BIGINT, passes INTEGER, shapes_compared BIGINT,
    shapes_agreeing BIGINT, reason VARCHAR
);

--: One row when both reports are chosen: how well the trace fits the memory report.
CREATE VIEW link_status AS
SELECT
    method,  --: ids or alignment. NULL when the reports are not linked.
    launches,  --: Device operations in the memory report.
    linked,  --: How many of them have a trace row.
    trace_ops,  --: Device ops in the whole trace.
    passes,  --: Passes over the model found in the trace. The last whole one is linked.
    shapes_compared,  --: Matched pairs whose input shapes are known on both sides.
    shapes_agreeing,  --: How many of those have the same shape.
    reason  --: Why the reports are not linked.
FROM _link_status;
