"""What a run can be asked about an earlier one."""

from typing import TYPE_CHECKING, Self

from ttviz_core.engine.questions import Questions
from ttviz_core.perf.window import Window

if TYPE_CHECKING:
    from ttviz_core.compare.answers.diff import Diff


class CompareQuestions(Questions):
    def diff(self, before: Self, *, window: Window | None = None, rank: int | None = None) -> "Diff":
        """What changed from an earlier run to this one. `window` applies to both; the default is one pass."""
        from ttviz_core.compare import runs

        return runs.between(before._database, self._database, window or Window(one_pass=True), rank)
