"""Lists the calls of a Python file in the order in which they are evaluated, each with its surroundings."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ttviz_core.structure.stacks.references import Bindings, Reference, Turn, bind_loop, length, refer

# On tensors, these run an operation too.
_OPERATORS = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.MatMult: "matmul"}


@dataclass(eq=False)
class Scope:
    """A function. `is_whole` is false when only one line of it is known."""

    name: str
    class_name: str | None = None
    is_whole: bool = True
    node: ast.FunctionDef | ast.Module | None = None
    parameters: tuple[str, ...] = ()
    loop_lengths: dict[ast.AST, int | None] = field(default_factory=dict)
    bindings: Bindings = field(default_factory=dict)
    returned: dict[str, int | None] = field(default_factory=dict)  # variable: its place in a returned tuple
    kept_as: Bindings = field(default_factory=dict)  # variable: the attribute or list that it is put in
    deletions: dict[str, list[tuple[int, "Place"]]] = field(default_factory=dict)  # variable: each `del`, by line


@dataclass(frozen=True)
class Place:
    """What surrounds an expression. `branches` holds each choice that leads here, with the arm that was taken."""

    scope: Scope
    statement: ast.AST
    loops: tuple[ast.AST, ...] = ()
    branches: tuple[tuple[ast.AST, int], ...] = ()


@dataclass(frozen=True)
class Use:
    """Where a value goes. `home` is the attribute or list that it ends up in, even by way of a wrapper."""

    target: ast.expr | None = None
    is_returned: bool = False
    position: int | None = None  # in a returned tuple
    home: Reference = ()


@dataclass(frozen=True, eq=False)
class Call:
    """A call, or an operator that may act as one. `node` and `place.statement` carry their positions in the file."""

    node: ast.expr | ast.AugAssign
    name: str
    callee: Reference
    order: int
    place: Place
    use: Use
    arguments: dict[int | str | None, Reference]  # by position or keyword

    @functools.cached_property
    def variables(self) -> list[str]:
        """What its result is assigned to: several names where it is unpacked."""
        target = self.use.target
        if isinstance(target, ast.Tuple | ast.List):
            return [ast.unparse(item) for item in target.elts]
        return [ast.unparse(target)] if target else []


class Listing:
    """The calls of one file, and what it says of its classes."""

    def __init__(self, tree: ast.Module, scope: Scope) -> None:
        self.tree = tree
        scope.node = tree if scope.is_whole else None
        self.calls: list[Call] = []
        self.bases: dict[str, list[str]] = {}
        self.functions: set[tuple[str | None, str]] = set()  # class and name, with imported names
        self._lengths: dict[str | None, dict[Reference, int | None]] = defaultdict(dict)  # of each class's lists
        self._block(tree.body, Place(scope, tree))

    def _block(self, statements: Iterable[ast.stmt], place: Place) -> None:
        for statement in statements:
            self._statement(statement, replace(place, statement=statement))
            if isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Return | ast.Continue | ast.Break):
                place = _in_arm(place, statement, 1)

    def _statement(self, node: ast.stmt, place: Place) -> None:
        scope = place.scope
        match node:
            case ast.ClassDef():
                self.bases[node.name] = [ast.unparse(base).rpartition(".")[2] for base in node.bases]
                self._block(node.body, Place(Scope(node.name, node.name), node))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                owner = scope.class_name if scope.name == scope.class_name else None
                self.functions.add((owner, node.name))
                parameters = tuple(parameter.arg for parameter in node.args.args if parameter.arg != "self")
                inner = Scope(node.name, owner, parameters=parameters)
                inner.node = node if isinstance(node, ast.FunctionDef) and scope.is_whole else None
                self._block(node.body, Place(inner, node))
            case ast.Import() | ast.ImportFrom():
                self.functions.update((None, alias.asname or alias.name) for alias in node.names)
            case ast.For():
                self._expression(node.iter, place)
                self._loop(node, scope)
                self._block(node.body, _in_loop(place, node))
                self._block(node.orelse, place)
            case ast.While():
                self._expression(node.test, _in_loop(place, node))
                self._block(node.body, _in_loop(place, node))
                self._block(node.orelse, place)
            case ast.If():
                self._expression(node.test, place)
                self._block(node.body, _in_arm(place, node, 0))
                self._block(node.orelse, _in_arm(place, node, 1))
            case (
                ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                self._assignment(target, value, place)
            case ast.AugAssign():
                self._resize(node.target, scope)
                self._expression(node.value, place)
                self._add(node, _OPERATORS.get(type(node.op), ""), place, Use(node.target))
            case ast.Delete(targets=targets):
                for name in (target.id for target in targets if isinstance(target, ast.Name)):
                    scope.deletions.setdefault(name, []).append((node.lineno, place))
            case ast.Return(value=ast.Tuple(elts=values)):
                for position, value in enumerate(values):
                    self._expression(value, place, Use(is_returned=True, position=position))
            case ast.Return(value=ast.expr() as value):
                self._expression(value, place, Use(is_returned=True))
            case _:
                self._children(node, place)

    def _loop(self, loop: ast.For | ast.comprehension, scope: Scope) -> None:
        scope.loop_lengths[loop] = length(loop.iter, self._lengths[scope.class_name])
        bind_loop(loop.target, loop.iter, Turn(loop), scope.bindings)

    def _resize(self, node: ast.expr, scope: Scope, items: ast.expr | None = None) -> None:
        """A list's length is known only if it is assigned once and never added to."""
        known, reference = self._lengths[scope.class_name], refer(node, {})
        if reference[:1] == ("self",):
            known[reference] = length(items, known) if items and reference not in known else None

    def _assignment(self, target: ast.expr, value: ast.expr, place: Place) -> None:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
            for pair in zip(target.elts, value.elts, strict=True):
                self._assignment(*pair, place)
            return
        bindings = place.scope.bindings
        self._resize(target, place.scope, value)
        self._expression(
            value, place, Use(target, home=refer(target, {} if isinstance(target, ast.Name) else bindings))
        )
        if isinstance(target, ast.Name):
            alias = refer(value, bindings)
            bindings[target.id] = alias if len(alias) > 1 else (target.id,)

    def _children(self, node: ast.AST, place: Place) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self._block([child], place)
            else:
                self._expression(child, place)

    def _expression(self, node: ast.AST, place: Place, use: Use = Use()) -> None:
        scope = place.scope
        match node:
            case ast.Name(id=name):
                if use.is_returned:
                    scope.returned[name] = use.position
                elif use.home:
                    scope.kept_as[name] = use.home
            case ast.Call():
                self._call(node, place, use)
            case ast.BinOp() | ast.Subscript():
                self._children(node, place)
                name = _OPERATORS.get(type(node.op), "") if isinstance(node, ast.BinOp) else "getitem"
                self._add(node, name, place, use)
            case ast.IfExp():
                self._expression(node.test, place)
                self._expression(node.body, _in_arm(place, node, 0), use)
                self._expression(node.orelse, _in_arm(place, node, 1), use)
            case ast.Lambda():
                inner = Scope("<lambda>", bindings=dict(scope.bindings), is_whole=scope.is_whole)
                self._expression(node.body, Place(inner, place.statement), Use(is_returned=True))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                outer_bindings = dict(scope.bindings)
                for clause in node.generators:
                    self._expression(clause.iter, place)
                    self._loop(clause, scope)
                    place = _in_loop(place, clause)
                    for condition in clause.ifs:
                        self._expression(condition, place)
                item = node.value if isinstance(node, ast.DictComp) else node.elt
                self._expression(item, place, Use(home=use.home and (*use.home, None)))
                scope.bindings = outer_bindings
            case ast.List() | ast.Tuple():
                for position, item in enumerate(node.elts):
                    self._expression(item, place, Use(home=use.home and (*use.home, position)))
            case ast.Starred():
                self._expression(node.value, place, Use(home=use.home))
            case _:
                self._children(node, place)

    def _call(self, node: ast.Call, place: Place, use: Use) -> None:
        callee = refer(node.func, place.scope.bindings)
        name = node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")
        if isinstance(node.func, ast.Attribute) and name in ("append", "extend", "insert"):
            self._resize(node.func.value, place.scope)
        self._expression(node.func, place)
        for argument in node.args:
            if name == "append" and len(callee) > 1:
                self._expression(argument, place, Use(home=(*callee[:-1], None)))
            elif name in ("ModuleList", "Sequential", "list", "tuple"):
                self._expression(argument, place, Use(home=use.home))
            else:
                self._expression(argument, place)
        for keyword in node.keywords:
            self._expression(keyword.value, place)
        self._add(node, name, place, use, callee)

    def _add(self, node: ast.expr | ast.AugAssign, name: str, place: Place, use: Use, callee: Reference = ()) -> None:
        given: dict[int | str | None, ast.expr] = {}
        if isinstance(node, ast.Call):
            given.update(enumerate(node.args))
            given.update((keyword.arg, keyword.value) for keyword in node.keywords)
        arguments = {key: refer(value, place.scope.bindings) for key, value in given.items()}
        self.calls.append(Call(node, name, callee, len(self.calls), place, use, arguments))


def _in_loop(place: Place, loop: ast.AST) -> Place:
    return replace(place, loops=(*place.loops, loop))


def _in_arm(place: Place, choice: ast.AST, arm: int) -> Place:
    return replace(place, branches=(*place.branches, (choice, arm)))
