"""Time and L1 spent on the zeros that fill tensors up to whole tiles."""

from collections.abc import Iterator

from ttviz_core import units
from ttviz_core.findings.model import Finding, Subject

_WASTEFUL_SHARE = 0.25
_NEXT_STEP = "Choose sizes that are multiples of 32, or fold batch or channels into the short dimension."
# Late tensors are left to their own finding, so no byte is counted twice.
_AT_PEAK = """
    SELECT 'tensor ' || t.tensor_id AS what, source_file, source_line, a.rank, first_operation_id AS operation_id,
        (a.bytes_per_bank * padding_bytes / size_bytes)::BIGINT AS bytes_per_bank,
        _dimensions_text(shape) || ' is stored as ' || _dimensions_text(padded_shape) AS detail
    FROM allocations a JOIN tensors t USING (rank, tensor_id)
    LEFT JOIN operations o ON o.rank = a.rank AND o.operation_id = first_operation_id
    WHERE a.rank = $rank AND a.memory = 'L1' AND NOT is_late AND padding_bytes > 0
        AND $id BETWEEN first_operation_id AND last_operation_id
    QUALIFY a.device_id = min(a.device_id) OVER () ORDER BY bytes_per_bank DESC, allocation_id"""


def find(subject: Subject) -> Iterator[Finding]:
    if claim := subject.claim(
        f"useful_flops_pct < {1 - _WASTEFUL_SHARE} * flops_pct",
        "device_time_us * (flops_pct - useful_flops_pct) / 100",
        detail="printf('%.0f %% of its arithmetic is on padding', 100 - 100 * useful_flops_pct / flops_pct)",
    ):
        yield Finding(
            level="saving",
            kind="padding_time",
            title="The chip multiplies padding",
            evidence=f"{subject.cost(claim)}. In {claim.top['label']}, {claim.top['detail']}.",
            basis="The time that the matrix units spend on padding.",
            next_step=_NEXT_STEP,
            claim=claim,
            page="performance",
            page_query={"row": claim.top["id"]},
        )
    if subject.l1_peak:
        host, peak = subject.l1_peak
        padded = host.query(_AT_PEAK, id=peak["operation_id"]).rows()
        wasted = min(sum(row["bytes_per_bank"] for row in padded), peak["resident_bytes"] or 0)
        if wasted >= _WASTEFUL_SHARE * peak["level"] and subject.is_much_l1(wasted):
            yield Finding(
                level="saving",
                kind="padding_memory",
                title="Padding fills much of the L1 peak",
                evidence=(
                    f"{units.size(wasted)} of the {units.size(peak['level'])} per core at operation "
                    f"{peak['operation_id']} is padding: {padded[0]['detail']}."
                ),
                basis="The padding in the tensors at the peak. Another operation may then be the fullest.",
                next_step=_NEXT_STEP,
                saving_bytes=wasted,
                places=padded,
                page="tensors",
            )
