"""Finds the passes of a trace over its model: from replays, a compiler's loops, signposts or repetition."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from statistics import median
from typing import NamedTuple, TypeVar

from ttviz_core.basics import cycles, repetition
from ttviz_core.basics.cycles import Cycle

K = TypeVar("K")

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


class PassOp(NamedTuple):
    """A device op. `look` is equal for ops with the same code and tensors, and `case` if their attributes are too."""

    position: int
    op_code: str
    case: int
    look: int
    device_time_us: float | None
    trace_id: float | None
    replay_id: float | None
    loop: int | None


class Marked(NamedTuple):
    """An outermost section."""

    name: str
    first_position: int
    last_position: int


class Repeats(NamedTuple):
    """`passes` are index ranges into the ops."""

    found_by: str
    passes: list[range]


def within(ops: list[PassOp], first_position: int, last_position: int) -> range:
    return range(
        bisect_left(ops, first_position, key=lambda op: op.position),
        bisect_right(ops, last_position, key=lambda op: op.position),
    )


def time_of(ops: list[PassOp], part: range) -> float:
    return sum(ops[index].device_time_us or 0 for index in part)


def by_replay(ops: list[PassOp]) -> Repeats | None:
    """A pass may replay several traces in turn. A trace that is replayed less often, such as prefill, is set-up."""
    replays = [(key[0], part) for key, part in _runs([(op.trace_id, op.replay_id) for op in ops]) if key[0] is not None]
    if not replays:
        return None
    counts = Counter(trace_id for trace_id, _ in replays)
    times: Counter[float] = Counter()
    for trace_id, part in replays:
        times[trace_id] += round(1000 * time_of(ops, part))
    main = max(counts, key=lambda trace_id: (counts[trace_id] > 1, times[trace_id]))
    regular = [(trace_id, part) for trace_id, part in replays if counts[trace_id] == counts[main]]
    passes: list[range] = []
    for trace_id, part in regular:
        if trace_id == regular[0][0]:
            passes.append(part)
        else:
            passes[-1] = range(passes[-1].start, part.stop)
    return Repeats("trace replay", passes) if _fill(passes) else None


def by_loop(ops: list[PassOp]) -> Repeats | None:
    passes = [part for loop, part in _runs([op.loop for op in ops]) if loop is not None]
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


def by_signpost(ops: list[PassOp], sections: list[Marked]) -> Repeats | None:
    """Sections of one name are passes if they are all of the model, and run the same ops as most of them."""
    parts = [part for own in sections_of_one_name(sections) if (part := within(ops, *own[1:]))]
    if len(parts) < 2 or not _fill(parts) or not _are_passes(ops, parts):
        return None
    lengths = Counter(map(len, parts))
    usual = max(reversed(parts), key=lambda part: (lengths[len(part)], len(part)))
    alike = [part for part in parts if _is_alike(ops, part, usual)]
    return Repeats("signposts", alike) if len(alike) > 1 else None


def are_layers(ops: list[PassOp], sections: list[Marked]) -> bool:
    """Whether the last section is only one of the model's layers."""
    if len(sections) < 2:
        return False
    if is_layer(sections[-1]):
        return True
    same = sections_of_one_name(sections)
    return (
        bool(same)
        and same[-1].last_position == sections[-1].last_position
        and not _are_passes(ops, [within(ops, *own[1:]) for own in same])
    )


def by_repetition(ops: list[PassOp], part: range) -> Repeats | None:
    """Attributes such as a position or a semaphore change from pass to pass, so those are also tried without."""
    inside = ops[part.start : part.stop]
    passes = _cycle(inside, [op.case for op in inside])
    if len({op.look for op in inside}) < len({op.case for op in inside}):
        looser = _cycle(inside, [op.look for op in inside])
        if len(looser) > len(passes) and _take_as_long(inside, looser):
            passes = looser
    shifted = [range(part.start + own.start, part.start + own.stop) for own in passes]
    return Repeats("repetition", shifted) if shifted else None


def is_whole_model(ops: list[PassOp], part: range) -> bool:
    """Whether these ops show a model's input, its output or its layers, so that they are not a layer themselves."""
    codes = [ops[index].op_code for index in part]
    if any(map(_END_OP.search, set(codes))):
        return True
    looks = [ops[index].look for index in part]
    of_the_model = [bool(_MODEL_OP.search(code)) for code in codes]
    layers = [fold for fold in repetition.folds(looks) if any(of_the_model[fold.start : fold.end])]
    return 3 * sum(fold.end - fold.start for fold in layers) > len(looks)


def _cycle(ops: list[PassOp], keys: list[int]) -> list[range]:
    text = repetition.as_text(keys)
    of_the_model = {letter for letter, op in dict(zip(text, ops, strict=True)).items() if _MODEL_OP.search(op.op_code)}

    def accepts(cycle: Cycle) -> bool:
        return len(cycle.block) >= _MIN_PASS_OPS and _are_passes(ops, cycle.copies)

    def may_lie_between(letters: str) -> bool:
        return len(letters) <= _MOST_OPS_BETWEEN and of_the_model.isdisjoint(letters)

    found = cycles.outermost(text, accepts, may_lie_between)
    return found.copies if found else []


def _are_passes(ops: list[PassOp], parts: list[range]) -> bool:
    """Layers repeat too, but lie between other ops of the model, such as its embedding and its head."""
    model_codes = set(filter(_MODEL_OP.search, {op.op_code for op in ops}))
    inside = [ops[index] for part in parts for index in part]
    looks = {op.look for op in inside}
    counted = [op for op in ops if op.op_code in model_codes or op.look in looks] if model_codes else ops
    strangers = [op for op in counted if op.look not in looks]
    if len(strangers) > (1 - _MIN_COVERED_SHARE) * len(counted) or 2 * len(inside) < len(counted):
        return False
    return not any(op.op_code in model_codes for op in strangers) or is_whole_model(ops, parts[-1])


def _is_alike(ops: list[PassOp], part: range, usual: range) -> bool:
    same_codes = Counter(ops[index].op_code for index in part) & Counter(ops[index].op_code for index in usual)
    same_looks = Counter(ops[index].look for index in part) & Counter(ops[index].look for index in usual)
    least = (1 - cycles.TOLERANCE) * max(len(part), len(usual))
    return same_looks.total() >= least or (same_codes.total() >= least and _take_as_long(ops, [part, usual]))


def _take_as_long(ops: list[PassOp], parts: list[range]) -> bool:
    times = [time_of(ops, part) for part in parts]
    usual = median(times)
    near = sum(abs(time - usual) <= _SAME_TIME_SHARE * usual for time in times)
    return 3 * near >= 2 * len(times)


def _fill(parts: list[range]) -> bool:
    """Whether the parts hold nearly all ops from the first of them to the last."""
    return sum(map(len, parts)) >= (1 - 2 * cycles.TOLERANCE) * (parts[-1].stop - parts[0].start)


def _runs(keys: list[K]) -> Iterator[tuple[K, range]]:
    start = 0
    for key, members in groupby(keys):
        stop = start + len(list(members))
        yield key, range(start, stop)
        start = stop
