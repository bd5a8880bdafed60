"""L1 or DRAM with little room left."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.memory_study import operation_place
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory import buffers

_NEARLY_FULL = 0.85


def find(study: Study) -> Iterator[Finding]:
    if study.l1_peak:
        host, peak = study.l1_peak
        capacity = peak["l1_capacity_bytes"]
        if capacity and peak["level"] >= _NEARLY_FULL * capacity:
            largest = max(buffers.L1_PARTS, key=lambda part: peak[part] or 0)
            yield Finding(
                level="risk",
                kind="l1_nearly_full",
                title="L1, each core's own memory, is nearly full",
                evidence=(
                    f"{buffers.describe_peak('L1', peak, capacity)} The largest part is "
                    f"{buffers.L1_PARTS[largest].lower()}, {units.size(peak[largest])}."
                ),
                next_step=(
                    "A slightly larger input may fail. Shrink that operation's block sizes, "
                    "which size its scratch space."
                    if largest == "circular_buffer_bytes"
                    else "A slightly larger input may fail. Move the largest tensors at the peak to DRAM."
                ),
                places=operation_place(host, peak["operation_id"], bytes_per_bank=peak["level"]),
                page="buffers",
            )
    for host in study.hosts:
        capacity, fullest = buffers.limits(host)["dram_bank_bytes"], buffers.snapshot_peak(host, "DRAM")
        if capacity and fullest and fullest["bytes_per_bank"] >= _NEARLY_FULL * capacity:
            yield Finding(
                level="risk",
                kind="dram_nearly_full",
                title="DRAM is nearly full",
                evidence=buffers.describe_peak("DRAM", fullest, capacity),
                next_step=(
                    "Store weights in a smaller data type, such as bfloat8_b, or spread the model over more chips."
                ),
                places=operation_place(host, fullest["operation_id"], bytes_per_bank=fullest["bytes_per_bank"]),
                page="buffers",
                page_query={"kind": "DRAM"},
            )
            return
