"""Device time summed by op, category, module, section, device or source line."""

from ttviz_core.basics.errors import QueryError
from ttviz_core.engine.database import Query
from ttviz_core.perf.answers.stacked import (
    CATEGORY_COLUMNS,
    GROUPINGS,
    LINKED_GROUPINGS,
    MIXED,
    MODEL_GROUPINGS,
    SPLIT_GROUPINGS,
    StackedGroup,
)
from ttviz_core.perf.performance import SLOWEST_FIRST
from ttviz_core.perf.window import ResolvedWindow

_FIRST_WORD = "CASE WHEN category = 'Host' THEN '(torch)' ELSE split_part(op_code, ' ', 1) END"
_NOT_LINKED = "'(not linked)'"

_NAMES = {
    "op": _FIRST_WORD,
    "memory": (
        f"{_FIRST_WORD} || coalesce(' (in0:' || lower(regexp_extract(input_0_memory, '([^_]*_)?[^_]*$')) || ')', '')"
    ),
    "category": "category",
    "device": "coalesce('Device ' || device_id, 'Host')",
    "operation": f"coalesce(operation_name, {_NOT_LINKED})",
    "source": f"coalesce(_file_line(source_file, source_line), {_NOT_LINKED})",
}
# A layer is the innermost list of layers or blocks on the path, or else its outermost list.
_LAYER = r"""coalesce(
    nullif(regexp_extract(module, '(?i)^.*(layer|block)s?[ _-]?(\d+|\[\d+\])(\[\d+\])*'), ''),
    nullif(regexp_extract(module, '^.*?(\[\d+\])+'), ''))"""
_IN_MODEL = {"module": "_folded(module)", "layer": _LAYER, "part": "part"}


def keyed_ops(resolved: ResolvedWindow, *, by: str, in_context: bool = False) -> Query:
    """The window's ops, each with the `names` of its groups: one, or all the sections around it."""
    if by not in GROUPINGS:
        raise QueryError(f"Ops cannot be grouped by {by!r}. Choose one of: {', '.join(GROUPINGS)}.")
    if by == "device":
        resolved = resolved.unmerged()  # A merged row counts only for its slowest chip.
    if by == "section":
        return resolved.ops().then(
            """SELECT this.*, list_distinct(coalesce(path, ['(no section)'])) AS names
            FROM this LEFT JOIN perf_sections USING (section_id)"""
        )
    if by in MODEL_GROUPINGS:
        return resolved.ops().then(f"SELECT *, [coalesce({_IN_MODEL[by]}, '{MODEL_GROUPINGS[by]}')] AS names FROM this")
    if by in LINKED_GROUPINGS:
        return resolved.ops().then(
            f"""SELECT this.*, [{_NAMES[by]}] AS names FROM this
            LEFT JOIN (SELECT rank, operation_id, name AS operation_name, source_file, source_line FROM operations)
                USING (rank, operation_id)"""
        )
    return (resolved.ops() if in_context else resolved.scores()).then(f"SELECT *, [{_NAMES[by]}] AS names FROM this")


def members(resolved: ResolvedWindow, *, by: str, name: str) -> Query:
    return keyed_ops(resolved, by=by, in_context=True).then(
        f"""SELECT id, label, module, device_time_us, host_time_us, bound, cores, flops_pct, dram_pct, device_id,
            operation_id
        FROM this WHERE list_contains(names, $name) ORDER BY {SLOWEST_FIRST}""",
        name=name,
    )


def model_groupings(resolved: ResolvedWindow) -> list[str]:
    """Those of `MODEL_GROUPINGS` that some op of the window has a group in."""
    counts = ", ".join(f'count({name}) AS "{by}s"' for by, name in _IN_MODEL.items())
    found = resolved.ops().then(f"SELECT {counts} FROM this").one()
    return [by for by in MODEL_GROUPINGS if found[f"{by}s"]]


def summary(resolved: ResolvedWindow, *, by: str) -> Query:
    """Shares are of device time, per device when unmerged. Estimated FLOPs stay out of the statistics."""
    per_device = not resolved.window.merge_devices and by != "device"
    device, chips = ("device_id,", "PARTITION BY device_id") if per_device else ("", "")
    split = "".join(
        f"CASE WHEN sum(us) > 0 THEN _steady_sum(if(category = '{category}', coalesce(us, 0), 0)) END AS {column}, "
        for category, column in CATEGORY_COLUMNS.items()
    )
    category = "arg_max(category, coalesce(us, 0))"
    if by in SPLIT_GROUPINGS:
        category = f"if(count(DISTINCT category) > 1, '{MIXED}', {category})"
    return keyed_ops(resolved, by=by).then(
        f"""
        SELECT
            name, {device}
            {category} AS category,
            -- Without the profiler, ops have blank or zero times. Only a host op takes no device time.
            if(bool_and(category = 'Host'), 0, nullif(_steady_sum(us), 0)) AS device_time_us,
            CASE WHEN device_time_us = 0 THEN 0 ELSE _pct(device_time_us, any_value(total_us)) END AS share_pct,
            count(*) AS ops, {split if by in SPLIT_GROUPINGS else ""}
            -- Adding in one order gives the same last digits, however the threads share the rows.
            min(pct) AS min_flops_pct, max(pct) AS max_flops_pct, avg(pct ORDER BY pct) AS mean_flops_pct,
            stddev_samp(pct ORDER BY pct) AS std_flops_pct,
            sum(pct * us ORDER BY pct * us) / nullif(_steady_sum(if(pct IS NULL, 0, us)), 0) AS weighted_flops_pct
        FROM (
            SELECT unnest(names) AS name, device_id, category, device_time_us AS us,
                _steady_sum(device_time_us) OVER ({chips}) AS total_us,
                CASE WHEN model IN ('matmul', 'conv') THEN flops_pct END AS pct
            FROM this {"WHERE device_id IS NOT NULL" if per_device else ""}
        )
        GROUP BY {device} name ORDER BY device_time_us DESC NULLS LAST, {device} name"""
    )


def groups(resolved: ResolvedWindow, *, by: str) -> list[StackedGroup]:
    return summary(resolved, by=by).records(StackedGroup)
