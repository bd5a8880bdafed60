"""Finds the ops that a trace calls over and over with different configs, as a benchmark does and a model does not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median_low
from typing import NamedTuple

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database

Settings = tuple[tuple[str, str | None], ...]

# In a trace that also runs other things, fewer calls of each config may be a layer's own, such as Q, K and V.
_FEWEST_CALLS = 3
_EVEN_SHARE = 0.75
# A stretch is calls of one op and shape with nothing between them but the moving of their data.
# A benchmark is a trace that does little else than one kind of op.
_CALLS = f"""
    WITH cases AS (
        SELECT case_id::VARCHAR AS case_id, op_code, category, category IN ('DM', 'TM') AS only_moves,
            if(label = op_code, concat_ws(' ', label, input_0_shape::VARCHAR), label) AS shown_label,
            hash(label, [t.padded FOR t IN tensors]) AS look,
            input_0_shape[4] IS NOT NULL OR model = 'matmul' AS has_shape
        FROM _perf_cases
    ), timed AS (
        SELECT position, c.op_code, look, only_moves, hash(case_id, fidelity) AS config,
            has_shape AND NOT regexp_matches(coalesce(section, ''), '(?i)layer[\\s_.-]*\\d+$') AS may_be_trial
        FROM perf_ops JOIN cases c USING (case_id) WHERE device_time_us > 0 AND NOT is_one_time
    ), working AS (
        FROM timed WHERE NOT only_moves OR (SELECT bool_and(only_moves) FROM timed)
    ), codes AS (
        SELECT op_code, 3 * count(*) >= 2 * sum(count(*)) OVER () AS is_most,
            regexp_matches(op_code, '(?i)Matmul|Conv|Embedding|Norm|SDPA|Attention') AS is_model_op
        FROM working GROUP BY op_code
    ), placed AS (
        SELECT position, look, config, may_be_trial,
            sum(is_new::INTEGER) OVER (ORDER BY position)::BIGINT AS stretch, is_benchmark
        FROM (
            SELECT *, look IS DISTINCT FROM lag(look) OVER (ORDER BY position) AS is_new,
                is_most AND NOT (SELECT bool_or(is_model_op AND NOT is_most) FROM codes) AS is_benchmark
            FROM working JOIN codes USING (op_code)
        )
    ), grouped AS (
        SELECT *, if(is_benchmark, 0, stretch) AS rivalry FROM placed WHERE may_be_trial
    ), rivalries AS (
        SELECT look, rivalry FROM grouped GROUP BY ALL
        HAVING min(config) != max(config) AND (rivalry = 0 OR count(*) >= {2 * _FEWEST_CALLS})
    )
    SELECT id, shown_label AS label, c.category, case_id, fidelity, cores, device_time_us, c.look, stretch, is_benchmark
    FROM (FROM grouped SEMI JOIN rivalries USING (look, rivalry))
    JOIN perf_ops USING (position) JOIN cases c USING (case_id) ORDER BY position"""
_SETTINGS = """
    SELECT case_id::VARCHAR AS case_id, name, value FROM (
        SELECT case_id, name, value, place FROM _case_attributes
        UNION ALL
        SELECT case_id, lower(t.slot) || '_' || unnest(['dtype', 'memory']),
            unnest([t.dtype, _memory_text(t.memory)]), 1000
        FROM (SELECT case_id, unnest(tensors) AS t FROM _perf_cases)
    ) WHERE case_id::VARCHAR IN (SELECT unnest($cases::VARCHAR[])) ORDER BY case_id, place, name"""
# These change from call to call, or repeat another attribute.
_INCIDENTAL = re.compile("semaphore|address|nd_shard_spec|allowed_worker_cores")
# These say what is computed, not how. Calls that differ in them are not rivals.
_MEANING = re.compile(
    r"(^|[._])(activations?|op_type|op_chain|math_op|op|dims?|axis|scalar|scaler|scale|value|eps|epsilon|seed|causal"
    r"|nnz|start|end|step|index|idx|pos|offset|norm_type|pool_type|transpose_[ab]|largest|descending|padding"
    r"|hw|stride|dilation|input_tensor_shape|groups|bias)(\.|$)"
)


class Call(NamedTuple):
    id: int
    label: str
    category: str | None
    cores: int | None
    time_us: float
    stretch: int
    is_benchmark: bool
    settings: Settings


def rivals(database: Database) -> Iterator[dict[Settings, list[Call]]]:
    """For each sweep, the calls of each config in the order that they ran."""
    rows = database.query(_CALLS).rows()
    if not rows:
        return
    attributes: dict[str, dict[str, str | None]] = defaultdict(dict)
    for row in database.query(_SETTINGS, cases=sorted({row["case_id"] for row in rows})).rows():
        attributes[row["case_id"]][row["name"]] = row["value"]
    cases = {(row["case_id"], row["fidelity"]) for row in rows}
    parts = {(case, fidelity): _split(attributes[case], fidelity) for case, fidelity in cases}
    by_task: dict[tuple[int, Settings], list[Call]] = defaultdict(list)
    for row in rows:
        meaning, settings = parts[row["case_id"], row["fidelity"]]
        by_task[row["look"], meaning].append(_call(row, settings))
    for calls in by_task.values():
        if _is_sweep(calls):
            by_config = defaultdict(list)
            for call in calls:
                by_config[call.settings].append(call)
            yield by_config


def _call(row: Row, settings: Settings) -> Call:
    names = ("id", "label", "category", "cores", "device_time_us", "stretch", "is_benchmark")
    return Call._make([*(row[name] for name in names), settings])


def _split(attributes: dict[str, str | None], fidelity: str | None) -> tuple[Settings, Settings]:
    """What a call computes, and the settings with which it does."""
    kept = {name: value for name, value in attributes.items() if not _INCIDENTAL.search(name)}
    if not any(name.endswith("math_fidelity") for name in kept):
        kept["math_fidelity"] = fidelity
    meaning = {name: value for name, value in kept.items() if _MEANING.search(name)}
    return tuple(meaning.items()), tuple(item for item in kept.items() if item[0] not in meaning)


def _is_sweep(calls: list[Call]) -> bool:
    counts = list(Counter(call.settings for call in calls).values())
    stretches = len({call.stretch for call in calls})
    usual = median_low(counts)
    # A sweep calls each config about as often. A model's first and last layers are odd ones out.
    is_even = sum(usual / 2 < count < 2 * usual for count in counts) >= _EVEN_SHARE * len(counts)
    if len(counts) < 2 or not is_even:
        return False
    if calls[0].is_benchmark:
        return len(calls) >= max(_FEWEST_CALLS, 2 * stretches)
    return stretches == 1 and usual >= _FEWEST_CALLS
