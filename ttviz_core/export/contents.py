"""What a report says, whatever its format."""

from collections.abc import Iterator

from ttviz_core.export import memory, network, time
from ttviz_core.export.blocks import Block, Heading, Paragraph, TextTable
from ttviz_core.export.tables import table
from ttviz_core.findings.answers import RankedFinding
from ttviz_core.run import Run

_PLACES = 5


def blocks(run: Run) -> Iterator[Block]:
    found = run.summary()
    yield Heading(f"ttviz report: {', '.join(source.name for source in run.sources)}", 1)
    yield Paragraph("", lead=found.verdict)
    if found.figures:
        yield TextTable([figure.label for figure in found.figures], [[str(figure) for figure in found.figures]])
    yield Paragraph(found.scope, is_aside=True)
    if found.findings:
        yield Heading("Findings, most important first")
    for finding in found.findings:
        yield from _finding(finding)
    if run.has("ops"):
        yield from time.blocks(run)
    if run.has("db"):
        yield from memory.blocks(run)
    if run.has("timeline"):
        yield from network.blocks(run)


def _finding(finding: RankedFinding) -> Iterator[Block]:
    saving = finding.saving
    yield Heading(f"{finding.position}. {finding.title}{f' (saves {saving})' if saving else ''}", 3)
    yield Paragraph(finding.evidence)
    yield Paragraph(finding.next_step, lead="Next:")
    if finding.basis:
        yield Paragraph(f"Estimate: {finding.basis}", is_aside=True)
    places = finding.places[:_PLACES]
    titles = {"what": "Where", "ops": "Ops", "time_us": "Time", "bytes_per_bank": "Per bank", "source": "Source"}
    yield from table(places, **titles, detail="Detail", id="ID", operation_id="Operation")
