"""L1 or DRAM with little room left."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.memory_study import operation_place
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory.answers.usage import L1_PARTS, Peak

_NEARLY_FULL_PCT = 85


def find(study: Study) -> Iterator[Finding]:
    l1, dram = study.peak("L1"), study.peak("DRAM")
    if l1 and _is_nearly_full(l1):
        largest = max(L1_PARTS, key=lambda part: l1.parts[part] or 0)
        yield Finding(
            level="risk",
            kind="l1_nearly_full",
            title="L1, each core's own memory, is nearly full",
            evidence=(
                f"{l1.sentence()} The largest part is {L1_PARTS[largest].lower()}, {units.size(l1.parts[largest])}."
            ),
            next_step=(
                "A slightly larger input may fail. Shrink that operation's block sizes, which size its scratch space."
                if largest == "circular_buffer_bytes"
                else "A slightly larger input may fail. Move the largest tensors at the peak to DRAM."
            ),
            places=operation_place(study.host(l1.rank), l1.operation_id, bytes_per_bank=l1.peak_bytes),
            page="buffers",
        )
    if dram and _is_nearly_full(dram):
        yield Finding(
            level="risk",
            kind="dram_nearly_full",
            title="DRAM is nearly full",
            evidence=dram.sentence(),
            next_step="Store weights in a smaller data type, such as bfloat8_b, or spread the model over more chips.",
            places=operation_place(study.host(dram.rank), dram.operation_id, bytes_per_bank=dram.peak_bytes),
            page="buffers",
            page_query={"kind": "DRAM"},
        )


def _is_nearly_full(peak: Peak) -> bool:
    return peak.full_pct is not None and peak.full_pct >= _NEARLY_FULL_PCT
