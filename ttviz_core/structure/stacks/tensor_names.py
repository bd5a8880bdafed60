"""Names a tensor by its variable and call, in the frame that owns it."""

import ast
from dataclasses import dataclass

from ttviz_core.structure.stacks.calls import Call
from ttviz_core.structure.stacks.model import Model
from ttviz_core.structure.stacks.replay import Visit

_LONGEST_ARGUMENT = 20
_MOST_ARGUMENTS = 3
_LONGEST_EXPRESSION = 60


@dataclass(frozen=True)
class Owner:
    """The call whose result a tensor is, in the first function that does not hand it back to its caller."""

    visit: Visit
    call: Call
    variable: str | None


class Owners:
    def __init__(self) -> None:
        self._last_assignments: dict[int, dict[str, Visit]] = {}

    def owner(self, innermost: Visit, slot: int, outputs: int) -> Owner | None:
        """For one of the outputs of the operation that ran at `innermost`. None where the source does not show it."""
        if not innermost.site.is_sure:
            return None
        found = None
        position = slot if outputs > 1 else None
        for visit in innermost.outwards():
            call = visit.call
            if call is None:
                break
            variable = _variable(call.variables, position)
            # A caller that drops the result has no better name for it.
            if found and isinstance(call.place.statement, ast.Expr) and call.place.statement.value is call.node:
                break
            found = Owner(visit, call, variable)
            if call.use.is_returned:
                position = position if call.use.position is None else call.use.position
            elif variable in visit.site.scope.returned and self._last_assignment(visit, variable) is visit:
                position = visit.site.scope.returned[variable]
            else:
                break
        return found

    def _last_assignment(self, visit: Visit, variable: str) -> Visit:
        key = id(visit.fellows)
        if key not in self._last_assignments:
            self._last_assignments[key] = {
                name: fellow for fellow in visit.fellows if fellow.call for name in fellow.call.variables
            }
        return self._last_assignments[key][variable]


class Namer(Owners):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model = model
        self._texts: dict[Call, str] = {}

    def name(self, owner: Owner) -> str:
        """Such as `gate = self.w1(x) in layers[2].mlp`."""
        if owner.call not in self._texts:
            self._texts[owner.call] = _shortened(owner.call.node)
        text = self._texts[owner.call]
        if owner.variable and not isinstance(owner.call.node, ast.AugAssign):
            text = f"{owner.variable} = {text}"
        module, called = self._model.module(owner.visit), self._model.module_called(owner.visit)
        if called and called != module and called.endswith("]"):
            return f"{text} from {called}"
        if module:
            text += f" in {module}"
        visits = [owner.visit] if module and "[" in module else owner.visit.outwards()
        turns = (turn for visit in visits for run, turn in reversed(visit.turns.values()) if len(run.starts) > 1)
        turn = next(turns, None)
        return text if turn is None else f"{text}, turn {turn + 1}"


def _variable(variables: list[str], position: int | None) -> str | None:
    if position is None:
        return variables[0] if variables else None
    if len(variables) == 1:
        return f"{variables[0]}[{position}]"
    is_plain = position < len(variables) and not any(name.startswith("*") for name in variables)
    return variables[position] if is_plain else None


def _shortened(node: ast.expr | ast.AugAssign) -> str:
    """The call with its leading short arguments, which are mostly its tensors."""
    if not isinstance(node, ast.Call):
        text = ast.unparse(node)
        return text if len(text) <= _LONGEST_EXPRESSION else text[:_LONGEST_EXPRESSION] + "…"
    shown = []
    for argument in map(ast.unparse, node.args[:_MOST_ARGUMENTS]):
        if len(argument) > _LONGEST_ARGUMENT:
            break
        shown.append(argument)
    if len(shown) < len(node.args) + len(node.keywords):
        shown.append("…")
    return f"{ast.unparse(node.func)}({', '.join(shown)})"
