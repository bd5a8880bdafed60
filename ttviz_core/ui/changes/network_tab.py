"""The Network tab of the Compare page."""

from ttviz_core.basics import units
from ttviz_core.charts import compare as charts
from ttviz_core.compare.answers.network import TimelineDiff
from ttviz_core.noc.answers import MEANINGS
from ttviz_core.ui import columns, plots, tables, widgets


def show(diff: TimelineDiff) -> None:
    old, new = diff.before, diff.after
    widgets.figures(
        (
            "Worst link",
            f"{units.percent(old.peak_pct)} → {units.percent(new.peak_pct)}",
            columns.describe("peak_pct", "npe_timesteps"),
        ),
        (
            "Time congested",
            f"{units.percent(old.congested_pct)} → {units.percent(new.congested_pct)}",
            MEANINGS["congested_pct"],
        ),
        ("Cycles", f"{_cycles(old.cycles)} → {_cycles(new.cycles)}", "Estimated length of the timelines."),
        ("Data moved", f"{units.size(old.total_bytes)} → {units.size(new.total_bytes)}", None),
    )
    if diff.links:
        plots.chart(charts.link_changes(diff.links), "Change in link load")
        tables.table(diff.links, "link_changes", views=("npe_link_demand",), max_rows=10)


def _cycles(count: int | None) -> str:
    return units.UNKNOWN if count is None else f"{count:,}"
