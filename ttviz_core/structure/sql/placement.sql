-- Each op's module, from the best evidence in either report: stacks, compiler locations, signposts, then repetition.
-- One report's evidence names all of a table, so that no layer goes by two names. A row may have a part and no module.

CREATE MACRO _names_a(module, words) AS regexp_matches(module, '(?i)(^|[._ ])(' || words || ')([_ ]?\d+)?(\[\d+\])*(\.|$)');

-- The user's own name for a part comes before what its ops suggest, except that an MoE is often called `mlp`.
CREATE MACRO _part(module, by_ops) AS CASE
    WHEN _names_a(module, '(self|cross)?(attn|attention)|mha|mla') THEN 'attention'
    WHEN _names_a(module, 'moe|experts?') THEN 'moe'
    WHEN _names_a(module, 'lm_?head') OR regexp_matches(module, '(?i)^([^.\[]+\.)?head(\.|$)') THEN 'head'
    WHEN _names_a(module, 'mlp|ffn|feed_?forward') THEN if(by_ops = 'moe', 'moe', 'mlp')
    WHEN _names_a(module, 'sampling|sampler') THEN 'sampling'
    ELSE by_ops
END;

-- An operation that launches nothing, such as a deallocation, lies in the module that is on both sides of it.
CREATE VIEW _modules_from_trace AS
WITH linked AS (
    SELECT DISTINCT ON (rank, operation_id) rank, operation_id, module, part, found_by
    FROM _links LEFT JOIN _trace_modules USING (launch_position) ORDER BY launch_position DESC
)
SELECT c.rank, c.operation_id, earlier.module, earlier.part, earlier.found_by
FROM _calls c
ASOF JOIN linked earlier ON c.rank = earlier.rank AND c.operation_id >= earlier.operation_id
ASOF JOIN linked later ON c.rank = later.rank AND c.operation_id <= later.operation_id
WHERE earlier.module = later.module;

CREATE TABLE _operation_modules AS
WITH best AS (
    SELECT CASE
        WHEN EXISTS (FROM _stack_modules WHERE module IS NOT NULL AND NOT is_setup) THEN 'stacks'
        WHEN EXISTS (FROM _modules_from_trace WHERE found_by != 'repetition') THEN 'trace'
        WHEN EXISTS (FROM _call_layers WHERE module IS NOT NULL) THEN 'layers'
        WHEN EXISTS (FROM _modules_from_trace) THEN 'trace'
        ELSE 'stacks'
    END AS evidence
), chosen AS (
    SELECT rank, operation_id, module, NULL AS part, 'Python stacks' AS found_by FROM _stack_modules, best WHERE evidence = 'stacks'
    UNION ALL SELECT t.* FROM _modules_from_trace t, best WHERE evidence = 'trace'
    UNION ALL SELECT l.* FROM _call_layers l, best WHERE evidence = 'layers'
)
SELECT rank, operation_id, c.module, _part(c.module, coalesce(c.part, l.part)) AS part, c.found_by
FROM chosen c FULL JOIN _call_layers l USING (rank, operation_id)
ORDER BY rank, operation_id;

CREATE TABLE _op_modules AS
WITH carried AS (
    SELECT t.launch_position, module, part, found_by
    FROM _link_twins t JOIN _links l ON l.launch_position = t.linked_position JOIN _operation_modules USING (rank, operation_id)
    WHERE module IS NOT NULL
), best AS (
    SELECT EXISTS (FROM carried WHERE found_by = 'Python stacks')
        OR NOT EXISTS (FROM _trace_modules WHERE module IS NOT NULL) AS is_carried
), chosen AS (
    SELECT launch_position, if(is_carried, c.module, t.module) AS module, coalesce(t.part, c.part) AS by_ops,
        if(is_carried, c.found_by, t.found_by) AS found_by
    FROM carried c FULL JOIN _trace_modules t USING (launch_position), best
), parts AS (
    SELECT *, _part(module, by_ops) AS part FROM (SELECT DISTINCT module, by_ops FROM chosen)
)
SELECT launch_position, c.module, part, found_by
FROM chosen c JOIN parts p ON c.module IS NOT DISTINCT FROM p.module AND c.by_ops IS NOT DISTINCT FROM p.by_ops
ORDER BY launch_position;
