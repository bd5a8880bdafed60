"""The lines that can safely be added to a function. This is the one definition of where a tensor can be freed.

A variable can go once no path reads it again. `del` then drops only that name, so the buffer lives on for as long as a
view or a caller holds it. `ttnn.deallocate` frees it for all, and so is used only where the source rules those out.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ttviz_core.structure.frees.flow import Node
from ttviz_core.structure.frees.sharing import Judge, Sharing, called_name
from ttviz_core.structure.stacks.calls import Scope

Kind = Literal["deallocate", "del", "move"]

_NOTHING_MORE = re.compile(rb"\s*(#.*)?", re.DOTALL)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


@dataclass(frozen=True, eq=False)
class Point:
    """A line to add after `statement`. It takes the place of `replaced`, a free that comes later than it could.

    `is_computed` if the variable is sure to hold the new result of an operation, which the statement reads.
    """

    kind: Kind
    variable: str
    statement: ast.stmt
    is_computed: bool
    replaced: ast.stmt | None = None


class Points:
    """Those of one function. `frees` are in the order of their lines."""

    def __init__(self, judge: Judge, scope: Scope, lines: list[str]) -> None:
        self._judge, self._scope, self._lines = judge, scope, lines
        self.flow = judge.flow(scope)
        self.last_line = max((statement.end_lineno or 0 for statement in self.flow.at), default=0)
        statements = sorted(self.flow.after, key=lambda statement: statement.end_lineno or 0)
        self.frees = [point for statement in statements for point in self._frees(statement)]

    def move(self, statement: ast.stmt, variable: str) -> Point | None:
        """`ttnn.move` frees the old buffer, so it too needs a tensor that nothing else refers to."""
        place = self.flow.after.get(statement)
        if place and self._has_its_lines(statement) and self._sharing(variable, place) == Sharing.NONE:
            return Point("move", variable, statement, is_computed=False) if self._judge.ttnn_name(self._scope) else None
        return None

    def text(self, kind: Kind, variable: str) -> str:
        ttnn = self._judge.ttnn_name(self._scope)
        if kind == "move":
            return f"{variable} = {ttnn}.move({variable})"
        return f"del {variable}" if kind == "del" else f"{ttnn}.deallocate({variable})"

    def indentation(self, statement: ast.stmt) -> str:
        return self._lines[statement.lineno - 1][: statement.col_offset]

    def _frees(self, statement: ast.stmt) -> Iterator[Point]:
        if not self._has_its_lines(statement) or freed_by(statement):
            return
        place, start = self.flow.after[statement], self.flow.at[statement]
        mentioned = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        for variable in sorted(mentioned & self.flow.variables):
            # Otherwise a line that is added further up could have dropped it already.
            if not (variable in start.binds or variable in start.reads or self.flow.is_needed(variable, start)):
                continue
            is_needed = self.flow.is_needed(variable, place)
            replaced = self._late_free(statement, variable) if is_needed else None
            if is_needed and not replaced:
                continue
            sharing = self._sharing(variable, place)
            is_forced = sharing == Sharing.NONE and self._judge.ttnn_name(self._scope) is not None
            if is_forced or (sharing <= Sharing.POSSIBLE and not isinstance(replaced, ast.Expr)):
                is_new = self._judge.of_origin(self._scope, variable, place) == Sharing.NONE
                is_computed = is_new and variable in start.reads
                yield Point("deallocate" if is_forced else "del", variable, statement, is_computed, replaced)

    def _sharing(self, variable: str, place: Node) -> Sharing:
        """A variable that may have no value here is as good as kept."""
        for origin in self.flow.history(variable, place)[0]:
            is_missing = origin is self.flow.entry and variable not in self.flow.parameters
            if is_missing or isinstance(origin.statement, ast.Delete):
                return Sharing.KEPT
        return self._judge.of_variable(self._scope, variable, place)

    def _late_free(self, statement: ast.stmt, variable: str) -> ast.stmt | None:
        """The next mention of the variable, if that is a free which every path reaches and nothing reads after."""
        frees = [node.statement for node in self.flow.readers[variable] if freed_by(node.statement) == variable]
        block = self.flow.block_of[statement]
        late = next((one for one in frees if one and one.lineno > statement.lineno), None)
        if late is None or self.flow.block_of[late] is not block or late not in self.flow.after:
            return None
        between = block[block.index(statement) + 1 : block.index(late)]
        parts = (node for one in between for node in ast.walk(one))
        if all(map(freed_by, between)) or any(
            isinstance(node, _JUMPS) or getattr(node, "id", None) == variable for node in parts
        ):
            return None
        is_plain = self._has_its_lines(late) and late.lineno == late.end_lineno
        return late if is_plain and not self.flow.is_needed(variable, self.flow.after[late]) else None

    def _has_its_lines(self, statement: ast.stmt) -> bool:
        """False for `if a: b`, `a; b` and `elif`, after which no line fits."""
        first, last = self._lines[statement.lineno - 1], self._lines[(statement.end_lineno or 0) - 1]
        if first[: statement.col_offset].strip() or re.match(r"\s*elif\b", first):
            return False
        return bool(_NOTHING_MORE.fullmatch(last.encode(errors="replace")[statement.end_col_offset :]))


def freed_by(statement: ast.stmt | None) -> str | None:
    """The variable, if the statement does nothing but free one."""
    match statement:
        case ast.Delete(targets=[ast.Name(id=name)]):
            return name
        case ast.Expr(value=ast.Call() as call) if called_name(call) == "deallocate":
            is_method = not call.args or isinstance(call.args[0], ast.Constant)
            return getattr(getattr(call.func, "value", None) if is_method else call.args[0], "id", None)
    return None
