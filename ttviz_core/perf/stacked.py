"""Device time summed by op, category, section, device or source line."""

from ttviz_core.basics.errors import QueryError
from ttviz_core.engine.database import Query
from ttviz_core.perf.answers.stacked import GROUPINGS, LINKED_GROUPINGS, StackedGroup
from ttviz_core.perf.window import ResolvedWindow

_FIRST_WORD = "CASE WHEN category = 'Host' THEN '(torch)' ELSE split_part(op_code, ' ', 1) END"
_NOT_LINKED = "'(not linked)'"

_NAMES = {
    "op": _FIRST_WORD,
    "memory": (
        f"{_FIRST_WORD} || coalesce(' (in0:' || lower(regexp_extract(input_0_memory, '([^_]*_)?[^_]*$')) || ')', '')"
    ),
    "category": "category",
    "section": "coalesce(section, '(no section)')",
    "device": "coalesce('Device ' || device_id, 'Host')",
    "operation": f"coalesce(operation_name, {_NOT_LINKED})",
    "source": f"coalesce(_file_line(source_file, source_line), {_NOT_LINKED})",
}


def keyed_ops(resolved: ResolvedWindow, *, by: str, in_context: bool = False) -> Query:
    """The window's ops, each with the `name` of its group."""
    if by not in GROUPINGS:
        raise QueryError(f"Ops cannot be grouped by {by!r}. Choose one of: {', '.join(GROUPINGS)}.")
    if by == "device":
        resolved = resolved.unmerged()  # A merged row counts only for its slowest chip.
    if by in LINKED_GROUPINGS:
        return resolved.ops().then(
            f"""SELECT this.*, {_NAMES[by]} AS name FROM this
            LEFT JOIN (SELECT rank, operation_id, name AS operation_name, source_file, source_line FROM operations)
                USING (rank, operation_id)"""
        )
    return (resolved.ops() if in_context or by == "section" else resolved.scores()).then(
        f"SELECT *, {_NAMES[by]} AS name FROM this"
    )


def members(resolved: ResolvedWindow, *, by: str, name: str) -> Query:
    return keyed_ops(resolved, by=by, in_context=True).then(
        """SELECT id, label, device_time_us, bound, cores, flops_pct, dram_pct, device_id, operation_id
        FROM this WHERE name = $name ORDER BY device_time_us DESC NULLS LAST""",
        name=name,
    )


def summary(resolved: ResolvedWindow, *, by: str) -> Query:
    """Shares are of device time, per device when unmerged. Estimated FLOPs stay out of the statistics."""
    per_device = not resolved.window.merge_devices and by != "device"
    device = "device_id," if per_device else ""
    partition = "PARTITION BY device_id" if per_device else ""
    return keyed_ops(resolved, by=by).then(
        f"""
        SELECT
            name, {device}
            arg_max(category, coalesce(us, 0)) AS category,
            coalesce(sum(us), 0) AS device_time_us,
            coalesce(_pct(sum(us), sum(sum(us)) OVER ({partition})), 0) AS share_pct,
            count(*) AS ops,
            min(pct) AS min_flops_pct, max(pct) AS max_flops_pct, avg(pct) AS mean_flops_pct,
            stddev_samp(pct) AS std_flops_pct,
            sum(pct * us) / nullif(sum(us) FILTER (pct IS NOT NULL), 0) AS weighted_flops_pct
        FROM (
            SELECT name, device_id, category, device_time_us AS us,
                CASE WHEN model IN ('matmul', 'conv') THEN flops_pct END AS pct
            FROM this {"WHERE device_id IS NOT NULL" if per_device else ""}
        )
        GROUP BY {device} name ORDER BY device_time_us DESC, {device} name"""
    )


def groups(resolved: ResolvedWindow, *, by: str) -> list[StackedGroup]:
    return summary(resolved, by=by).records(StackedGroup)
