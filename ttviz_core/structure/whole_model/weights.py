"""How many times each op of the trace runs in the whole model."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from ttviz_core.basics import module_paths, units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.engine.database import Database, Query
from ttviz_core.perf import performance
from ttviz_core.perf.window import ResolvedWindow
from ttviz_core.structure.layers.ops import MULTIPLYING, kind_of
from ttviz_core.structure.layers.ops import Kind as OpKind

# The kind that stands for the repeats of a trace in which nothing else names them.
_REPEAT = "layer"
_MOST_UNLIKE = 4
_OPS = """
    SELECT id, launch_position, op_code, category = 'Host', device_time_us, section_id, module, part,
        if(launch_position <= last_position, pass_number, NULL)
    FROM perf_ops o ASOF LEFT JOIN _perf_passes p ON launch_position >= first_position
    WHERE NOT is_one_time ORDER BY launch_position"""
_WAITS = """
    SELECT _steady_sum(times * device_time_us) AS device_us, count(timing_fault) AS untimed_ops,
        _steady_sum(times * gap_us) AS gaps_us, _steady_sum(if(is_compile_gap, 0, times * wait_us)) AS waiting_us,
        coalesce(_steady_sum(times * traceable_us), 0) AS traceable_us,
        _steady_sum(if(is_stall, NULL, times * wait_us)) AS short_waits_us,
        _steady_sum(if(is_stall, wait_us, 0)) AS stalls_us,
        _steady_sum(if(is_stall, if(is_compile_gap, 1, times) * wait_us, 0)) AS repeated_stalls_us
    FROM (SELECT *, gap_us > _stall_us() AS is_stall FROM this)"""
_HOST = "SELECT coalesce(_steady_sum(times * host_time_us), 0) AS host_us FROM this"
_NUMBERED = r"(?:[ _-]?\d+|\[\d+\])?"


class _Op(NamedTuple):
    id: int
    position: int
    op_code: str
    is_host: bool
    time_us: float | None
    section_id: int | None
    module: str | None
    part: str | None
    pass_number: int | None

    @property
    def is_embedding(self) -> bool:
        return kind_of(self.op_code) is OpKind.EMBEDDING


# Gives the instance of one kind that an op is in, if any.
_Finder = Callable[[_Op], object | None]


@dataclass(frozen=True)
class Kind:
    """`ids` are the ops of the `recorded` instances. `repeats_us` has the time of each instance in every warm pass."""

    name: str
    count: int
    recorded: int
    ids: list[int]
    time_us: float
    repeats_us: list[float]


@dataclass(frozen=True)
class Weights:
    """`once` holds the ops that are of no kind. `window` spans all ops that count."""

    kinds: list[Kind]
    once: Kind
    window: ResolvedWindow

    def joined(self, ops: Query) -> Query:
        """Those of the rows that count, each with `times`: how often its op runs in the whole model."""
        counted = [kind for kind in (*self.kinds, self.once) if kind.count]
        return ops.then(
            """FROM this
            JOIN (SELECT unnest($counted_ids::BIGINT[]) AS id, unnest($times::DOUBLE[]) AS times) USING (id)""",
            counted_ids=[number for kind in counted for number in kind.ids],
            times=[kind.count / kind.recorded for kind in counted for _ in kind.ids],
        )

    @functools.cached_property
    def sums(self) -> Row:
        """The times of one pass of the whole model. Only `stalls_us` is as recorded."""
        on_device = self.joined(performance.waits(self.window)).then(_WAITS).one()
        if not on_device["device_us"]:
            raise ReportError("No op that has a device time is left in the model. Give a count above 0.")
        return on_device | self.joined(self.window.ops()).then(_HOST).one()


class _Trace:
    def __init__(self, database: Database) -> None:
        if not database.has("ops"):
            raise ReportError("The whole model is worked out from a trace, and the run has none. Add an ops CSV.")
        self.ops = [_Op(*row) for row in database.query(_OPS).tuples()]
        self.sections = {row["section_id"]: row for row in database.query("FROM _perf_sections").rows()}
        self.passes = database.query("FROM _perf_passes ORDER BY pass_number").rows()
        self.judged = next(own for own in self.passes if own["is_judged"])
        self.pass_ops = [op for op in self.ops if op.pass_number == self.judged["pass_number"]]

    def finder(self, kind: str) -> _Finder:
        """A section of that name comes before a module, and that before the repeats of a bare trace."""
        name = re.escape(kind.removesuffix("[*]").removesuffix("s")).replace(r"\[\*\]", _NUMBERED) + "s?" + _NUMBERED
        is_section = re.compile(name, re.IGNORECASE).fullmatch
        in_path = re.compile(rf"(?:.*?\.)??{name}(?=$|\.)", re.IGNORECASE).match

        @functools.cache
        def section(number: int | None) -> int | None:
            while number is not None and not is_section(self.sections[number]["name"]):
                number = self.sections[number]["parent_id"]
            return number

        @functools.cache
        def module(path: str | None) -> str | None:
            found = in_path(path or "")
            return found[0] if found else None

        finders: list[_Finder] = [lambda op: section(op.section_id), lambda op: module(op.module)]
        if kind.lower().removesuffix("s") == _REPEAT and self.judged["may_be_layers"]:
            finders.append(lambda op: op.pass_number)
        for find in finders:
            if any(find(op) is not None for op in self.ops):
                return find
        known = units.listing(self.kinds())
        advice = f"It has: {known}." if known else "Put signposts such as dense_start and dense_end around a layer."
        raise ReportError(f"The trace has no section or layer named {kind!r}. {advice}")

    def kinds(self) -> list[str]:
        """The outermost modules of the judged pass, below any that holds nearly all of it."""
        paths = [module_paths.segments(module_paths.folded(op.module)) for op in self.pass_ops if op.module]
        depth = 1
        while len(outer := {tuple(path[:depth]) for path in paths}) == 1:
            if "[*]" in next(iter(outer))[-1] or all(len(path) <= depth for path in paths):
                break
            depth += 1
        names = dict.fromkeys(path[depth - 1] for path in paths if len(path) >= depth)
        found = [name.removesuffix("[*]").rstrip("_ -") for name in names]
        return found or ([_REPEAT] if self.judged["may_be_layers"] else [])

    def one_model(self, finders: Mapping[str, _Finder]) -> list[_Op]:
        """The judged pass. Where the passes are themselves the layers: all of them, with the embedding and the head."""
        are_layers = all(any(find(op) is not None for find in finders.values()) for op in self.pass_ops if op.time_us)
        if len(self.passes) == 1 or not are_layers or self.judged["found_by"] not in ("repetition", "signposts"):
            ops = self._with_stray_kinds(finders)
            return self._with_ends(ops) if are_layers and ops and len(self.passes) == 1 else ops
        inside = [op for op in self.ops if op.pass_number is not None]
        embeddings = [op.position for op in self.ops if op.is_embedding and op.position < inside[0].position]
        start = max(embeddings, default=inside[0].position)
        return [op for op in self.ops if op.position >= start and (op.pass_number is not None or not op.is_host)]

    def _with_stray_kinds(self, finders: Mapping[str, _Finder]) -> list[_Op]:
        """A kind that was recorded apart from the judged pass comes with its last instance."""
        ids = {op.id for op in self.pass_ops}
        for find in finders.values():
            if all(find(op) is None for op in self.pass_ops):
                own = [(op, (op.pass_number, find(op))) for op in self.ops if find(op) is not None]
                ids.update(op.id for op, instance in own if instance == own[-1][1])
        return [op for op in self.ops if op.id in ids]

    def _with_ends(self, layers: list[_Op]) -> list[_Op]:
        """Where signposts mark only the layers, the embedding just before them and the head after them count too."""
        earlier = [op for op in self.ops if op.position < layers[0].position]
        lead = takewhile(lambda op: op.module is None and kind_of(op.op_code) not in MULTIPLYING, reversed(earlier))
        embeddings = [op for op in lead if op.is_embedding]
        later = (op for op in self.ops if op.position > layers[-1].position)
        head = takewhile(lambda op: op.part in ("head", "sampling"), later)
        return [*reversed(embeddings), *layers, *head]


def offered(database: Database) -> dict[str, int]:
    """The kinds that a count can be given for, each with the instances that the trace has."""
    trace = _Trace(database)
    finders = {kind: trace.finder(kind) for kind in trace.kinds()}
    ops = trace.one_model(finders) if trace.judged["may_be_layers"] else trace.pass_ops
    found: dict[str, int] = {}
    for kind, find in finders.items():
        sizes = Counter((op.pass_number, find(op)) for op in ops if find(op) is not None)
        names = [module_paths.segments(instance)[-1] for _, instance in sizes if isinstance(instance, str)]
        # A few layers with other ops, such as a dense one and an MoE, were recorded to stand for two kinds.
        are_unlike = len(set(sizes.values())) > 1 and len(set(names)) == len(sizes) <= _MOST_UNLIKE
        found |= dict.fromkeys(names, 1) if are_unlike else {kind: len(sizes)}
    return found


def of(database: Database, layers: Mapping[str, int]) -> Weights:
    trace = _Trace(database)
    finders = {kind: trace.finder(kind) for kind in layers}
    ops = trace.one_model(finders)
    owners = Counter(op.id for find in finders.values() for op in ops if find(op) is not None)
    if shared := next((op for op in ops if owners[op.id] > 1), None):
        both = " and ".join(kind for kind, find in finders.items() if find(shared) is not None)
        raise ReportError(f"The kinds {both} have ops in common. Give counts for kinds that do not overlap.")
    rest = [op for op in ops if op.id not in owners]
    positions = [op.position for op in ops]
    return Weights(
        kinds=[_kind(trace, ops, kind, layers[kind], find) for kind, find in finders.items()],
        once=Kind("", 1, 1, [op.id for op in rest], sum(op.time_us or 0 for op in rest), []),
        window=ResolvedWindow(database, Window(one_pass=True), min(positions), max(positions), "the whole model"),
    )


def _kind(trace: _Trace, ops: list[_Op], name: str, count: int, find: _Finder) -> Kind:
    own = [op for op in ops if find(op) is not None]
    if not any(op.time_us for op in own):
        raise ReportError(f"The ops of {name!r} have no device time. Record them with the profiler on.")
    # The first of several passes may be a warm-up.
    first_warm = 2 if len(trace.passes) > 2 else 1
    counted = {op.id for op in own}
    repeats: dict[tuple[int | None, object], float] = defaultdict(float)
    for op in trace.ops:
        if find(op) is not None and (op.id in counted or (op.pass_number or 0) >= first_warm):
            repeats[op.pass_number, find(op)] += op.time_us or 0
    recorded = len({(op.pass_number, find(op)) for op in own})
    return Kind(name, count, recorded, [op.id for op in own], sum(op.time_us or 0 for op in own), [*repeats.values()])
