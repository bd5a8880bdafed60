"""Names the module that each visit calls, as a path from the outermost frame."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from ttviz_core.structure.stacks.references import OneOf, Reference, Turn
from ttviz_core.structure.stacks.replay import LoopRun, Visit, looks_looped
from ttviz_core.structure.stacks.work import Work

# Methods that are the module itself, not a part of it.
_ENTRY = re.compile(r"_*(call|call_impl|forward(_\w+)?|(ttnn_)?(prefill|decode|inner)_forward)_*")

Kind = Literal["attribute", "variable", "function"]


class Segment(NamedTuple):
    text: str
    kind: Kind

    @property
    def is_indexed(self) -> bool:
        return self.text.endswith("]")


Path = tuple[Segment, ...]


@dataclass(frozen=True)
class Context:
    """Where a function runs. `owner` is the path of its `self`."""

    path: Path = ()
    owner: Path = ()
    class_name: str | None = None
    is_setup: bool = False


@dataclass
class _Callee:
    reference: Reference
    kind: Kind
    group: list[Visit] = field(default_factory=list)  # calls that only their order tells apart


class Paths:
    """`inside[visit]` is the context of the function that a visit called."""

    def __init__(self, innermost: Sequence[Visit | None], work: Work) -> None:
        self.inside: dict[Visit | None, Context] = {None: Context()}
        self._work = work
        self._periods: dict[object, int] = {}
        self._ordinals: dict[Visit, int] = {}
        self._highest: dict[tuple[int, Reference], int] = {}
        self._starts: dict[tuple[LoopRun, Reference], int] = {}
        self._callees: dict[Visit, _Callee | None] = {}
        visits: dict[Visit, None] = {}
        self._building: set[Visit] = set()
        for leaf in filter(None, innermost):
            chain = list(leaf.outwards())[1:]
            visits.update(dict.fromkeys(reversed(chain)))
            for depth, visit in enumerate(chain):
                if visit.inner[0].site.frame.function == "__init__":
                    self._building.update(chain[depth:])
                    break
        callees = self._callees
        for visit in visits:
            callees[visit] = self._callee(visit)
        self._group(callees)
        for visit, callee in callees.items():
            self.inside[visit] = self._context(visit, callee)

    def _callee(self, visit: Visit) -> _Callee | None:
        """None where the call leads to no other module."""
        call, target = visit.call, visit.inner[0].site
        function = target.frame.function
        if function == "__init__" or (visit in self._building and visit.site.frame.function == "__init__"):
            return self._built(visit)
        reference = self._traced(call.callee, visit) if call else ()
        is_entry = bool(_ENTRY.fullmatch(function))
        if len(reference) > 1 and (reference[-1] == function or _ENTRY.fullmatch(str(reference[-1]))):
            reference = reference[:-1]
            is_imported = not target.scope.class_name and (
                target.scope.is_whole or reference[-1] == PurePosixPath(target.frame.file).stem
            )
            if reference == ("self",) or is_imported or _passes_self(visit):
                reference = ()
        elif not is_entry and not target.scope.class_name and _is_plain_name(reference):
            reference = ()
        if reference[:1] == ("self",):
            return _Callee(reference[1:], "attribute") if reference[1:] else None
        if reference:
            is_looped = call is not None and looks_looped(visit.site, call) and None not in reference
            return _Callee((*reference, None) if is_looped else reference, "variable")
        is_method = bool(target.scope.class_name or (call and call.callee[:1] == ("self",)))
        if (is_entry and (is_method or not call)) or function.startswith(("<", "__")):
            return None
        return _Callee((function, None), "function") if self._work.computes(visit.start, visit.end) else None

    def _traced(self, reference: Reference, visit: Visit) -> Reference:
        """Follows a parameter back to the attribute that a helper was handed, as in `run(self.blocks, x)`."""
        reference = _chosen(reference, visit)
        parameters, caller = visit.site.scope.parameters, visit.parent
        if not (reference and reference[0] in parameters and caller and caller.call):
            return reference
        if (helper := self._callees[caller]) and helper.kind != "function":
            return reference
        name, arguments = str(reference[0]), caller.call.arguments
        given = self._traced(arguments.get(name) or arguments.get(parameters.index(name), ()), caller)
        return (*given, *reference[1:]) if given[:1] == ("self",) else reference

    def _built(self, visit: Visit) -> _Callee | None:
        """A module under construction is named by where it will be kept."""
        home = visit.call.use.home if visit.call else ()
        for _ in range(2):  # an item may go into a list, and that into an attribute
            if home and isinstance(home[0], str) and home[0] in visit.site.scope.kept_as:
                home = (*visit.site.scope.kept_as[home[0]], *home[1:])
        if home[:1] == ("self",):
            return _Callee(home[1:], "attribute")
        return _Callee(home, "variable") if home else None

    def _group(self, callees: dict[Visit, _Callee | None]) -> None:
        """Calls of one function count within their caller, and those of one attribute within a call of its object."""
        groups: dict[object, list[Visit]] = defaultdict(list)
        entries: dict[Visit | None, Visit | None] = {None: None}
        for visit, callee in callees.items():
            entries[visit] = visit if callee and callee.kind != "function" else entries[visit.parent]
            if callee and None in callee.reference:
                within = entries[visit.parent] if callee.kind == "attribute" else id(visit.fellows)
                callee.group = groups[within, callee.reference, visit in self._building]
                self._ordinals[visit] = len(callee.group)
                callee.group.append(visit)

    def _context(self, visit: Visit, callee: _Callee | None) -> Context:
        outer, target = self.inside[visit.parent], visit.inner[0].site
        is_setup = outer.is_setup or target.frame.function == "__init__"
        if callee is None:
            return Context(outer.path, outer.owner, outer.class_name, is_setup)
        texts: list[str] = []
        for position, part in enumerate(callee.reference):
            if isinstance(part, str):
                texts.append(re.sub(r"\W", "_", part))
            elif (index := self._index(visit, callee, position)) is not None:
                texts[-1:] = [f"{''.join(texts[-1:])}[{index}]"]
        base = outer.owner if callee.kind == "attribute" else outer.path
        if base and texts and (texts[0].startswith("[") or _is_sequential(visit)):
            texts[0] = base[-1].text + "".join(texts[0].partition("[")[1:])
            path = (*base[:-1], *(Segment(text, base[-1].kind) for text in texts))
        else:
            path = (*base, *(Segment(text, callee.kind) for text in texts))
        if callee.kind == "function":
            return Context(path, outer.owner, None, is_setup)
        return Context(path, path, target.scope.class_name, is_setup)

    def _index(self, visit: Visit, callee: _Callee, position: int) -> int | None:
        part, container = callee.reference[position], callee.reference[:position]
        if isinstance(part, int):
            return part
        if isinstance(part, Turn):
            visit = next((outer for outer in visit.outwards() if part.loop in outer.turns), visit)
        if isinstance(part, Turn) and part.loop in visit.turns:
            run, turn = visit.turns[part.loop]
            if len(run.starts) == 1 and _hides_turns(visit, run):
                return None
            if run not in self._periods:
                self._periods[run] = self._work.period(run.spans)
            # A slice with an unknown start is taken to go on where the last loop over its list stopped.
            key = (id(visit.fellows), container)
            start = self._starts.setdefault((run, container), self._highest.get(key, -1) + 1)
            self._highest[key] = (start if part.start is None else part.start) + part.step * (turn % self._periods[run])
            return self._highest[key]
        if not callee.group or None in callee.reference[position + 1 :]:
            return None
        first = callee.group[0]
        if first not in self._periods:
            self._periods[first] = self._work.period([range(call.start, call.end) for call in callee.group])
        period = self._periods[first]
        runs = [run for run, _ in visit.turns.values()]
        is_listed = callee.kind != "function" and bool(runs) and not _hides_turns(visit, runs[-1])
        return self._ordinals[visit] % period if period > 1 or is_listed else None


def _chosen(reference: Reference, visit: Visit) -> Reference:
    match reference:
        case (OneOf(loop=loop, choices=choices), *rest):
            return (*_chosen(choices[visit.turns[loop][1] % len(choices)], visit), *rest) if loop in visit.turns else ()
    return reference


def _hides_turns(visit: Visit, run: LoopRun) -> bool:
    """Whether a loop within this one does all of its work, so that nothing shows where this one's turns end."""
    runs = [other for other, _ in visit.turns.values()]
    while visit.inner:
        visit = visit.inner[0]
        runs += [other for other, _ in visit.turns.values()]
    within = runs[runs.index(run) + 1 :]
    return any(len(other.starts) > 1 and (other.starts[0], other.end) == (run.starts[0], run.end) for other in within)


def _is_plain_name(reference: Reference) -> bool:
    return reference[:1] != ("self",) and all(isinstance(part, str) for part in reference)


def _passes_self(visit: Visit) -> bool:
    match visit.call and visit.call.node:
        case ast.Call(func=ast.Attribute(value=ast.Name()), args=[ast.Name(id="self"), *_]):
            return True
    return False


def _is_sequential(visit: Visit) -> bool:
    return visit.site.frame.file.endswith("torch/nn/modules/container.py")
