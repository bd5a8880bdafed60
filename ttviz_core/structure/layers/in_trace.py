"""Places the ops of a trace in modules, by its compiler's locations, its signposts or repetition."""

import functools
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ttviz_core.engine.job import Job
from ttviz_core.perf import tracy_messages
from ttviz_core.structure.layers import locations, sequence, signposts
from ttviz_core.structure.layers.ops import NOWHERE, Op, Place

NEEDS = ("_merged_scores", "_perf_rows", "_perf_cases", "_perf_sections", "_perf_stretches", "_perf_passes")

# Tracy overwrites its log with each run, so the log must know this share of the trace's ops to be its own.
_MIN_LOGGED_SHARE = 0.9

_CASES = """
    SELECT case_id,
        CASE
            WHEN contains(attributes, 'RSQRT') THEN 'rsqrt'
            WHEN contains(attributes, 'RMSNORM') THEN replace(op_code, 'LayerNorm', 'RMSNorm')
            ELSE op_code
        END,
        input_0_shape,
        contains(op_code, 'Norm')
            AND len([t FOR t IN tensors IF t.slot LIKE 'INPUT%' AND t.padded = tensors[1].padded]) = 2
    FROM _perf_cases"""
_LAUNCHES = """
    SELECT s.position, s.case_id, section_id, is_one_time, location,
        CASE WHEN kind = 'device' THEN s.call_count END, s.op_code
    FROM _merged_scores s JOIN _perf_rows ON file_row_number = id - 2
    ASOF LEFT JOIN _perf_stretches ON s.position >= first_position
    WHERE kind != 'signpost' ORDER BY s.position"""
_SECTIONS = "SELECT section_id, parent_id, name, first_position, last_position FROM _perf_sections ORDER BY section_id"
_PASSES = "SELECT first_position, last_position FROM _perf_passes WHERE found_by IS NOT NULL ORDER BY pass_number"


class _Launch(NamedTuple):
    position: int
    case: int
    section_id: int | None
    is_one_time: bool
    location: str | None
    call_count: int | None
    op_code: str


Found = tuple[str | None, str]


def write(job: Job) -> None:
    launches = [_Launch(*row) for row in job.cursor.execute(_LAUNCHES).fetchall()]
    passes = job.cursor.execute(_PASSES).fetchall()
    places = _places(job, launches, passes)
    located = _located(job, launches)
    if any(located):
        found: list[Found] = [(module, "compiler locations") for module in located]
    else:
        sections = [signposts.Section(*row) for row in job.cursor.execute(_SECTIONS).fetchall()]
        found = list(_marked(launches, places, signposts.modules(sections, passes if len(passes) > 1 else [])))
    job.write_rows(
        "_trace_modules",
        (
            {"launch_position": launch.position, "module": module, "part": place.part, "found_by": module and found_by}
            for launch, place, (module, found_by) in zip(launches, places, found, strict=True)
            if module or place.part
        ),
    )


def _places(job: Job, launches: list[_Launch], passes: list[tuple[int, int]]) -> list[Place]:
    """Each pass is searched alone, as is each stretch outside them. Equal passes are searched once."""
    cases = {
        case: Op(name, tuple(shape) if shape and any(shape) else None, bool(joins_residual))
        for case, name, shape, joins_residual in job.cursor.execute(_CASES).fetchall()
    }
    search = functools.cache(lambda own: sequence.places([cases[case] for case in own]))
    cuts = [cut for first, last in passes for cut in (first, last + 1)]
    placed: dict[int, Place] = {}
    regular = (launch for launch in launches if not launch.is_one_time)
    for _, members in groupby(regular, key=lambda launch: bisect_right(cuts, launch.position)):
        positions, own = zip(*((launch.position, launch.case) for launch in members), strict=True)
        placed.update(zip(positions, search(own), strict=True))
    return [placed.get(launch.position, NOWHERE) for launch in launches]


def _located(job: Job, launches: list[_Launch]) -> list[str | None]:
    """Tracy's log comes first, since the LOC column can come out unknown."""
    logged: dict[tuple[int | None, str], str] = {}
    for path in job.source.paths("op_messages")[:1]:
        logged.update(((int(op.call_count), op.op_code), own) for op, own in tracy_messages.locations(path))
    keys = [(launch.call_count, launch.op_code) for launch in launches if launch.call_count is not None]
    if sum(key in logged for key in keys) < _MIN_LOGGED_SHARE * len(keys):
        logged = {}
    return [
        locations.module_of(logged.get((launch.call_count, launch.op_code), ""))
        or locations.module_of(launch.location or "")
        for launch in launches
    ]


def _marked(launches: list[_Launch], places: list[Place], paths: dict[int, str | None]) -> Iterator[Found]:
    """The signposts' modules. Where they leave several layers in one piece, repetition tells those apart."""
    marked = [None if launch.section_id is None else paths[launch.section_id] for launch in launches]
    names = set(marked) - {None}
    layers: dict[str | None, set[int]] = {}
    for path, place in zip(marked, places, strict=True):
        if place.layer is not None:
            layers.setdefault(path, set()).add(place.layer)
    firsts = {path: min(own) for path, own in layers.items() if len(own) > 1 or not names}
    for path, place in zip(marked, places, strict=True):
        if path not in firsts:
            yield path, "signposts"
        elif path is None or len(names) == 1:
            # A section that is alone around all the layers is the model itself.
            yield place.module, "repetition"
        else:
            inner = (place if place.layer is None else place._replace(layer=place.layer - firsts[path])).module
            yield (f"{path}.{inner}", "repetition") if inner else (path, "signposts")
