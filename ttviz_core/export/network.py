"""The part of a report that says where the network is busy."""

from collections.abc import Iterator

from ttviz_core.export.blocks import Block, Heading, Paragraph
from ttviz_core.export.tables import MOST_ROWS, rest, table
from ttviz_core.noc import npe
from ttviz_core.run import Run


def blocks(run: Run) -> Iterator[Block]:
    ranked = npe.ranked_ops(run.database).rows()
    numbers = {row["name"]: row["timeline_id"] for row in npe.timelines(run.database)}
    traffic = npe.Traffic(database=run.database, timeline=numbers[ranked[0]["timeline"]])
    yield Heading("Where the network is busy")
    yield Paragraph(f"{ranked[0]['timeline']}: {npe.verdict(npe.summary(traffic))} {npe.ESTIMATES}")
    links = [row | {"place": str(npe.Spot.of(row))} for row in npe.ranked_links(traffic, limit=MOST_ROWS).rows()]
    yield from table(
        links,
        place="Link or port",
        peak_pct="Peak demand",
        mean_pct="Mean demand",
        cycles_over_capacity="Cycles over capacity",
    )
    if len(ranked) > 1:
        yield from table(
            ranked[:MOST_ROWS],
            timeline="Timeline",
            peak_pct="Worst link",
            congested_pct="Time congested",
            total_bytes="Data moved",
        )
        yield from rest(len(ranked), "timeline")
