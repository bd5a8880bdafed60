"""Pairs signposts into nested sections, and picks the window that reports show by default."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ttviz_core.engine.job import Job
from ttviz_core.perf.stretches import END_OF_TRACE, WHOLE_TRACE

_OPENING = "start|started|starting|begin|begins"
_CLOSING = "end|ended|ends|finish|finished|stop|stopped|done|complete|completed"
_SUFFIXED = re.compile(rf"(?:(.*?)[\s_:.-]+)?(?:({_OPENING})|({_CLOSING}))", re.IGNORECASE | re.DOTALL)
_CAMEL_CASE = re.compile(rf"(.*[a-z\d])(?:({_OPENING.title()})|({_CLOSING.title()}))", re.DOTALL)
_PREFIXED = re.compile(rf"(?:({_OPENING})|({_CLOSING}))[\s_:.-]+(?:of\s+)?(.*)", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"\d+")


class Signpost(NamedTuple):
    position: int
    name: str
    ops_before: int


@dataclass
class Section:
    section_id: int
    parent: "Section | None" = field(repr=False, compare=False)
    stem: str
    opener: Signpost
    is_plain: bool  # opened by a name that says neither start nor end
    closer: Signpost | None = None
    end: Signpost | None = None  # where it ends, closed or not
    path: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.path = [*(self.parent.path if self.parent else []), self.stem or self.opener.name]


def _parse(name: str) -> tuple[str, str]:
    """The stem of a signpost's name, and whether it is `opening`, `closing` or `plain`."""
    if match := _SUFFIXED.fullmatch(name) or _CAMEL_CASE.fullmatch(name):
        return match[1] or "", "opening" if match[2] else "closing"
    if match := _PREFIXED.fullmatch(name):
        return match[3], "opening" if match[1] else "closing"
    return name, "plain"


def _closed_by(stem: str, stack: list[Section]) -> int | None:
    """The innermost open section of that name; failing that, one whose name extends it or is extended by it."""
    wanted = stem.lower()
    names = [section.stem.lower() for section in stack]
    exact = [depth for depth, name in enumerate(names) if name == wanted]
    related = [depth for depth, name in enumerate(names) if _extends(name, wanted) or _extends(wanted, name)]
    return max(exact or related, default=None)


def _extends(longer: str, shorter: str) -> bool:
    return longer.startswith(shorter) and (not shorter or not longer[len(shorter) : len(shorter) + 1].isalnum())


def _beginnings(stem: str) -> set[str]:
    """The stem, and each part of it that ends where a word does."""
    return {stem, *(stem[:end] for end in range(1, len(stem)) if not stem[end].isalnum())}


class _Closers:
    """What the closing signposts of a trace can close."""

    def __init__(self, signposts: list[Signpost]) -> None:
        parsed = map(_parse, {signpost.name for signpost in signposts})
        self._stems = {stem.lower() for stem, role in parsed if role == "closing"}
        self._beginnings = {beginning for stem in self._stems for beginning in _beginnings(stem)}

    def __bool__(self) -> bool:
        return bool(self._stems)

    def name(self, stem: str) -> bool:
        return stem.lower() in self._stems

    def fit(self, stem: str) -> bool:
        return stem.lower() in self._beginnings or not self._stems.isdisjoint(_beginnings(stem.lower()))


def _ended_by(name: str, stack: list[Section], closers: _Closers) -> int | None:
    """The open section that a new one takes the place of. One that nothing will close ends at its next sibling."""
    unnumbered = _NUMBER.sub("0", name)
    for depth in reversed(range(len(stack))):
        section = stack[depth]
        if section.opener.name == name or (
            not closers.name(section.stem) and _NUMBER.sub("0", section.opener.name) == unnumbered
        ):
            return depth
    if not stack or closers.fit(stack[-1].stem):
        return None
    stem, role = _parse(name)
    is_unclosed_too = not closers or (role == "opening" and not closers.fit(stem))
    is_sibling = role == "plain" if stack[-1].is_plain else is_unclosed_too
    return len(stack) - 1 if is_sibling else None


def pair(signposts: list[Signpost]) -> tuple[list[Section], list[tuple[int, Section | None]]]:
    """The sections, and the innermost one after each signpost."""
    sections: list[Section] = []
    stretches: list[tuple[int, Section | None]] = []
    stack: list[Section] = []
    closers = _Closers(signposts)
    for signpost in signposts:
        stem, role = _parse(signpost.name)
        if role == "closing":
            depth = _closed_by(stem, stack)
            if depth is not None:
                stack[depth].closer = signpost
        else:
            depth = _ended_by(signpost.name, stack, closers)
        if depth is not None:
            for section in stack[depth:]:
                section.end = signpost
            del stack[depth:]
        if role != "closing":
            stack.append(Section(len(sections) + 1, stack[-1] if stack else None, stem, signpost, role == "plain"))
            sections.append(stack[-1])
        stretches.append((signpost.position, stack[-1] if stack else None))
    return sections, stretches


def default_window(signposts: list[Signpost], sections: list[Section], ops: int) -> tuple[int, int, str]:
    """The section that the last signpost closes; else what follows it; else the last stretch that holds ops."""
    if not signposts:
        return WHOLE_TRACE
    last = signposts[-1]
    for section in sections:
        if section.closer == last and last.ops_before > section.opener.ops_before:
            return section.opener.position + 1, last.position - 1, f"the section '{section.path[-1]}'"
    if ops > last.ops_before:
        return last.position + 1, END_OF_TRACE, f"the ops after the signpost '{last.name}'"
    for start, end in reversed(list(pairwise(signposts))):
        if end.ops_before > start.ops_before:
            return (
                start.position + 1,
                end.position - 1,
                f"the ops between the signposts '{start.name}' and '{end.name}'",
            )
    return 0, signposts[0].position - 1, f"the ops before the signpost '{signposts[0].name}'"


def find(job: Job) -> None:
    signposts: list[Signpost] = []
    ops = 0
    if job.rows("SELECT signposts FROM _perf_setup")[0]["signposts"]:
        found = job.cursor.execute(
            """SELECT position, op_code, count(*) FILTER (kind != 'signpost') OVER (ORDER BY position)
            FROM _merged_scores QUALIFY kind = 'signpost' ORDER BY position"""
        ).fetchall()
        signposts = [Signpost(*row) for row in found]
        ops = job.rows("SELECT count(*) AS ops FROM _merged_scores WHERE kind != 'signpost'")[0]["ops"]
    sections, stretches = pair(signposts)
    first, last, label = default_window(signposts, sections, ops)
    if job.rows("FROM _perf_setup WHERE table_form IS NOT NULL"):
        # Whoever made the table has chosen its window already.
        first, last, label = 0, END_OF_TRACE, "the whole table"
    job.write_rows("_perf_default_window", [{"first_position": first, "last_position": last, "label": label}])
    job.write_rows(
        "_perf_stretches",
        ({"first_position": position, "section_id": section and section.section_id} for position, section in stretches),
    )
    job.write_rows(
        "_perf_sections",
        (
            {
                "section_id": section.section_id,
                "parent_id": section.parent and section.parent.section_id,
                "depth": len(section.path) - 1,
                "name": section.path[-1],
                "path": section.path,
                "first_position": section.opener.position + 1,
                "last_position": section.end.position - 1 if section.end else END_OF_TRACE,
            }
            for section in sections
        ),
    )
