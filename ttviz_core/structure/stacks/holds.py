"""Estimates from the source how long Python keeps a name for each tensor. TT-NN frees a tensor that has none left."""

import ast
from bisect import bisect_left
from collections.abc import Sequence

from ttviz_core.structure.stacks.replay import Operation, Visit
from ttviz_core.structure.stacks.tensor_names import Owner, Owners


def holds(innermost: Sequence[Visit | None], operations: Sequence[Operation]) -> dict[int, int]:
    """By tensor, the position of the last operation during which it is held.

    A tensor is left out if an object keeps it, or if the source does not show where it goes.
    """
    finder, rebindings = Owners(), Rebindings()
    owners: dict[int, Owner | None] = {}
    ends: dict[int, int] = {}
    for position, (operation, visit) in enumerate(zip(operations, innermost, strict=True)):
        for tensor_id in operation.inputs:
            if visit and (owner := owners.get(tensor_id)) and ends.get(tensor_id, position) < position:
                ends[tensor_id] = _end_under_another_name(owner, visit)
        for slot, tensor_id in enumerate(operation.outputs):
            if tensor_id not in owners:
                owner = owners[tensor_id] = finder.owner(visit, slot, len(operation.outputs)) if visit else None
                if owner and not is_kept(owner):
                    ends[tensor_id] = rebindings.end(owner)
    return ends


def is_kept(owner: Owner) -> bool:
    home = owner.visit.site.scope.kept_as.get(owner.variable or "", ())
    return any(len(place) > 1 and place[0] == "self" for place in (owner.call.use.home, home))


def _end_under_another_name(owner: Owner, reader: Visit) -> int:
    """It was read after its own name was gone. That other name lasts as long as its function."""
    frame = next((visit for visit in reader.outwards() if visit.fellows is owner.visit.fellows), reader)
    return frame.fellows[-1].end - 1


class Rebindings:
    def __init__(self) -> None:
        self._by_frame: dict[int, dict[str, list[int]]] = {}

    def end(self, owner: Owner) -> int:
        visit, fellows = owner.visit, owner.visit.fellows
        name = (owner.variable or "").partition("[")[0]
        if not name.isidentifier():
            return (fellows[-1] if name or owner.call.use.home else _last_of_statement(owner)).end - 1
        ends = self._assignments(fellows).get(name, [])
        later = bisect_left(ends, visit.end + 1)
        is_rebound = later < len(ends) and name not in visit.site.scope.kept_as
        end = ends[later] if is_rebound else fellows[-1].end
        return _until_deleted(visit, name, end) - 1

    def _assignments(self, fellows: list[Visit]) -> dict[str, list[int]]:
        if id(fellows) not in self._by_frame:
            found = self._by_frame[id(fellows)] = {}
            for fellow in fellows:
                for name in fellow.call.variables if fellow.call else ():
                    found.setdefault(name, []).append(fellow.end)
        return self._by_frame[id(fellows)]


def _until_deleted(visit: Visit, name: str, end: int) -> int:
    """Cuts a name's life short at the next `del`, unless that is in a branch which the run need not take."""
    scope, branches = visit.site.scope, set(visit.call.place.branches if visit.call else ())
    ahead = (one for one in scope.deletions.get(name, ()) if one[0] > visit.site.frame.line)
    line, place = next((one for one in ahead if branches.issuperset(one[1].branches)), (0, None))
    if place is None or name in scope.kept_as:
        return end
    fellows, last = visit.fellows, visit
    for index in range(bisect_left(fellows, visit.end, key=lambda fellow: fellow.start), len(fellows)):
        fellow = fellows[index]
        is_same_turn = all(fellow.turns.get(loop) == visit.turns.get(loop) for loop in place.loops)
        if fellow.site.frame.line > line or not is_same_turn or last.end >= end:
            break
        last = fellow
    return min(end, last.end)


def _last_of_statement(owner: Owner) -> Visit:
    """A value with no name goes when the call that it is handed to returns."""
    fellows, last = owner.visit.fellows, owner.visit
    for index in range(bisect_left(fellows, last.end, key=lambda fellow: fellow.start), len(fellows)):
        call = fellows[index].call
        if not call or call.place.statement is not owner.call.place.statement or call.order <= owner.call.order:
            break
        last = fellows[index]
        if any(node is owner.call.node for node in ast.walk(call.node)):
            break
    return last
