"""The hottest links of a NoC timeline, and who loads them. For several timelines, also ranks them."""

import argparse
from collections.abc import Sequence

from ttviz_core import open_run
from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.cli import output
from ttviz_core.noc.answers import ESTIMATES


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser)
    parser.add_argument("--timeline", metavar="NAME", help="one timeline of a report (default: the most congested)")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_run(*arguments.paths) as opened:
        opened.require("timeline")
        found = opened.congestion(arguments.timeline)
    summary = found.summary
    output.note(*summary.doubts())
    if arguments.json:
        output.print_json(found)
        return
    output.say(f"{summary.name}: {summary.verdict()}")
    dram, links = units.percent(summary.dram_util_pct), units.percent(summary.link_util_pct)
    output.say(f"DRAM use {dram}, mean link use {links}. {ESTIMATES}")
    _print("Hottest links and ports", found.links)
    for by, shares in found.blame.items():
        _print(f"Whose bytes cross {found.links[0]}, by {by}", shares)
    _print("NOC0 against NOC1", found.balance.nocs)
    _print("DRAM controllers", found.balance.dram_controllers)
    _print("Chip to chip", found.balance.chip_to_chip)
    _print("All timelines, most congested first", found.ranking)


def _print(title: str, rows: Sequence[Answer]) -> None:
    if rows:
        output.write(f"\n{output.plain(title)}")
        output.print_records(to_json(rows))
