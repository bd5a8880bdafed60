"""L1 spent on the zeros that fill tensors up to whole tiles."""

from collections.abc import Iterator

from ttviz_core.basics import padding, units
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory.buffers import FULLEST_DEVICE_THEN

# Late tensors are left to their own finding, so no byte is counted twice.
_AT_PEAK = f"""
    SELECT _tensor_label(t.tensor_id, written_as, o.module) AS what,
        coalesce(n.source_file, o.source_file) AS source_file, coalesce(n.source_line, o.source_line) AS source_line,
        a.rank, first_operation_id AS operation_id,
        (a.bytes_per_bank * padding_bytes / size_bytes)::BIGINT AS bytes_per_bank,
        _dimensions_text(shape) || ' is stored as ' || _dimensions_text(padded_shape) AS detail
    FROM allocations a JOIN tensors t USING (rank, tensor_id)
    LEFT JOIN _tensor_names n USING (rank, tensor_id)
    LEFT JOIN operations o ON o.rank = a.rank AND o.operation_id = first_operation_id
    WHERE a.rank = $rank AND a.memory = 'L1' AND NOT is_late AND padding_bytes > 0
        AND $id BETWEEN first_operation_id AND last_operation_id
        AND a.device_id = {FULLEST_DEVICE_THEN} ORDER BY bytes_per_bank DESC, allocation_id"""


def find(study: Study) -> Iterator[Finding]:
    if peak := study.l1_peak:
        padded = study.host(peak.rank).query(_AT_PEAK, memory="L1", id=peak.operation_id).rows()
        wasted = min(sum(row["bytes_per_bank"] for row in padded), peak.parts["resident_bytes"] or 0)
        if wasted >= padding.WASTEFUL_SHARE * peak.peak_bytes and study.is_much_l1(wasted):
            yield Finding(
                level="saving",
                kind="padding_memory",
                title="Padding fills much of the L1 peak",
                evidence=(
                    f"{units.size(wasted)} of the {units.size(peak.peak_bytes)} per core at operation "
                    f"{peak.operation_id} is padding. The most is in {padded[0]['what']}: {padded[0]['detail']}."
                ),
                basis="The padding in the tensors at the peak. Another operation may then be the fullest.",
                next_step=padding.REMEDY,
                saving_bytes=wasted,
                places=padded,
                page="tensors",
            )
