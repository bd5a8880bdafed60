"""Two memory reports: how the peaks moved, and which allocations are behind that."""

import functools
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.align import Item, align
from ttviz_core.basics.answer import Row
from ttviz_core.memory import buffers, failures
from ttviz_core.memory.scope import IN_SCOPE, HostOperations

_CALLS = f"""
    SELECT operation_id, name, first(shape ORDER BY slot) FILTER (role = 'output')::VARCHAR AS shape
    FROM operations LEFT JOIN operation_tensors USING (rank, operation_id) LEFT JOIN tensors USING (rank, tensor_id)
    WHERE {IN_SCOPE} GROUP BY ALL ORDER BY operation_id"""
_SHOWN = ("bytes_per_bank", "tensor_id", "shape", "dtype", "made_by", "source", "is_late")


@dataclass(frozen=True)
class MemoryDiff:
    before: HostOperations
    after: HostOperations

    @functools.cached_property
    def peaks(self) -> list[Row]:
        """One row per memory that either run uses, L1 first. For L1, `parts` has the change in each part."""
        rows = []
        for memory in dict.fromkeys([*buffers.memories(self.before), *buffers.memories(self.after)]):
            old, new = (_peak(scope, memory) for scope in (self.before, self.after))
            if old["level"] or new["level"]:
                parts = buffers.L1_PARTS if memory == "L1" else ()
                rows.append(
                    {
                        "memory": memory,
                        "before_bytes": old["level"],
                        "after_bytes": new["level"],
                        "delta_bytes": new["level"] - old["level"],
                        "before_operation_id": old.get("operation_id"),
                        "after_operation_id": new.get("operation_id"),
                        "is_lower_bound": any(peak.get("incomplete_operations") for peak in (old, new)),
                        "parts": {part: (new.get(part) or 0) - (old.get(part) or 0) for part in parts},
                    }
                )
        return rows

    def at_peak(self, memory: str) -> list[Row]:
        """The allocations that only one of the two peaks holds."""
        peak = next((row for row in self.peaks if row["memory"] == memory), None)
        if peak is None:
            return []
        old = buffers.resident(self.before, memory, peak["before_operation_id"]).rows()
        return self._unmatched(old, buffers.resident(self.after, memory, peak["after_operation_id"]).rows())

    @functools.cached_property
    def late(self) -> list[Row]:
        """Late L1 allocations that are gone, and new ones."""
        old, new = (buffers.listing(scope, "L1", only="late").rows() for scope in (self.before, self.after))
        return self._unmatched(old, new)

    def as_json(self) -> Row:
        peaks = [row | {"allocations": self.at_peak(row["memory"])} for row in self.peaks]
        return {"peaks": peaks, "late_allocations": self.late}

    def verdict(self) -> str:
        failed = [bool(failures.recorded(scope)) for scope in (self.before, self.after)]
        outcomes = {
            (True, False): "The earlier run failed and the later one does not.",
            (False, True): "The later run fails, which the earlier one did not.",
            (True, True): "Both runs failed.",
        }
        sentences = [
            outcomes.get((failed[0], failed[1])),
            *(_about_peak(row) for row in self.peaks if row["delta_bytes"]),
        ]
        if not any(row["delta_bytes"] for row in self.peaks):
            sentences.append("No memory peak changed.")
        for change in ("gone", "new"):
            if count := sum(row["change"] == change for row in self.late):
                sentences.append(f"{units.count(count, 'late allocation')} {'is' if count == 1 else 'are'} {change}.")
        return " ".join(filter(None, sentences))

    def doubts(self) -> list[str]:
        if any(row["is_lower_bound"] for row in self.peaks):
            return ["An L1 peak is a lower bound here: a report lacks the circular buffers of some operations."]
        return []

    @functools.cached_property
    def _earlier_ids(self) -> dict[int, int]:
        """For each operation of the later run, the same one in the earlier run."""
        old, new = (scope.query(_CALLS).rows() for scope in (self.before, self.after))
        pairs = align(*([Item(call["name"], call["shape"]) for call in calls] for calls in (old, new)))
        return {new[j]["operation_id"]: old[i]["operation_id"] for i, j in pairs}

    def _unmatched(self, old: list[Row], new: list[Row]) -> list[Row]:
        def looks(row: Row) -> Hashable:
            return row["made_by"], row["shape"], row["bytes_per_bank"]

        if old and new:
            old, new = _cancel(
                old,
                new,
                lambda row: (row["first_operation_id"], looks(row)),
                lambda row: (self._earlier_ids.get(row["first_operation_id"]), looks(row)),
            )
            # The two peaks may lie in different repeats of one layer.
            old, new = _cancel(old, new, looks, looks)
        rows = [
            {"change": change, **{name: row[name] for name in _SHOWN}}
            for change, side in (("gone", old), ("new", new))
            for row in side
        ]
        return sorted(rows, key=lambda row: -row["bytes_per_bank"])


def _cancel(
    old: list[Row], new: list[Row], old_key: Callable[[Row], Hashable], new_key: Callable[[Row], Hashable]
) -> tuple[list[Row], list[Row]]:
    waiting: dict[Hashable, deque[Row]] = defaultdict(deque)
    for row in old:
        waiting[old_key(row)].append(row)
    added = [row for row in new if not (waiting[new_key(row)] and waiting[new_key(row)].popleft())]
    return [row for rest in waiting.values() for row in rest], added


def _peak(scope: HostOperations, memory: str) -> Row:
    if memory == "L1":
        return buffers.l1_peak(scope) or {"level": 0}
    found = buffers.snapshot_peak(scope, memory)
    return found | {"level": found["bytes_per_bank"]} if found else {"level": 0}


def _about_peak(row: Row) -> str:
    verb, bank = "rose" if row["delta_bytes"] > 0 else "fell", units.bank(row["memory"])
    return (
        f"The {row['memory']} peak {verb} by {units.size(abs(row['delta_bytes']))} per {bank}, "
        f"from {units.size(row['before_bytes'])} to {units.size(row['after_bytes'])}."
    )
