"""Every path through one function, whether it ran or not: what may be read later, and where a value may come from."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

Function = ast.FunctionDef | ast.Module

_RUNS_LATER = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.GeneratorExp)
_READS_ANY_VARIABLE = ("locals", "globals", "vars", "eval", "exec")
_SWALLOWS_ERRORS = ("suppress", "raises")


@dataclass(eq=False)
class Node:
    """A simple statement, the head of a compound one, or just a place. It reads before it binds."""

    previous: list["Node"]
    statement: ast.stmt | None = None
    reads: dict[str, list[ast.Name]] = field(default_factory=dict)
    binds: set[str] = field(default_factory=set)


class Flow:
    """`at` has the node of each statement, and `after` the place that follows it, unless it always jumps away.

    `pinned` are the variables whose use the paths do not show, such as those that an inner function captures.
    """

    def __init__(self, function: Function) -> None:
        self.entry = Node([])
        self.at: dict[ast.stmt, Node] = {}
        self.after: dict[ast.stmt, Node] = {}
        self.block_of: dict[ast.stmt, list[ast.stmt]] = {}
        self.parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
        self.parameters = _parameters(function)
        self.variables = set(self.parameters)
        self.pinned: set[str] = set()
        self.is_opaque = False
        self.readers: dict[str, list[Node]] = defaultdict(list)
        self._nodes: list[Node] = []
        self._loops: list[tuple[Node, list[Node]]] = []  # the top of each, and its breaks
        self._live: dict[str, set[Node]] = {}
        self.can_run_off_its_end = bool(self._block(function.body, [self.entry]))

    def is_needed(self, variable: str, place: Node) -> bool:
        """Whether any path from here reads the variable before it is assigned anew."""
        if self.is_opaque or variable in self.pinned:
            return True
        if variable not in self._live:
            self._live[variable] = self._back(self.readers[variable], variable)[1]
        return place in self._live[variable]

    def history(self, variable: str, place: Node) -> tuple[set[Node], list[ast.Name]]:
        """The nodes that may have given the variable its value here, and every read on the way from them."""
        origins, between = self._back([place], variable)
        return origins, [read for node in between for read in node.reads.get(variable, ())]

    def _back(self, starts: Sequence[Node], variable: str) -> tuple[set[Node], set[Node]]:
        origins: set[Node] = set()
        between: set[Node] = set()
        waiting = [node for start in starts for node in start.previous]
        while waiting:
            node = waiting.pop()
            if variable in node.binds or node is self.entry:
                origins.add(node)
            elif node not in between:
                between.add(node)
                waiting += node.previous
        return origins, between

    def _block(self, block: list[ast.stmt], ends: list[Node]) -> list[Node]:
        for statement in block:
            self.block_of[statement] = block
            if ends := self._statement(statement, ends):
                self.after[statement] = self._node(ends)
                ends = [self.after[statement]]
        return ends

    def _statement(self, statement: ast.stmt, ends: list[Node]) -> list[Node]:
        match statement:
            case ast.If():
                head = self._node(ends, statement, statement.test)
                return [*self._block(statement.body, [head]), *self._block(statement.orelse, [head])]
            case ast.For():
                top = self._node([self._node(ends, statement, statement.iter)])
                return self._loop(statement, top, self._node([top], None, statement.target))
            case ast.While():
                top = self._node(ends, statement, statement.test)
                return self._loop(statement, top, top)
            case ast.With():
                first = len(self._nodes)
                ends = self._block(statement.body, [self._node(ends, statement, *statement.items)])
                names = (ast.unparse(item.context_expr) for item in statement.items)
                return self._nodes[first:] if any(word in name for name in names for word in _SWALLOWS_ERRORS) else ends
            case ast.Try() | ast.TryStar():
                return self._try(statement, ends)
            case ast.Match():
                head = self._node(ends, statement, statement.subject)
                for case in statement.cases:
                    self._pin(case.pattern, *filter(None, [case.guard]))
                return [head, *(end for case in statement.cases for end in self._block(case.body, [head]))]
        node = self._node(ends, statement, statement)
        if isinstance(statement, ast.Break) and self._loops:
            self._loops[-1][1].append(node)
        elif isinstance(statement, ast.Continue) and self._loops:
            self._loops[-1][0].previous.append(node)
        return [] if isinstance(statement, ast.Return | ast.Raise | ast.Break | ast.Continue) else [node]

    def _loop(self, loop: ast.For | ast.While, top: Node, start: Node) -> list[Node]:
        breaks: list[Node] = []
        self._loops.append((top, breaks))
        top.previous += self._block(loop.body, [start])
        self._loops.pop()
        return [*self._block(loop.orelse, [top]), *breaks]

    def _try(self, statement: ast.Try | ast.TryStar, ends: list[Node]) -> list[Node]:
        self._pin(*statement.handlers, *statement.finalbody)
        first = len(self._nodes)
        ends = self._block(statement.body, [self._node(ends, statement)])
        anywhere = self._nodes[first:]
        ends = self._block(statement.orelse, ends)
        for handler in statement.handlers:
            ends = [*ends, *self._block(handler.body, anywhere)]
        return self._block(statement.finalbody, ends)

    def _node(self, previous: list[Node], statement: ast.stmt | None = None, *parts: ast.AST) -> Node:
        node = Node(list(previous), statement)
        self._nodes.append(node)
        if statement:
            self.at[statement] = node
        for part in parts:
            self._note(part, node)
        self.variables |= node.binds
        for variable in node.reads:
            self.readers[variable].append(node)
        return node

    def _note(self, part: ast.AST, node: Node) -> None:
        match part:
            case _ if isinstance(part, _RUNS_LATER):
                self.pinned |= {*_captured(part), getattr(part, "name", "")}
                return
            case ast.Name(id=name, ctx=context):
                if not isinstance(context, ast.Store) or isinstance(self.parents[part], ast.AugAssign):
                    node.reads.setdefault(name, []).append(part)
                if not isinstance(context, ast.Load):
                    node.binds.add(name)
            case ast.comprehension(target=target) | ast.NamedExpr(target=target):
                self._pin(target)
            case ast.AnnAssign(value=None) | ast.Global() | ast.Nonlocal() | ast.alias():
                self._pin(part)
            case ast.Yield() | ast.YieldFrom():
                self.is_opaque = True
            case ast.Call(func=ast.Name(id=name)) if name in _READS_ANY_VARIABLE:
                self.is_opaque = True
        for child in ast.iter_child_nodes(part):
            self._note(child, node)

    def _pin(self, *parts: ast.AST) -> None:
        self.pinned.update(name for part in parts for name in _mentioned(part))


def _mentioned(part: ast.AST) -> Iterator[str]:
    for node in ast.walk(part):
        match node:
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                yield from names
            case ast.alias(name=name, asname=other):
                yield other or name.partition(".")[0]
            case ast.Name(id=name) | ast.ExceptHandler(name=str(name)) | ast.MatchMapping(rest=str(name)):
                yield name
            case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                yield name


def _captured(node: ast.AST) -> set[str]:
    """The names that code mentions, less those that are the variables of a function within it."""
    if isinstance(node, ast.Name | ast.Global | ast.Nonlocal):
        return set(_mentioned(node))
    if not isinstance(node, ast.FunctionDef):
        return {name for child in ast.iter_child_nodes(node) for name in _captured(child)}
    assigned = {
        target.id
        for statement in node.body
        if isinstance(statement, ast.Assign)
        for target in statement.targets
        if isinstance(target, ast.Name)
    }
    declared = {name for one in ast.walk(node) if isinstance(one, ast.Global | ast.Nonlocal) for name in one.names}
    inside = {name for statement in node.body for name in _captured(statement)}
    outside = {name for part in (node.args, *node.decorator_list) for name in _captured(part)}
    return (inside - assigned - set(_parameters(node))) | declared | outside


def _parameters(function: Function) -> list[str]:
    if isinstance(function, ast.Module):
        return []
    given = function.args
    return [one.arg for one in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg) if one]
