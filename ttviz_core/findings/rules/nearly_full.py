"""L1 or DRAM with little room left."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.memory_study import operation_place
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory import buffers, peaks
from ttviz_core.memory.answers.usage import L1_PARTS, Peak
from ttviz_core.memory.dram import roles as dram_roles
from ttviz_core.memory.scope import HostOperations

_NEARLY_FULL_PCT = 85
_DRAM_REMEDIES = {
    "weight": "Store weights in a smaller data type, such as bfloat8_b",
    "cache": "Shrink the KV cache with a shorter context, a smaller batch or a smaller data type",
    "activation": "Free activations after their last read, use a smaller batch",
}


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
                else f"A slightly larger input may fail. {_about_tensors(study.host(l1.rank), l1, largest)}"
            ),
            places=operation_place(study.host(l1.rank), l1.operation_id, bytes_per_bank=l1.peak_bytes),
            page="buffers",
        )
    if dram and _is_nearly_full(dram):
        host = study.host(dram.rank)
        roles = dram_roles(host, peaks.use(host))
        largest_role = max(_DRAM_REMEDIES, key=lambda role: roles.bytes_per_bank[role] if roles else 0)
        yield Finding(
            level="risk",
            kind="dram_nearly_full",
            title="DRAM is nearly full",
            evidence=" ".join([dram.sentence(), roles.sentence()] if roles else [dram.sentence()]),
            next_step=f"{_DRAM_REMEDIES[largest_role]}, or spread the model over more chips.",
            places=operation_place(host, dram.operation_id, bytes_per_bank=dram.peak_bytes),
            page="buffers",
            page_query={"kind": "DRAM"},
        )


def _about_tensors(host: HostOperations, peak: Peak, largest_part: str) -> str:
    if largest_part == "late_bytes":
        return "Free the tensors that are no longer read before moving any to DRAM."
    held = [one for one in buffers.resident(host, "L1", peak.operation_id) if not one.is_late]
    largest = max(held, key=lambda one: one.bytes_per_bank, default=None)
    return f"Move the largest tensors at the peak to DRAM{f', starting with {largest.label}' if largest else ''}."


def _is_nearly_full(peak: Peak) -> bool:
    return peak.full_pct is not None and peak.full_pct >= _NEARLY_FULL_PCT
