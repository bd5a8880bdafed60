"""What the summary of a run says about its NoC timelines."""

from collections.abc import Iterator

from ttviz_core.basics.figure import Figure
from ttviz_core.findings.study import Study
from ttviz_core.noc import npe


def facts(study: Study) -> list[str]:
    worst = npe.summaries(study.database).then("FROM this ORDER BY peak_pct DESC NULLS LAST LIMIT 1").one()
    return [npe.verdict(npe.summary(npe.Traffic(database=study.database, timeline=worst["timeline_id"])))]


def figures(study: Study) -> Iterator[Figure]:
    if not study.has("timeline"):
        return
    totals = npe.summaries(study.database).then("SELECT max(peak_pct) AS peak, sum(transfers) AS n FROM this").one()
    yield Figure(
        name="worst_link_pct",
        label="Worst link",
        value=totals["peak"],
        unit="pct",
        footing="estimated",
        meaning=f"Demand as a share of capacity. {npe.ESTIMATES}",
    )
    yield Figure(
        name="transfers",
        label="Transfers",
        value=totals["n"],
        unit="count",
        footing="measured",
        meaning="Reads and writes over the chip's network.",
    )
