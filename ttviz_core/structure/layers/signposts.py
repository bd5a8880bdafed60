"""Turns the nested sections of a trace into modules."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from typing import NamedTuple

from ttviz_core.structure.layers.locations import indexed

# A name made of these words alone says when the model ran, and nothing about its parts.
_PHASE = re.compile(
    r"(?:start|begin|stop|warm|up|cold|compil(?:e|ation)|iter(?:ation)?|step|run|pass|loop|epoch|token|trace|capture"
    r"|replay|execute|inference|measured?|perf(?:ormance)?|profil(?:e|ing)|bench(?:mark)?|test|signpost|[\W\d_])*",
    re.IGNORECASE,
)


class Section(NamedTuple):
    section_id: int
    parent_id: int | None
    name: str
    first_position: int
    last_position: int


def modules(sections: list[Section], passes: list[tuple[int, int]]) -> dict[int, str | None]:
    """The module of each section. `passes` are the first and last positions of repeated passes, in order.

    Sections of one name in one place are numbered, within each pass.
    """
    starts = [first for first, _ in passes]

    def is_module(section: Section) -> bool:
        following = bisect_left(starts, section.first_position)
        holds_a_pass = following < len(passes) and passes[following][1] <= section.last_position
        return not holds_a_pass and not _PHASE.fullmatch(section.name)

    def key(section: Section) -> tuple[int | None, int, str]:
        return section.parent_id, bisect_right(starts, section.last_position), section.name

    totals = Counter(map(key, sections))
    seen: Counter[tuple[int | None, int, str]] = Counter()
    paths: dict[int, str | None] = {}
    for section in sections:
        path = None if section.parent_id is None else paths[section.parent_id]
        if is_module(section):
            segment = indexed(section.name).replace(".", "_")
            if totals[key(section)] > 1:
                segment += f"[{seen[key(section)]}]"
                seen[key(section)] += 1
            path = f"{path}.{segment}" if path else segment
        paths[section.section_id] = path
    return paths
