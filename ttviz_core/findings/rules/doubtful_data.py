"""Reasons not to take the figures at face value: missing or corrupt timings, cut-off files and the like."""

from collections.abc import Iterator
from dataclasses import replace

from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory.doubts import memory_doubts
from ttviz_core.perf import device_log
from ttviz_core.perf.doubts import trace_doubts
from ttviz_core.structure.link_status import about_link


def find(study: Study) -> Iterator[Finding]:
    database = study.database
    doubts = [*memory_doubts(database), *trace_doubts(database, study.window)]
    for doubt in doubts:
        # An unfinished operation is reported as a failure.
        if doubt.kind != "unfinished":
            yield replace(_finding(doubt), places=_faulty_ops(study, doubt.kind))
    is_linked, why = about_link(database) or (True, "")
    if not is_linked:
        yield Finding(
            level="doubt",
            kind="not_linked",
            title="The memory report and the trace do not belong together",
            evidence=why,
            next_step=(
                "Each is still read by itself. To see slow ops with their source lines, use `ttviz record --perf`."
            ),
        )
    # A large device log takes long to convert, so it is only read when nothing else tells the time.
    if study.has("device_log") and not study.has("ops"):
        for doubt in device_log.facts(database).doubts:
            yield replace(_finding(doubt), page="performance")


def _finding(doubt: Doubt) -> Finding:
    return Finding(level="doubt", kind=doubt.kind, title=doubt.title, evidence=doubt.fact, next_step=doubt.remedy)


def _faulty_ops(study: Study, kind: str) -> list[Row]:
    fault = {"corrupt_timings": "corrupt", "missing_timings": "missing"}.get(kind)
    query = """SELECT label AS what, count(*) AS ops, min(id) AS id FROM this WHERE timing_fault = $fault
        GROUP BY label ORDER BY ops DESC, id"""
    return study.window.ops().then(query, fault=fault).rows() if fault else []
