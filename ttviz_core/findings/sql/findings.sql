-- `configs` is JSON.
CREATE TABLE _findings (
    position INTEGER, level VARCHAR, kind VARCHAR, title VARCHAR, evidence VARCHAR, basis VARCHAR, next_step VARCHAR,
    saving_us DOUBLE, saving_bytes BIGINT, page VARCHAR, page_query VARCHAR, location VARCHAR,
    configs VARCHAR
);

CREATE TABLE _finding_places (
    position INTEGER, place INTEGER, what VARCHAR, ops BIGINT, time_us DOUBLE, saving_us DOUBLE, bytes_per_bank BIGINT,
    source_file VARCHAR, source_line INTEGER, detail VARCHAR, id BIGINT, rank INTEGER, operation_id BIGINT,
    module VARCHAR, layers INTEGER
);

CREATE TABLE _finding_ops (position INTEGER, id BIGINT);

-- What each finding could save of each op code's device time, of the waits, and of the host's time.
CREATE TABLE _finding_parts (position INTEGER, budget VARCHAR, op_code VARCHAR, saving_us DOUBLE);

--: One row per finding about the run, most important first. For a trace, findings cover one warm pass.
CREATE VIEW findings AS
SELECT
    position,  --: Order of importance, from 1.
    level,  --: failure, doubt (about the data), saving, risk, or note. A run with only notes is healthy.
    kind,  --: The rule that found it.
    title,  --: What was found.
    saving_us,  --: The most time that acting on it could save, in µs. An estimate; no time is counted under two findings.
    saving_bytes,  --: How far acting on it could lower the L1 peak, in bytes per core.
    evidence,  --: The figures behind it.
    basis,  --: How the saving was estimated.
    next_step,  --: What to do about it.
    page,  --: The page of the app that shows more.
    page_query,  --: URL parameters for that page.
    location  --: Where in the model most of a time saving is, in words. NULL when no one module has most of it.
FROM _findings ORDER BY position;

--: One row per place to look for a finding: ops of one kind, module and source line, or a buffer. The 50 largest are kept.
CREATE VIEW finding_places AS
SELECT
    position,  --: The finding.
    place,  --: Order within the finding, largest first.
    what,  --: The op, operation or tensor.
    ops,  --: How many ops the row stands for.
    time_us,  --: The time that the saving would come out of, in µs.
    saving_us,
    bytes_per_bank,
    source_file,
    source_line,
    detail,  --: What is particular to this place.
    id,  --: The trace row of the slowest of these ops.
    rank,
    operation_id,
    module,  --: The module of the model. With [*], that module in several layers, as in layers[*].mlp.w3.
    layers  --: How many layers, or other repeats, the [*] stands for.
FROM _finding_places ORDER BY position, place;
