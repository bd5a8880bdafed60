"""The Network tab of the Compare page."""

from ttviz_core.basics import units
from ttviz_core.charts import compare as charts
from ttviz_core.compare.timelines import TimelineDiff
from ttviz_core.ui import columns, widgets


def show(diff: TimelineDiff) -> None:
    old, new = diff.totals["before"], diff.totals["after"]
    widgets.figures(
        (
            "Worst link",
            f"{units.percent(old['peak_pct'])} → {units.percent(new['peak_pct'])}",
            columns.describe("peak_pct"),
        ),
        (
            "Time congested",
            f"{units.percent(old['congested_pct'])} → {units.percent(new['congested_pct'])}",
            columns.describe("congested_pct"),
        ),
        ("Cycles", f"{old['cycles'] or 0:,} → {new['cycles'] or 0:,}", "Estimated length of the timelines."),
        ("Data moved", f"{units.size(old['total_bytes'])} → {units.size(new['total_bytes'])}", None),
    )
    if diff.links:
        widgets.chart(charts.link_changes(diff.links), "Change in link load")
        widgets.table(diff.links, "link_changes", max_rows=10)
