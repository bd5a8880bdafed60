"""Whether anything but one variable may refer to a tensor's buffer, judged over all paths of the source."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum

from ttviz_core.structure.frees.flow import Flow, Node
from ttviz_core.structure.stacks.calls import Scope
from ttviz_core.structure.stacks.replay import Visit
from ttviz_core.structure.stacks.sources import Sources

# These always return new buffers. Any other call may return its input, as a reshape or a conversion does.
_ALLOCATES = re.compile(
    r"linear|matmul|add|sub(tract)?|mul(tiply)?|div(ide)?|silu|gelu|relu|sigmoid|tanh|exp|neg|r?sqrt|embedding"
    r"|empty|zeros|ones|scaled_dot_product_attention|nlp_create_qkv_heads|nlp_concat_heads"
)
# So do these, unless a program config tells them to work in place.
_ALLOCATES_BY_DEFAULT = ("softmax", "rms_norm", "layer_norm")
_NAMES_AN_OUTPUT = re.compile(r"out$|output_tensor|in_?place")
_DESCRIPTIONS = ("shape", "padded_shape", "dtype", "layout", "memory_config", "device", "is_sharded", "volume")
_KEEPERS = ("append", "appendleft", "extend", "insert", "setdefault", "update", "put", "setattr", "partial", "dict")
_WRAPPERS = (ast.List, ast.Tuple, ast.Starred, ast.keyword, ast.IfExp)
_MOST_NESTED = 12


class Sharing(IntEnum):
    NONE = 0
    POSSIBLE = 1  # a view of it may exist
    NAMED = 2  # the function gives it a second name, returns it, or frees it
    KEPT = 3  # in an attribute, a container or a closure


class Judge:
    """A call of the user's own is followed into the functions that the run shows it to reach."""

    def __init__(self, sources: Sources, visits: Iterable[Visit]) -> None:
        self._sources = sources
        self._callees: dict[ast.AST, set[Scope]] = defaultdict(set)
        self._verdicts: dict[tuple[Scope, str | None], Sharing] = {}
        self._depth = 0
        self.flow = functools.cache(lambda scope: Flow(scope.node))
        self._made_as = functools.cache(_constructors)
        self._imported_as = functools.cache(_ttnn_name)
        for visit in visits:
            if visit.call and visit.inner:
                self._callees[visit.call.node].add(visit.inner[0].site.scope)

    def ttnn_name(self, scope: Scope) -> str | None:
        """What the function calls the module ttnn, if it can reach it."""
        name = self._imported_as(self._sources.tree(scope))
        return None if name in self.flow(scope).variables else name

    def of_variable(self, scope: Scope, variable: str, place: Node) -> Sharing:
        flow = self.flow(scope)
        if flow.is_opaque or variable in flow.pinned:
            return Sharing.KEPT
        uses = (self._of_use(scope, read) for read in flow.history(variable, place)[1])
        return max([self.of_origin(scope, variable, place), *uses])

    def of_origin(self, scope: Scope, variable: str, place: Node) -> Sharing:
        origins = self.flow(scope).history(variable, place)[0]
        return max((self._of_assignment(scope, node.statement) for node in origins), default=Sharing.KEPT)

    def _of_assignment(self, scope: Scope, statement: ast.stmt | None) -> Sharing:
        match statement:
            case ast.Assign(targets=[_, _, *_]):
                return Sharing.KEPT
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                return self._of_result(scope, value)
        return Sharing.POSSIBLE

    def _of_result(self, scope: Scope, value: ast.expr | None) -> Sharing:
        match value:
            case ast.BinOp():
                return Sharing.NONE
            case ast.Tuple(elts=[_, *_] as items):
                return max(self._of_result(scope, item) for item in items)
            case ast.Call() if self._allocates(scope, value):
                return Sharing.NONE
            case ast.Call():
                return self._through(scope, value, lambda callee: self._remembered(callee, None))
        return Sharing.POSSIBLE

    def _of_use(self, scope: Scope, read: ast.expr) -> Sharing:
        parents = self.flow(scope).parents
        argument: ast.AST = read
        while isinstance(parents[argument], _WRAPPERS):
            argument = parents[argument]
        user = parents[argument]
        match user:
            case ast.Attribute(attr=name):
                if name == "deallocate":
                    return Sharing.NAMED
                return Sharing.NONE if name in _DESCRIPTIONS else Sharing.POSSIBLE
            case ast.Subscript(slice=index) if argument is not index:
                is_item = not isinstance(index, ast.Slice | ast.Tuple)
                return max(Sharing.POSSIBLE, self._of_use(scope, user)) if is_item else Sharing.POSSIBLE
            case ast.Call():
                return self._of_argument(scope, user, argument, read)
            case ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.FormattedValue() if argument is read:
                return Sharing.NONE
            case ast.AugAssign(target=ast.Name()) if argument is read:
                return Sharing.POSSIBLE
            case ast.Return() | ast.Delete() | ast.For():
                return Sharing.NAMED
            case ast.Assign(targets=targets):
                parts = (part for target in targets for part in ast.walk(target))
                is_stored = any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
                return Sharing.KEPT if is_stored else Sharing.NAMED
        return Sharing.KEPT

    def _of_argument(self, scope: Scope, call: ast.Call, argument: ast.AST, read: ast.expr) -> Sharing:
        if called_name(call) in _KEEPERS:
            return Sharing.KEPT
        if called_name(call) == "deallocate":
            return Sharing.NAMED
        if self._allocates(scope, call):
            return Sharing.NONE

        def as_parameter(callee: Scope) -> Sharing:
            name = _parameter(callee, call, argument) if read in (argument, getattr(argument, "value", None)) else None
            return self._remembered(callee, name) if name else Sharing.POSSIBLE

        return self._through(scope, call, as_parameter)

    def _through(self, scope: Scope, call: ast.Call, judge: Callable[[Scope], Sharing]) -> Sharing:
        reached = self._callees.get(call) or self._by_name(scope, call)
        callees = [callee for callee in reached if isinstance(callee.node, ast.FunctionDef)]
        verdicts = [judge(callee) for callee in callees]
        # Names within the callee end with it.
        verdicts = [Sharing.POSSIBLE if verdict == Sharing.NAMED else verdict for verdict in verdicts]
        is_seen = call in self._callees and len(reached) == len(callees) == 1
        is_certain = is_seen and self._always_reaches(scope, call, callees[0]) and self._names_no_output(scope, call)
        return max([Sharing.NONE if is_certain else Sharing.POSSIBLE, *verdicts])

    def _by_name(self, scope: Scope, call: ast.Call) -> set[Scope]:
        """A helper that runs no operation is in no stack, and may still keep what it is given."""
        name, path = called_name(call), ast.unparse(call.func)
        found = self._sources.neighbour(scope, name, is_method=path != name)
        return {found} if found and path in (name, f"self.{name}") else set()

    def _remembered(self, callee: Scope, parameter: str | None) -> Sharing:
        """What a function does with a parameter or, for None, what it returns."""
        key = (callee, parameter)
        if key not in self._verdicts and self._depth < _MOST_NESTED:
            self._verdicts[key] = Sharing.POSSIBLE  # for a function that calls itself
            self._depth += 1
            verdicts = self._of_parameter(callee, parameter) if parameter else self._of_returns(callee)
            self._verdicts[key] = max(verdicts, default=Sharing.NONE)
            self._depth -= 1
        return self._verdicts.get(key, Sharing.POSSIBLE)

    def _of_parameter(self, callee: Scope, name: str) -> Iterator[Sharing]:
        flow = self.flow(callee)
        if flow.is_opaque or name in flow.pinned:
            yield Sharing.POSSIBLE
        for node in flow.readers[name]:
            if flow.entry in flow.history(name, node)[0]:
                yield from (self._of_use(callee, read) for read in node.reads[name])

    def _of_returns(self, callee: Scope) -> Iterator[Sharing]:
        flow = self.flow(callee)
        if flow.can_run_off_its_end:
            yield Sharing.POSSIBLE
        for statement, node in flow.at.items():
            if isinstance(statement, ast.Return):
                values = statement.value.elts if isinstance(statement.value, ast.Tuple) else [statement.value]
                for value in values:
                    if not isinstance(value, ast.Name):
                        yield self._of_result(callee, value)
                    elif len(node.reads[value.id]) > 1:
                        yield Sharing.POSSIBLE
                    else:
                        yield self.of_variable(callee, value.id, node)

    def _always_reaches(self, scope: Scope, call: ast.Call, callee: Scope) -> bool:
        """False where another layer may hold something else under that name, such as a function that does nothing."""
        assert isinstance(callee.node, ast.FunctionDef)
        if any(ast.unparse(one) != "staticmethod" for one in callee.node.decorator_list):
            return False
        match call.func:
            case ast.Name(id=name):
                return name == callee.name and name not in self.flow(scope).variables
            case ast.Attribute(value=ast.Name(id="self"), attr=name):
                made = self._made_as(self._sources.tree(scope)).get(name)
                return made == {callee.class_name} if made else name == callee.name
        return False

    def _allocates(self, scope: Scope, call: ast.Call) -> bool:
        module, name = ast.unparse(call.func).partition(".")[0], called_name(call)
        if module != self.ttnn_name(scope) or not self._names_no_output(scope, call):
            return False
        if name in _ALLOCATES_BY_DEFAULT:
            return all(keyword.arg not in (None, "program_config") for keyword in call.keywords)
        return bool(_ALLOCATES.fullmatch(name))

    def _names_no_output(self, scope: Scope, call: ast.Call) -> bool:
        """A callee may hand on its own `**keywords`, since those were looked at where it was called."""
        own = scope.node.args.kwarg if self._depth and isinstance(scope.node, ast.FunctionDef) else None
        return all(
            not _NAMES_AN_OUTPUT.search(keyword.arg) if keyword.arg else own and ast.unparse(keyword.value) == own.arg
            for keyword in call.keywords
        )


def called_name(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def _parameter(callee: Scope, call: ast.Call, argument: ast.AST) -> str | None:
    assert isinstance(callee.node, ast.FunctionDef)
    given = callee.node.args
    names = [one.arg for one in (*given.posonlyargs, *given.args) if one.arg not in ("self", "cls")]
    if isinstance(argument, ast.keyword):
        return argument.arg if argument.arg in (*names, *(one.arg for one in given.kwonlyargs)) else None
    if any(isinstance(one, ast.Starred) for one in call.args):
        return None
    return next((name for name, one in zip(names, call.args, strict=False) if one is argument), None)


def _constructors(tree: ast.Module) -> dict[str, set[str]]:
    """For each attribute, the classes that the file makes for it. An empty name stands for any other value."""
    made: dict[ast.AST, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            target, value = node.targets[0], node.value
            pairs = [(target, value)]
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                pairs = list(zip(target.elts, value.elts, strict=False))
            made |= {target: called_name(value) for target, value in pairs if isinstance(value, ast.Call)}
    classes = defaultdict(set)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            classes[node.attr].add(made.get(node, ""))
    return classes


def _ttnn_name(tree: ast.Module) -> str | None:
    for statement in tree.body:
        for alias in statement.names if isinstance(statement, ast.Import) else ():
            if alias.name == "ttnn":
                return alias.asname or "ttnn"
    return None
