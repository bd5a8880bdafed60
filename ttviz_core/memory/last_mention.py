"""Reads a Python function for the statement after which it no longer needs one of its variables."""

import ast
import functools
from dataclasses import dataclass
from typing import Literal

from ttviz_core.basics import python_source

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BORROWERS = (ast.Call, ast.Attribute, ast.BinOp, ast.Subscript)
_KEEPING_METHODS = ("append", "extend", "insert", "setdefault", "update", "put")

Fate = Literal[
    "dropped",  # nothing needs it after the statement, as far as this function shows
    "passed",  # the statement holds it until it ends, and then no variable does
    "kept",  # it is stored, or read in ways that the function does not show
]


@dataclass(frozen=True)
class LastMention:
    """`statement` and `function` are ranges of lines."""

    fate: Fate
    statement: range
    function: range
    function_name: str


def find(source: str, line: int, variable: str | None) -> LastMention | None:
    """For the tensor that is made on `line`. None if the text has no such statement."""
    tree = _parsed(source)
    path = _statements_at(tree, line) if tree else []
    if tree is None or not path:
        return None
    function = next((node for node in reversed(path) if isinstance(node, _FUNCTIONS)), None)
    made, parent = path[-1], path[-2] if len(path) > 1 else tree
    fate: Fate
    if variable is None:
        fate, last = ("kept" if _collects(made) else "passed"), made
    elif not variable.isidentifier():
        fate, last = "kept", made
    elif _binds(made, variable):
        block = next(block for block in _blocks(parent) if made in block)
        fate, last = _follow(variable, block, made, function or tree)
        if last is made and isinstance(parent, ast.For | ast.While) and _reads(made, variable):
            fate = "passed"  # to the loop's next turn, as in `x = layer(x)`
    else:
        return None
    whole = _lines(function) if function else range(1, source.count("\n") + 2)
    return LastMention(fate, _lines(last), whole, function.name if function else "<module>")


def _follow(variable: str, block: list[ast.stmt], made: ast.stmt, function: ast.AST) -> tuple[Fate, ast.stmt]:
    last = made
    stretch = [made]
    for statement in block[block.index(made) + 1 :]:
        reads = _reads(statement, variable)
        if reads and not _only_lends(statement, reads):
            return "kept", statement
        if _binds(statement, variable):
            if _blocks(statement):
                return "kept", statement
            return ("passed", statement) if reads else ("dropped", last)
        stretch.append(statement)
        if reads:
            last = statement
    # The code after a branch, a loop's next turn or an inner function could read it too.
    seen = {read for statement in stretch[1:] for read in _reads(statement, variable)}
    is_outermost = block is getattr(function, "body", None)
    readers = [node for node in ast.walk(function) if isinstance(node, _FUNCTIONS) and node is not function]
    for reader in readers if is_outermost else [function]:
        has_own = is_outermost and _has_own(reader, variable)
        if not has_own and not seen.issuperset(_reads(reader, variable)):
            return "kept", last
    return ("passed" if isinstance(last, ast.Return) else "dropped"), last


def _has_own(function: ast.AST, variable: str) -> bool:
    is_parameter = any(isinstance(node, ast.arg) and node.arg == variable for node in ast.walk(function))
    return is_parameter or _binds(function, variable)


def _only_lends(statement: ast.stmt, reads: list[ast.Name]) -> bool:
    """Whether each read hands the tensor to a call or an operator, and so leaves no second reference to it."""
    parents = {child: node for node in ast.walk(statement) for child in ast.iter_child_nodes(node)}
    for read in reads:
        parent = parents[read]
        while isinstance(parent, ast.keyword | ast.List | ast.Tuple):
            parent = parents[parent]
        if _calls(parent, _KEEPING_METHODS) or not isinstance(parent, _BORROWERS):
            return False
    return not any(isinstance(node, (*_FUNCTIONS, ast.Lambda)) for node in ast.walk(statement))


def _calls(node: ast.AST, methods: tuple[str, ...]) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", None) in methods


def _collects(statement: ast.stmt) -> bool:
    collections = ast.ListComp | ast.DictComp | ast.List | ast.Dict | ast.Tuple | ast.Yield
    value = getattr(statement, "value", None)
    return isinstance(value, collections) or any(_calls(node, _KEEPING_METHODS) for node in ast.walk(statement))


def _reads(node: ast.AST, variable: str) -> list[ast.Name]:
    """A free that comes later than it could is no read."""
    updated = {one.target for one in ast.walk(node) if isinstance(one, ast.AugAssign)}
    freed = {part for one in ast.walk(node) if _calls(one, ("deallocate",)) for part in ast.walk(one)}
    reads = [name for name in _names(node, variable) if isinstance(name.ctx, ast.Load) or name in updated]
    return [name for name in reads if name not in freed]


def _binds(node: ast.AST, variable: str) -> bool:
    return any(not isinstance(name.ctx, ast.Load) for name in _names(node, variable))


def _names(node: ast.AST, variable: str) -> list[ast.Name]:
    return [name for name in ast.walk(node) if isinstance(name, ast.Name) and name.id == variable]


def _blocks(node: ast.AST) -> list[list[ast.stmt]]:
    holders = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    return [block for one in holders for name in ("body", "orelse", "finalbody") if (block := getattr(one, name, None))]


def _statements_at(tree: ast.Module, line: int) -> list[ast.stmt]:
    """Those that span the line, outermost first."""
    path: list[ast.stmt] = []
    node: ast.AST = tree
    while inner := next((one for block in _blocks(node) for one in block if line in _lines(one)), None):
        path.append(inner)
        node = inner
    return path


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


@functools.lru_cache(maxsize=16)
def _parsed(source: str) -> ast.Module | None:
    return python_source.parse(source)
