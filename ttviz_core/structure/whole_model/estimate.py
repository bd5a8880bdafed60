"""Time per token and tokens a second, from the ops of a trace and how often each runs in the whole model."""

from ttviz_core.basics import hardware, units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.structure.answers.whole_model import ONCE, LayerKind, ModelSize, WholeModel
from ttviz_core.structure.whole_model import floor
from ttviz_core.structure.whole_model.weights import Kind, Weights

# Instances of one kind that differ by more than this share are not equal layers.
_MOST_SPREAD = 0.1
# An attention that does not say otherwise is causal.
_PHASE = """
    SELECT coalesce(bool_or(regexp_matches(c.op_code, '(?i)decode')), false) AS has_decode_ops,
        bool_or(regexp_matches(c.op_code, '(?i)(update|fill).*cache') OR reads_part_of_cache
            OR c.model = 'attention' AND coalesce(_attribute_flag(attributes, 'is_causal'), true)) AS generates,
        bool_or(c.model = 'attention' OR part = 'attention' AND contains(c.op_code, 'Softmax')) AS attends,
        bool_or(c.model = 'conv') AS convolves,
        max(tensors[1].logical[3]) FILTER (c.model = 'attention') AS query_tokens,
        median(tensors[1].logical[3]) FILTER (c.model = 'matmul') AS matmul_rows,
        coalesce(bool_or(part = 'head'), false) OR max(weight_values) > 4 * median(weight_values) AS has_head
    FROM (SELECT part, case_id::UBIGINT AS case_id FROM this) JOIN _perf_cases c USING (case_id)"""
_SIGNPOST_TIMES = """
    WITH marks AS (
        SELECT position, host_start_ns FROM _merged_scores s JOIN _perf_rows ON file_row_number = id - 2
        WHERE kind = 'signpost'
    )
    SELECT (
        (SELECT arg_min(host_start_ns, position) FROM marks WHERE position > $last)
        - (SELECT arg_max(host_start_ns, position) FROM marks WHERE position < $first)
    ) / 1000"""


def describe(weights: Weights, size: ModelSize) -> WholeModel:
    sums = weights.sums
    device_us, untimed_ops = sums["device_us"], sums["untimed_ops"]
    doubts: list[Doubt] = []
    kinds = [_described(kind, device_us) for kind in (*weights.kinds, weights.once) if kind.time_us]
    spreads = [kind.count * kind.spread_us for kind in kinds if kind.spread_us is not None]
    wall_us = size.wall_ms * 1000 if size.wall_ms else _wall_time_between_signposts(weights, device_us)
    if wall_us and wall_us < device_us:
        fact = f"The wall time of {units.duration(wall_us)} is less than the kernels alone would take."
        remedy = "Check the counts, and that the wall time is of one pass of the whole model."
        doubts.append(Doubt("wall_too_short", "The wall time does not fit", fact, remedy))
    if unlike := [kind.name for kind in kinds if (kind.spread_us or 0) > _MOST_SPREAD * kind.each_us]:
        fact = f"The recorded instances of {units.listing(unlike)} take unlike times, so their mean may mislead."
        remedy = "If they are of different kinds, give each its own count, as in layer[0]=3,layer[1]=58."
        doubts.append(Doubt("unlike_layers", "The layers differ", fact, remedy))
    if untimed_ops:
        fact = f"The estimate is too low: {units.count(untimed_ops, 'op')} in it had no time."
        doubts.append(Doubt("missing_timings", "Some ops have no time", fact))
    return WholeModel(
        kinds=kinds,
        device_us=device_us,
        error_us=sum(spreads) if spreads else None,
        is_lower_bound=bool(untimed_ops),
        gaps_us=sums["short_waits_us"],
        host_us=sums["host_us"],
        stalls_us=sums["stalls_us"],
        repeated_stalls_us=sums["repeated_stalls_us"],
        tokens=_tokens(weights, doubts),
        floor=floor.of(weights, size.context, doubts),
        wall_us=wall_us,
        doubts=doubts,
    )


def _described(kind: Kind, device_us: float) -> LayerKind:
    each_us = kind.time_us / kind.recorded
    return LayerKind(
        name=kind.name or ONCE,
        recorded=kind.recorded,
        count=kind.count,
        each_us=each_us,
        spread_us=(max(kind.repeats_us) - min(kind.repeats_us)) / 2 if len(kind.repeats_us) > 1 else None,
        total_us=kind.count * each_us,
        share_pct=100 * kind.count * each_us / device_us,
    )


def _tokens(weights: Weights, doubts: list[Doubt]) -> int | None:
    """How many tokens of each user a pass handles. None for an encoder or a vision model, which generates none."""
    phase = weights.joined(weights.window.ops()).then(_PHASE).one()
    query_tokens, has_many_rows = phase["query_tokens"] or 0, (phase["matmul_rows"] or 0) > hardware.TILE
    takes_whole_input = phase["convolves"] or (phase["attends"] and (query_tokens > 1 or has_many_rows))
    if takes_whole_input and not phase["has_decode_ops"] and not phase["generates"]:
        return None
    if not phase["has_head"]:
        fact = "The trace shows no head, which turns the last layer's output into a token, so its time is not counted."
        doubts.append(Doubt("no_head", "The head is missing", fact, "Record it too."))
    if phase["has_decode_ops"]:
        return 1
    if query_tokens > 1:
        return int(query_tokens)
    if has_many_rows:
        fact = "A pass is taken for one token, but its matmuls have more rows than decode usually has."
        doubts.append(Doubt("phase_unknown", "This may not be decode", fact, "For a prefill, multiply by its length."))
    return 1


def _wall_time_between_signposts(weights: Weights, device_us: float) -> float | None:
    """Only of a trace that holds the whole model. A host that ran ahead of the chip shows too short a time."""
    if any(kind.count != kind.recorded for kind in weights.kinds):
        return None
    window = weights.window
    ends = window.ops().then("SELECT min(launch_position) AS first, max(launch_position) AS last FROM this").one()
    (wall_us,) = window.database.query(_SIGNPOST_TIMES, **ends).column()
    return wall_us if wall_us and wall_us >= device_us else None
