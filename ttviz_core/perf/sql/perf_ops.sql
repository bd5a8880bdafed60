-- Sections, iterations and windows are ranges of `launch_position`, which a launch's rows share on all devices.

CREATE TABLE _perf_sections (
    section_id INTEGER, parent_id INTEGER, depth INTEGER, name VARCHAR, path VARCHAR[],
    first_position BIGINT, last_position BIGINT
);

-- The innermost section from each signpost on.
CREATE TABLE _perf_stretches (first_position BIGINT, section_id INTEGER);

CREATE TABLE _perf_default_window (first_position BIGINT, last_position BIGINT, label VARCHAR);

CREATE TABLE _perf_iterations (iteration INTEGER, first_position BIGINT, last_position BIGINT, found_by VARCHAR);

CREATE MACRO _in_context(scores) AS TABLE
-- What depends on other ops is worked out on a few columns, since sorting whole rows takes several times as long.
WITH narrow AS (
    SELECT id, position, launch_position, case_id, gap_us, if(program_hash IS NULL, case_id, hash(program_hash)) AS program
    FROM query_table(scores) JOIN (SELECT file_row_number + 2 AS id, program_hash FROM _perf_rows) USING (id)
    WHERE kind != 'signpost'
), used AS (
    SELECT narrow.*,
        position = (SELECT min(position) FROM narrow) AS is_first,
        launch_position = of_case AS is_new_case,
        launch_position = of_program AS is_new_program
    FROM narrow
    JOIN (SELECT case_id, min(launch_position) AS of_case FROM narrow GROUP BY case_id) USING (case_id)
    JOIN (SELECT program, min(launch_position) AS of_program FROM narrow GROUP BY program) USING (program)
), waited AS (
    SELECT used.*,
        NOT is_new_program AND gap_us > _stall_us() AND gap_us / first_gap_us BETWEEN 0.5 AND 2 AS waits_as_at_first
    FROM used JOIN (SELECT program, max(gap_us) AS first_gap_us FROM used WHERE is_new_program GROUP BY program) USING (program)
), context AS (
    SELECT id, is_first, is_new_case, is_new_program,
        -- A wait or two in each pass is the host's own code. Before many programs, it is a program cache that is off.
        waits_as_at_first AND (SELECT count(DISTINCT case_id) FROM waited WHERE waits_as_at_first) > 2 AS is_rebuilt,
        s.section_id, i.iteration AS latest_iteration, i.last_position AS iteration_end
    FROM waited o
    ASOF LEFT JOIN _perf_stretches s ON o.launch_position >= s.first_position
    ASOF LEFT JOIN _perf_iterations i ON o.launch_position >= i.first_position
)
SELECT
    id,
    o.position,  --: Place in execution order. Sort by this, not by id.
    o.op_code,  --: Name of the program that ran.
    o.label,  --: The op code with its sizes: M x K x N for a matmul or convolution.
    category,  --: Compute, CCL (traffic between chips), DM (data movement), TM (tensor rearrangement), Host or Other.
    o.device_id,  --: The chip that the row comes from. When devices are merged, the slowest.
    devices,  --: Number of chips merged into this row.
    o.device_time_us,  --: Time that the kernels ran, in µs: on the slowest chip, or the mean for a collective. NULL when missing or corrupt.
    CASE WHEN NOT is_first THEN gap_us END AS gap_us,  --: Op-to-op gap: how long the chip sat idle before this op, in µs.
    -- Repeats of a program copy its first row's miss.
    coalesce(NOT is_first AND gap_us > _stall_us() AND r.trace_id IS NULL AND CASE
        WHEN lower(r.cache_hit) = 'true' THEN false
        WHEN is_rebuilt AND latest_iteration > 1 THEN true
        WHEN lower(r.cache_hit) = 'false' THEN is_new_program
        ELSE is_new_case OR r.compile_ns > 1e7 END, false
    ) AS is_compile_gap,  --: The gap is inferred to be compilation: it is over 20 ms, before a program's first use, or as long again in each pass.
    host_time_us,  --: Time of an op that ran on the host instead of the chip, in µs.
    CASE WHEN kind = 'device' AND o.device_time_us IS NULL THEN if(has_timing, 'corrupt', 'missing') END AS timing_fault,  --: Why a device op has no time: missing, or corrupt (a stale start cycle).
    o.cores,  --: Cores that ran the op. For a DRAM-sharded matmul, the cores that read DRAM.
    o.available_cores,  --: Cores that the op could have used.
    o.sub_device_id,  --: The partition of the cores that ran it. Blank for the whole grid.
    o.fidelity,  --: Math fidelity, from LoFi (fastest) to HiFi4 (most exact).
    fidelity_verdict,  --: Whether the fidelity is ok, high or low for the data types.
    model,  --: How the op is scored: matmul, conv, attention (an estimate) or halo.
    flop_count,  --: Floating-point operations, padding included.
    tflops,  --: Achieved compute rate, in TFLOP/s.
    flops_pct,  --: Compute rate as a share of the peak of the cores used, at this fidelity. An estimate for attention.
    useful_flops_pct,  --: The same, counting no padding as work.
    dram_bytes,  --: Bytes of the op's tensors that lie in DRAM, each counted once.
    dram_gb_s,  --: Achieved DRAM bandwidth, in GB/s.
    dram_pct,  --: DRAM bandwidth as a share of the chip's peak: the trace's own figure if it has one, or else worked out from the shapes.
    dram_is_estimate AND dram_bytes IS NOT NULL AS dram_is_estimate,  --: The op may not touch all of its DRAM tensors exactly once, so its bandwidth is an estimate.
    bound,  --: What limits a matmul: DRAM, FLOP, BOTH, or SLOW when neither reaches 65 % of its peak. HOST for host ops.
    CASE WHEN r.ideal_ns > 1 THEN _finite(r.ideal_ns) / 1000 END AS ideal_time_us,  --: tt-metal's modelled time on the whole chip, in µs. NULL when it has no model.
    CASE WHEN rate_fault IS DISTINCT FROM 'stale shapes' THEN _possible(_pct(ideal_time_us, o.device_time_us))
    END AS utilisation_pct,  --: tt-metal's modelled time over the measured time. NULL above 105 %, where the model does not fit the op.
    coalesce(string_split(advice_codes, ' '), []) AS advice_codes,  --: Stable codes of the advice rules that fired.
    advice,  --: What to try.
    input_0_dtype,  --: Number format of the first input.
    input_1_dtype,  --: Number format of the second input.
    output_dtype,  --: Number format of the first output.
    _memory_text(input_0_memory) AS input_0_memory,  --: Memory and memory layout of the first input.
    input_0_layout,  --: TILE or ROW_MAJOR, for the first input.
    is_dram_sharded,  --: A matmul whose weights are sharded over the DRAM banks.
    _finite(r.brisc_ns) / 1000 AS brisc_us,  --: Kernel time of the BRISC data-movement processor, usually the writer.
    _finite(r.ncrisc_ns) / 1000 AS ncrisc_us,  --: Kernel time of the NCRISC data-movement processor, usually the reader.
    _finite(r.trisc0_ns) / 1000 AS trisc0_us,  --: Kernel time of the unpack processor.
    _finite(r.trisc1_ns) / 1000 AS trisc1_us,  --: Kernel time of the math processor.
    _finite(r.trisc2_ns) / 1000 AS trisc2_us,  --: Kernel time of the pack processor.
    _finite(r.erisc_ns) / 1000 AS erisc_us,  --: Kernel time of the Ethernet processor.
    _possible(r.noc_util_pct) AS noc_util_pct,  --: tt-npe's estimate of how busy the on-chip network was.
    CASE WHEN r.congestion_pct <= _possible_pct() THEN _finite(r.congestion_pct) END AS congestion_pct,  --: tt-npe's estimate of the share of time lost to congestion.
    o.call_count,  --: The profiler's GLOBAL CALL COUNT.
    _whole(r.trace_id) AS trace_id,  --: The captured trace that this op was replayed from.
    _whole(r.replay_id) AS replay_id,  --: Which replay of that trace.
    r.program_hash,  --: Identifies the compiled program.
    try_cast(r.cache_hit AS BOOLEAN) AS cache_hit,
    o.case_id::VARCHAR AS case_id,  --: Equal for ops with the same code, attributes and tensors.
    o.launch_position,  --: The position that all chips' rows of one launch share.
    section.section_id,  --: The innermost section that holds the op.
    section.name AS section,  --: Name of that section, from its signpost.
    CASE WHEN o.launch_position <= iteration_end THEN latest_iteration END AS iteration,  --: Which repeated pass the op belongs to, from 1.
    o.launch_position BETWEEN w.first_position AND w.last_position AS in_default_window,  --: Whether reports include the op unless told otherwise: the last section, when there are signposts.
    l.rank,
    l.operation_id,  --: The memory report's operation that launched it. NULL unless linked.
    _possible(r.fpu_util_pct) AS fpu_util_pct,  --: How busy the matrix unit was, by the chip's own counters, when they were recorded.
    dram_origin,  --: Where the DRAM bandwidth comes from: tt-npe (the trace's DRAM BW UTIL) or shapes.
    dram_pct_from_shapes,  --: The share that moving each DRAM tensor once would give. tt-npe's is higher when data is read again.
    rate_fault,  --: Why a rate is unknown: stale shapes (copied from another op), partial read (of a cache), or above limit (over 105 % of the peak).
    is_one_time,  --: A compiler marked it as work that is done once, such as preparing weights.
    placed.module,  --: The innermost module of the model that ran it, such as layers[2].mlp.w3. Layers found by repetition alone are layer[0], layer[1], …, within each pass.
    placed.part  --: The part of a transformer: attention, mlp, moe, head or sampling. Inferred from the module's name, or from the ops around it.
FROM _with_advice(scores) o
LEFT JOIN _perf_rows r ON r.file_row_number = o.id - 2
JOIN context USING (id)
CROSS JOIN _perf_default_window w
LEFT JOIN _perf_sections section ON section.section_id = context.section_id
LEFT JOIN (SELECT launch_position, rank, operation_id FROM _links) l ON l.launch_position = o.launch_position
LEFT JOIN _op_modules placed ON placed.launch_position = o.launch_position
ORDER BY o.position;

--: One row per op of the whole trace, with the chips of each launch merged and signposts left out.
CREATE TABLE perf_ops AS FROM _in_context('_merged_scores');

--: Like perf_ops, with one row per op and chip.
CREATE TABLE perf_device_ops AS FROM _in_context('_unmerged_scores');

--: One row per section of the trace. Signposts open and close sections, which can nest.
CREATE VIEW perf_sections AS
SELECT
    section_id,  --: Number of the section, in order of opening.
    parent_id,  --: The section around it.
    depth,  --: How many sections lie around it.
    name,  --: Its name, from the opening signpost.
    path,  --: The names from the outermost section down to it.
    first_position,  --: The first launch_position inside.
    last_position  --: The last launch_position inside.
FROM _perf_sections;

--: One row per repeated pass over the model.
CREATE VIEW perf_iterations AS
SELECT
    iteration,
    first_position,
    last_position,
    found_by  --: trace replay, signposts, or repetition of the op sequence.
FROM _perf_iterations;

-- Traces give padded or logical sizes and memory reports logical ones, so both are rounded up to tiles.
CREATE MACRO _shape_key(dims) AS CASE WHEN len(dims) > 0 AND list_count(dims) = len(dims) THEN concat_ws('x',
    coalesce(list_product(dims[:-3]), 1)::HUGEINT, (coalesce(dims[-2], 1) + 31) // 32, (dims[-1] + 31) // 32
) END;

CREATE VIEW _perf_sequence AS
SELECT s.id, s.position, s.op_code, s.call_count, s.device_time_us, c.shape
FROM _merged_scores s JOIN (SELECT case_id, _shape_key(input_0_shape) AS shape FROM _perf_cases) c USING (case_id)
WHERE s.kind = 'device';
