"""Turns instances into nested boxes, whose children add up to them."""

from collections import Counter
from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.structure.answers.model import MEASURES, Box, Measure
from ttviz_core.structure.tree import folding
from ttviz_core.structure.tree.folding import Fold
from ttviz_core.structure.tree.instances import Instance, Item

# A module with more ops of its own than this has one box for all those of one name.
_MOST_SINGLE_ITEMS = 24
# Below this share of the chosen module, ops share one box.
_LEAST_SHARE = 0.002


@dataclass(frozen=True)
class Boxes:
    """`total` is the amount of the whole model, and `chosen` that of the outermost box."""

    by: Measure
    total: float
    chosen: float

    def of(self, fold: Fold, path: str) -> Box:
        instances = fold.instances
        placed = [
            (min(own.position for own in child.instances), self.of(child, f"{path}.{child.name}".removeprefix(".")))
            for child in folding.children(instances, self.by, self.total)
        ]
        placed += self._items(instances)
        timed = [own.amount for own in instances if not own.untimed]
        parts, classes = ({getattr(own.facts, name) for own in instances} for name in ("part", "class_name"))
        return Box(
            kind="module",
            name=fold.name,
            path=path,
            amount=sum(own.amount for own in instances),
            count=len(instances),
            layers=fold.layers,
            least=min(timed, default=None),
            most=max(timed, default=None),
            untimed_ops=sum(own.untimed for own in instances),
            peak_bytes=max((own.facts.peak_bytes for own in instances if own.facts.peak_bytes), default=None),
            part=parts.pop() if len(parts) == 1 else None,
            class_name=classes.pop() if len(classes) == 1 else None,
            differs=fold.differs,
            children=[box for _, box in sorted(placed, key=lambda pair: (pair[1].kind == "rest", pair[0]))],
        )

    def _items(self, instances: list[Instance]) -> list[tuple[float, Box]]:
        """The same op of each instance shares a box, which opens the largest of them."""
        groups: dict[tuple[str, int], list[Item]] = {}
        for instance in instances:
            turns: Counter[str] = Counter()
            for item in instance.items:
                if item.amount:
                    groups.setdefault((item.label, turns[item.label]), []).append(item)
                if len(instance.items) <= _MOST_SINGLE_ITEMS:
                    turns[item.label] += 1
        placed: list[tuple[float, Box]] = []
        small: list[Item] = []
        for items in groups.values():
            amount, largest = sum(item.amount or 0 for item in items), max(items, key=lambda item: item.amount or 0)
            if amount < _LEAST_SHARE * self.chosen and len(groups) > 1:
                small += items
                continue
            each = len(items) // len(instances)
            name = f"{each:,} of {largest.label}" if each > 1 else largest.label
            box = Box(kind="item", name=name, amount=amount, count=len(items), opens=(largest.opens, largest.number))
            placed.append((items[0].position, box))
        if small:
            name = units.count(len(small), f"smaller {MEASURES[self.by].item}")
            placed.append((0, Box(kind="rest", name=name, amount=sum(item.amount or 0 for item in small))))
        return placed
