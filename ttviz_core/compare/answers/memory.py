"""How the memory peaks of two runs differ, and which allocations are behind that."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from ttviz_core.basics import module_paths, units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.basics.doubt import Doubt

# The caveats that belong in the verdict, in short.
_IN_VERDICT = {
    "stops_early": "The later run may have stopped early.",
    "unlike_captures": "The runs were captured differently.",
    "most_scratch_missing": "Most circular buffers were not recorded, so L1 use may have changed unseen.",
}
_FAILURES = {
    (True, False): "The earlier run failed and the later one does not.",
    (False, True): "The later run fails, which the earlier one did not.",
    (True, True): "Both runs failed.",
}


@dataclass(frozen=True)
class AllocationChange(Answer):
    """An allocation that only one of the two runs has."""

    change: Literal["gone", "new"]
    bytes_per_bank: int
    tensor_id: int | None
    shape: str | None
    dtype: str | None
    made_by: str | None
    source: str | None
    is_late: bool
    written_as: str | None
    module: str | None


@dataclass(frozen=True)
class TensorChange(Answer):
    """A tensor that both runs have, in different forms. Its sizes are over all banks."""

    written_as: str | None
    differences: str
    shape: str | None
    before_bytes: int | None
    after_bytes: int | None
    made_by: str | None
    source: str | None
    module: str | None
    earlier_tensor_id: int
    tensor_id: int


@dataclass(frozen=True)
class PeakTensor(Answer):
    """What one tensor takes of a bank at each of two peaks, and why that differs. `tensor_id` is of the later run."""

    written_as: str | None
    differences: str
    before_bytes: int
    after_bytes: int
    shape: str | None
    made_by: str | None
    source: str | None
    module: str | None
    tensor_id: int | None


_Tensor = TypeVar("_Tensor", TensorChange, PeakTensor)


def layers_folded(tensors: Sequence[_Tensor]) -> list[_Tensor]:
    """The same change in several layers as one row, with their sizes added up and the ids of the first."""
    groups: dict[object, list[_Tensor]] = defaultdict(list)
    for own in tensors:
        place = module_paths.folded(own.written_as or ""), module_paths.folded(own.module or ""), own.source
        groups[place, own.made_by, own.differences, own.shape, own.before_bytes, own.after_bytes].append(own)
    rows = []
    for group in groups.values():
        first, modules = group[0], {own.module for own in group if own.module}
        if len(modules) < 2:
            rows += group
            continue
        # A name in the source ends with its module.
        name = module_paths.common([own.written_as or "" for own in group])
        rows.append(
            replace(
                first,
                written_as=module_paths.counted(name, len(modules)) if name else None,
                module=module_paths.named(modules),
                before_bytes=first.before_bytes and first.before_bytes * len(group),
                after_bytes=first.after_bytes and first.after_bytes * len(group),
            )
        )
    return sorted(rows, key=lambda row: -abs((row.after_bytes or 0) - (row.before_bytes or 0)))


@dataclass(frozen=True)
class ScratchChange(Answer):
    """An operation of the later run whose circular buffers changed in size."""

    operation_id: int
    name: str
    source: str | None
    before_bytes: int
    after_bytes: int


@dataclass(frozen=True)
class MemoryLevel(Answer):
    operation_id: int
    name: str
    level: int


@dataclass(frozen=True, kw_only=True)
class PeakChange(Answer):
    """`delta_bytes` is None when the reports cannot show how the peak moved.

    For L1, `parts` has the change in each part. `allocations` are those that only one of the peaks holds, and
    `tensors` has the same, paired between the runs.
    """

    memory: str
    before_bytes: int | None
    after_bytes: int | None
    delta_bytes: int | None
    before_operation_id: int | None
    after_operation_id: int | None
    is_lower_bound: bool
    counts_preloaded: bool
    is_scratch_only: bool
    parts: dict[str, int | None]
    allocations: list[AllocationChange]
    tensors: list[PeakTensor]
    has_moved: bool

    def movement(self) -> str:
        """Empty if both peaks are at the same call."""
        if not self.has_moved:
            return ""
        return (
            f"The {self.memory} peak is at another point of the run: it was at operation {self.before_operation_id}, "
            f"and is at {self.after_operation_id} now, so other tensors are alive at it."
        )

    def sentence(self) -> str:
        if self.delta_bytes is None:
            return f"The {self.memory} peaks cannot be compared."
        subject = "The peak of scratch space in L1" if self.is_scratch_only else f"The {self.memory} peak"
        if self.delta_bytes == 0:
            return f"{subject} did not change."
        verb = "rose" if self.delta_bytes > 0 else "fell"
        bound = ", as far as the reports show" if self.is_lower_bound else ""
        return (
            f"{subject} {verb} by {units.size(abs(self.delta_bytes))} per {units.bank(self.memory)}, "
            f"from {units.size(self.before_bytes)} to {units.size(self.after_bytes)}{bound}."
        )


@dataclass(frozen=True, kw_only=True)
class MemoryDiff(Answer):
    """`peaks` has each memory that either run uses, L1 first. `late` has late L1 allocations that are gone or new.

    `failed` and `lists_buffers` are of the earlier run, then the later. `caveats` limit the comparison.
    `scratch` is for two reports that show nothing else, and has the largest change first.
    `tensors` are those that changed their type, memory, shape or layout, wherever they are in the run.
    """

    peaks: list[PeakChange]
    late: list[AllocationChange]
    scratch: list[ScratchChange]
    tensors: list[TensorChange]
    failed: tuple[bool, bool]
    lists_buffers: tuple[bool, bool]
    caveats: list[Doubt]

    @property
    def is_of_other_models(self) -> bool:
        return any(doubt.kind == "other_models" for doubt in self.caveats)

    def as_json(self) -> dict[str, Any]:
        return {
            "peaks": to_json(self.peaks),
            "late_allocations": to_json(self.late),
            "scratch": to_json(self.scratch),
            "tensors": to_json(self.tensors),
            "doubts": to_json(self.doubts()),
        }

    def verdict(self) -> str:
        if self.is_of_other_models:
            return self._about_other_models()
        sentences = [doubt.fact for doubt in self.caveats if doubt.kind == "other_chip"]
        sentences += [_FAILURES.get(self.failed, ""), *self._about_peaks()]
        sentences += [_IN_VERDICT.get(doubt.kind, "") for doubt in self.caveats]
        for change in ("gone", "new"):
            if count := sum(allocation.change == change for allocation in self.late):
                sentences.append(f"{units.count(count, 'late allocation')} {'is' if count == 1 else 'are'} {change}.")
        return " ".join(filter(None, [*sentences, self._about_tensors()]))

    def _about_other_models(self) -> str:
        sentences = ["These may be different models, so their peaks are no gain or loss."]
        sentences += [
            f"The {peak.memory} peak is {units.size(peak.before_bytes)} per {units.bank(peak.memory)} in the earlier "
            f"run and {units.size(peak.after_bytes)} in the later."
            for peak in self.peaks
            if peak.delta_bytes is not None and peak.memory in ("L1", "DRAM")
        ]
        return " ".join(sentences)

    def _about_tensors(self) -> str:
        if not self.tensors:
            return ""
        ((commonest, count),) = Counter(tensor.differences for tensor in self.tensors).most_common(1)
        changed = f"{units.count(len(self.tensors), 'tensor')} changed"
        return (
            f"{changed}: {commonest}."
            if count == len(self.tensors)
            else f"{changed}, {count:,} of them in {commonest}."
        )

    def _about_peaks(self) -> list[str]:
        if not all(self.lists_buffers):
            lacking = "one report lists no" if any(self.lists_buffers) else "neither report lists"
            moved = [peak.sentence() for peak in self.peaks if peak.delta_bytes]
            return [f"The memory peaks cannot be compared: {lacking} buffers.", *moved, self._about_scratch()]
        unknown = [peak.memory for peak in self.peaks if peak.delta_bytes is None]
        sentences = [peak.sentence() for peak in self.peaks if peak.delta_bytes]
        if unknown:
            reason = ": a failed run stops before its peak" if any(self.failed) else ""
            sentences.append(f"The {' and '.join(unknown)} peaks cannot be compared{reason}.")
        return sentences or ["No memory peak changed."]

    def _about_scratch(self) -> str:
        if not self.scratch:
            return ""
        most = self.scratch[0]
        return (
            f"Circular buffers changed in {units.count(len(self.scratch), 'operation')}, most at operation "
            f"{most.operation_id} ({', '.join(filter(None, (most.name, most.source)))}): "
            f"from {units.size(most.before_bytes)} to {units.size(most.after_bytes)} per core."
        )

    def doubts(self) -> list[Doubt]:
        doubts = []
        for side, is_listed in zip(("earlier", "later"), self.lists_buffers, strict=True):
            if not is_listed:
                fact = f"The {side} memory report lists no buffers, so what its tensors take is unknown."
                remedy = "Record both runs with `ttviz record`."
                doubts.append(Doubt("no_buffers", "A memory report lists no buffers", fact, remedy))
        for peak in self.peaks:
            if peak.counts_preloaded:
                fact = f"The {peak.memory} peak is partly inferred: it counts tensors loaded before the capture."
                doubts.append(Doubt("preloaded_peak", f"Part of the {peak.memory} peak is inferred", fact))
        return doubts + self.caveats
