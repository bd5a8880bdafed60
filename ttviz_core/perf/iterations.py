"""Finds the repeated passes of a trace: from replays, from signposts, or from the op sequence itself."""

from ttviz_core.basics.repetition import Repeat, repeats_at
from ttviz_core.engine.job import Job

NEEDS = ("_perf_rows", "_merged_scores", "_perf_sections", "_perf_sequence")

# Fewer ops than this are a repeated op, as in a sweep, rather than a pass over a model.
_MIN_PASS_OPS = 3
_MIN_COVERED_SHARE = 0.6
_MAX_PERIODS_TRIED = 2000

_REPLAYS = """
    SELECT min(position), max(position)
    FROM _merged_scores JOIN _perf_rows ON file_row_number = id - 2
    WHERE trace_id IS NOT NULL GROUP BY trace_id, replay_id ORDER BY 1"""

# Outermost sections of one name, apart from a trailing number.
_SECTIONS = r"""
    WITH named AS (
        SELECT *, regexp_replace(name, '[\s_-]*\d+$', '') AS stem FROM _perf_sections
        WHERE depth = 0 AND NOT regexp_matches(name, '(?i)(layer|block|stage)[\s_-]*\d+$')
    )
    SELECT first_position, last_position FROM named
    WHERE stem = (SELECT stem FROM named GROUP BY stem HAVING count(*) > 1 ORDER BY count(*) DESC, stem LIMIT 1)
    ORDER BY 1"""


def find(job: Job) -> None:
    found_by, spans = "trace replay", job.cursor.execute(_REPLAYS).fetchall()
    if len(spans) < 2:
        found_by, spans = "signposts", job.cursor.execute(_SECTIONS).fetchall()
    if len(spans) < 2:
        ((positions, kinds),) = job.cursor.execute(
            """SELECT list(position ORDER BY position), string_agg(chr(kind::INT), '' ORDER BY position)
            FROM (SELECT position, 65536 + dense_rank() OVER (ORDER BY op_code, shape) % 1000000 AS kind
                FROM _perf_sequence)"""
        ).fetchall()
        found_by, spans = "repetition", [(positions[start], positions[end - 1]) for start, end in repeats(kinds or "")]
    job.write_rows(
        "_perf_iterations",
        (
            {"iteration": number, "first_position": first, "last_position": last, "found_by": found_by}
            for number, (first, last) in enumerate(spans, 1)
        ),
    )


def repeats(ops: str) -> list[tuple[int, int]]:
    """Index ranges of the passes in a sequence with one character per op.

    Passes reach the start or the end of a trace. Layers repeat too, but lie between other ops.
    """
    from_start = _repeating_prefix(ops)
    from_end = _repeating_prefix(ops[::-1])
    best = max(from_start, from_end, key=lambda repeat: repeat.whole_length)
    if best.length < _MIN_COVERED_SHARE * len(ops) or best.period < _MIN_PASS_OPS:
        return []
    start = 0 if best == from_start else len(ops) - best.whole_length
    return [(first, first + best.period) for first in range(start, start + best.whole_length, best.period)]


def _repeating_prefix(ops: str) -> Repeat:
    """The longest prefix that holds two or more whole periods."""
    found = repeats_at(ops, 0, len(ops), opening=_MIN_PASS_OPS, shortest=1, tries=_MAX_PERIODS_TRIED)
    return max(found, key=lambda repeat: repeat.length, default=Repeat(1, 0))
