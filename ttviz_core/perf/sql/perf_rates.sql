-- Compute and DRAM rates for each row. A rate that cannot be true is NULL, and `rate_fault` says why.

CREATE MACRO _possible(pct) AS CASE WHEN pct BETWEEN 0 AND _possible_pct() THEN pct END;

CREATE MACRO _rates(trace_rows) AS TABLE
WITH claimed AS (
    SELECT
        r.* EXCLUDE (op_code), c.* EXCLUDE (case_id, attributes, tensors, dram_bytes, input_0_shape),
        coalesce(c.dram_bytes, r.stated.gb_s * r.kernel_ns) AS case_dram_bytes,
        s.dram_gb_s AS peak_dram_gb_s,
        accumulates_in_fp32 AND s.arch = 'wormhole' AS hifi4_is_faulty,
        _fidelity_level(trim(r.fidelity)) AS level,
        CASE WHEN is_dram_sharded AND NOT is_stated THEN coalesce(s.dram_banks * workers_per_bank, r.cores) ELSE r.cores END AS working_cores,
        -- A table's rates were worked out before its times were rounded.
        if(is_stated, r.stated.tflops, c.flop_count / nullif(r.kernel_ns, 0) / 1000) AS claimed_tflops,
        if(is_stated, r.stated.gb_s, c.dram_bytes / nullif(r.kernel_ns, 0)) AS claimed_gb_s,
        coalesce(CASE WHEN r.stated.arch = s.arch THEN r.stated.flops_pct END,
            _pct(claimed_tflops, s.core_tflops[level] * working_cores)) AS claimed_flops_pct,
        coalesce(CASE WHEN r.stated.arch = s.arch THEN r.stated.dram_pct END, _pct(claimed_gb_s, peak_dram_gb_s)) AS claimed_dram_pct,
        coalesce(claimed_flops_pct > _possible_pct(), false) AS exceeds_flops,
        coalesce(claimed_dram_pct > _possible_pct(), false) AS exceeds_dram
    FROM query_table(trace_rows) r JOIN _perf_cases c USING (case_id), _perf_setup s
),
after_untimed AS (
    SELECT position FROM claimed WHERE kind = 'device' QUALIFY lag(kernel_ns IS NULL) OVER (ORDER BY position)
),
-- The profiler copies a program's first shapes to its repeats, and an elementwise program serves any shape.
programs AS (
    SELECT case_id, program_hash, arg_min(kernel_ns, position) AS first_ns,
        bool_or(exceeds_dram) AND NOT arg_min(exceeds_dram, position) AS only_repeats_exceed
    FROM claimed WHERE is_elementwise AND NOT is_stated AND kernel_ns > 0 GROUP BY ALL
),
checked AS (
    SELECT c.*, c.position IN (FROM after_untimed) AS follows_untimed,
        -- Equal work does not take twice or half as long, short of the few µs by which tiny ops vary.
        greatest(kernel_ns, first_ns) > greatest(2 * least(kernel_ns, first_ns), least(kernel_ns, first_ns) + 5000) AS is_unlike_first,
        coalesce(
            only_repeats_exceed AND exceeds_dram AND first_ns > 1.25 * kernel_ns
            OR is_unlike_first AND (only_repeats_exceed OR c.program_hash IS NOT NULL), false
        ) AS has_stale_shapes,
        -- tt-npe counts the traffic that was recorded, which includes every re-read. It writes 0 where it saw none.
        CASE WHEN kernel_ns > 0 THEN nullif(_possible(dram_util_pct), 0) END AS recorded_dram_pct,
        NOT has_stale_shapes AND NOT exceeds_dram AS shapes_give_dram
    FROM claimed c LEFT JOIN programs p ON p.case_id = c.case_id AND p.program_hash IS NOT DISTINCT FROM c.program_hash
)
SELECT
    * REPLACE (dram_is_estimate AND recorded_dram_pct IS NULL AS dram_is_estimate),
    CASE WHEN shapes_give_dram THEN case_dram_bytes END AS dram_bytes,
    CASE WHEN NOT exceeds_flops THEN claimed_tflops END AS tflops,
    CASE WHEN NOT exceeds_flops THEN claimed_flops_pct END AS flops_pct,
    CASE WHEN shapes_give_dram THEN claimed_dram_pct END AS dram_pct_from_shapes,
    coalesce(recorded_dram_pct, dram_pct_from_shapes) AS dram_pct,
    CASE
        WHEN recorded_dram_pct IS NOT NULL THEN recorded_dram_pct / 100 * peak_dram_gb_s
        WHEN shapes_give_dram THEN claimed_gb_s
    END AS dram_gb_s,
    CASE WHEN recorded_dram_pct IS NOT NULL THEN 'tt-npe' WHEN dram_gb_s IS NOT NULL THEN 'shapes' END AS dram_origin,
    CASE
        WHEN has_stale_shapes THEN 'stale shapes'
        WHEN exceeds_flops OR dram_pct IS NULL AND (exceeds_dram OR _finite(dram_util_pct) > _possible_pct()) THEN 'above limit'
        WHEN reads_part_of_cache THEN 'partial read'
    END AS rate_fault
FROM checked;
