"""Places the ops of a trace in modules, by its compiler's locations, its signposts or repetition."""

import functools
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, compress, pairwise

from ttviz_core.basics import repetition
from ttviz_core.engine.job import Job
from ttviz_core.perf import tracy_messages
from ttviz_core.structure.layers import locations, sequence, signposts
from ttviz_core.structure.layers.ops import NOWHERE, Op, Place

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
    SELECT s.position, s.case_id, section_id, is_one_time FROM _merged_scores s
    ASOF LEFT JOIN _perf_stretches ON s.position >= first_position
    WHERE kind != 'signpost' ORDER BY s.position"""
_LOCATIONS = """
    SELECT location, CASE WHEN kind = 'device' THEN s.call_count END, s.op_code
    FROM _merged_scores s JOIN _perf_rows ON file_row_number = id - 2 WHERE kind != 'signpost' ORDER BY s.position"""
_SECTIONS = "SELECT section_id, parent_id, name, first_position, last_position FROM _perf_sections ORDER BY section_id"
_PASSES = "SELECT first_position, last_position FROM _perf_passes WHERE found_by IS NOT NULL ORDER BY pass_number"


Found = tuple[str | None, str]


def write(job: Job) -> None:
    positions, cases, section_ids, are_one_time = job.columns(_LAUNCHES)
    passes = job.cursor.execute(_PASSES).fetchall()
    regular = [not is_one_time for is_one_time in are_one_time]
    placed = iter(_places(job, list(compress(positions, regular)), tuple(compress(cases, regular)), passes))
    places = [next(placed) if is_regular else NOWHERE for is_regular in regular]
    # Neighbours mostly lie in the same place, so the rest is worked out once for each run of them.
    if located := _located(job):
        runs = repetition.runs(zip(located, places, strict=True))
        found: list[Found] = [(module, "compiler locations") for (module, _), _ in runs]
    else:
        sections = [signposts.Section(*row) for row in job.cursor.execute(_SECTIONS).fetchall()]
        paths = signposts.modules(sections, passes if len(passes) > 1 else [])
        runs = repetition.runs(zip(map(paths.get, section_ids), places, strict=True))
        found = list(_marked([key for key, _ in runs]))
    job.write_rows(
        "_module_runs",
        (
            {
                "launch_positions": positions[own.start : own.stop],
                "module": module,
                "part": place.part,
                "found_by": module and found_by,
            }
            for ((_, place), own), (module, found_by) in zip(runs, found, strict=True)
            if module or place.part
        ),
    )


def _places(job: Job, positions: list[int], case_ids: tuple[int, ...], passes: list[tuple[int, int]]) -> list[Place]:
    """Each pass is searched alone, as is each stretch outside them. Equal passes are searched once."""
    cases = {
        case: Op(name, tuple(shape) if shape and any(shape) else None, bool(joins_residual))
        for case, name, shape, joins_residual in job.cursor.execute(_CASES).fetchall()
    }
    search = functools.cache(lambda own: sequence.places([cases[case] for case in own]))
    cuts = [bisect_left(positions, cut) for first, last in passes for cut in (first, last + 1)]
    stretches = [case_ids[start:stop] for start, stop in pairwise([0, *cuts, len(positions)]) if start < stop]
    return list(chain.from_iterable(map(search, stretches)))


def _located(job: Job) -> list[str | None]:
    """Each op's module, or nothing if no op has one. Tracy's log comes first, since LOC can come out unknown."""
    logged: dict[tuple[int | None, str], str] = {}
    for path in job.source.paths("op_messages")[:1]:
        logged.update(((int(op.call_count), op.op_code), own) for op, own in tracy_messages.locations(path))
    if not logged and not job.rows("SELECT location FROM _perf_rows WHERE location IS NOT NULL LIMIT 1"):
        return []
    launches = job.cursor.execute(_LOCATIONS).fetchall()
    keys = [(call_count, op_code) for _, call_count, op_code in launches if call_count is not None]
    if sum(key in logged for key in keys) < _MIN_LOGGED_SHARE * len(keys):
        logged = {}
    modules = [
        locations.module_of(logged.get((call_count, op_code), "")) or locations.module_of(location or "")
        for location, call_count, op_code in launches
    ]
    return modules if any(modules) else []


def _marked(runs: list[tuple[str | None, Place]]) -> Iterator[Found]:
    """The signposts' modules. Where they leave several layers in one piece, repetition tells those apart."""
    names = {path for path, _ in runs} - {None}
    layers: dict[str | None, set[int]] = {}
    for path, place in runs:
        if place.layer is not None:
            layers.setdefault(path, set()).add(place.layer)
    firsts = {path: min(own) for path, own in layers.items() if len(own) > 1 or not names}
    for path, place in runs:
        if path not in firsts:
            yield path, "signposts"
        elif path is None or len(names) == 1:
            # A section that is alone around all the layers is the model itself.
            yield place.module, "repetition"
        else:
            inner = (place if place.layer is None else place._replace(layer=place.layer - firsts[path])).module
            yield (f"{path}.{inner}", "repetition") if inner else (path, "signposts")
