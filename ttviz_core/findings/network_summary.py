"""What the summary of a run says about its NoC timelines."""

from collections.abc import Iterator

from ttviz_core.basics.figure import Figure
from ttviz_core.findings.study import Study
from ttviz_core.noc import npe
from ttviz_core.noc.answers import ESTIMATES


def facts(study: Study) -> list[str]:
    return [npe.worst(study.database, by="peak_pct").verdict()]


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
        meaning=f"Demand as a share of capacity. {ESTIMATES}",
    )
    yield Figure(
        name="transfers",
        label="Transfers",
        value=totals["n"],
        unit="count",
        footing="measured",
        meaning="Reads and writes over the chip's network.",
    )
