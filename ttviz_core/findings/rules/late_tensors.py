"""Tensors that stay in L1 after their last use, and raise its peak."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ttviz_core.basics import units
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory.buffers import FULLEST_DEVICE_THEN

_LATE = f"""
    SELECT 'tensor ' || a.tensor_id AS what, bytes_per_bank, source_file, source_line, a.rank, o.operation_id,
        'Last read by ' || name || '; held until operation ' || last_operation_id AS detail
    FROM allocations a JOIN operations o ON o.rank = a.rank AND o.operation_id = last_read_operation_id
    WHERE a.rank = $rank AND is_late
        AND a.device_id = {FULLEST_DEVICE_THEN}
    ORDER BY $id > last_read_operation_id AND $id <= last_operation_id DESC, bytes_per_bank DESC, allocation_id"""


def find(study: Study) -> Iterator[Finding]:
    peak = study.l1_peak
    if peak is None or not peak.parts["late_bytes"]:
        return
    host = study.host(peak.rank)
    lowered = host.query("SELECT max(peak_bytes - late_bytes) FROM l1_usage WHERE rank = $rank").column()[0]
    if lowered >= peak.peak_bytes:
        return
    late = host.query(_LATE, memory="L1", id=peak.operation_id).rows()
    first = late[0]
    line = f" ({PurePosixPath(first['source_file']).name}:{first['source_line']})" if first["source_file"] else ""
    yield Finding(
        level="saving" if study.is_much_l1(peak.peak_bytes - lowered) else "note",
        kind="late_tensors",
        title="Tensors stay in L1 after their last use",
        evidence=(
            f"The run holds {units.count(len(late), 'tensor')} longer than needed. At the peak, such tensors take "
            f"{units.size(peak.parts['late_bytes'])} of the {units.size(peak.peak_bytes)} in use per core."
        ),
        basis=f"The peak worked out again with each freed after its last read: {units.size(lowered)}.",
        next_step=(
            f"Call ttnn.deallocate on each after its last read, starting with {first['what']} after operation "
            f"{first['operation_id']}{line}. Leave any that a later pass needs."
        ),
        saving_bytes=peak.peak_bytes - lowered,
        places=late,
        page="buffers",
        page_query={"only": "late", "colour": "Lateness"},
    )
