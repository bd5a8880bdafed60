"""What a run can be asked about an earlier one."""

from typing import TYPE_CHECKING, Self

from ttviz_core.basics.window import Window
from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    from ttviz_core.compare.answers.diff import Diff
    from ttviz_core.compare.answers.memory import MemoryLevel
    from ttviz_core.compare.answers.traces import OpFact


class CompareQuestions(Questions):
    def diff(self, before: Self, *, window: Window | None = None, rank: int | None = None) -> "Diff":
        """What changed from an earlier run to this one. `window` applies to both; the default is one pass."""
        from ttviz_core.compare import runs

        return runs.between(before._database, self._database, window or Window(one_pass=True), rank)

    def op_facts(self, before: Self, before_id: int | None, after_id: int | None) -> "list[OpFact]":
        """An op of an earlier run beside one of this run, by the IDs that `diff` gives for one pass."""
        from ttviz_core.compare import differences

        return differences.facts(before._database, before_id, self._database, after_id)

    def compared_curve(self, memory: str, *, rank: int | None = None) -> "list[MemoryLevel]":
        """The use of one memory at each operation, on the host that `diff` compares."""
        from ttviz_core.compare import memory as memories

        return memories.curve(self._database, memory, rank)
