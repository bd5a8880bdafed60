"""What an expression refers to, with loop variables and aliases followed: `block` may be `self.blocks[turn]`."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Turn:
    """An index that follows a loop. `start` is None where the source does not give it."""

    loop: ast.AST
    start: int | None = 0
    step: int = 1


@dataclass(frozen=True)
class OneOf:
    """The variable of a loop over things that are written out."""

    loop: ast.AST
    choices: tuple["Reference", ...]


# Names and indices, from the left. None is an index that the source does not give.
Reference = tuple[str | int | Turn | OneOf | None, ...]
Bindings = dict[str, Reference]


def refer(node: ast.AST, bindings: Bindings) -> Reference:
    """Empty for an expression that is no chain of names and indices."""
    match node:
        case ast.Name(id=name):
            return bindings.get(name, (name,))
        case ast.Attribute(value=value, attr=name) if base := refer(value, bindings):
            return (*base, name)
        case ast.Subscript(value=value, slice=index) if base := refer(value, bindings):
            return (*base, _index(index, bindings))
        case ast.Call(func=ast.Name(id="super")):
            return ("self",)
        case ast.Call(func=ast.Name(id="getattr"), args=[value, name, *_]) if base := refer(value, bindings):
            match name:
                case ast.Constant(value=str(text)):
                    return (*base, text)
                case ast.JoinedStr(values=[ast.Constant(value=str(text)), ast.FormattedValue(value=index)]):
                    return (*base, text.rstrip("_."), _index(index, bindings))
    return ()


def bind_loop(target: ast.AST, source: ast.AST, turn: Turn, bindings: Bindings) -> None:
    """Records what the variables of `for target in source` stand for."""
    for name in ast.walk(target):
        if isinstance(name, ast.Name):
            bindings.pop(name.id, None)
    match target, source:
        case ast.Tuple(elts=[counter, item]), ast.Call(func=ast.Name(id="enumerate"), args=[inner, *rest]):
            starts = [*rest, *(keyword.value for keyword in source.keywords)]
            bind_loop(item, inner, turn, bindings)
            if isinstance(counter, ast.Name):
                bindings[counter.id] = (Turn(turn.loop, _integer(starts[0]) if starts else 0),)
        case ast.Tuple(elts=items), ast.Call(func=ast.Name(id="zip"), args=sources):
            for item, inner in zip(items, sources, strict=False):
                bind_loop(item, inner, turn, bindings)
        case ast.Tuple(elts=[_, item]), ast.Call(func=ast.Attribute(value=inner, attr="items" | "named_children")):
            bind_loop(item, inner, turn, bindings)
        case _, ast.Call(func=ast.Attribute(value=inner, attr="values" | "children")):
            bind_loop(target, inner, turn, bindings)
        case _, ast.Call(func=ast.Name(id="list" | "tuple" | "iter" | "tqdm"), args=[inner, *_]):
            bind_loop(target, inner, turn, bindings)
        case _, ast.Call(func=ast.Name(id="reversed"), args=[inner]):
            bind_loop(target, inner, Turn(turn.loop, -1, -1), bindings)
        case _, ast.Subscript(value=inner, slice=ast.Slice(lower=lower, step=step)):
            bind_loop(target, inner, _sliced(turn, lower, step), bindings)
        case ast.Name(id=variable), ast.Call(func=ast.Name(id="range" | "trange"), args=limits):
            lower = limits[0] if len(limits) > 1 else None
            bindings[variable] = (_sliced(turn, lower, limits[2] if len(limits) > 2 else None),)
        case ast.Name(id=variable), ast.Tuple(elts=items) | ast.List(elts=items):
            choices = tuple(refer(item, bindings) for item in items)
            if choices and all(choices):
                bindings[variable] = (OneOf(turn.loop, choices),)
        case ast.Name(id=variable), _:
            bindings[variable] = (*(refer(source, bindings) or (variable,)), turn)
        case ast.Tuple(elts=items), _ if base := refer(source, bindings):
            bindings.update({item.id: (*base, turn, item.id) for item in items if isinstance(item, ast.Name)})


def length(node: ast.AST, known: Mapping[Reference, int | None]) -> int | None:
    """How many items an expression has, where the source spells that out. `known` has the lengths of attributes."""
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return None if any(isinstance(item, ast.Starred) for item in items) else len(items)
        case ast.ListComp(generators=[ast.comprehension(iter=inner, ifs=[])]):
            return length(inner, known)
        case ast.Call(func=ast.Name(id="range"), args=[ast.Call(func=ast.Name(id="len"), args=[inner])]):
            return length(inner, known)
        case ast.Call(func=ast.Name(id="range"), args=[count]):
            return _integer(count)
        case ast.Call(
            func=ast.Name(id="enumerate" | "ModuleList") | ast.Attribute(attr="ModuleList"), args=[inner, *_]
        ):
            return length(inner, known)
    return known.get(refer(node, {}))


def _sliced(turn: Turn, lower: ast.AST | None, step: ast.AST | None) -> Turn:
    if turn.step < 0:
        return turn
    stride = (_integer(step) if step else 1) or 1
    first = 0 if stride > 0 else -1
    return Turn(turn.loop, _integer(lower) if lower else first, stride)


def _index(node: ast.AST, bindings: Bindings) -> str | int | Turn | None:
    match node:
        case ast.Constant(value=str(key)):
            return key
        case ast.Name(id=name):
            bound = bindings.get(name, (None,))[0]
            return bound if isinstance(bound, Turn) else None
        case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as sign, right=right):
            turn, shift = _index(left, bindings), _integer(right)
            if isinstance(turn, Turn) and turn.start is not None and shift is not None:
                return replace(turn, start=turn.start + (shift if isinstance(sign, ast.Add) else -shift))
    return _integer(node)


def _integer(node: ast.AST) -> int | None:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    return None
