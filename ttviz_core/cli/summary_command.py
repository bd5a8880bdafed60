"""The verdict on a run, then its findings in order of importance."""

import argparse
import shutil
import textwrap

from ttviz_core import ModelSize, open_run
from ttviz_core.basics import module_paths, units
from ttviz_core.cli import output, trace_flags
from ttviz_core.findings.answers import Place, RankedFinding
from ttviz_core.perf.answers.configs import MatmulConfigs
from ttviz_core.structure.answers.whole_model import WholeModel, parse_layers

_PLACES_SHOWN = 3
_WIDEST = 110


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser)
    parser.add_argument("--rank", type=int, metavar="N", help="one host of a multi-host report (default: all)")
    output.add_json(parser)
    trace_flags.add(parser)
    add = parser.add_argument_group("the whole model, from a trace of a few layers").add_argument
    add("--layers", metavar="KIND=N,…", help="how many the model has of each section or layer, as in dense=3,moe=58")
    add("--wall-ms", type=float, metavar="MS", help="the whole model's time for one pass, by the clock")
    add("--context", type=int, metavar="N", help="the tokens in each user's cache, for the floor")


def run(arguments: argparse.Namespace) -> None:
    size = None
    if (arguments.layers, arguments.wall_ms, arguments.context) != (None, None, None):
        layers = parse_layers(arguments.layers or "")
        size = ModelSize(layers=layers, wall_ms=arguments.wall_ms, context=arguments.context)
    with open_run(*arguments.paths, options=trace_flags.judging(arguments)) as opened:
        summary = opened.summary(rank=arguments.rank, size=size)
    if arguments.json:
        output.print_json(summary)
        return
    _paragraph(summary.verdict)
    output.say()
    if summary.model:
        _print_model(summary.model)
    for figure in summary.figures:
        output.say(f"  {figure.label:<21} {figure}")
    if summary.scope:
        output.say()
        _paragraph(summary.scope)
    for finding in summary.findings:
        print_finding(finding)


def _print_model(model: WholeModel) -> None:
    output.print_table(
        ["Kind", "Recorded", "In the model", "Each", "In all", "Share"],
        [
            [
                kind.name,
                kind.recorded,
                kind.count,
                units.duration(kind.each_us),
                units.duration(kind.total_us),
                units.percent(kind.share_pct),
            ]
            for kind in model.kinds
        ],
    )
    output.say()
    for text in (*model.notes(), *map(str, model.doubts)):
        _paragraph(text)
    output.say()


def _paragraph(text: str, indent: str = "") -> None:
    width = min(_WIDEST, shutil.get_terminal_size().columns) if output.is_terminal() else 1 << 16
    hanging = " " * len(indent)
    output.write(textwrap.fill(output.plain(text), width, initial_indent=indent, subsequent_indent=hanging))


def print_finding(finding: RankedFinding) -> None:
    tag = f"saves {finding.saving}" if finding.saving else finding.level
    output.say()
    _paragraph(f"{finding.title} [{tag}]", f"{finding.position}. ")
    _paragraph(finding.evidence, "   ")
    if finding.basis:
        _paragraph(finding.basis, "   Estimate: ")
    _paragraph(finding.next_step, "   Next: ")
    if finding.configs:
        _print_configs(finding.configs)
    for place in finding.places[: None if finding.is_sweep else _PLACES_SHOWN]:
        detail = f" ({place.detail})" if finding.is_sweep else ""
        _paragraph(_describe(place, is_wait=finding.is_about_waits) + detail, "   - ")


def _print_configs(configs: MatmulConfigs) -> None:
    _paragraph(f"{configs.title}. {' '.join(configs.notes)}", "   ")
    for proposal in configs.proposals:
        _paragraph(proposal.reason, "     # ")
        output.say(f"     {proposal.code}")


def _describe(place: Place, *, is_wait: bool) -> str:
    # A tensor's name may end with its module, which follows here anyway.
    what = place.what.removesuffix(f" in {place.module}") if place.what and place.module else place.what
    parts = [f"{what} ×{place.ops:,}" if place.ops and place.ops > 1 else what]
    if place.module:
        parts.append(module_paths.counted(place.module, place.layers or 1))
    if place.time_us:
        parts.append(units.duration(place.time_us) + (" of waiting" if is_wait else ""))
    if place.bytes_per_bank:
        parts.append(units.size(place.bytes_per_bank))
    parts.append(place.source)
    if place.id:
        parts.append(f"ID {place.id}")
    elif place.operation_id:
        parts.append(f"operation {place.operation_id}")
    return ", ".join(filter(None, parts))
