-- The passes that run the same ops. A trace without repeats has one, with no `found_by`.
CREATE TABLE _perf_passes (
    pass_number INTEGER, first_position BIGINT, last_position BIGINT, found_by VARCHAR, is_judged BOOLEAN, label VARCHAR,
    may_be_layers BOOLEAN
);

-- The scores of the ops of each pass.
CREATE VIEW _pass_scores AS
SELECT pass_number, is_judged, s.*
FROM _merged_scores s ASOF JOIN _perf_passes p ON s.launch_position >= p.first_position
WHERE s.launch_position <= p.last_position AND kind != 'signpost' AND NOT is_one_time;

--: One row per pass over the model, without set-up and one-time work. A trace without repeats has one.
CREATE TABLE perf_passes AS
SELECT
    pass_number,  --: Number of the pass, from 1.
    first_position,  --: The first launch_position inside.
    last_position,  --: The last launch_position inside.
    found_by,  --: trace replay, the compiler's loops, signposts, or repetition of the op sequence. NULL without repeats.
    is_judged,  --: The verdict, diff, check and History speak of this pass: the warm one of median time.
    coalesce(ops, 0) AS ops,  --: Ops that ran on the chip.
    coalesce(untimed_ops, 0) AS untimed_ops,  --: How many of them have a missing or corrupt time.
    device_time_us
FROM _perf_passes LEFT JOIN (
    SELECT pass_number, count(*) AS ops, count(*) - count(device_time_us) AS untimed_ops, _steady_sum(device_time_us) AS device_time_us
    FROM _pass_scores WHERE kind = 'device' GROUP BY pass_number
) USING (pass_number)
ORDER BY pass_number;
