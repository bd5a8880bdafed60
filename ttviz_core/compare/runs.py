"""Two runs, compared in whatever both have."""

from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.compare import memory, timelines, traces
from ttviz_core.compare.answers.diff import Diff
from ttviz_core.engine.database import Database
from ttviz_core.perf.window import resolve


def between(before: Database, after: Database, window: Window, rank: int | None = None) -> Diff:
    """Of a multi-host memory report, the host with the highest L1 peak is compared unless `rank` names one."""
    shared = {role for role in ("ops", "db", "timeline") if before.has(role) and after.has(role)}
    if not shared:
        old, new = (run.name or "nothing" for run in (before, after))
        raise ReportError(
            f"{old} and {new} have no kind of report in common. Compare two ops CSVs, "
            "two memory reports or two timelines."
        )
    return Diff(
        traces.between(resolve(before, window), resolve(after, window)) if "ops" in shared else None,
        memory.between(before, after, rank) if "db" in shared else None,
        timelines.between(before, after) if "timeline" in shared else None,
    )
