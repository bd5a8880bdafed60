"""Every module instance, with the ops or buffers that count towards it."""

import functools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ttviz_core.basics import module_paths
from ttviz_core.structure.tree import names


class Item(NamedTuple):
    """An op or a buffer. `number` is its id, of the kind that `opens` names. An untimed op has no `amount`."""

    module: str | None
    label: str
    amount: float | None
    position: int
    opens: str
    number: int


class Facts(NamedTuple):
    """What the view `modules` says of an instance."""

    class_name: str | None = None
    part: str | None = None
    peak_bytes: int | None = None


@dataclass(eq=False)
class Instance:
    """`items` and `own_work` are in none of its children. `work` counts the ops of all of it, by name."""

    path: str = ""
    facts: Facts = field(default_factory=Facts)
    children: dict[str, "Instance"] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    own_work: list[Item] = field(default_factory=list)

    @functools.cached_property
    def amount(self) -> float:
        return sum(item.amount or 0 for item in self.items) + sum(child.amount for child in self.children.values())

    @functools.cached_property
    def untimed(self) -> int:
        return sum(item.amount is None for item in self.items) + sum(child.untimed for child in self.children.values())

    @functools.cached_property
    def position(self) -> float:
        """When it first ran, if ever."""
        own = [item.position for item in self.own_work[:1]]
        return min([*own, *(child.position for child in self.children.values())], default=math.inf)

    @functools.cached_property
    def work(self) -> Counter[str]:
        counts = Counter(item.label for item in self.own_work)
        for child in self.children.values():
            counts.update(child.work)
        return counts


def build(items: Iterable[Item], work: Iterable[Item], facts: dict[str, Facts]) -> Instance:
    """The model as a whole. `items` are what is added up, and `work` the ops by which layers are compared."""
    root = Instance()

    @functools.cache
    def instance(path: str | None) -> Instance:
        if not path:
            return root
        *outer, name = module_paths.segments(path) or [path]
        return instance(".".join(outer)).children.setdefault(name, Instance(path, facts.get(path, Facts())))

    for item in work:
        instance(item.module).own_work.append(item)
    for item in items:
        instance(item.module).items.append(item)
    return root


def select(root: Instance, steps: list[str]) -> list[Instance]:
    """The instances that the steps of a path or pattern lead to."""
    found = [root]
    for segment in steps:
        found = [own.children[name] for own in found for name in names.matching(segment, list(own.children))]
    return found
