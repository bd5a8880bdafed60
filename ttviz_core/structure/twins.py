"""Carries the link between two reports from the linked pass to the trace's other passes."""

import functools
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from ttviz_core.basics import cycles, repetition
from ttviz_core.basics.align import Item, align
from ttviz_core.engine.job import Job


def write(job: Job) -> None:
    rows = job.rows("SELECT position, op_code, shape FROM _perf_sequence ORDER BY position")
    positions = [row["position"] for row in rows]

    def indices(first: int, last: int) -> range:
        return range(bisect_left(positions, first), bisect_right(positions, last))

    ends = job.cursor.execute("SELECT min(launch_position), max(launch_position) FROM _links HAVING count(*) > 0")
    linked = [indices(*row) for row in ends.fetchall()]
    bounds = job.cursor.execute("SELECT first_position, last_position FROM _perf_passes").fetchall()
    items = [Item(row["op_code"], row["shape"]) for row in rows]
    twins = find(items, linked[0], [indices(*row) for row in bounds]) if linked else {}
    job.write_rows(
        "_link_twins",
        ({"launch_position": positions[own], "linked_position": positions[twin]} for own, twin in twins.items()),
    )


def find(items: list[Item], linked: range, passes: list[range]) -> dict[int, int]:
    """For each op that has one, the op of the linked stretch that does the same work."""
    twins: dict[int, int] = {}
    for start in _copies(repetition.as_text(items), linked):
        twins.update(enumerate(linked, start))
    model = items[linked.start : linked.stop]
    aligned = functools.cache(lambda own: [(i, j) for i, j in align(model, list(own)) if model[i].name == own[j].name])
    for part in passes:
        if twins.keys().isdisjoint(part):
            pairs = aligned(tuple(items[part.start : part.stop]))
            if len(pairs) >= (1 - 2 * cycles.TOLERANCE) * len(linked):
                twins.update((part[j], linked[i]) for i, j in pairs)
    return twins


def _copies(text: str, linked: range) -> Iterator[int]:
    """Where the linked stretch and its exact copies start, searching outwards from it."""
    block, start = text[linked.start : linked.stop], linked.start
    while start >= 0:
        yield start
        start = text.rfind(block, 0, start)
    start = linked.start
    while (start := text.find(block, start + len(block))) >= 0:
        yield start
