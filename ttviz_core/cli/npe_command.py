"""The hottest links of a NoC timeline, and who loads them. For several timelines, also ranks them."""

import argparse

from ttviz_core import open_run
from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.cli import output
from ttviz_core.engine.database import Database
from ttviz_core.noc import npe

_TOP = 10


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser)
    parser.add_argument("--timeline", metavar="NAME", help="one timeline of a report (default: the most congested)")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_run(*arguments.paths) as opened:
        opened.require("timeline")
        numbers = {row["name"]: row["timeline_id"] for row in npe.timelines(opened.database)}
        if arguments.timeline not in (None, *numbers):
            raise ReportError(
                f"There is no timeline {arguments.timeline!r}. Choose one of: {units.listing(list(numbers))}."
            )
        ranking = npe.ranked_ops(opened.database).rows() if len(numbers) > 1 else []
        name = arguments.timeline or (ranking[0]["timeline"] if ranking else next(iter(numbers)))
        found = _gather(opened.database, numbers[name])
        found["ops"] = ranking
    output.note(*npe.caveats(found))
    if arguments.json:
        output.print_json(found)
        return
    output.say(f"{name}: {found['verdict']}")
    output.say(
        f"DRAM use {units.percent(found['dram_util_pct'])}, mean link use "
        f"{units.percent(found['link_util_pct'])}. {npe.ESTIMATES}"
    )
    culprits = f"Whose bytes cross {npe.Spot.of(found['links'][0])}" if found["links"] else ""
    tables = {
        "Hottest links and ports": found["links"],
        **{f"{culprits}, by {by}": rows for by, rows in found["blame"].items()},
        "NOC0 against NOC1": found["nocs"],
        "DRAM controllers": found["dram_controllers"],
        "Chip to chip": found["chip_to_chip"],
        "All timelines, most congested first": ranking,
    }
    for title, rows in tables.items():
        if rows:
            output.write(f"\n{output.plain(title)}")
            output.print_records(rows)


def _gather(database: Database, timeline: int) -> Row:
    traffic = npe.Traffic(database=database, timeline=timeline)
    summary, links = npe.summary(traffic), npe.ranked_links(traffic, limit=_TOP).rows()
    kinds = ("sender", "receiver", "zone") if links else ()
    return summary | {
        "verdict": npe.verdict(summary),
        "links": links,
        "blame": {by: npe.blame(traffic.transfers(npe.Spot.of(links[0])), by).rows()[:5] for by in kinds},
        "nocs": npe.noc_balance(traffic).rows(),
        "dram_controllers": npe.dram_controllers(traffic).rows(),
        "chip_to_chip": npe.chip_matrix(traffic).rows(),
        "sizes": npe.sizes(traffic).rows(),
    }
