"""Which operations and tensors of one memory report are which of another, and what changed in them."""

from collections.abc import Iterator
from functools import cached_property

from ttviz_core.basics import units
from ttviz_core.basics.align import Item, align
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare.answers.memory import TensorChange
from ttviz_core.compare.pairing import RELATED_SHARE
from ttviz_core.memory.scope import IN_SCOPE, HostOperations

_CALLS = f"""
    SELECT operation_id, name, _file_line(source_file, source_line) AS source, module,
        first(shape ORDER BY slot) FILTER (role = 'output')::VARCHAR AS shape
    FROM operations LEFT JOIN operation_tensors USING (rank, operation_id) LEFT JOIN tensors USING (rank, tensor_id)
    WHERE {IN_SCOPE} GROUP BY ALL ORDER BY operation_id"""
# Outputs come first, since the call that makes a tensor says best which one it is.
_TENSORS = f"""
    SELECT operation_id, role, slot, tensor_id, _dimensions_text(shape) AS shape, dtype AS type, layout, memory,
        memory_layout AS sharding, size_bytes, producer_id, written_as
    FROM operation_tensors JOIN tensors USING (rank, tensor_id)
    WHERE {IN_SCOPE} AND memory IS DISTINCT FROM 'HOST' ORDER BY role != 'output', operation_id, slot"""
_PROPERTIES = ("memory", "type", "shape", "sharding", "layout")
# Every model makes these calls, so they do not show that two runs are of the same one.
_HOUSEKEEPING = ("deallocate", "from_torch", "to_torch", "to_device", "from_device", "to_layout", "to_memory_config")
# A few calls can differ altogether and still be a rewrite of the same step.
_LEAST_CALLS_TO_TELL = 5
_LEAST_SHARE_OF_CALLS = 0.6


class Partners:
    """Tensors are partners if they have the same place in calls that correspond."""

    def __init__(self, before: HostOperations, after: HostOperations) -> None:
        self._hosts = (before, after)
        self._calls = [host.query(_CALLS).rows() for host in self._hosts]

    @cached_property
    def _call_pairs(self) -> list[tuple[Row, Row]]:
        old, new = self._calls
        pairs = align(*([Item(call["name"], call["shape"]) for call in calls] for calls in self._calls))
        return [(old[i], new[j]) for i, j in pairs]

    @cached_property
    def earlier_ids(self) -> dict[int, int]:
        """For each operation of the later run, the same one in the earlier run."""
        return {new["operation_id"]: old["operation_id"] for old, new in self._call_pairs}

    @cached_property
    def other_models(self) -> Doubt | None:
        """Another input size changes the shapes and another capture the calls, so it takes both to differ."""
        fewest = min(sum(map(_is_work, calls)) for calls in self._calls)
        alike = sum(_is_work(old) and old["name"] == new["name"] for old, new in self._call_pairs)
        if fewest < _LEAST_CALLS_TO_TELL or alike >= _LEAST_SHARE_OF_CALLS * fewest:
            return None
        old, new = ({call["shape"] for call in calls if call["shape"]} for calls in self._calls)
        if len(old & new) >= RELATED_SHARE * min(len(old), len(new)):
            return None
        fact = (
            f"The runs have only {units.count(alike, 'computing operation')} in common, of {fewest:,} in the shorter, "
            "and their tensors have other shapes."
        )
        return Doubt("other_models", "These may be different models", fact, "Choose two runs of the same model.")

    @cached_property
    def tensors(self) -> list[tuple[Row, Row]]:
        """Each tensor of the earlier run that has a partner, with that partner."""
        old, new = (host.query(_TENSORS).rows() for host in self._hosts)
        by_place = {(row["operation_id"], row["role"], row["slot"]): row for row in old}
        pairs, old_taken, new_taken = [], set(), set()
        for later in new:
            earlier = by_place.get((self.earlier_ids.get(later["operation_id"]), later["role"], later["slot"]))
            if earlier and earlier["tensor_id"] not in old_taken and later["tensor_id"] not in new_taken:
                old_taken.add(earlier["tensor_id"])
                new_taken.add(later["tensor_id"])
                pairs.append((earlier, later))
        return pairs

    def changes(self) -> list[TensorChange]:
        """The partners that differ, the largest change in size first."""
        calls = {call["operation_id"]: call for call in self._calls[1]}
        found = []
        for old, new in self.tensors:
            if text := differences(old, new):
                maker = calls.get(new["producer_id"], {})
                found.append(
                    TensorChange(
                        written_as=new["written_as"],
                        differences=text,
                        shape=new["shape"],
                        before_bytes=old["size_bytes"],
                        after_bytes=new["size_bytes"],
                        made_by=maker.get("name"),
                        source=maker.get("source"),
                        module=maker.get("module"),
                        earlier_tensor_id=old["tensor_id"],
                        tensor_id=new["tensor_id"],
                    )
                )
        return sorted(found, key=lambda change: -abs((change.after_bytes or 0) - (change.before_bytes or 0)))


def differences(old: Row, new: Row) -> str:
    """Empty if the two tensors are alike in all that both reports state."""
    return "; ".join(_differing(old, new))


def _differing(old: Row, new: Row) -> Iterator[str]:
    for name in _PROPERTIES:
        if old[name] and new[name] and old[name] != new[name]:
            yield f"{name} {old[name]} → {new[name]}"


def _is_work(call: Row) -> bool:
    return not (call["name"] or "").endswith(_HOUSEKEEPING)
