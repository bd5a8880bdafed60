-- Not a relation that anything reads: the one description of columns that several views share.
CREATE VIEW _shared_columns AS SELECT
    0 AS rank,  --: Host of a multi-host run, from 0. Ids restart on every host, so join on this too.
    0 AS operation_id,  --: The memory report's operation, in call order.
    0 AS tensor_id,  --: The tensor. A view or an in-place result has a new id for the same memory.
    0 AS device_id,  --: The chip. A memory report of a mesh may use one id for all its chips.
    0 AS memory,  --: Where the data lives: L1 (small, fast, inside each core), L1_SMALL (a corner of L1 for lookup tables), DRAM (large, off the chip) or HOST.
    0 AS address,  --: Start of the buffer, the same in every bank.
    0 AS bytes_per_bank,  --: Bytes taken in each bank. An L1 bank is one core, so for L1 this is bytes per core.
    0 AS shape,  --: Dimensions without padding, outermost first. On a mesh, one chip's share.
    0 AS padded_shape,  --: Dimensions as stored: a tiled tensor pads its last two to multiples of 32.
    0 AS dtype,  --: Number format. BFLOAT8_B and BFLOAT4_B are compact block formats.
    0 AS layout,  --: TILE (32 by 32 blocks, as most ops need) or ROW_MAJOR.
    0 AS memory_layout,  --: INTERLEAVED deals pages over all banks; a SHARDED layout gives each core one piece.
    0 AS source_file,  --: File of the Python line that made the call.
    0 AS source_line,  --: Line number of the call.
    0 AS source,  --: The Python line that made the call.
    0 AS id,  --: Row of the ops CSV, as a spreadsheet numbers it.
    0 AS device_time_us  --: Time that the kernels ran on the chip, in µs.
;

CREATE MACRO _whole(number) AS CASE WHEN number = floor(number) THEN try_cast(number AS BIGINT) END;

CREATE MACRO _within(number, low, high) AS CASE WHEN number BETWEEN low AND high THEN _whole(number) END;

CREATE MACRO _finite(number) AS CASE WHEN isfinite(number) THEN number END;

CREATE MACRO _pct(part, total) AS 100 * part / nullif(total, 0);

-- Whole numbers add up the same in any order, so the sum is the same however the threads share the rows.
CREATE MACRO _steady_sum(amount) AS sum(round(amount * 1e6)) / 1e6;

CREATE MACRO _dimensions_text(dimensions) AS array_to_string(dimensions, ' × ');

-- A trace puts the chip's number before each memory, as in DEV_0_L1_INTERLEAVED.
CREATE MACRO _memory_text(memory) AS regexp_replace(memory, '^DEV_\d+_', '');

CREATE MACRO _file_line(file, line) AS parse_filename(file) || ':' || line;

-- One name for a module in every layer, as `basics/module_paths.py` has it.
CREATE MACRO _folded(path) AS regexp_replace(
    regexp_replace(path, '(?i)((?:layer|block|decoder|encoder|expert)s?[ _-]?)\d+([^\d.]*(?:\.|$))', '\1[*]\2', 'g'),
    '\[\d+\]', '[*]', 'g'
);

-- A dot inside brackets belongs to a key, as in `blocks['a.b']`.
CREATE MACRO _path_segments(module) AS regexp_extract_all(module, '(?:\[[^\]]*\]|[^.])+');

-- A spreadsheet would run text that starts like a formula.
CREATE MACRO _defused(cell) AS CASE WHEN cell[1] IN ('=', '+', '-', '@', chr(9), chr(13)) THEN '''' || cell ELSE cell END;

CREATE MACRO _grid_cores(grid) AS list_sum([(r[3] - r[1] + 1) * (r[4] - r[2] + 1) FOR r IN grid])::INTEGER;

-- The run's `TraceOptions`.
CREATE TABLE _options (arch VARCHAR, active_experts BIGINT, file_order BOOLEAN, chosen_window VARCHAR);
