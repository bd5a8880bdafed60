"""Reasons not to take the figures at face value: missing or corrupt timings, cut-off files and the like."""

from collections.abc import Iterator

from ttviz_core import units
from ttviz_core.findings.model import Finding, Subject
from ttviz_core.ingest.job import Row
from ttviz_core.queries import device_log, notices


def find(subject: Subject) -> Iterator[Finding]:
    database = subject.database
    doubts = [*notices.memory_doubts(database), *notices.trace_doubts(database)]
    for doubt in doubts:
        # An unfinished operation is reported as a failure.
        if doubt.kind != "unfinished":
            yield Finding(
                level="doubt",
                kind=doubt.kind,
                title=doubt.title,
                evidence=doubt.fact,
                next_step=doubt.remedy,
                places=_faulty_ops(subject, doubt.kind),
            )
    is_linked, why = notices.about_link(database) or (True, "")
    if not is_linked:
        yield Finding(
            level="doubt",
            kind="not_linked",
            title="The memory report and the trace do not belong together",
            evidence=why,
            next_step=(
                "Each is still read by itself. To see slow ops with their source lines, record both on one model."
            ),
        )
    # A large device log takes long to convert, so it is only read when nothing else tells the time.
    if subject.has("device_log") and not subject.has("ops") and (found := device_log.facts(database))["unpaired"]:
        yield Finding(
            level="doubt",
            kind="unpaired_markers",
            title="The device log is incomplete",
            evidence=(
                f"It has {units.count(found['unpaired'], 'marker')} with no partner: the chip's buffer overflowed."
            ),
            next_step="Call ttnn.ReadDeviceProfiler(device) more often, and record again.",
            page="performance",
        )


def _faulty_ops(subject: Subject, kind: str) -> list[Row]:
    fault = {"corrupt_timings": "corrupt", "missing_timings": "missing"}.get(kind)
    query = """SELECT label AS what, count(*) AS ops, min(id) AS id FROM this WHERE timing_fault = $fault
        GROUP BY label ORDER BY ops DESC, id"""
    return subject.span.ops().then(query, fault=fault).rows() if fault else []
