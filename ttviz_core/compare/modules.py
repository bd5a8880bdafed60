"""Where in the user's model two traces differ."""

from collections import defaultdict

from ttviz_core.basics import module_paths, noise
from ttviz_core.basics.answer import Row
from ttviz_core.compare.answers.traces import ModuleChange
from ttviz_core.engine.database import Query

# Two runs name their modules alike if this share of the pairs of ops that have one agree on it.
_LEAST_AGREEING_SHARE = 0.8
_ARE_ALIKE = f"""
    SELECT avg((_folded(before_module) IS NOT DISTINCT FROM _folded(module))::INTEGER) >= {_LEAST_AGREEING_SHARE}
    FROM this WHERE before_id + after_id IS NOT NULL AND coalesce(module, before_module) IS NOT NULL"""
# An op that only one run has timed is left out on both sides, as it is from the totals.
_BY_MODULE = """
    SELECT CASE WHEN $are_alike OR after_id IS NOT NULL THEN module END AS path,
        coalesce(_steady_sum(before_us), 0) AS before_us, coalesce(_steady_sum(after_us), 0) AS after_us,
        _steady_sum(delta_us) AS delta_us, count(before_id) AS before_ops, count(after_id) AS after_ops
    FROM this WHERE delta_us IS NOT NULL GROUP BY path ORDER BY path"""


def changes(ops: Query) -> tuple[list[ModuleChange], str | None]:
    """The change of each folded module, largest first, and the `location` of the whole change.

    A pair counts under its module in the later run. The list is empty unless both runs name their modules alike.
    """
    are_alike = bool(ops.then(_ARE_ALIKE).column()[0])
    rows = ops.then(_BY_MODULE, are_alike=are_alike).rows()
    location = module_paths.location((row["path"], row["delta_us"]) for row in rows)
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows if are_alike else ():
        groups[module_paths.folded(row["path"] or module_paths.NO_MODULE)].append(row)
    found = [_change(name, own) for name, own in groups.items()]
    return sorted(found, key=lambda change: -abs(change.delta_us)), location


def _change(name: str, rows: list[Row]) -> ModuleChange:
    sums = {
        column: sum(row[column] for row in rows)
        for column in ("delta_us", "before_us", "after_us", "before_ops", "after_ops")
    }
    if len(rows) == 1:
        return ModuleChange(module=rows[0]["path"] or name, layers=None, most_in=None, **sums)
    top = max(rows, key=lambda row: abs(row["delta_us"]))
    has_most = abs(top["delta_us"]) > 2 * sum(abs(row["delta_us"]) for row in rows if row is not top)
    stands_out = has_most and noise.GROUP.tells_apart(top["before_us"], top["after_us"])
    return ModuleChange(module=name, layers=len(rows), most_in=top["path"] if stands_out else None, **sums)
