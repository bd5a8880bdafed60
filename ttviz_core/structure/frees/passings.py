"""Follows a run past the lines that could be added: when each would run, and what its variable would hold then."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Reversible, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

from ttviz_core.structure.frees.points import Point, Points, freed_by
from ttviz_core.structure.frees.sharing import Judge
from ttviz_core.structure.stacks.calls import Scope
from ttviz_core.structure.stacks.replay import Visit
from ttviz_core.structure.stacks.sources import Sources
from ttviz_core.structure.stacks.tensor_names import Owner

# An operation's position, and the slot of one of its outputs.
Output = tuple[int, int]

_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
# Only a tensor that was made shortly before a free is likely to lie next to its hole.
_MOST_MOVED = 6


@dataclass(frozen=True)
class Passing:
    """`after` is the position of the last operation before the line. It is None if the capture ends first."""

    outputs: list[Output]
    after: int | None
    is_one_tensor: bool


class Passings:
    """`by_point` has every time that the run comes to each point, and `functions` the function of each."""

    def __init__(self, sources: Sources, innermost: Sequence[Visit | None], owners: dict[Output, Owner]) -> None:
        self._sources = sources
        self._owned: dict[Visit, list[tuple[str, Output]]] = defaultdict(list)
        for output, owner in owners.items():
            self._owned[owner.visit].append((owner.variable or "", output))
        visits = dict.fromkeys(visit for last in innermost if last for visit in last.outwards())
        self._judge = Judge(sources, visits)
        self._points: dict[Scope, Points | None] = {}
        self._moves: dict[tuple[ast.stmt, str], Point | None] = {}
        self.by_point: dict[Point, list[Passing]] = defaultdict(list)
        self.functions: dict[Point, tuple[Scope, Points]] = {}
        unfinished = set(innermost[-1].outwards()) if innermost and innermost[-1] else set()
        for visit in visits:
            if visit is visit.fellows[0] and (points := self._points_of(visit.site.scope)):
                self._follow(visit.fellows, points, is_unfinished=visit.fellows[-1] in unfinished)
        self._keep_the_inner()

    def _points_of(self, scope: Scope) -> Points | None:
        if scope not in self._points:
            self._points[scope] = None
            if scope.node and not _INSTALLED.search(path := self._sources.path(scope)):
                lines = self._sources.lines(scope)
                is_global = isinstance(scope.node, ast.Module) and self._sources.is_imported(PurePosixPath(path).stem)
                # Python also ends a line at a lone carriage return, and `patch` does not.
                if not is_global and not any("\r" in line[:-1] for line in lines):
                    self._points[scope] = Points(self._judge, scope, lines)
        return self._points[scope]

    def _follow(self, fellows: list[Visit], points: Points, *, is_unfinished: bool) -> None:
        scope = fellows[0].site.scope
        held: dict[str, list[tuple[str, Output]]] = {}

        def note(point: Point, after: int | None) -> None:
            named = held.get(point.variable, [])
            is_one_tensor = [name for name, _ in named] == [point.variable]
            self.by_point[point].append(Passing([output for _, output in named], after, is_one_tensor))
            self.functions[point] = scope, points

        for visit, following in zip(fellows, [*fellows[1:], None], strict=True):
            for name in visit.call.variables if visit.call else ():
                held.pop(name, None)
            for name, output in self._owned.get(visit, ()):
                held.setdefault(name.partition("[")[0], []).append((name, output))
            passed = list(_between(points, visit, following))
            if is_unfinished and following is None:
                passed = [point for point in passed if _is_done(visit) and _is_its_own(point, visit)]
            for point in (*passed, *self._moves_at(visit, points, held)):
                note(point, visit.end - 1)
        if is_unfinished:
            for point in points.frees:
                if fellows[-1].site.frame.line <= _line_of(point) < points.last_line:
                    note(point, None)

    def _moves_at(self, visit: Visit, points: Points, held: Reversible[str]) -> Iterator[Point]:
        statement = visit.call.place.statement if visit.call else None
        if isinstance(statement, ast.stmt) and freed_by(statement):
            for variable in filter(str.isidentifier, islice(reversed(held), _MOST_MOVED)):
                if (statement, variable) not in self._moves:
                    self._moves[statement, variable] = points.move(statement, variable)
                if point := self._moves[statement, variable]:
                    yield point

    def _keep_the_inner(self) -> None:
        """A variable that can go inside a branch must not go a second time after it."""
        spans = defaultdict(list)
        for point, (scope, _) in self.functions.items():
            if point.kind != "move":
                spans[scope, point.variable].append(point)
        for alike in spans.values():
            for outer in alike:
                inside = range(outer.statement.lineno + 1, _last_line(outer.statement) + 1)
                if any(inner.statement.lineno in inside for inner in alike):
                    del self.by_point[outer]


def _between(points: Points, visit: Visit, following: Visit | None) -> Iterator[Point]:
    """The frees that lie between two calls of a function, in a block that the first is in."""
    if visit.call and isinstance(visit.call.place.statement, ast.Return):
        return
    line = visit.site.frame.line
    is_onward = following is not None and following.site.frame.line >= line and following.turns == visit.turns
    start = bisect_left(points.frees, line, key=_line_of)
    end = bisect_left(points.frees, following.site.frame.line, key=_line_of) if following and is_onward else None
    for point in points.frees[start:end]:
        if points.flow.block_of[point.statement][0].lineno <= line and _is_passed(point, visit, following):
            yield point


def _is_done(visit: Visit) -> bool:
    """Whether its statement can have no further operation. A report may lack the one that failed."""
    if not visit.call or getattr(visit.call.place.statement, "value", None) is not visit.call.node:
        return False
    last = visit.inner[-1] if visit.inner else None
    return last is None or bool(last.call and last.call.use.is_returned and _is_done(last))


def _is_its_own(point: Point, visit: Visit) -> bool:
    return visit.call is not None and point.statement is visit.call.place.statement


def _line_of(point: Point) -> int:
    return _last_line(point.statement)


def _is_passed(point: Point, visit: Visit, following: Visit | None) -> bool:
    """Whether the point lies between a call at or above it and the function's next."""
    if following is None or following.site.frame.line > _last_line(point.statement):
        return True
    around = (loop for loop in visit.turns if isinstance(loop, ast.stmt) and loop.lineno < point.statement.lineno)
    return any(
        visit.turns[loop] != following.turns.get(loop)
        for loop in around
        if _last_line(loop) >= _last_line(point.statement)
    )


def _last_line(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno
