"""Folds equal layers into one, and finds those that differ from their fellows."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median, median_low

from ttviz_core.basics import noise, units
from ttviz_core.structure.answers.model import MEASURES, Measure
from ttviz_core.structure.tree import names
from ttviz_core.structure.tree.instances import Instance

# Two layers have no spread that a difference between them could stand out from.
_FEWEST_TO_JUDGE = 3
# Layers with other ops are exceptions up to this share of their family. More are another kind of layer.
_MOST_ODD_SHARE = 0.1
# The median deviation of normal noise, in standard deviations.
_MEDIAN_DEVIATION = 0.6745
# A layer also holds whatever activations are alive at the peak.
_HELD = noise.Noise(assumed=0, floor=0.1)
_MOST_NAMED_OPS = 2


@dataclass(frozen=True)
class Sibling:
    """The child of one name, in each instance of a parent that may itself be folded."""

    name: str
    instances: list[Instance]

    @property
    def amount(self) -> float:
        return sum(own.amount for own in self.instances) / len(self.instances)

    @property
    def work(self) -> Counter[str]:
        return self.instances[0].work

    @property
    def is_timed(self) -> bool:
        return not any(own.untimed for own in self.instances)


@dataclass(frozen=True)
class Fold:
    """`differs` says how its instances differ from their fellows, if they stand out."""

    name: str
    instances: list[Instance]
    layers: int = 1
    differs: str | None = None


def children(parents: list[Instance], by: Measure, total: float) -> Iterator[Fold]:
    """`total` is the whole model's amount, against which a difference must matter."""
    named: dict[str, list[Instance]] = {}
    for parent in parents:
        for name, child in parent.children.items():
            named.setdefault(name, []).append(child)
    families: dict[str, list[Sibling]] = {}
    for name, instances in named.items():
        families.setdefault(names.family(name), []).append(Sibling(name, instances))
    for family in families.values():
        yield from _folds(family, by, total)


def _folds(family: list[Sibling], by: Measure, total: float) -> Iterator[Fold]:
    if len(family) == 1:
        yield _fold(family, family)
        return
    kinds: dict[frozenset[tuple[str, int]], list[Sibling]] = {}
    for sibling in family:
        kinds.setdefault(frozenset(sibling.work.items()), []).append(sibling)
    # After a failure, the later layers have weights and no ops.
    ran = sum(bool(sibling.work) for sibling in family)
    usual = max(kinds.values(), key=lambda kind: (bool(kind[0].work), len(kind)))
    for kind in kinds.values():
        is_rare = kind[0].work and len(kind) <= max(1, _MOST_ODD_SHARE * ran)
        if kind is not usual and is_rare and 2 * len(usual) > ran:
            yield _fold(kind, family, _other_ops(kind[0].work, usual[0].work))
            continue
        apart = _apart(kind, by, total)
        yield from (_fold([own], family, apart[own.name]) for own in kind if own.name in apart)
        if equal := [own for own in kind if own.name not in apart]:
            yield _fold(equal, family)


def _fold(members: list[Sibling], family: list[Sibling], differs: str | None = None) -> Fold:
    name = members[0].name
    if len(members) > 1:
        name = names.family(name) if len(members) == len(family) else names.pattern([own.name for own in members])
    return Fold(name, [instance for own in members for instance in own.instances], len(members), differs)


def _apart(kind: list[Sibling], by: Measure, total: float) -> dict[str, str | None]:
    """The layers that run the usual ops, but whose amount is beyond noise. With each, what to say of it."""
    judged = [own for own in kind if own.is_timed]
    if len(judged) < 2:
        return {}
    level = median_low(own.amount for own in judged)
    rule, spread = _HELD, 0.0
    if by == "time":
        rule = noise.of_ops(None, judged[0].work.total()).ignoring(noise.least_that_matters(total))
        ratios = [abs(math.log(own.amount / level)) for own in judged if own.amount > 0 and level > 0]
        spread = median(ratios) / _MEDIAN_DEVIATION if len(ratios) >= _FEWEST_TO_JUDGE else 0
    limit = rule.limit(spread, len(judged), tests=len(judged))
    odd = [own for own in judged if rule.direction(level, own.amount, limit)]
    # L1 is shown at one moment, when only one layer is running.
    has_usual = by != "L1" and level > 0 and 2 * len(odd) < len(judged)
    typical = next(own for own in judged if own.amount == level)
    return {own.name: _other_amount(own, typical, by) if has_usual else None for own in odd}


def _other_amount(odd: Sibling, usual: Sibling, by: Measure) -> str:
    measure = MEASURES[by]
    text = f"{measure.verb} {measure.text(odd.amount)} against the usual {measure.text(usual.amount)}"
    ours, theirs = odd.instances[0], usual.instances[0]
    for name, child in ours.children.items():
        change = child.amount - (theirs.children[name].amount if name in theirs.children else 0)
        if change / (odd.amount - usual.amount) > 0.5:
            return f"{text}, mostly because of {name}"
    return text


def _other_ops(odd: Counter[str], usual: Counter[str]) -> str:
    def listed(counts: Counter[str]) -> str:
        ops = [name.replace("DeviceOperation", "") for name, _ in counts.most_common()]
        return f"{units.count(counts.total(), 'op')} ({units.listing(ops, _MOST_NAMED_OPS)})"

    changes = {"adds": odd - usual, "lacks": usual - odd}
    return " and ".join(f"{verb} {listed(counts)}" for verb, counts in changes.items() if counts)
