"""What the passes of a trace come to, and what lies outside them."""

from ttviz_core.basics import units
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.engine.database import Database
from ttviz_core.perf import performance
from ttviz_core.perf.answers.passes import Pass, Passes, SetApart
from ttviz_core.perf.window import resolve

_SET_APART = """
    SELECT CASE
            WHEN is_one_time THEN 'of one-time work'
            WHEN launch_position < (SELECT min(first_position) FROM _perf_passes) THEN 'before'
            WHEN launch_position > (SELECT max(last_position) FROM _perf_passes) THEN 'after'
            ELSE 'between the passes'
        END AS part,
        count(*) AS ops, count(*) FILTER (kind = 'host') AS host_ops,
        _steady_sum(device_time_us) AS device_time_us, _steady_sum(host_time_us) AS host_time_us
    FROM _merged_scores ANTI JOIN _pass_scores USING (id) WHERE kind != 'signpost'
    GROUP BY part ORDER BY min(position)"""


def describe(database: Database) -> Passes:
    if not database.has("ops"):
        raise ReportError("The run has no ops CSV, so it has no passes. Record one with `python -m tracy -r`.")
    judged = database.query("FROM _perf_passes WHERE is_judged").one()
    return Passes(
        passes=database.query("FROM perf_passes").records(Pass),
        label=judged["label"],
        set_apart=database.query(_SET_APART).records(SetApart),
        may_be_layers=bool(judged["may_be_layers"]),
    )


def difference(database: Database, window: Window) -> str | None:
    shown = resolve(database, window).merged().scores().then("SELECT id FROM this")
    judged = resolve(database, Window(one_pass=True)).scores()
    if set(shown.column()) <= set(judged.then("SELECT id FROM this").column()):
        return None
    passes = describe(database)
    part = passes.label if len(passes.passes) > 1 else "the pass itself, without set-up"
    ops = units.count(performance.count(judged.then("FROM this WHERE kind = 'device'")), "op")
    return f"Overview judges {part}: {ops}, with {passes.device_time()} of device time."
