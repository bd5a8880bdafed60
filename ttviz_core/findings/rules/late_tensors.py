"""Tensors that stay in L1 after their last use, and raise its peak."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.findings.memory_study import about_tensor, operation_place
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory import buffers, fellows, freeing
from ttviz_core.memory.answers.usage import Allocation
from ttviz_core.memory.freeing import Freeing
from ttviz_core.memory.scope import HostOperations

_MOST_TENSORS = 50


def find(study: Study) -> Iterator[Finding]:
    peak = study.l1_peak
    if peak is None or not peak.parts["late_bytes"]:
        return
    host = study.host(peak.rank)
    lowered = host.query("SELECT max(peak_bytes - late_bytes) FROM l1_usage WHERE rank = $rank").column()[0]
    if lowered >= peak.peak_bytes:
        return
    late = buffers.late(host, peak.operation_id)
    groups = fellows.grouped(late)
    advice = freeing.advise(host, [group[0] for group in groups[:_MOST_TENSORS]])
    # A run that ended early makes a tensor look late that the source goes on to read.
    advised = [(group, advice[group[0].allocation_id]) for group in groups[:_MOST_TENSORS]]
    advised = [(group, free) for group, free in advised if free.is_safe is not False]
    if not advised:
        return
    at_peak = [pair for pair in advised if pair[0][0].is_spent_at(peak.operation_id)] or advised
    first, free = next((pair for pair in at_peak if pair[1].is_safe), at_peak[0])
    repeats = f", which are repeats of {len(groups):,}" if len(groups) < len(late) else ""
    yield Finding(
        level="saving" if study.is_much_l1(peak.peak_bytes - lowered) else "note",
        kind="late_tensors",
        title="Tensors stay in L1 after their last use",
        evidence=(
            f"The run holds {units.count(len(late), 'tensor')} longer than needed{repeats}. At the peak, such tensors "
            f"take {units.size(peak.parts['late_bytes'])} of the {units.size(peak.peak_bytes)} in use per core."
        ),
        basis=f"The peak worked out again with each freed after its last read: {units.size(lowered)}.",
        next_step=(
            f"Free each in the function that owns it. Start with {fellows.name(first)}. {free}"
            + (" `ttviz fix` writes those that lower the peak as a patch." if free.is_safe else "")
        ),
        saving_bytes=peak.peak_bytes - lowered,
        places=[_place(host, *pair) for pair in advised],
        page="buffers",
        page_query={"only": "late", "colour": "Lateness"},
    )


def _place(host: HostOperations, group: list[Allocation], free: Freeing) -> Row:
    first = group[0]
    place: Row = {"rank": host.rank, "operation_id": first.last_read_operation_id}
    if free.source_file:
        place |= {"source_file": free.source_file, "source_line": free.source_line}
    else:
        place |= operation_place(host, first.last_read_operation_id)[0]
    return place | about_tensor(group) | {"bytes_per_bank": first.bytes_per_bank, "detail": str(free)}
