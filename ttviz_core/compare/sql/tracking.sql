-- What is compared and tracked of one run.

CREATE MACRO _tensor_words(t) AS concat_ws(' ',
    regexp_replace(array_to_string(t.logical, '×'), '^(1×){1,2}', ''), _short_type(t.dtype), nullif(t.layout, 'TILE'),
    regexp_replace(t.memory, '^DEV_\d+_|_INTERLEAVED$', '', 'g')
);

-- Only the attributes name the function of an op such as Unary, and say how its result is sharded.
CREATE MACRO _function_words(attributes) AS
nullif(array_to_string(regexp_extract_all(attributes, 'Op(?:Type|Math|Dim)::(\w+)', 1), ' '), '');

CREATE MACRO _shard_words(attributes) AS nullif(array_to_string([
    format('shards of {} on cores {}{}', replace(s.shape, '; ', '×'),
        replace(regexp_replace(s.grid, '[xy]=|[\[\] ]', '', 'g'), ';', ','), if(s.orientation = 'COL_MAJOR', ' by column', ''))
    FOR s IN regexp_extract_all(
        attributes, 'ShardSpec\(grid=\{([^}]*)\};shape=\{([^}]*)\};orientation=\w+::(\w+)', ['grid', 'shape', 'orientation'])
], ', '), '');

-- `setup` leaves out tuning such as fidelity and block sizes, so that retuning an op shows as a change within its case.
-- `variant` tells apart the calls of a case that differ in any attribute.
CREATE TABLE _compared_cases AS
WITH worded AS (
    SELECT case_id, attributes, input_0_shape, CASE WHEN is_stated THEN label END AS stated_label,
        [_shape_key(t.padded) FOR t IN tensors IF starts_with(t.slot, 'INPUT')] AS shape_keys,
        [_tensor_words(t) FOR t IN tensors IF starts_with(t.slot, 'INPUT')] AS inputs,
        [_tensor_words(t) FOR t IN tensors IF starts_with(t.slot, 'OUTPUT')] AS outputs
    FROM _perf_cases
)
SELECT case_id, _shape_key(input_0_shape) AS shape, nullif(array_to_string(shape_keys[:2], ' '), '') AS shapes,
    _clean_text(concat_ws(' · ',
        _function_words(attributes),
        nullif(concat(array_to_string(inputs, ', '), CASE WHEN outputs NOT IN ([], inputs[:1]) THEN ' → ' || array_to_string(outputs, ', ') END), ''),
        _shard_words(attributes)
    )) AS setup,
    hash(setup, concat(attributes, stated_label)) AS variant
FROM worded;

-- The ops that diff, check and the history compare, out of a window's scores. Their times add up to its device time.
CREATE MACRO _compared(scores) AS TABLE
SELECT id, position, case_id, op_code, label, category, cores, fidelity, setup, variant, shape, shapes, device_time_us, has_timing,
    call_count, devices, launch_position, (SELECT rounding_us FROM _perf_setup) AS rounding_us
FROM query_table(scores) JOIN _compared_cases USING (case_id) WHERE kind = 'device';

-- A table that shows nothing of its chip may be of any.
CREATE VIEW _compared_chip AS
SELECT CASE WHEN table_form IS NULL OR arch_source != 'assumed' THEN arch END AS chip FROM _perf_setup;

-- The ops of every pass, and without a `pass_number` the others of the default window.
CREATE TABLE _tracked_ops AS
WITH recurring AS (FROM _merged_scores WHERE NOT is_one_time),
in_passes AS (SELECT id, p.* FROM _pass_scores JOIN _perf_passes p USING (pass_number))
SELECT c.*, pass_number, is_judged, found_by, may_be_layers,
    (SELECT bool_or(cut_off_line IS NOT NULL) FROM _perf_files) AS is_cut_off, (FROM _compared_chip) AS chip, module
FROM _compared('recurring') c LEFT JOIN in_passes USING (id)
LEFT JOIN (SELECT launch_position, module FROM _op_modules) USING (launch_position), _perf_default_window w
WHERE pass_number IS NOT NULL OR launch_position BETWEEN w.first_position AND w.last_position
ORDER BY position;

-- The peaks of the fullest host. A report that lists no buffers has NULL for what only buffers would tell.
CREATE TABLE _tracked_peaks AS
SELECT DISTINCT ON (memory) * FROM (
    SELECT memory, peak_bytes AS bytes, operation_id, name, source, lists_buffers, is_lower_bound, rank
    FROM _run_peaks
    UNION ALL BY NAME
    SELECT unnest(['L1_SMALL', 'DRAM']) AS memory, false AS lists_buffers FROM _run_peaks
    HAVING NOT bool_or(_run_peaks.lists_buffers)
)
ORDER BY memory, bytes DESC NULLS LAST, rank;

CREATE TABLE _tracked_state AS
SELECT
    EXISTS (FROM errors) OR EXISTS (FROM _calls WHERE status = 'unfinished') AS has_failed,
    (SELECT any_value(arch) FROM _memory_facts) AS arch,
    coalesce(_pct(count_if(circular_buffer_bytes > 0), count_if(circular_buffer_bytes > 0 OR is_lower_bound)), 100) AS l1_coverage_pct
FROM l1_usage HAVING EXISTS (FROM _memory_facts);
