-- From the rows of the ops CSVs to one ordered list, with and without devices merged.


-- Rows with the same op code, attributes and tensors share a `case_id`.
-- `stated` is what a row of tt-perf-report's table gives in place of shapes and attributes. Its percentages are of the
-- peaks of its `arch`. Such a table has an empty row, without a `host`, for each id that it leaves out.
CREATE TABLE _perf_rows (
    host INTEGER, op_code VARCHAR, op_type VARCHAR, attributes VARCHAR, tensor_text VARCHAR, case_id UBIGINT,
    fidelity VARCHAR, arch VARCHAR, sub_device_id VARCHAR, program_hash VARCHAR, cache_hit VARCHAR,
    location VARCHAR, const_eval VARCHAR, loop_number INTEGER,
    call_count DOUBLE, device_id DOUBLE, cores DOUBLE, available_cores DOUBLE, trace_id DOUBLE, replay_id DOUBLE,
    host_start_ns DOUBLE, host_ns DOUBLE, compile_ns DOUBLE, fw_start_cycle DOUBLE, fw_end_cycle DOUBLE, fw_ns DOUBLE,
    kernel_ns DOUBLE, latency_ns DOUBLE, ideal_ns DOUBLE, noc_util_pct DOUBLE, congestion_pct DOUBLE,
    dram_util_pct DOUBLE, fpu_util_pct DOUBLE,
    brisc_ns DOUBLE, ncrisc_ns DOUBLE, trisc0_ns DOUBLE, trisc1_ns DOUBLE, trisc2_ns DOUBLE, erisc_ns DOUBLE,
    stated STRUCT(
        label VARCHAR, m BIGINT, k BIGINT, n BIGINT, batch BIGINT, is_dram_sharded BOOLEAN, knows_config BOOLEAN,
        tflops DOUBLE, flops_pct DOUBLE, gb_s DOUBLE, dram_pct DOUBLE, arch VARCHAR
    ),
    file_row_number BIGINT
);

CREATE TABLE _perf_cells (cells STRUCT(name VARCHAR, value VARCHAR)[], file_row_number BIGINT);

CREATE TABLE _perf_files (
    host INTEGER, file VARCHAR, device_offset INTEGER, cut_off_line BIGINT, notes VARCHAR[], is_modelled BOOLEAN,
    is_from_logs BOOLEAN, table_form VARCHAR, table_fault VARCHAR, arch_source VARCHAR, is_merged BOOLEAN,
    merged_devices INTEGER, rounding_us DOUBLE
);

CREATE TABLE _perf_setup (
    arch VARCHAR, arch_source VARCHAR, worker_cores INTEGER, dram_banks INTEGER, dram_gb_s DOUBLE, core_tflops DOUBLE[],
    keeps_file_order BOOLEAN, devices INTEGER, signposts BIGINT, table_form VARCHAR, is_merged BOOLEAN, rounding_us DOUBLE
);

-- One row per CSV row of a trace with several devices. `is_kept` marks the row that stands for its launch.
CREATE TABLE _perf_groups (id BIGINT, launch_position BIGINT, is_kept BOOLEAN, merged_ns DOUBLE, devices INTEGER);

CREATE MACRO _is_collective(op_code) AS regexp_matches(op_code, 'AllGather|ReduceScatter|AllReduce');

CREATE MACRO _clean_text(cell) AS trim(regexp_replace(coalesce(cell, ''), '[\x00-\x08\x0a-\x1f\x7f-\x9f]', '', 'g'));

-- A stale start cycle gives a huge duration, and a negative gap of about the same size.
CREATE MACRO _sound_kernel_ns(kernel_ns, latency_ns) AS
CASE WHEN kernel_ns >= 0 AND isfinite(kernel_ns) AND NOT coalesce(latency_ns < -1e6 AND -latency_ns > kernel_ns / 2, false)
    THEN kernel_ns END;

CREATE VIEW _perf_sorted AS
SELECT
    file_row_number + 2 AS id,
    row_number() OVER (
        ORDER BY CASE WHEN NOT keeps_file_order THEN _finite(host_start_ns) END NULLS LAST, file_row_number
    ) AS position,
    CASE
        WHEN trim(op_type) = 'signpost' THEN 'signpost'
        WHEN contains(op_code, '(torch)') OR trim(op_type) IN ('python_fallback', 'tt_dnn_cpu') THEN 'host'
        ELSE 'device'
    END AS kind,
    r.* EXCLUDE (file_row_number, attributes, tensor_text, arch, op_type, location, const_eval, loop_number) REPLACE (
        _within(device_id, 0, 1e6) + device_offset AS device_id,
        _whole(call_count) AS call_count,
        _within(cores, 1, 1048576) AS cores,
        coalesce(_within(available_cores, 1, 1048576), worker_cores) AS available_cores,
        _finite(latency_ns) AS latency_ns,
        _sound_kernel_ns(kernel_ns, latency_ns) AS kernel_ns
    ),
    coalesce(isfinite(r.kernel_ns), false) AS has_timing,
    coalesce(try_cast(trim(const_eval) AS BOOLEAN), false) AS is_one_time
FROM _perf_rows r JOIN _perf_files USING (host), _perf_setup
-- Capturing an op into a trace runs nothing. It leaves a row without times, whose call count the replays repeat.
WHERE r.kernel_ns IS NOT NULL OR r.trace_id IS NOT NULL OR r.call_count IS NULL
    OR r.call_count NOT IN (SELECT call_count FROM _perf_rows WHERE trace_id IS NOT NULL AND call_count IS NOT NULL);

-- In a table that came merged, a row's chip is only the slowest, so there is no one chip's time to be had.
CREATE VIEW _perf_unmerged AS
SELECT s.* REPLACE (CASE WHEN NOT (SELECT is_merged AND devices > 1 FROM _perf_setup) THEN s.device_id END AS device_id),
    coalesce(g.launch_position, s.position) AS launch_position, 1 AS devices
FROM _perf_sorted s LEFT JOIN _perf_groups g USING (id);

-- Every host writes the same signposts; those of the first host stand for all.
CREATE VIEW _perf_merged AS
SELECT
    s.* REPLACE (
        coalesce(g.launch_position, s.position) AS position,
        CASE WHEN g.id IS NULL THEN s.kernel_ns ELSE g.merged_ns END AS kernel_ns
    ),
    coalesce(g.launch_position, s.position) AS launch_position,
    coalesce(g.devices, (SELECT if(is_merged, greatest(devices, 1), 1) FROM _perf_setup)) AS devices
FROM _perf_sorted s LEFT JOIN _perf_groups g USING (id)
WHERE coalesce(g.is_kept, true)
    AND (kind != 'signpost' OR host = (SELECT min(host) FROM _perf_rows WHERE trim(op_type) = 'signpost'));
