"""Follows a run through its source: which call each frame is in, and on which turn of its loops.

A stack names only lines. But a function's calls happen in a known order, so an operation that cannot come later in the
same function must belong to a loop's next turn, or to the caller's next call.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ttviz_core.structure.stacks.calls import Call
from ttviz_core.structure.stacks.sources import Site


@dataclass(frozen=True)
class Operation:
    name: str
    sites: tuple[Site, ...]
    inputs: Sequence[int] = ()
    outputs: Sequence[int] = ()


@dataclass(eq=False)
class LoopRun:
    """One run of a loop. `starts` and `end` are positions among the operations."""

    starts: list[int]
    end: int = 0

    @property
    def spans(self) -> list[range]:
        return [range(*ends) for ends in zip(self.starts, [*self.starts[1:], self.end], strict=True)]


Turns = dict[ast.AST, tuple[LoopRun, int]]


@dataclass(eq=False)
class Visit:
    """One evaluation of one call.

    `fellows` are all the visits of this run of its function, and `inner` those of the function that it called.
    """

    site: Site
    call: Call | None
    parent: "Visit | None" = field(repr=False)
    turns: Turns
    start: int
    end: int = 0
    fellows: list["Visit"] = field(default_factory=list, repr=False)
    inner: list["Visit"] = field(default_factory=list, repr=False)
    operations: set[str] = field(default_factory=set)

    def outwards(self) -> Iterator["Visit"]:
        visit: Visit | None = self
        while visit:
            yield visit
            visit = visit.parent


def replay(operations: Sequence[Operation]) -> list[Visit | None]:
    """The innermost visit of each operation, or None for one with no frame of the user's."""
    stack: list[Visit] = []
    closed: set[Call] = set()
    innermost: list[Visit | None] = []
    for position, operation in enumerate(operations):
        if not operation.sites:
            innermost.append(None)
            continue
        stack = _advance(stack, operation, position, closed)
        for site in operation.sites[len(stack) :]:
            visit = _enter(site, site.calls[0] if site.calls else None, stack[-1] if stack else None, {}, position)
            stack.append(_among(stack[-1].inner if stack else [], visit))
        for visit in stack:
            visit.end = position + 1
            for run, _ in visit.turns.values():
                run.end = position + 1
        stack[-1].operations.add(operation.name)
        innermost.append(stack[-1])
    return innermost


def looks_looped(site: Site, call: Call) -> bool:
    """For a line without its source: whether it reads like `x = block(x)` or `self.layers[i](x)`."""
    if site.scope.is_whole or not isinstance(call.node, ast.Call) or call.place.loops:
        return False
    if None in call.callee or None in call.use.home:
        return True
    if call.callee[:1] == ("self",) or call.callee[1:] not in ((), ("forward",)):
        return False
    arguments = {ast.unparse(argument) for argument in call.node.args}
    return site.frame.function in ("forward", "__call__") or not arguments.isdisjoint(call.variables)


def _advance(stack: list[Visit], operation: Operation, position: int, closed: set[Call]) -> list[Visit]:
    """The visits that go on, ending with the one that has moved. The innermost function that can move does."""
    sites = operation.sites
    depth = 0
    while depth < min(len(stack), len(sites)) - 1 and stack[depth].site.frame == sites[depth].frame:
        depth += 1
    for level in range(min(depth, len(stack) - 1), -1, -1):
        last, site = stack[level], sites[level]
        if not _same_function(last.site, site):
            continue
        is_leaf = level == len(sites) - 1
        if is_leaf and not last.inner and _same_call(last, site, operation.name):
            return stack[: level + 1]
        if move := _move(last, site, position, closed, may_guess=not is_leaf):
            return [*stack[:level], _among(last.fellows, _enter(site, move[0], last.parent, move[1], position))]
    return []


def _same_function(one: Site, other: Site) -> bool:
    if one.scope.is_whole and other.scope.is_whole:
        return one.scope is other.scope
    return (one.frame.file, one.frame.function) == (other.frame.file, other.frame.function)


def _same_call(last: Visit, site: Site, name: str) -> bool:
    """One call may record several operations, of which only one has its name."""
    if last.site.frame != site.frame or site.is_sure:
        return False
    return last.site.is_sure or name not in last.operations


def _move(
    last: Visit, site: Site, position: int, closed: set[Call], may_guess: bool
) -> tuple[Call | None, Turns] | None:
    """The call that the same function goes on to, with the turns that it keeps, or None if it must have ended."""
    for call in site.calls or (None,):
        if _follows(last, site, call):
            return call, last.turns
    if not site.calls:
        return None
    call = site.calls[0]
    shared = [loop for loop in call.place.loops if loop in last.turns]
    while shared and last.turns[shared[-1]][1] + 1 == site.scope.loop_lengths.get(shared[-1]):
        shared.pop()
    if shared:
        run, turn = last.turns[shared[-1]]
        run.starts.append(position)
        return call, {loop: last.turns[loop] for loop in shared} | {shared[-1]: (run, turn + 1)}
    if site.scope.is_whole or last.site.frame.text.startswith("return"):
        return None
    if may_guess and looks_looped(site, call):
        # A call that follows itself is the whole of its loop, so to come back to it from further on is a new pass.
        if last.site.frame == site.frame:
            closed.add(call)
        return (call, {}) if last.site.frame == site.frame or call not in closed else None
    # Called anew, the function would start at its first line. So this is a loop that the stack does not show.
    return (call, {}) if site.frame.line > last.fellows[0].site.frame.line else None


def _follows(last: Visit, site: Site, call: Call | None) -> bool:
    """Whether this call can come after the last with no jump back."""
    before, frame = last.site.frame, site.frame
    if before == frame and last.site.is_sure != site.is_sure:
        return site.is_sure != bool(last.inner) or bool(call and last.call and call.order > last.call.order)
    if call and last.call and call.place.scope is last.call.place.scope:
        arms = dict(last.call.place.branches)
        is_reachable = all(arms.get(choice, arm) == arm for choice, arm in call.place.branches)
        return is_reachable and call.order > last.call.order
    if frame.line > before.line:
        return not before.text.startswith("return")
    # The arguments of a call that spans lines are evaluated before it, though they stand below it.
    is_open = frame.text.count("(") > frame.text.count(")")
    return is_open and frame.line < before.line and before.text.endswith(",")


def _enter(site: Site, call: Call | None, parent: Visit | None, kept: Turns, position: int) -> Visit:
    turns = {loop: kept.get(loop) or (LoopRun([position]), 0) for loop in (call.place.loops if call else ())}
    return Visit(site, call, parent, turns, position)


def _among(fellows: list[Visit], visit: Visit) -> Visit:
    fellows.append(visit)
    visit.fellows = fellows
    return visit
