CREATE MACRO _short_commit(text) AS if(regexp_full_match(text, '[0-9a-f]{12,}'), left(text, 8), text);

-- The tables below come from the library and not from the run: `history/store.py` fills them.

CREATE TABLE _history_runs (
    series VARCHAR, run_number INTEGER, commit VARCHAR, date TIMESTAMP, perf_report VARCHAR, memory_report VARCHAR,
    l1_peak_bytes BIGINT, l1_small_peak_bytes BIGINT, dram_peak_bytes BIGINT, l1_coverage_pct DOUBLE,
    has_failed BOOLEAN, arch VARCHAR, problem VARCHAR,
    passes INTEGER, may_be_layers BOOLEAN, incomplete VARCHAR, stretch INTEGER, spread DOUBLE, run_name VARCHAR,
    note VARCHAR, pcc DOUBLE, min_pcc DOUBLE, is_accurate BOOLEAN, wall_time_us DOUBLE,
    against_run_number INTEGER, gain_us DOUBLE, gain_pct DOUBLE, is_beyond_noise BOOLEAN, gain_doubt VARCHAR, chip VARCHAR
);

CREATE TABLE _history_cases (
    series VARCHAR, run_number INTEGER, case_key VARCHAR, op_type VARCHAR, category VARCHAR, setup VARCHAR,
    ops BIGINT, untimed_ops BIGINT, device_time_us DOUBLE
);

CREATE TABLE _history_shifts (
    series VARCHAR, run_number INTEGER, previous_run_number INTEGER, measure VARCHAR, subject VARCHAR,
    level_before DOUBLE, level_after DOUBLE, is_confirmed BOOLEAN, call_number INTEGER, location VARCHAR
);

--: One row per run of each series in the library, whichever reports are chosen. `ttviz add --series` puts a report in a series.
CREATE VIEW history AS
SELECT
    series,  --: The name under which runs of one model or sweep are tracked.
    run_number,  --: Place of the run in its series, from 1. `ttviz history SERIES` says what gave the order.
    commit,  --: The commit that the run was labelled with.
    date,  --: The date that the run was labelled with, in UTC.
    perf_report,  --: Library name of the run's performance report.
    memory_report,  --: Library name of the run's memory report.
    device_time_us,  --: Time that the kernels ran in one pass, in µs. A lower bound when there are untimed ops.
    ops,  --: Number of ops that ran on the chip.
    untimed_ops,  --: How many of the ops have a missing or corrupt time.
    l1_peak_bytes,  --: The most L1 (the small, fast memory inside each core) in use on one core, with the circular buffers that the report shows.
    l1_small_peak_bytes,  --: The most L1_SMALL (a corner of L1 for lookup tables) in use on one core.
    dram_peak_bytes,  --: The most DRAM (the large memory off the chip) in use in one bank.
    l1_coverage_pct,  --: Share of the operations whose circular buffers the report shows. It depends on how the run was captured, and a lower share can hide part of the L1 peak.
    has_failed,  --: The memory report records an error or a call that never returned, so its peaks cover only part of the run.
    problem,  --: Why a report of the run could not be read.
    passes,  --: How often the trace runs the model. From three passes on, each op counts with its median time.
    may_be_layers,  --: Only their repetition says that the passes are passes, so they may be the layers of one.
    incomplete,  --: Why the trace looks like only a part of a run. Its times then make no shift.
    run_name,  --: Library name of the run.
    note,  --: What was changed for the run, in its author's words.
    pcc,  --: The accuracy that its author measured, as the correlation with a reference. 1 is exact.
    min_pcc,  --: The lowest PCC that is good enough, as this run or an earlier one set it.
    is_accurate,  --: The PCC reaches that bar. NULL without a PCC or a bar.
    wall_time_us,  --: The time of one pass by the clock, as its author measured it, in µs.
    against_run_number,  --: The run that the gain is measured from: the latest before it that is whole, and not below the bar for the PCC.
    gain_us,  --: Device time saved in one pass, in µs. Negative is slower. NULL where the two runs cannot be compared.
    gain_pct,  --: That gain as a share of the earlier run's device time.
    is_beyond_noise,  --: The gain or loss is more than two runs of one program differ by. NULL where the gain is in doubt.
    gain_doubt,  --: Why the gain or loss may not come from the change: another chip, ops missing at an end, or few ops in common.
    chip  --: The family of chip that the trace is scored as.
FROM _history_runs LEFT JOIN (
    SELECT series, run_number, sum(device_time_us) AS device_time_us, sum(ops)::BIGINT AS ops, sum(untimed_ops)::BIGINT AS untimed_ops
    FROM _history_cases GROUP BY series, run_number
) USING (series, run_number)
ORDER BY series, run_number;

-- An op type that a run does not use took no time in it. That is often the very change to see.
CREATE VIEW _history_op_types AS
SELECT series, run_number, op_type, types.category,
    if(count(ops) = 0, 0, sum(device_time_us)) AS device_time_us,
    coalesce(sum(ops), 0)::BIGINT AS ops, coalesce(sum(untimed_ops), 0)::BIGINT AS untimed_ops
FROM (SELECT DISTINCT series, run_number FROM _history_cases)
JOIN (SELECT series, op_type, min(category) AS category FROM _history_cases GROUP BY ALL) types USING (series)
LEFT JOIN _history_cases USING (series, run_number, op_type)
GROUP BY series, run_number, op_type, types.category;

--: One row per run with a trace, and type of op that its series has used.
CREATE VIEW history_op_types AS
SELECT
    series, run_number, commit, date,
    op_type,  --: The op code, as the series' latest run spells it. Renames between releases are followed.
    category,
    device_time_us,
    ops,  --: Number of ops of this type.
    untimed_ops  --: How many of the calls have a missing or corrupt time.
FROM _history_op_types JOIN _history_runs USING (series, run_number)
ORDER BY series, run_number, op_type;

--: One row per run of a series and case. A case is an op with its shapes, data types and memory configs.
CREATE VIEW history_cases AS
SELECT
    series, run_number, commit, date,
    case_key,  --: Identifies the case in every run and series.
    op_type,
    setup,  --: What makes the case: its function, its inputs, → its outputs if they differ from the first input, and its sharding. Tensors are tiled and interleaved unless it says otherwise.
    device_time_us / nullif(ops - untimed_ops, 0) AS time_per_call_us,  --: Mean device time of the case's timed calls, in µs.
    device_time_us,
    ops,  --: Number of calls of the case.
    untimed_ops  --: How many of the calls have a missing or corrupt time.
FROM _history_cases JOIN _history_runs USING (series, run_number)
ORDER BY series, run_number, case_key;

--: One row per run at which a tracked figure moved to a new level by more than its noise.
CREATE VIEW history_shifts AS
SELECT
    series, run_number, commit, date,
    previous_run_number,  --: The last run at the old level.
    measure,  --: What shifted: device_time, op_type, case, call (all in µs), or l1_peak, l1_small_peak, dram_peak (in bytes).
    subject,  --: The op type or the case_key, for those measures.
    level_before,  --: Median of the runs at the old level.
    level_after,  --: Median of the runs at the new level.
    _pct(level_after - level_before, level_before) AS change_pct,  --: Change from the earlier level. Positive is slower or larger.
    is_confirmed,  --: A later run has followed. Until then, the shift may be a one-off.
    call_number,  --: For the measure call: which of the case's calls shifted, from 1, while the case as a whole did not.
    location  --: For the measure device_time: where in the model most of the shift is, in words. From the traces alone.
FROM _history_shifts JOIN _history_runs USING (series, run_number)
ORDER BY series, run_number, measure, subject;
