"""All that is told of one host's memory at once."""

from dataclasses import dataclass
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.memory.answers.dram import DramRoles
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.usage import ListedAllocation, MemoryUse, Peak


@dataclass(frozen=True, kw_only=True)
class LateTensor(Answer):
    """The late buffers that are one tensor of the model, in each layer and pass. The size is that of one."""

    name: str
    allocation_ids: list[int]
    bytes_per_bank: int
    shape: str | None
    advice: str

    def sentence(self) -> str:
        times = f"{len(self.allocation_ids):,} times" if len(self.allocation_ids) > 1 else None
        return f"{self.name} ({', '.join(filter(None, (units.size(self.bytes_per_bank), times)))}). {self.advice}"


@dataclass(frozen=True, kw_only=True)
class HostMemory(Answer):
    rank: int
    failures: list[Failure]
    use: MemoryUse
    dram: DramRoles | None
    capacity_bytes: dict[str, int | None]
    late_allocations: list[ListedAllocation]
    late_tensors: list[LateTensor]
    never_read_allocations: list[ListedAllocation]
    tensors_with_many_consumers: int
    padding_bytes: int

    def as_json(self) -> dict[str, Any]:
        between = {**self.use.peaks, "L1": self.use.between_operations}
        return {
            "rank": self.rank,
            "failures": to_json(self.failures),
            "l1_peak": _l1_json(self.use.peaks.get("L1")),
            "snapshot_peaks": {memory: _snapshot_json(between[memory]) for memory in self.use.memories},
            "capacity_bytes": self.capacity_bytes,
            "late_allocations": to_json(self.late_allocations),
            "never_read_allocations": to_json(self.never_read_allocations),
            "tensors_with_many_consumers": self.tensors_with_many_consumers,
            "padding_bytes": self.padding_bytes,
            "late_tensors": to_json(self.late_tensors),
            "dram_roles": to_json(self.dram),
        }


def _place_json(peak: Peak) -> dict[str, Any]:
    keys = ("operation_id", "operations_at_peak", "name", "source", "module", "footing", "preloaded_bytes")
    return {key: getattr(peak, key) for key in keys}


def _l1_json(peak: Peak | None) -> dict[str, Any] | None:
    if peak is None or peak.l1 is None:
        return None
    extra = {"level": peak.peak_bytes, "incomplete_operations": peak.incomplete_operations}
    return peak.l1.as_json() | _place_json(peak) | extra


def _snapshot_json(peak: Peak | None) -> dict[str, Any] | None:
    return {"bytes_per_bank": peak.peak_bytes, **_place_json(peak)} if peak else None
