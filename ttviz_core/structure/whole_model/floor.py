"""The least time that a pass can take, set by reading its weights and cache from DRAM."""

from ttviz_core.basics import hardware
from ttviz_core.basics.doubt import Doubt
from ttviz_core.perf import performance
from ttviz_core.structure.answers.whole_model import Floor
from ttviz_core.structure.whole_model.weights import Weights

_WEIGHT_TYPES = ("BFLOAT16", "BFLOAT8_B", "BFLOAT4_B")
# A prefetcher streams the weights from DRAM, although the matmuls then find them in L1.
# In decode, a query is [1, users, heads, size], and each cache [users or pages, heads, tokens, size].
_READ = """
    WITH ops AS (
        SELECT times, c.*, bool_or(contains(c.op_code, 'Prefetcher')) OVER () AS is_prefetched
        FROM this JOIN _perf_cases c USING (case_id)
    ), sized AS (
        SELECT *,
            model = 'matmul' AND (is_prefetched OR NOT contains(coalesce(input_1_memory, ''), 'L1')) AS reads_weights,
            tensors[1].logical[2] * list_sum([
                t.padded[2] * t.padded[4] * _value_bytes(t.dtype)
                FOR t IN tensors IF t.slot IN ('INPUT_1', 'INPUT_2') AND contains(t.dtype, 'FLOAT')
            ]) AS bytes_per_token
        FROM (SELECT *, [t.memory FOR t IN tensors IF t.slot = 'INPUT_1'][1] AS input_1_memory FROM ops)
    )
    SELECT
        _steady_sum(if(reads_weights, times * weight_values, NULL)) AS weight_values,
        _steady_sum(if(reads_weights, times * weight_values * _element_bytes(input_1_dtype), NULL)) AS weight_bytes,
        count(*) FILTER (reads_weights AND weight_values * _element_bytes(input_1_dtype) IS NULL) AS unsized,
        count(*) FILTER (lacks_active_count) AS sparse,
        count(*) FILTER (reads_part_of_cache) AS cache_readers,
        count(*) FILTER (reads_part_of_cache AND bytes_per_token IS NULL) AS unsized_readers,
        _steady_sum(if(reads_part_of_cache, times * bytes_per_token, NULL)) AS bytes_per_token
    FROM sized"""


def of(weights: Weights, context: int | None, doubts: list[Doubt]) -> Floor | None:
    """What it had to leave out is added to `doubts`."""
    gb_s = performance.setup(weights.window.database).dram_gb_s
    read = weights.joined(weights.window.scores()).then(_READ).one()
    if not gb_s or not read["weight_bytes"]:
        cause = "the trace shows no weights that matmuls read from DRAM" if gb_s else "the chip is not known"
        doubts.append(Doubt("no_floor", "The floor is unknown", f"No floor can be given, since {cause}."))
        return None
    cache_bytes: float | None = 0
    if read["cache_readers"]:
        cache_bytes = context * read["bytes_per_token"] if context and not read["unsized_readers"] else None
    if cache_bytes is None:
        remedy = "The trace lacks the cache's shape." if read["unsized_readers"] else "Give the context (--context)."
        fact = "The floor leaves out the cache, of which attention reads as much as the context is long."
        doubts.append(Doubt("cache_unknown", "The floor leaves out the cache", fact, remedy))
    if read["unsized"]:
        remedy = "Give the active experts (--active-experts)." if read["sparse"] else ""
        fact = "The floor leaves out the matmuls for which the trace does not say how much they read."
        doubts.append(Doubt("weights_unknown", "The floor leaves out some weights", fact, remedy))

    def time_us(weight_bytes: float) -> float:
        return (weight_bytes + (cache_bytes or 0)) / gb_s / 1000

    return Floor(
        weight_bytes=read["weight_bytes"],
        cache_bytes=cache_bytes,
        dram_gb_s=gb_s,
        time_us=time_us(read["weight_bytes"]),
        is_partial=cache_bytes is None or bool(read["unsized"]),
        by_weight_type_us={
            name: time_us(read["weight_values"] * hardware.TILE_BYTES[name] / hardware.TILE**2)
            for name in _WEIGHT_TYPES
        },
    )
