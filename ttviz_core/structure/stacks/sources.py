"""Finds the calls that a frame may be in, from the stored source or else from the line that the stack quotes."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from ttviz_core.basics import python_source
from ttviz_core.structure.stacks.calls import Call, Listing, Scope
from ttviz_core.structure.stacks.frames import Frame, user_frames

_LIBRARIES = ("ttnn", "torch", "np", "math", "logger")
_SPELLINGS = {"mul": "multiply", "sub": "subtract", "div": "divide", "slice": "getitem"}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True, eq=False)
class Site:
    """A frame, with the calls on its line that fit what it called, in the order of their evaluation."""

    frame: Frame
    scope: Scope
    calls: tuple[Call, ...]
    is_sure: bool = True  # false where no call has the operation's name


class Sources:
    """The stored files of a report, by path."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._lines = {path: text.split("\n") for path, text in files.items()}
        self._calls_at: dict[tuple[str, int], list[Call]] = defaultdict(list)
        self._bases: dict[str, list[str]] = {}
        self._functions: set[tuple[str | None, str]] = set()
        self._classes: dict[tuple[object, ...], set[str]] = defaultdict(set)
        self._read: dict[Frame, tuple[Scope, list[Call]]] = {}
        self._sites: dict[tuple[Frame, Frame | str], Site] = {}
        self._homes: dict[Scope, str] = {}
        self._scopes: dict[tuple[str, str | None, str], Scope] = {}
        self._trees: dict[str, ast.Module] = {}
        for path, text in files.items():
            if listing := _listing(text, Scope("<module>")):
                self._index(path, listing)

    def sites(self, stack_trace: str, operation: str) -> tuple[Site, ...]:
        """One for each frame of the user's, outermost first."""
        frames = user_frames(stack_trace)
        callees: list[Frame | str] = [*frames[1:], operation]
        keys = list(zip(frames, callees, strict=False))
        for key in keys:
            if key not in self._sites:
                self._sites[key] = self._site(*key)
        return tuple(self._sites[key] for key in keys)

    def __bool__(self) -> bool:
        return bool(self._trees)

    def path(self, scope: Scope) -> str:
        """The stored file of a function that is whole."""
        return self._homes[scope]

    def neighbour(self, scope: Scope, name: str, *, is_method: bool) -> Scope | None:
        """Another function of its file, or method of its class."""
        return self._scopes.get((self.path(scope), scope.class_name if is_method else None, name))

    def tree(self, scope: Scope) -> ast.Module:
        return self._trees[self.path(scope)]

    def lines(self, scope: Scope) -> list[str]:
        first, *rest = self._lines[self.path(scope)]
        return [first.removeprefix("\ufeff"), *rest]

    def is_imported(self, module: str) -> bool:
        """Whether any file imports a module of this name."""
        nodes = (node for tree in self._trees.values() for node in ast.walk(tree))
        names = (node.name if isinstance(node, ast.alias) else getattr(node, "module", None) for node in nodes)
        return module == "__init__" or any(name and module in name.split(".") for name in names)

    def _index(self, path: str, listing: Listing) -> None:
        self._trees[path] = listing.tree
        self._bases |= listing.bases
        self._functions |= listing.functions
        for call in listing.calls:
            scope = call.place.scope
            self._homes[scope], self._scopes[path, scope.class_name, scope.name] = path, scope
            # Pythons differ on which line a chained call is on: where it starts, or where its name stands.
            lines = (
                {call.node.lineno, call.node.func.end_lineno} if isinstance(call.node, ast.Call) else {call.node.lineno}
            )
            for line in filter(None, lines):
                self._calls_at[path, line].append(call)
            if call.use.home and _is_constructor(call):
                self._classes[_holder(call.place.scope, call.use.home)].add(call.name)

    def _line(self, frame: Frame) -> tuple[Scope, list[Call]]:
        if frame not in self._read:
            self._read[frame] = self._stored_line(frame) or _quoted_line(frame)
        return self._read[frame]

    def _stored_line(self, frame: Frame) -> tuple[Scope, list[Call]] | None:
        paths = [frame.file]
        if frame.file not in self._lines:
            paths = [path for path in self._lines if path.endswith("/" + frame.file.removeprefix("./"))]
        for path in paths:
            calls = self._calls_at.get((path, frame.line), [])
            calls = [call for call in calls if call.place.scope.name == frame.function]
            # A file that was edited after the run would put the frame in another statement.
            if calls and frame.text in ("", self._lines[path][frame.line - 1].strip()):
                return calls[0].place.scope, calls
        return None

    def _site(self, frame: Frame, callee: Frame | str) -> Site:
        scope, calls = self._line(frame)
        if isinstance(callee, Frame):
            return Site(frame, scope, tuple(self._entering(calls, callee)))
        named = [call for call in calls if _plain_name(call.name) == _plain_name(callee)]
        if named:
            # Arithmetic on sizes looks like arithmetic on tensors, so a spelled-out call is trusted first.
            spelled = [call for call in named if isinstance(call.node, ast.Call)]
            kept = [call for call in named if call in spelled or not spelled or _feeds(call, calls)]
            return Site(frame, scope, tuple(kept))
        return Site(frame, scope, tuple(calls[-1:]), is_sure=False)

    def _entering(self, calls: list[Call], callee: Frame) -> list[Call]:
        """The calls that can lead to this frame. Each kind of evidence counts only where no better one is found."""
        class_name = self._line(callee)[0].class_name
        calls = [call for call in calls if isinstance(call.node, ast.Call) and not _is_library(call)]
        if callee.function == "__init__":
            made = [call for call in calls if _is_constructor(call) and self._may_be(call.name, class_name)]
            return (
                [call for call in made if call.name == class_name]
                or [c for c in made if c.name != "ModuleList"]
                or calls[-1:]
            )
        named = [call for call in calls if call.name == callee.function]
        if named:
            return [call for call in named if self._may_hold(call, call.callee[:-1], class_name)] or named
        objects = [call for call in calls if self._is_object(call) and self._may_hold(call, call.callee, class_name)]
        held = [call for call in objects if len(call.callee) > 1 or call.place.scope.is_whole]
        return held or objects[-1:] or calls[-1:]

    def _is_object(self, call: Call) -> bool:
        """Whether it looks like the call of a module, and not that of a function or of a tensor's method."""
        scope = call.place.scope
        if not call.callee or not isinstance(call.node, ast.Call) or not (call.node.args or call.node.keywords):
            return False
        if len(call.callee) == 1:
            return (None, call.name) not in self._functions and not _is_constructor(call)
        if call.callee[0] == "self":
            is_method = len(call.callee) == 2 and (scope.class_name, call.name) in self._functions
            return not is_method and call.name not in ("get", "append")
        return not all(isinstance(part, str) for part in call.callee)

    def _may_hold(self, call: Call, holder: tuple[object, ...], class_name: str | None) -> bool:
        made = self._classes.get(_holder(call.place.scope, holder))
        return not made or any(self._may_be(name, class_name) for name in made)

    def _may_be(self, made: str, class_name: str | None) -> bool:
        """Whether an object of the class `made` can run a method of `class_name`."""
        if class_name is None:
            return True
        lineage = [made]
        for name in lineage:
            lineage += [base for base in self._bases.get(name, ()) if base not in lineage]
        return class_name in lineage or (made not in self._bases and made not in ("Identity", "Dropout"))


def _holder(scope: Scope, reference: tuple[object, ...]) -> tuple[object, ...]:
    """A key for an attribute or a variable, under which all items of a list are one."""
    owner = scope.class_name if reference[:1] == ("self",) else scope
    return (owner, *(part for part in reference if isinstance(part, str)))


def _feeds(operator: Call, calls: list[Call]) -> bool:
    """Whether an operator gives the line's result, takes a call's, or is the first argument of one."""
    nodes = [call.node for call in calls if isinstance(call.node, ast.Call)]
    is_first_argument = any(node.args[:1] == [operator.node] for node in nodes)
    return (
        operator is calls[-1] or is_first_argument or any(node in nodes for node in ast.iter_child_nodes(operator.node))
    )


def _is_constructor(call: Call) -> bool:
    return call.name.lstrip("_")[:1].isupper()


def _is_library(call: Call) -> bool:
    if len(call.callee) == 1:
        return call.callee == (call.name,) and hasattr(builtins, call.name)
    return bool(call.callee) and call.callee[0] in _LIBRARIES


def _plain_name(name: str) -> str:
    last = re.split(r"[.:]", name)[-1].strip("_")
    return _SPELLINGS.get(last, last)


def _listing(text: str, scope: Scope) -> Listing | None:
    tree = python_source.parse(text)
    try:
        return Listing(tree, scope) if tree else None
    except RecursionError:
        return None


def _quoted_line(frame: Frame) -> tuple[Scope, list[Call]]:
    """The line may be the start or the middle of a longer statement, so it is closed first."""
    text = frame.text.partition("  #")[0].rstrip("\\ ")
    closers: list[str] = []
    for character in text:
        if character in _CLOSERS:
            closers.append(_CLOSERS[character])
        elif closers and character == closers[-1]:
            closers.pop()
    text += "".join(reversed(closers))
    for attempt in (text.rstrip(","), f"{text} pass", f"[{text}]"):
        scope = Scope(frame.function, is_whole=False)
        if listing := _listing(attempt, scope):
            return scope, listing.calls
    return Scope(frame.function, is_whole=False), []
