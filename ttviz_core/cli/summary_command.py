"""The verdict on a run, then its findings in order of importance."""

import argparse
import shutil
import textwrap

from ttviz_core import open_run
from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.cli import output
from ttviz_core.findings import summary

_PLACES_SHOWN = 3
_WIDEST = 110


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser)
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    with open_run(*arguments.paths) as opened:
        found = summary.summarise(opened.database)
        findings = [row | {"places": summary.places(opened.database, row["position"]).rows()} for row in found.findings]
    if arguments.json:
        figures = {figure.name: figure.value for figure in found.figures}
        text = {"verdict": " ".join(found.verdict), "is_healthy": found.is_healthy, "scope": " ".join(found.scope)}
        output.print_json(text | {"figures": figures, "findings": findings})
        return
    _paragraph(" ".join(found.verdict))
    output.say()
    for figure in found.figures:
        output.say(f"  {figure.label:<20}{figure}")
    if found.scope:
        output.say()
        _paragraph(" ".join(found.scope))
    for finding in findings:
        _print(finding)


def _paragraph(text: str, indent: str = "") -> None:
    width = min(_WIDEST, shutil.get_terminal_size().columns) if output.is_terminal() else 1 << 16
    hanging = " " * len(indent)
    output.write(textwrap.fill(output.plain(text), width, initial_indent=indent, subsequent_indent=hanging))


def _print(finding: Row) -> None:
    saving = summary.saving_text(finding)
    output.say()
    _paragraph(f"{finding['title']} [{f'saves {saving}' if saving else finding['level']}]", f"{finding['position']}. ")
    _paragraph(finding["evidence"], "   ")
    if finding["basis"]:
        _paragraph(finding["basis"], "   Estimate: ")
    _paragraph(finding["next_step"], "   Next: ")
    for place in finding["places"][:_PLACES_SHOWN]:
        parts = (
            f"{place['what']} ×{place['ops']:,}" if (place["ops"] or 1) > 1 else place["what"],
            place["time_us"] and units.duration(place["time_us"]),
            place["bytes_per_bank"] and units.size(place["bytes_per_bank"]),
            place["source"],
            f"ID {place['id']}" if place["id"] else place["operation_id"] and f"operation {place['operation_id']}",
        )
        _paragraph(", ".join(filter(None, parts)), "   - ")
