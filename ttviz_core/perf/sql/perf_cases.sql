-- What can be told from an op's code, attributes and tensors alone, worked out once per distinct case.

CREATE VIEW _perf_case_texts AS
SELECT case_id, any_value(op_code) AS op_code, any_value(attributes) AS attributes, any_value(tensor_text) AS tensor_text,
    any_value(stated) AS stated
FROM _perf_rows
WHERE file_row_number IN (SELECT min(file_row_number) FROM _perf_rows WHERE host IS NOT NULL GROUP BY case_id) GROUP BY case_id;

-- A size cell is `64`, `64.0`, or `32[19]` for padded[logical].
CREATE MACRO _case_tensors(tensor_text) AS [
    {
        'slot': cells[1],
        'padded': [_within(size, 1, 4294967296) FOR size IN [try_cast(split_part(c, '[', 1) AS DOUBLE) FOR c IN cells[2:5]]],
        'logical': [_within(size, 1, 4294967296) FOR size IN [try_cast(regexp_extract(c, '([\d.]+)\]?\s*$', 1) AS DOUBLE) FOR c IN cells[2:5]]],
        'layout': nullif(trim(cells[6]), ''), 'dtype': nullif(trim(cells[7]), ''), 'memory': nullif(trim(cells[8]), '')
    }
    FOR cells IN [string_split(line, '|') FOR line IN string_split(upper(tensor_text), chr(10))[2:] IF NOT ends_with(line, '|||||||')]
];

CREATE MACRO _attribute_number(attributes, pattern) AS try_cast(regexp_extract(attributes, pattern || '(\d+)', 1) AS BIGINT);

CREATE MACRO _attribute(attributes, key) AS nullif(regexp_extract(attributes, '''' || key || ''': ''([^'']*)''', 1), '');

CREATE MACRO _attribute_flag(attributes, key) AS lower(_attribute(attributes, key)) IN ('true', '1');

-- The first pieces of the text after `key=`, as a halo's label shows them.
CREATE MACRO _attribute_pieces(attributes, key, pieces) AS
CASE WHEN contains(attributes, key || '=')
    THEN array_to_string(string_split(split_part(attributes, key || '=', 2), ';')[:pieces], ',') ELSE 'x' END;

CREATE MACRO _short_type(dtype) AS
CASE dtype WHEN 'FLOAT32' THEN 'FP32' WHEN 'BFLOAT16' THEN 'BF16' WHEN 'BFLOAT8_B' THEN 'BFP8' WHEN 'BFLOAT4_B' THEN 'BFP4' ELSE dtype END;

CREATE MACRO _value_bytes(dtype) AS coalesce(_element_bytes(dtype), try_cast(regexp_extract(dtype, '\d+') AS DOUBLE) / 8, 4);

CREATE MACRO _elements(dims) AS dims[1]::DOUBLE * dims[2] * dims[3] * dims[4];

-- An output that was allocated beforehand is listed again as an input, right after the operands. This is that slot.
CREATE MACRO _given_output_slot(op_code, attributes) AS 'INPUT_' || CASE
    WHEN regexp_matches(op_code, '^(Ternary|Where)') THEN 3
    WHEN regexp_matches(op_code, '^(Eltwise)?Binary') THEN if(regexp_matches(_attribute(attributes, 'scalar'), '\d'), 1, 2)
    WHEN regexp_matches(op_code, '^(Move|Copy|(Eltwise)?Unary|Typecast|Slice|Reshard|InterleavedToSharded|ShardedToInterleaved'
        || '|Transpose|Permute)') THEN 1
END;

CREATE MACRO _is_alike(one, other) AS one.padded = other.padded AND one.dtype = other.dtype AND one.memory = other.memory;

-- Names change between releases, so families are matched rather than exact names. The first match wins.
CREATE MACRO _category(op_code) AS CASE
    WHEN contains(op_code, '(torch)') THEN 'Host'
    WHEN regexp_matches(op_code, '(?i)Matmul|SDPA|Attention|RMSAllGather|PostCombineReduce|Norm') THEN 'Compute'
    WHEN regexp_matches(op_code, 'All(Gather|Reduce|ToAll|Broadcast)|ReduceScatter|ReduceToRoot|SelectiveReduceCombine'
        || '|SliceReshardAsync|PointToPoint|NeighborPad|^(Send|Recv)|^(Broadcast|Combine|Dispatch)(DeviceOperation)?$') THEN 'CCL'
    WHEN regexp_matches(op_code, '^(Clone|Copy|Halo|Move|Where)|Reshard|InterleavedToSharded|ShardedToInterleaved'
        || '|(Update|Fill)\w*Cache|Prefetcher') THEN 'DM'
    WHEN regexp_matches(op_code, 'Concat|Heads|Pad|Fold|Permute|Repeat|Reshape|Slice|Split|Ternary|Tilize|Untilize'
        || '|Transpose|Typecast|ConvertTo(CHW|HWC)') THEN 'TM'
    WHEN regexp_matches(op_code, '(?i)Accumulation|ArgMax|Binary|Conv|Embedding|Reduce|GridSample|IntImg|Bincount|Topk'
        || '|Cumsum|Pool|Softmax|Unary|ExpertFfn|UpSample|Eltwise|Bcast|Sampling|Sort|Dropout|Moreh') THEN 'Compute'
    ELSE 'Other'
END;

CREATE TABLE _perf_cases AS
WITH parsed AS (
    SELECT case_id, _clean_text(op_code) AS op_code, coalesce(attributes, '') AS attributes, _case_tensors(tensor_text) AS tensors,
        stated, stated.label IS NOT NULL AS is_stated
    FROM _perf_case_texts
),
slots AS (
    SELECT *,
        [t FOR t IN tensors IF t.slot = 'INPUT_0'][1] AS in0,
        [t FOR t IN tensors IF t.slot = 'INPUT_1'][1] AS in1,
        [t FOR t IN tensors IF t.slot = 'OUTPUT_0'][1] AS out0,
        CASE
            WHEN contains(op_code, 'Matmul') THEN 'matmul'
            WHEN regexp_matches(op_code, 'OptimizedConvNew|Conv2d') THEN 'conv'
            WHEN contains(op_code, 'HaloDeviceOperation') THEN 'halo'
            WHEN regexp_matches(op_code, '(?i)SDPA|ScaledDotProductAttention') THEN 'attention'
        END AS model,
        contains(op_code, 'SparseMatmul') AS is_sparse,
        _given_output_slot(op_code, attributes) AS given_output_slot
    FROM parsed
),
facts AS (
    SELECT *,
        in0.padded AS a, in1.padded AS b, out0.padded AS o,
        coalesce(_attribute_flag(attributes, 'transpose_a'), false) AS a_turned,
        coalesce(_attribute_flag(attributes, 'transpose_b'), b[3] != a[4] AND b[4] = a[4] AND b[3] = o[4], false) AS b_turned,
        _attribute_number(attributes, 'window_hw=\(') * _attribute_number(attributes, 'window_hw=\(\d+; ?') AS window_size,
        coalesce(_attribute_flag(attributes, 'is_input_a_sparse'), false) AS a_sparse,
        coalesce(_attribute_flag(attributes, 'is_input_b_sparse'), true) AS b_sparse,
        _elements(a) IS NOT NULL AND _elements(b) IS NOT NULL AND _elements(o) IS NOT NULL AS has_shapes,
        -- Decoding and chunked attention read as much of their cache as a run-time position says.
        model IS NOT DISTINCT FROM 'attention' AND (
            regexp_matches(op_code, '(?i)decode|chunked|paged') OR coalesce(_attribute_flag(attributes, 'paged_attention'), false)
            OR _attribute_number(attributes, '''chunk_start_idx'': ''') IS NOT NULL
        ) AS reads_part_of_cache,
        [
            {'bytes': _elements(t.padded) * _value_bytes(t.dtype), 'in_dram': contains(t.memory, 'DRAM')}
            FOR t IN tensors IF NOT coalesce(t.slot = given_output_slot AND _is_alike(t, out0), false)
        ] AS sizes
    FROM slots
),
sized AS (
    SELECT *,
        CASE WHEN is_stated THEN stated.m WHEN model = 'conv' THEN o[3] WHEN has_shapes THEN a[3 + a_turned::INT] END AS m,
        CASE WHEN is_stated THEN stated.k WHEN model = 'conv' THEN a[4] * window_size WHEN has_shapes THEN a[4 - a_turned::INT] END AS k,
        CASE WHEN is_stated THEN stated.n WHEN model = 'conv' THEN b[4] WHEN has_shapes THEN b[4 - b_turned::INT] END AS n,
        a[1]::HUGEINT * a[2] AS a_batch, b[1]::HUGEINT * b[2] AS b_batch,
        CASE WHEN a_sparse AND b_sparse THEN 1 WHEN a_sparse THEN greatest(1, a_batch // b_batch) ELSE a_batch END AS sparse_groups,
        CASE
            WHEN is_stated THEN stated.batch
            WHEN model = 'conv' THEN 1
            WHEN is_sparse THEN coalesce(try_cast(_attribute(attributes, 'nnz') AS BIGINT), active_experts * sparse_groups)
            ELSE greatest(a[1], b[1])::HUGEINT * greatest(a[2], b[2])
        END AS batch,
        [_value_bytes(t.dtype) * contains(t.memory, 'DRAM')::INT FOR t IN [in0, in1, out0]] AS dram_value_bytes
    FROM facts, _options
)
SELECT
    case_id, op_code, model, is_sparse, attributes, tensors, _category(op_code) AS category,
    op_code || coalesce(' ' || CASE
        WHEN is_stated THEN nullif(_clean_text(stated.label)[length(op_code) + 2:], '')
        WHEN model = 'halo' THEN format(
            'w={} s={} p={} d={} | {}', _attribute_pieces(attributes, 'window_hw', 2), _attribute_pieces(attributes, 'stride_hw', 2),
            _attribute_pieces(attributes, 'padding', 4), _attribute_pieces(attributes, 'dilation_hw', 2),
            coalesce(nullif(regexp_extract(attributes, 'memory_layout=\w*::(\w+)', 1), ''), 'x'))
        WHEN model IN ('matmul', 'conv') THEN concat(
            coalesce(CASE
                WHEN is_sparse THEN 'active=' || coalesce(batch::VARCHAR, '?') || '/'
                    || CASE WHEN a_sparse OR b_sparse THEN sparse_groups * b_batch ELSE greatest(a_batch, b_batch) END || ' x '
                WHEN batch > 1 THEN 'b={' || batch || '} x '
                ELSE ''
            END || m || ' x ' || k || ' x ' || n, 'unknown shape'),
            CASE WHEN model = 'conv' THEN concat(
                ' [ABH=', coalesce(_attribute_number(attributes, 'per_core_out_matrix_height_ntile=')::VARCHAR, 'x'),
                '|', coalesce(_attribute_number(attributes, 'act_block_h_ntiles=')::VARCHAR, 'x'),
                CASE WHEN _attribute_flag(attributes, 'enable_act_double_buffer') THEN ' ADB' END,
                CASE WHEN _attribute_flag(attributes, '(?:enable|force)_split_reader') THEN ' SR' END, ']') END)
    END, '') AS label,
    CASE
        WHEN model IN ('matmul', 'conv') THEN 2.0::DOUBLE * m * k * n * batch
        WHEN model = 'attention' AND NOT reads_part_of_cache AND a[4] = b[4] AND a[1] = b[1]
        THEN 2.0::DOUBLE * a[1] * a[2] * a[3] * coalesce(try_cast(_attribute(attributes, 'logical_n') AS BIGINT), b[3])
            * (a[4] + o[4]) / CASE WHEN _attribute_flag(attributes, 'is_causal') THEN 2 ELSE 1 END
    END AS flop_count,
    -- A table has only padded sizes.
    CASE if(is_stated, NULL, model)
        WHEN 'matmul' THEN 2.0::DOUBLE * in0.logical[3] * in0.logical[4] * in1.logical[4 - b_turned::INT] * batch
        WHEN 'conv' THEN 2.0::DOUBLE * out0.logical[3] * window_size
            * coalesce(_attribute_number(attributes, '''input_tensor_shape'': ''\{\d+; \d+; \d+; '), in0.logical[4])
            * coalesce(_attribute_number(attributes, '''output_channels'': '''), in1.logical[4])
            / greatest(1, _attribute_number(attributes, '''groups'': '''))
    END AS useful_flop_count,
    CASE
        WHEN reads_part_of_cache OR is_stated THEN NULL
        WHEN is_sparse THEN batch * (m::DOUBLE * k * dram_value_bytes[1] + k::DOUBLE * n * dram_value_bytes[2] + m::DOUBLE * n * dram_value_bytes[3])
        WHEN model = 'matmul' THEN _elements(a) * dram_value_bytes[1] + _elements(b) * dram_value_bytes[2] + _elements(o) * dram_value_bytes[3]
        -- These ops move about as much as their small side holds, however large the other tensor is.
        ELSE list_sum([least(s.bytes, CASE
            WHEN regexp_matches(op_code, '(Update|Fill)\w*Cache') THEN _elements(b) * _value_bytes(in1.dtype)
            WHEN regexp_matches(op_code, 'SliceWrite|ShardedToInterleavedPartial') THEN _elements(a) * _value_bytes(in0.dtype)
            WHEN regexp_matches(op_code, 'Slice|^Embedding|^Gather|InterleavedToShardedPartial') THEN _elements(o) * _value_bytes(out0.dtype)
        END) FOR s IN sizes IF s.in_dram AND s.bytes IS NOT NULL])
    END AS dram_bytes,
    model IS DISTINCT FROM 'matmul' AND NOT regexp_matches(op_code,
        '^(Binary|Unary|Eltwise|Ternary|Tilize|Untilize(Device|$)|Typecast|Copy|Clone|Concat|Transpose|Permute|Reshard|Reduce(Device|$)'
        || '|(InterleavedToSharded|ShardedToInterleaved)(Device|$)|LayerNorm|Softmax|N(lp|LP)(Create|Concat))') AS dram_is_estimate,
    model IS NOT DISTINCT FROM 'matmul' AND if(
        is_stated, stated.is_dram_sharded, contains(attributes, 'MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig')
    ) AS is_dram_sharded,
    is_stated, coalesce(stated.knows_config, true) AS knows_config,
    greatest(1, _attribute_number(attributes, 'num_workers_per_dram_bank=')) AS workers_per_bank,
    regexp_matches(op_code, '^(Binary|Unary|Eltwise|Ternary|Where|Typecast)') AS is_elementwise,
    reads_part_of_cache,
    is_sparse AND batch IS NULL AND NOT is_stated AS lacks_active_count,
    CASE WHEN model = 'matmul' THEN if(is_sparse, batch, coalesce(b_batch, batch))::DOUBLE * k * n END AS weight_values,
    -- The share of a matmul's bytes that are weights in DRAM.
    CASE WHEN model = 'matmul' THEN if(contains(in1.memory, 'L1'), 0, 1 / (1
        + batch::DOUBLE * m * (k * _value_bytes(in0.dtype) + n * _value_bytes(out0.dtype))
        / (weight_values * _value_bytes(in1.dtype))
    )) END AS weight_share,
    coalesce(_attribute_number(attributes, 'fp32_dest_acc_en=') = 1, false) AS accumulates_in_fp32,
    CASE WHEN contains(attributes, 'K_block_size=') THEN {
        'inner': _attribute_number(attributes, 'K_block_size='),
        'h': _attribute_number(attributes, 'subblock_h='), 'w': _attribute_number(attributes, 'subblock_w=')
    } WHEN contains(attributes, 'program_config') THEN {
        'inner': _attribute_number(attributes, 'in0_block_w='),
        'h': _attribute_number(attributes, 'out_subblock_h='), 'w': _attribute_number(attributes, 'out_subblock_w=')
    } END AS blocks,
    in0.dtype AS input_0_dtype, in1.dtype AS input_1_dtype, out0.dtype AS output_dtype,
    in0.memory AS input_0_memory, in0.layout AS input_0_layout, a AS input_0_shape,
    trim(concat(
        _short_type(in0.dtype), CASE WHEN model IN ('matmul', 'conv') THEN ' x ' ELSE ', ' END || _short_type(in1.dtype),
        ' => ' || _short_type(out0.dtype)
    )) AS types_text
FROM sized;

--: One row per input or output tensor of a trace row.
CREATE VIEW perf_tensors AS
SELECT
    file_row_number + 2 AS id,
    lower(split_part(t.slot, '_', 1)) AS role,  --: input or output.
    split_part(t.slot, '_', 2)::INTEGER AS slot,  --: Position among the inputs or outputs, from 0.
    t.logical AS shape,  --: The four dimensions without padding. Traces from before September 2025 give only padded sizes.
    t.padded AS padded_shape,
    t.dtype,
    t.layout,
    nullif(regexp_extract(t.memory, 'DRAM|L1_SMALL|L1'), '') AS memory,
    nullif(regexp_extract(t.memory, 'INTERLEAVED|[A-Z]+_SHARDED'), '') AS memory_layout
FROM _perf_rows JOIN (SELECT case_id, unnest(tensors) AS t FROM _perf_cases) USING (case_id);

--: One row per filled cell of the ops CSV, apart from tensors and attributes: kernels, counters and the rest.
CREATE VIEW perf_cells AS
SELECT
    file_row_number + 2 AS id,
    cell.name,  --: The CSV's column.
    cell.value  --: The cell's text.
FROM (SELECT file_row_number, unnest(cells) AS cell FROM _perf_cells);
