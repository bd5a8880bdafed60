"""The part of a trace that a user has chosen to be judged, in place of the pass that would be found."""

from collections.abc import Sequence

import orjson

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.window import Window
from ttviz_core.engine.job import Job
from ttviz_core.perf import stretches
from ttviz_core.perf.stretches import SIGNPOSTS, WHOLE_TRACE, Stretch

_ENDS = """
    SELECT min(launch_position) AS first, max(launch_position) AS last, min(id) AS first_id, max(id) AS last_id
    FROM _merged_scores
    WHERE kind != 'signpost' AND launch_position BETWEEN $first AND $last AND id BETWEEN $first_id AND $last_id"""


def as_pass(job: Job, iterations: Sequence[Row]) -> Row | None:
    """The one row of `_perf_passes`, if the options choose a window. One that is not there is refused."""
    (options,) = job.rows("SELECT chosen_window FROM _options")
    if options["chosen_window"] is None:
        return None
    window = Window(**orjson.loads(options["chosen_window"]))
    stretch = _stretch(job, window, iterations)
    (ends,) = job.rows(_ENDS, first=stretch.first_position, last=stretch.last_position, **stretches.id_range(window))
    has_ids = window.first_id is not None or window.last_id is not None
    if ends["first"] is None:
        which = "with these IDs " if has_ids else ""
        raise ReportError(f"{job.source.name} has no op {which}in {stretch.label}. Choose another window.")
    if has_ids:
        stretch = Stretch(ends["first"], ends["last"], f"the ops with IDs {ends['first_id']} to {ends['last_id']}")
    return stretch._asdict() | {"pass_number": 1, "is_judged": True}


def _stretch(job: Job, window: Window, iterations: Sequence[Row]) -> Stretch:
    if window.whole:
        return WHOLE_TRACE
    if window.section_id is not None:
        sections = job.rows("FROM _perf_sections ORDER BY section_id")
        return stretches.of_section(_numbered(job, sections, window.section_id, "section"))
    if window.iteration is not None:
        return stretches.of_iteration(_numbered(job, iterations, window.iteration, "iteration"))
    signposts = job.rows(SIGNPOSTS)
    doubts: list[Doubt] = []
    stretch = stretches.between_signposts(signposts, window, doubts)
    if doubts:
        names = units.listing(list(dict.fromkeys(signpost["name"] for signpost in signposts))) or "none"
        raise ReportError(f"{job.source.name}: {doubts[0].title.lower()}. Choose from its signposts: {names}.")
    return stretch or Stretch(**job.rows("FROM _perf_default_window")[0])


def _numbered(job: Job, rows: Sequence[Row], number: int, noun: str) -> Row:
    if not 1 <= number <= len(rows):
        raise ReportError(f"{job.source.name} has no {noun} {number}. The view perf_{noun}s lists those it has.")
    return rows[number - 1]
