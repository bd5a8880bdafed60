"""Settles which passes a trace has, and which one of them speaks for it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from statistics import median_low

from ttviz_core.basics import repetition
from ttviz_core.basics.answer import Row
from ttviz_core.engine.job import Job
from ttviz_core.perf import chosen_window, pass_search
from ttviz_core.perf.pass_search import Marked, PassOps, Repeats
from ttviz_core.perf.stretches import END_OF_TRACE, WHOLE_TRACE

_OPS = """
    SELECT position, s.case_id, device_time_us, trace_id, replay_id, loop_number
    FROM _merged_scores s JOIN _perf_rows ON file_row_number = id - 2
    WHERE kind = 'device' AND NOT is_one_time ORDER BY position"""
_CASES = "SELECT case_id, hash(op_code, tensors), op_code FROM _perf_cases"
_SECTIONS = "SELECT name, first_position, last_position FROM _perf_sections WHERE depth = 0 ORDER BY section_id"
_HOST_OPS = "SELECT position FROM _merged_scores WHERE kind = 'host' ORDER BY position"


def write(job: Job) -> None:
    ops = _read(job)
    sections = [Marked(*row) for row in job.cursor.execute(_SECTIONS).fetchall()]
    (window,) = job.rows("FROM _perf_default_window")
    if pass_search.are_layers(ops, sections):
        window = WHOLE_TRACE._asdict()
    marked = ops.within(window["first_position"], window["last_position"])
    repeats = _repeats(ops, sections, marked)
    if repeats:
        host_ops = [position for (position,) in job.cursor.execute(_HOST_OPS).fetchall()]
        passes = list(_pass_rows(ops, repeats, sections, host_ops))
    else:
        # Without signposts to say otherwise, host ops before the first device op prepare the weights.
        start = ops.positions[0] if ops and not window["first_position"] else window["first_position"]
        passes = [window | {"first_position": start, "pass_number": 1, "is_judged": True}]
    iterations = list(_iterations(passes, sections))
    chosen = chosen_window.as_pass(job, iterations)
    job.write_rows("_perf_passes", [chosen] if chosen else passes)
    job.write_rows("_perf_iterations", iterations)


def _read(job: Job) -> PassOps:
    positions, case_ids, times_us, trace_ids, replay_ids, loops = job.columns(_OPS)
    known, known_looks, codes = job.columns(_CASES)
    letters = repetition.as_text(known_looks)
    look_of = dict(zip(known, letters, strict=True))
    return PassOps(
        positions=positions,
        cases=repetition.as_text(case_ids),
        looks="".join(map(look_of.__getitem__, case_ids)),
        codes=dict(zip(letters, codes, strict=True)),
        times_us=times_us,
        replays=list(zip(trace_ids, replay_ids, strict=True)),
        loops=loops,
    )


def _repeats(ops: PassOps, sections: list[Marked], marked: range) -> Repeats | None:
    """The passes that the default window is about. `marked` is its ops."""
    for stated in (pass_search.by_replay(ops), pass_search.by_loop(ops), pass_search.by_signpost(ops, sections)):
        if stated and _overlapping(stated.passes, marked):
            return stated
    found = pass_search.by_repetition(ops, range(len(ops)))
    if len(marked) == len(ops):
        return found and _layers_joined(found, sections)
    if found is None or 2 * sum(map(len, _overlapping(found.passes, marked))) < len(marked):
        return pass_search.by_repetition(ops, marked)
    inside = len(_overlapping(found.passes, marked))
    # Where the warm-up repeats the block as often as the marked part does, the block is a layer.
    is_warmed_up_alike = 1 < inside < len(found.passes) and len(found.passes) % inside == 0
    if is_warmed_up_alike and not pass_search.is_whole_model(ops, found.passes[0]):
        return None
    return found


def _layers_joined(found: Repeats, sections: list[Marked]) -> Repeats | None:
    """Where each repeat is a numbered layer, a pass ends when the numbers start again."""
    layers = [section.name for section in sections if pass_search.is_layer(section)]
    if len(layers) != len(found.passes):
        return found
    size = len(set(layers))
    firsts, lasts = found.passes[::size], found.passes[size - 1 :: size]
    passes = [range(first.start, last.stop) for first, last in zip(firsts, lasts, strict=False)]
    return Repeats(found.found_by, passes) if len(passes) > 1 else None


def _overlapping(parts: list[range], marked: range) -> list[range]:
    return [part for part in parts if part.start < marked.stop and marked.start < part.stop]


def _pass_rows(ops: PassOps, repeats: Repeats, sections: list[Marked], host_ops: list[int]) -> Iterator[Row]:
    judged = _typical(ops, repeats.passes)
    may_be_layers = repeats.found_by == "repetition" and not sections and not pass_search.is_whole_model(ops, judged)
    ends = [(ops.positions[part.start], ops.positions[part.stop - 1]) for part in repeats.passes]
    if repeats.found_by == "signposts":
        same = pass_search.sections_of_one_name(sections)
        starts = [section.first_position for section in same]
        ends = [same[bisect_right(starts, first) - 1][1:] for first, _ in ends]
    else:
        ends = _with_host_ops(ends, host_ops)
    for number, (part, (first, last)) in enumerate(zip(repeats.passes, ends, strict=True), 1):
        yield {
            "pass_number": number,
            "first_position": first,
            "last_position": last,
            "found_by": repeats.found_by,
            "is_judged": part == judged,
            "may_be_layers": may_be_layers,
            "label": f"pass {number} of {len(ends)}" if len(ends) > 1 else "the one trace replay",
        }


def _with_host_ops(ends: list[tuple[int, int]], host_ops: list[int]) -> list[tuple[int, int]]:
    """Host ops that follow each pass but the last recur with it. Each pass takes as many as the others have."""
    following = [
        host_ops[bisect_right(host_ops, last) : bisect_left(host_ops, start)]
        for (_, last), (start, _) in zip(ends, [*ends[1:], (END_OF_TRACE, 0)], strict=True)
    ]
    usual = min(map(len, following[:-1]), default=0)
    return [(first, max([last, *own[:usual]])) for (first, last), own in zip(ends, following, strict=True)]


def _typical(ops: PassOps, passes: list[range]) -> range:
    """The pass nearest to the median time, among the most fully timed. The first may be a warm-up, so it comes last."""
    fewest = min(map(ops.untimed, passes))
    whole = [part for part in passes if ops.untimed(part) == fewest]
    times = {part: ops.time_of(part) for part in whole}
    usual = median_low(times.values())
    return min(reversed(whole), key=lambda part: (part == passes[0], abs(times[part] - usual)))


def _iterations(passes: list[Row], sections: list[Marked]) -> Iterator[Row]:
    """Sections of one name can be chosen by number even where each runs other shapes."""
    if len(passes) < 2:
        passes = [own._asdict() | {"found_by": "signposts"} for own in pass_search.sections_of_one_name(sections)]
    return (own | {"iteration": number} for number, own in enumerate(passes, 1))
