"""L1 and DRAM over the run, against their capacity."""

from ttviz_core.basics import units
from ttviz_core.findings.answers import MemoryCourse
from ttviz_core.findings.memory_summary import how_full
from ttviz_core.findings.study import Study
from ttviz_core.memory import buffers, failures
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.usage import Peak

# About one for every two pixels.
_STRETCHES = 240
_PLAINLY = {"L1": ", each core's fast memory,", "DRAM": ", the chip's main memory,"}
_THINNED = f"""
    SELECT min(operation_id) AS operation_id, max(level) AS level
    FROM (SELECT *, ntile({_STRETCHES}) OVER (ORDER BY operation_id) AS stretch FROM this WHERE level IS NOT NULL)
    GROUP BY stretch ORDER BY stretch"""


def describe(study: Study) -> list[MemoryCourse]:
    """Each memory on the host where it is fullest. A report that lists no buffers has no course to show."""
    peaks = [peak for peak in (study.l1_peak, study.peak("DRAM")) if peak and peak.lists_buffers]
    return [_course(study, peak, [other.memory for other in peaks]) for peak in peaks]


def _course(study: Study, peak: Peak, shown: list[str]) -> MemoryCourse:
    host = study.host(peak.rank)
    failure = next(iter(failures.recorded(host)), None)
    if failure and peak.memory != (failure.memory if failure.memory in shown else shown[0]):
        failure = None
    of_rank = f" of rank {peak.rank}" if study.has_ranks else ""
    room = f" of {units.size(peak.capacity_bytes)}" if peak.capacity_bytes else ""
    levels = buffers.usage(host, peak.memory).then(_THINNED).rows()
    return MemoryCourse(
        title=f"{peak.memory}{of_rank}{_PLAINLY[peak.memory]} is {how_full(peak)} at its peak",
        caption=f"{units.size(peak.peak_bytes)}{room} per {units.bank(peak.memory)}, in {peak.short_place}",
        peak=peak,
        levels=[(row["operation_id"], row["level"]) for row in levels],
        first=host.first,
        last=host.last,
        failure=_what_failed(failure) if failure else None,
        failed_at=None if failure is None else failure.operation_id,
    )


def _what_failed(failure: Failure) -> str:
    if failure.operation_id is None:
        return "A call that the report lost failed"
    verb = "never returned" if failure.cause == "unfinished" else "failed"
    return f"Operation {failure.operation_id} {verb}"
