CREATE MACRO _advice_sentence(code, op) AS CASE code
    WHEN 'A-SPARSE' THEN 'Give the number of active experts (--active-experts) to score this sparse matmul'
    WHEN 'A-DRAMSHARD' THEN 'DRAM reads are the limit: a DRAM-sharded program config reads the weights faster'
    WHEN 'A-ACTIVATIONS' THEN 'DRAM is the limit, and most of the bytes are activations: keep them in L1, or use a smaller type for them'
    WHEN 'A-WEIGHTS' THEN 'Reading the weights is the main cost: use a smaller weight type, such as bfloat8_b'
    WHEN 'A-GRID' THEN 'Compute is the limit, and only ' || op.cores || ' of ' || op.available_cores || ' cores work on it: use a larger grid'
    WHEN 'A-L1' THEN 'Keep input 0 in L1 if it fits (it is in ' || op.input_0_memory || ')'
    WHEN 'A-NOCONFIG' THEN 'Set a program config, so that you choose the block sizes'
    WHEN 'A-BLOCK-MISSING' THEN 'The program config gives no inner block size (in0_block_w): set one'
    WHEN 'A-BLOCK-SMALL' THEN 'The inner block size (in0_block_w) is ' || op.inner_block || ': raise it to 2 or more'
    WHEN 'A-SUB-MISSING' THEN 'The program config gives no output subblock: set its height and width'
    WHEN 'A-SUB-SMALL' THEN 'The output subblock is ' || op.subblock_h || 'x' || op.subblock_w || ': raise its area to 2 or more'
    WHEN 'A-CONFIG-OK' THEN 'The block sizes are not the cause'
    WHEN 'F-INT' THEN 'Fidelity has no effect on integer types'
    WHEN 'F-UNK' THEN 'The fidelity cannot be judged for these data types'
    WHEN 'F1' THEN 'HiFi2 would double the compute rate, at the price of the last bit of the activations'
    WHEN 'F2' THEN 'Only HiFi4 keeps all of BF16; it is worth having while compute is not the limit'
    WHEN 'F3' THEN 'LoFi loses BF16 accuracy: move up to HiFi2 or HiFi4'
    WHEN 'F4' THEN 'A 4-bit output hardly needs HiFi4: HiFi2 is twice as fast'
    WHEN 'F5' THEN 'A 4-bit output hardly needs HiFi3: HiFi2 is faster'
    WHEN 'F6' THEN 'A 4-bit output may tolerate LoFi, which is nearly twice as fast'
    WHEN 'F7' THEN 'Long accumulations are more accurate with HiFi2'
    WHEN 'F8' THEN 'HiFi2 already covers 8-bit operands, at twice the rate of HiFi4'
    WHEN 'F9' THEN 'HiFi2 already covers 8-bit operands, and is faster than HiFi3'
    WHEN 'F10' THEN 'LoFi drops two bits of the weights: prefer HiFi2'
    WHEN 'F11' THEN 'Long accumulations are a little more accurate with HiFi2'
    WHEN 'F12' THEN '4-bit weights need no more than LoFi'
    WHEN 'F13' THEN 'HiFi3 keeps more of BF16, and is the most accurate choice on Wormhole with fp32_dest_acc_en'
END;

-- Equal ops have the same advice, so each text is put together once.
CREATE MACRO _with_advice(scores) AS TABLE
WITH texts AS (
    SELECT op.case_id, op.cores, op.available_cores, op.advice_codes,
        array_to_string([_advice_sentence(code, op) FOR code IN string_split(op.advice_codes, ' ')], ' • ') AS advice
    FROM (
        SELECT DISTINCT case_id, cores, available_cores, advice_codes, input_0_memory, inner_block, subblock_h, subblock_w
        FROM query_table(scores) WHERE advice_codes IS NOT NULL
    ) op
)
SELECT s.*, advice
FROM query_table(scores) s LEFT JOIN texts t ON s.case_id = t.case_id AND s.advice_codes = t.advice_codes
    AND s.cores IS NOT DISTINCT FROM t.cores AND s.available_cores IS NOT DISTINCT FROM t.available_cores;
