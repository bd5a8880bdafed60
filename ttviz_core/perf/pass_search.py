"""Finds the passes of a trace over its model: from replays, a compiler's loops, signposts or repetition."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import NamedTuple

from ttviz_core.basics import cycles, repetition
from ttviz_core.basics.cycles import Cycle

# Fewer ops than this are a repeated op, as in a sweep, rather than a pass over a model.
_MIN_PASS_OPS = 3
_MIN_COVERED_SHARE = 0.6
# Passes that differ in their ops' attributes are one program only if they take about as long.
_SAME_TIME_SHARE = 0.1
_MOST_OPS_BETWEEN = 3
_LAYER_NAME = re.compile(r"(layer|block|stage)[\s_.-]*\d+$", re.IGNORECASE)
_NUMBERED = re.compile(r"[\s_-]*\d+$")
# What only the model itself runs, and never the code that loads its weights or reads its result.
_MODEL_OP = re.compile(r"Matmul|Conv(?!ert)|Embedding|Norm|SDPA|Attention", re.IGNORECASE)
# What a model runs once a pass, at one of its ends.
_END_OP = re.compile(r"^Embedding|ArgMax|Sampling", re.IGNORECASE)


@dataclass(frozen=True)
class PassOps:
    """The device ops in order, by column, since a trace can hold a million.

    `looks` has a letter for each op, which is equal for ops with the same code and tensors. That of `cases` is equal if
    their attributes are too. `codes` gives the op code for a letter of `looks`.
    """

    positions: Sequence[int]
    cases: str
    looks: str
    codes: dict[str, str]
    times_us: Sequence[float | None]
    replays: Sequence[tuple[float | None, float | None]]
    loops: Sequence[int | None]

    def __len__(self) -> int:
        return len(self.positions)

    def only(self, part: range) -> "PassOps":
        columns = ("positions", "cases", "looks", "times_us", "replays", "loops")
        return replace(self, **{name: getattr(self, name)[part.start : part.stop] for name in columns})

    def within(self, first_position: int, last_position: int) -> range:
        return range(bisect_left(self.positions, first_position), bisect_right(self.positions, last_position))

    def looks_of(self, part: range) -> str:
        return self.looks[part.start : part.stop]

    def time_of(self, part: range) -> float:
        return sum(filter(None, self.times_us[part.start : part.stop]))

    def untimed(self, part: range) -> int:
        return self.times_us[part.start : part.stop].count(None)

    @cached_property
    def look_counts(self) -> Counter[str]:
        return Counter(self.looks)

    @cached_property
    def model_looks(self) -> set[str]:
        return {look for look in self.look_counts if _MODEL_OP.search(self.codes[look])}


class Marked(NamedTuple):
    """An outermost section."""

    name: str
    first_position: int
    last_position: int


class Repeats(NamedTuple):
    """`passes` are index ranges into the ops."""

    found_by: str
    passes: list[range]


def by_replay(ops: PassOps) -> Repeats | None:
    """A pass may replay several traces in turn. A trace that is replayed less often, such as prefill, is set-up."""
    replays = [(key[0], part) for key, part in repetition.runs(ops.replays) if key[0] is not None]
    if not replays:
        return None
    counts = Counter(trace_id for trace_id, _ in replays)
    times: Counter[float] = Counter()
    for trace_id, part in replays:
        times[trace_id] += round(1000 * ops.time_of(part))
    main = max(counts, key=lambda trace_id: (counts[trace_id] > 1, times[trace_id]))
    regular = [(trace_id, part) for trace_id, part in replays if counts[trace_id] == counts[main]]
    passes: list[range] = []
    for trace_id, part in regular:
        if trace_id == regular[0][0]:
            passes.append(part)
        else:
            passes[-1] = range(passes[-1].start, part.stop)
    return Repeats("trace replay", passes) if _fill(passes) else None


def by_loop(ops: PassOps) -> Repeats | None:
    passes = [part for loop, part in repetition.runs(ops.loops) if loop is not None]
    return Repeats("the compiler's loops", passes) if len(passes) > 1 else None


def is_layer(section: Marked) -> bool:
    return _LAYER_NAME.search(section.name) is not None


def sections_of_one_name(sections: list[Marked]) -> list[Marked]:
    """The most sections that share a name, apart from a trailing number. Names that take turns are joined."""
    by_stem: dict[str, list[Marked]] = {}
    for section in sections:
        if not is_layer(section):
            by_stem.setdefault(_NUMBERED.sub("", section.name), []).append(section)
    same = max(by_stem.values(), key=len, default=[])
    if len(same) < 2:
        return []
    starts = [section.first_position for section in same]
    for others in by_stem.values():
        if [bisect_right(starts, other.first_position) for other in others] == list(range(1, len(same) + 1)):
            same = [own._replace(last_position=other.last_position) for own, other in zip(same, others, strict=True)]
    return same


def by_signpost(ops: PassOps, sections: list[Marked]) -> Repeats | None:
    """Sections of one name are passes if they are all of the model, and run the same ops as most of them."""
    parts = [part for own in sections_of_one_name(sections) if (part := ops.within(*own[1:]))]
    if len(parts) < 2 or not _fill(parts) or not _are_passes(ops, parts):
        return None
    lengths = Counter(map(len, parts))
    usual = max(reversed(parts), key=lambda part: (lengths[len(part)], len(part)))
    alike = [part for part in parts if _is_alike(ops, part, usual)]
    return Repeats("signposts", alike) if len(alike) > 1 else None


def are_layers(ops: PassOps, sections: list[Marked]) -> bool:
    """Whether the last section is only one of the model's layers."""
    if len(sections) < 2:
        return False
    if is_layer(sections[-1]):
        return True
    same = sections_of_one_name(sections)
    return (
        bool(same)
        and same[-1].last_position == sections[-1].last_position
        and not _are_passes(ops, [ops.within(*own[1:]) for own in same])
    )


def by_repetition(ops: PassOps, part: range) -> Repeats | None:
    """Attributes such as a position or a semaphore change from pass to pass, so those are also tried without."""
    inside = ops.only(part)
    passes = _cycle(inside, inside.cases)
    if len(inside.look_counts) < len(set(inside.cases)):
        looser = _cycle(inside, inside.looks)
        if len(looser) > len(passes) and _take_as_long(inside, looser):
            passes = looser
    shifted = [range(part.start + own.start, part.start + own.stop) for own in passes]
    return Repeats("repetition", shifted) if shifted else None


def is_whole_model(ops: PassOps, part: range) -> bool:
    """Whether these ops show a model's input, its output or its layers, so that they are not a layer themselves."""
    looks = ops.looks_of(part)
    if any(_END_OP.search(ops.codes[look]) for look in set(looks)):
        return True
    layers = [fold for fold in repetition.folds(looks) if ops.model_looks.intersection(looks[fold.start : fold.end])]
    return 3 * sum(fold.end - fold.start for fold in layers) > len(looks)


def _cycle(ops: PassOps, text: str) -> list[range]:
    """`text` is the ops' cases or their looks."""
    of_the_model = {
        letter for letter, look in dict(zip(text, ops.looks, strict=True)).items() if look in ops.model_looks
    }

    def accepts(cycle: Cycle) -> bool:
        return len(cycle.block) >= _MIN_PASS_OPS and _are_passes(ops, cycle.copies)

    def may_lie_between(letters: str) -> bool:
        return len(letters) <= _MOST_OPS_BETWEEN and of_the_model.isdisjoint(letters)

    found = cycles.outermost(text, accepts, may_lie_between)
    return found.copies if found else []


def _are_passes(ops: PassOps, parts: list[range]) -> bool:
    """Layers repeat too, but lie between other ops of the model, such as its embedding and its head."""
    looks = set("".join(map(ops.looks_of, parts)))
    counts = {
        look: count
        for look, count in ops.look_counts.items()
        if look in looks or look in ops.model_looks or not ops.model_looks
    }
    counted, strangers = sum(counts.values()), sum(counts[look] for look in counts.keys() - looks)
    if strangers > (1 - _MIN_COVERED_SHARE) * counted or 2 * sum(map(len, parts)) < counted:
        return False
    return ops.model_looks <= looks or is_whole_model(ops, parts[-1])


def _is_alike(ops: PassOps, part: range, usual: range) -> bool:
    own, others = ops.looks_of(part), ops.looks_of(usual)
    same_codes = Counter(map(ops.codes.get, own)) & Counter(map(ops.codes.get, others))
    same_looks = Counter(own) & Counter(others)
    least = (1 - cycles.TOLERANCE) * max(len(part), len(usual))
    return same_looks.total() >= least or (same_codes.total() >= least and _take_as_long(ops, [part, usual]))


def _take_as_long(ops: PassOps, parts: list[range]) -> bool:
    times = [ops.time_of(part) for part in parts]
    usual = median(times)
    near = sum(abs(time - usual) <= _SAME_TIME_SHARE * usual for time in times)
    return 3 * near >= 2 * len(times)


def _fill(parts: list[range]) -> bool:
    """Whether the parts hold nearly all ops from the first of them to the last."""
    return sum(map(len, parts)) >= (1 - 2 * cycles.TOLERANCE) * (parts[-1].stop - parts[0].start)
