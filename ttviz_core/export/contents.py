"""What a report says, whatever its format."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.charts import overview
from ttviz_core.export import device_log, memory, network, time
from ttviz_core.export.blocks import Aside, Block, Code, Heading, Paragraph, Picture, TextTable
from ttviz_core.export.tables import table
from ttviz_core.findings.answers import RankedFinding, Summary
from ttviz_core.run import Run

_PLACES = 5


def blocks(run: Run, rank: int | None = None) -> Iterator[Block]:
    found = run.summary(rank)
    yield Heading(f"ttviz report: {', '.join(source.name for source in run.sources)}", 1)
    yield from _first_screen(found)
    if found.figures:
        yield TextTable([figure.label for figure in found.figures], [[str(figure) for figure in found.figures]])
    yield Paragraph(found.scope, is_aside=True)
    if found.lead and found.lead.places:
        yield Heading("The configs" if found.lead.is_sweep else "Where to fix it", anchor=_anchor(found.lead))
        yield from _places(found.lead)
    if found.others:
        yield Heading("Other findings" if found.lead else "Notes")
    for finding in found.others:
        saving = f" (saves {finding.saving})" if finding.saving else ""
        yield Heading(finding.title + saving, 3, _anchor(finding))
        yield from _advice(finding)
        yield from _places(finding)
    for doubt in found.doubts:
        if doubt.places:
            yield Heading(f"About the data: {doubt.title}", 3)
            yield from _places(doubt)
    if run.has("ops"):
        yield from time.blocks(run)
    elif run.has("device_log"):
        yield from device_log.blocks(run)
    if run.has("db"):
        yield from memory.blocks(run)
    if run.has("timeline"):
        yield from network.blocks(run)


def _first_screen(found: Summary) -> Iterator[Block]:
    yield Paragraph("", lead=found.headline)
    yield from _advice(found.lead) if found.lead else [Paragraph(found.facts)]
    for doubt in found.doubts:
        yield Aside(f"{doubt.title}.", f"{doubt.evidence} {doubt.next_step}")
    drawn = overview.picture(
        found, lambda finding: f"#{_anchor(finding)}", lambda course: f"#{memory.anchor(course.peak.rank)}"
    )
    yield Picture(drawn, list(_picture_in_words(found)))


def _picture_in_words(found: Summary) -> Iterator[Paragraph | TextTable]:
    if spent := found.time:
        yield Paragraph(spent.caption, lead=f"{spent.title}:")
        yield TextTable(["Part", "Time"], [[part.label, units.duration(part.time_us)] for part in spent.parts])
    for course in found.memories:
        yield Paragraph(f"{course.caption}.", lead=f"{course.title}:")


def _anchor(finding: RankedFinding) -> str:
    return f"finding-{finding.position}"


def _advice(finding: RankedFinding) -> Iterator[Block]:
    yield Paragraph(finding.evidence)
    yield Paragraph(finding.next_step, lead="Next:")


def _places(finding: RankedFinding) -> Iterator[Block]:
    if configs := finding.configs:
        yield Paragraph(" ".join(configs.notes), lead=f"{configs.title}.")
        for proposal in configs.proposals:
            yield Paragraph(proposal.reason)
            yield Code(proposal.code)
    if finding.basis:
        yield Paragraph(f"Estimate: {finding.basis}", is_aside=True)
    time_title = "Wait before them" if finding.is_about_waits else "Time"
    titles = {"what": "Where", "module": "Module", "layers": "Layers", "ops": "Ops", "time_us": time_title}
    titles |= {"bytes_per_bank": "Per bank", "source": "Source"}
    yield from table(
        finding.places[: None if finding.is_sweep else _PLACES],
        **titles,
        detail="Detail",
        id="ID",
        operation_id="Operation",
    )
