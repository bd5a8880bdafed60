"""Gathers the buffers that are one tensor of the source, in each layer and pass."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

from ttviz_core.basics import module_paths, units
from ttviz_core.memory.answers.usage import Allocation

A = TypeVar("A", bound=Allocation)

_TURN = ", turn "
_COUNTER = re.compile(rf"(\[\d+\]|{_TURN}\d+$)")


def grouped(buffers: Iterable[A]) -> list[list[A]]:
    """In the order of their first members."""
    groups: dict[Hashable, list[A]] = defaultdict(list)
    for one in buffers:
        groups[_key(one)].append(one)
    return list(groups.values())


def name(group: Sequence[Allocation]) -> str:
    """Such as `gate = self.w1(x) in layers[*].mlp`."""
    first = group[0]
    if len(group) == 1:
        return first.label
    if first.written_as:
        return _shared([one.written_as or "" for one in group])
    what = " ".join(filter(None, ("the", first.shape, "output of", first.made_by)))
    return f"{what} in {module_paths.common([one.module or '' for one in group])}"


def _key(one: Allocation) -> Hashable:
    if one.written_as:
        call, _, place = one.written_as.rpartition(")")
        return one.written_at, call, _COUNTER.sub("*", place)
    if one.module and one.made_by and not one.is_preloaded and _COUNTER.search(one.module):
        return module_paths.folded(one.module), one.made_by, one.source, one.shape, one.last_read_source
    return one.allocation_id


def _shared(texts: list[str]) -> str:
    return "".join(_merged(set(pieces)) for pieces in zip(*map(_COUNTER.split, texts), strict=False))


def _merged(pieces: set[str]) -> str:
    """A star for an index that differs, and a list for a turn that does."""
    if len(pieces) == 1:
        return min(pieces)
    if all(piece.startswith(_TURN) for piece in pieces):
        return f", turns {units.listing(sorted(int(piece.removeprefix(_TURN)) for piece in pieces), most=4)}"
    return "[*]"
