"""Nests operations in boxes: one for each call of a module, and others so that no box holds too much to read.

Every box is a stretch of the call order, so whichever boxes are open, tensors only flow forwards.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from ttviz_core.basics import repetition

MOST_CHILDREN = 60
_STRETCH_CHILDREN = 25
# More operations than this in a row would push the modules beside them off the screen.
_MOST_LOOSE = 5
# Fewer or shorter repeats of bare operations are more often chance than a loop.
_LEAST_COPIES = _LEAST_OPERATIONS = 4


class Call(NamedTuple):
    operation_id: int
    name: str
    module: str | None
    segments: list[str] | None
    source: str | None
    status: str
    device_time_us: float | None
    peak_bytes: int | None
    is_lower_bound: bool | None


@dataclass(eq=False)
class Item:
    """The calls from `start` to `end` (exclusive). Items that do the same operations have the same `look`.

    A `repeat` holds equal items, and is not drawn itself. `name` is a module's path from the module around it.
    """

    kind: Literal["operation", "module", "stretch", "repeat"]
    key: str
    start: int
    end: int
    look: int
    name: str = ""
    path: str = ""
    children: list["Item"] = field(default_factory=list)

    def members(self) -> list["Item"]:
        """What is drawn in this item's place."""
        return self.children if self.kind == "repeat" else [self]

    def chain_to(self, position: int) -> Iterator["Item"]:
        """The items inside this one that hold a call, outermost first."""
        for child in self.children:
            if child.start <= position < child.end:
                yield child
                yield from child.chain_to(position)


class Tree:
    def __init__(self, calls: Sequence[Call], *, fold: bool) -> None:
        self.calls = calls
        self.boxes: dict[str, Item] = {}
        self._fold = fold
        self._paths = [call.segments or [] for call in calls]
        self._looks: dict[Hashable, int] = {}
        self._keys: Counter[str] = Counter()
        self.root = Item("stretch", "", 0, len(calls), -1, children=self._contents(0, len(calls), 0))

    def around(self, box: Item) -> list[Item]:
        """A box and those that hold it, outermost first."""
        chain = list(self.root.chain_to(box.start))
        return [item for item in chain[: chain.index(box) + 1] if item.kind != "repeat"]

    def _contents(self, start: int, end: int, depth: int) -> list[Item]:
        items = []
        for segment, group in groupby(range(start, end), lambda at: self._paths[at][depth : depth + 1]):
            positions = list(group)
            if segment and len(positions) > 1:
                items.append(self._module(positions[0], positions[-1] + 1, depth))
            else:
                items += [self._operation(position, depth) for position in positions]
        return self._arranged(items)

    def _operation(self, position: int, depth: int) -> Item:
        """A module of one operation needs no box, and lends the operation its name."""
        call, name = self.calls[position], ".".join(self._paths[position][depth:])
        look = self._look(call.name, call.status, _unnumbered(name))
        return Item("operation", f"#{call.operation_id}", position, position + 1, look, name, call.module or "")

    def _module(self, start: int, end: int, depth: int) -> Item:
        """A module that only wraps another shares its box."""
        first, inner = self._paths[start], depth + 1
        while inner < len(first) and all(path[inner : inner + 1] == [first[inner]] for path in self._paths[start:end]):
            inner += 1
        name, path = ".".join(first[depth:inner]), ".".join(first[:inner])
        return self._box("module", path, self._contents(start, end, inner), name, path)

    def _stretch(self, items: list[Item]) -> Item:
        first, last = self.calls[items[0].start], self.calls[items[-1].end - 1]
        return self._box("stretch", f"{first.operation_id}-{last.operation_id}", items)

    def _box(
        self, kind: Literal["module", "stretch"], key: str, children: list[Item], name: str = "", path: str = ""
    ) -> Item:
        self._keys[key] += 1
        if self._keys[key] > 1:
            key = f"{key}~{self._keys[key]}"
        look = self._look(kind, _unnumbered(name), *(child.look for child in children))
        self.boxes[key] = Item(kind, key, children[0].start, children[-1].end, look, name, path, children)
        return self.boxes[key]

    def _look(self, *traits: Hashable) -> int:
        return self._looks.setdefault(traits, len(self._looks))

    def _arranged(self, items: list[Item]) -> list[Item]:
        if self._fold:
            items = self._folded(items)
        if any(has_modules(item) for item in items):
            items = self._with_loose_boxed(items)
        while len(items) > MOST_CHILDREN:
            size = math.ceil(len(items) / math.ceil(len(items) / _STRETCH_CHILDREN))
            items = [self._stretch(items[at : at + size]) for at in range(0, len(items), size)]
        return items

    def _with_loose_boxed(self, items: list[Item]) -> list[Item]:
        boxed = []
        for is_named, group in groupby(items, lambda item: bool(item.name) or has_modules(item)):
            run = list(group)
            boxed += run if is_named or len(run) <= _MOST_LOOSE else [self._stretch(self._arranged(run))]
        return boxed

    def _folded(self, items: list[Item]) -> list[Item]:
        text = repetition.as_text(item.look for item in items)
        folded, at = [], 0
        while at < len(items):
            period, copies = repetition.repeat_at(text, at, len(items), shortest=1)
            operations = items[at + period - 1].end - items[at].start
            is_loop = copies >= _LEAST_COPIES or operations >= _LEAST_OPERATIONS or items[at].kind == "module"
            if copies == 1 or not is_loop:
                folded.append(items[at])
                at += 1
                continue
            turns = [items[start : start + period] for start in range(at, at + period * copies, period)]
            members = [turn[0] if period == 1 else self._stretch(self._arranged(turn)) for turn in turns]
            look = self._look("repeat", members[0].look, copies)
            folded.append(Item("repeat", "", members[0].start, members[-1].end, look, children=members))
            at += period * copies
        return folded


def has_modules(item: Item) -> bool:
    return item.kind == "module" or any(has_modules(child) for child in item.children)


def _unnumbered(name: str) -> str:
    return re.sub(r"\d+", "", name)
