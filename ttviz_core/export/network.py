"""The part of a report that says where the network is busy."""

from collections.abc import Iterator

from ttviz_core.export.blocks import Block, Heading, Paragraph
from ttviz_core.export.tables import MOST_ROWS, rest, table
from ttviz_core.noc.answers import ESTIMATES
from ttviz_core.run import Run


def blocks(run: Run) -> Iterator[Block]:
    found = run.congestion(links=MOST_ROWS)
    yield Heading("Where the network is busy")
    yield Paragraph(f"{found.summary.name}: {found.summary.verdict()} {ESTIMATES}")
    yield from table(
        found.links,
        link="Link",
        chip="Chip",
        row="Row",
        col="Column",
        peak_pct="Peak demand",
        mean_pct="Mean demand",
        cycles_over_capacity="Cycles over capacity",
    )
    if found.ranking:
        yield from table(
            found.ranking[:MOST_ROWS],
            timeline="Timeline",
            peak_pct="Worst link",
            congested_pct="Time congested",
            total_bytes="Data moved",
        )
        yield from rest(len(found.ranking), "timeline")
