-- Bounds and advice for each row. `perf_advice.sql` has the words for each advice code.

-- Fidelity is how many passes the matrix unit makes over the mantissa bits: more is exacter and slower.
CREATE MACRO _fidelity_note(level, in0, in1, out0, hifi4_is_faulty) AS CASE
    WHEN list_has_any([in0, in1, out0], ['UINT8', 'UINT16', 'INT32', 'UINT32']) THEN 'F-INT'
    WHEN len([t FOR t IN [in0, in1, out0] IF t IN ('FLOAT32', 'BFLOAT16', 'BFLOAT8_B', 'BFLOAT4_B')]) < 3 THEN 'F-UNK'
    -- Every lower fidelity drops bits of an FP32 operand.
    WHEN 'FLOAT32' IN (in0, in1) AND level > 2 OR in0 = 'FLOAT32' AND level = 2 THEN NULL
    -- On Wormhole with FP32 accumulation, a hardware bug can make HiFi4 less accurate than HiFi3.
    WHEN in0 = 'BFLOAT16' AND out0 != 'BFLOAT4_B' AND hifi4_is_faulty THEN ['F3', 'F13', NULL, 'F1'][level]
    WHEN in0 = 'BFLOAT16' AND out0 != 'BFLOAT4_B' THEN ['F3', 'F2', 'F2', 'F1'][level]
    WHEN in0 = 'BFLOAT16' THEN ['F7', 'F6', 'F5', 'F4'][level]
    WHEN in1 != 'BFLOAT4_B' AND out0 != 'BFLOAT4_B' THEN ['F10', NULL, 'F9', 'F8'][level]
    WHEN in1 != 'BFLOAT4_B' THEN ['F11', 'F6', 'F9', 'F8'][level]
    ELSE [NULL, 'F12', 'F12', 'F12'][level]
END;

CREATE MACRO _scored(trace_rows) AS TABLE
WITH rated AS (
    SELECT *,
        CASE
            WHEN kind = 'host' THEN 'HOST'
            WHEN model IS DISTINCT FROM 'matmul' OR flops_pct IS NULL OR dram_pct IS NULL THEN NULL
            WHEN flops_pct >= _reachable_pct() AND dram_pct >= _reachable_pct() THEN 'BOTH'
            WHEN dram_pct >= _reachable_pct() THEN 'DRAM'
            WHEN flops_pct >= _reachable_pct() THEN 'FLOP'
            ELSE 'SLOW'
        END AS bound,
        CASE WHEN model IN ('matmul', 'conv')
            THEN _fidelity_note(level, input_0_dtype, input_1_dtype, output_dtype, hifi4_is_faulty) END AS note
    FROM _rates(trace_rows)
),
judged AS (
    SELECT *, CASE
        WHEN model IS NULL OR model NOT IN ('matmul', 'conv') OR level IS NULL OR note IN ('F-INT', 'F-UNK') THEN NULL
        WHEN note IN ('F4', 'F5', 'F8', 'F9', 'F12') THEN 'high'
        WHEN note IN ('F2', 'F3', 'F7', 'F10', 'F11', 'F13') THEN 'low'
        ELSE 'ok'
    END AS fidelity_verdict,
    weight_share >= 0.5 AND dram_pct > flops_pct AS waits_for_weights,
    -- Faster arithmetic is no help to an op that does little of it, or that is nearer the DRAM limit.
    flops_pct >= greatest(20, dram_pct) AS waits_for_math
    FROM rated
)
SELECT
    id, position, launch_position, kind, case_id, op_code, device_id, devices, call_count, has_timing, is_one_time,
    CASE WHEN kind = 'signpost' THEN op_code || ' (signpost)' ELSE label END AS label,
    CASE kind WHEN 'host' THEN 'Host' WHEN 'device' THEN category END AS category,
    CASE WHEN kind = 'device' THEN model END AS model,
    CASE WHEN kind = 'device' THEN kernel_ns / 1000 END AS device_time_us,
    CASE WHEN kind = 'host' AND host_ns >= 0 THEN _finite(host_ns) / 1000 END AS host_time_us,
    -- A long gap beside an op without a valid duration is that op's own time, not a wait.
    CASE WHEN kind = 'device' AND latency_ns >= 0 AND NOT (latency_ns > 1e6 AND (kernel_ns IS NULL OR follows_untimed))
        THEN latency_ns / 1000 END AS gap_us,
    working_cores AS cores, available_cores,
    coalesce(_whole(try_cast(sub_device_id AS DOUBLE))::VARCHAR, nullif(left(_clean_text(sub_device_id), 32), '')) AS sub_device_id,
    CASE WHEN level IS NOT NULL THEN trim(fidelity) END AS fidelity, fidelity_verdict,
    CASE WHEN model IN ('matmul', 'conv') THEN trim(concat(fidelity, ' ', types_text)) ELSE types_text END AS fidelity_text,
    flop_count, tflops, flops_pct, flops_pct * useful_flop_count / nullif(flop_count, 0) AS useful_flops_pct,
    dram_bytes, dram_gb_s, dram_pct, dram_origin, dram_pct_from_shapes, dram_is_estimate, rate_fault, bound, is_dram_sharded,
    input_0_dtype, input_1_dtype, output_dtype, input_0_memory, input_0_layout,
    blocks.inner AS inner_block, blocks.h AS subblock_h, blocks.w AS subblock_w,
    weight_share, waits_for_weights, waits_for_math,
    CASE WHEN model = 'matmul' THEN nullif(CASE
        WHEN lacks_active_count THEN concat_ws(' ', 'A-SPARSE', CASE WHEN blocks.inner < 2 THEN 'A-BLOCK-SMALL' END)
        WHEN bound IN ('DRAM', 'BOTH') THEN concat_ws(' ',
            CASE WHEN NOT is_dram_sharded AND NOT is_sparse THEN if(weight_share < 0.5, 'A-ACTIVATIONS', 'A-DRAMSHARD') END,
            CASE WHEN fidelity_verdict = 'high' OR fidelity_verdict = 'low' AND flops_pct < 40 THEN note END)
        WHEN bound = 'FLOP' THEN concat_ws(' ',
            CASE WHEN NOT is_dram_sharded AND working_cores < available_cores THEN 'A-GRID' END,
            CASE WHEN fidelity_verdict = 'high' THEN note END)
        WHEN bound = 'SLOW' THEN concat_ws(' ',
            CASE WHEN waits_for_weights AND input_1_dtype IN ('BFLOAT16', 'FLOAT32') THEN 'A-WEIGHTS' END,
            CASE WHEN NOT contains(input_0_memory, 'L1') THEN 'A-L1' END,
            CASE WHEN knows_config AND NOT is_dram_sharded AND coalesce(blocks.inner, blocks.h, blocks.w) IS NULL THEN 'A-NOCONFIG'
            ELSE concat_ws(' ', coalesce(nullif(concat_ws(' ',
                CASE WHEN knows_config AND blocks.inner IS NULL THEN 'A-BLOCK-MISSING' WHEN blocks.inner < 2 THEN 'A-BLOCK-SMALL' END,
                CASE WHEN is_dram_sharded THEN NULL WHEN knows_config AND (blocks.h IS NULL OR blocks.w IS NULL) THEN 'A-SUB-MISSING'
                    WHEN blocks.h * blocks.w < 2 THEN 'A-SUB-SMALL' END), ''), CASE WHEN knows_config THEN 'A-CONFIG-OK' END),
                CASE WHEN note != 'F1' OR waits_for_math THEN note END)
            END)
    END, '') END AS advice_codes
FROM judged;

CREATE TABLE _merged_scores AS FROM _scored('_perf_merged');

CREATE TABLE _unmerged_scores AS FROM _scored('_perf_unmerged');
