"""Sequence alignment of ops: for linking reports, merging devices and comparing runs."""

import functools
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

Pair = tuple[int, int]

_SUFFIX = re.compile(r"(?:DeviceOperation|Operation|Op)$")
_RENAMED = {
    "optimizedconvnew": "conv2d",
    "binaryng": "binary",
    "eltwisebinary": "binary",
    "eltwiseunary": "unary",
    "unaryng": "unary",
    "embeddings": "embedding",
    "reshapeview": "reshape",
    "scaleddotproductattention": "sdpa",
    "scaleddotproductattentiondecode": "sdpadecode",
    "untilizewithhalov2": "halo",
}


class Item(NamedTuple):
    """An op as alignment sees it. `shape` is anything that tells ops of one name apart, or None if unknown."""

    name: str
    shape: Hashable = None


@functools.lru_cache(maxsize=4096)
def family(op_code: str) -> str:
    """One name for an op across releases: `Matmul` and `MatmulDeviceOperation` are the same op."""
    name = _SUFFIX.sub("", op_code.strip()).lower()
    return _RENAMED.get(name, name)


def align(left: Sequence[Item], right: Sequence[Item]) -> list[Pair]:
    """Index pairs of corresponding items, ascending on both sides."""
    # Shapes settle which of several equal names is meant, but mislead when most of them changed.
    by_shape = _fill(_common(left, right), left, right)
    if len(by_shape) == len(left) == len(right):
        return by_shape
    by_name = _fill([], left, right)
    best = max(by_shape, by_name, key=lambda pairs: len(pairs) + sum(left[i] == right[j] for i, j in pairs))
    return sorted([*best, *_renamed(best, left, right)])


def _numbered(*sequences: Iterable[Hashable]) -> list[list[int]]:
    numbers: dict[Hashable, int] = {}
    return [[numbers.setdefault(item, len(numbers)) for item in sequence] for sequence in sequences]


def _common(left: Iterable[Hashable], right: Iterable[Hashable]) -> list[Pair]:
    from rapidfuzz.distance import Indel, Levenshtein

    a, b = _numbered(left, right)
    # Indel finds the most matches but keeps a bit per pair of items; Levenshtein works in linear memory.
    metric = Indel if len(a) * len(b) < 2e9 else Levenshtein
    blocks = metric.editops(a, b).as_matching_blocks()
    return [(block.a + offset, block.b + offset) for block in blocks for offset in range(block.size)]


def _holes(pairs: list[Pair], left_size: int, right_size: int) -> Iterable[tuple[range, range]]:
    """Stretches between pairs that hold unmatched items on both sides."""
    for (i0, j0), (i1, j1) in zip([(-1, -1), *pairs], [*pairs, (left_size, right_size)], strict=True):
        if i1 - i0 > 1 and j1 - j0 > 1:
            yield range(i0 + 1, i1), range(j0 + 1, j1)


def _fill(pairs: list[Pair], left: Sequence[Item], right: Sequence[Item]) -> list[Pair]:
    found = [
        (lefts[i], rights[j])
        for lefts, rights in _holes(pairs, len(left), len(right))
        for i, j in _common((left[i].name for i in lefts), (right[j].name for j in rights))
    ]
    return sorted([*pairs, *found])


def _renamed(pairs: list[Pair], left: Sequence[Item], right: Sequence[Item]) -> list[Pair]:
    """Unmatched ops in the same place, under names that the other side never uses."""
    left_names, right_names = {item.name for item in left}, {item.name for item in right}
    found: list[Pair] = []
    for lefts, rights in _holes(pairs, len(left), len(right)):
        old = [i for i in lefts if left[i].name not in right_names]
        new = [j for j in rights if right[j].name not in left_names]
        if len(old) == len(new):
            found += [
                (i, j)
                for i, j in zip(old, new, strict=True)
                if left[i].shape == right[j].shape or None in (left[i].shape, right[j].shape)
            ]
    return found
