"""What a run can be asked about its memory report."""

from typing import TYPE_CHECKING

from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    import pandas as pd


class MemoryQuestions(Questions):
    def operations(self) -> "pd.DataFrame":
        """The memory report's operations, in call order."""
        return self._database.query("FROM operations").df()

    def tensors(self) -> "pd.DataFrame":
        """The memory report's tensors."""
        return self._database.query("FROM tensors").df()

    def buffers(self) -> "pd.DataFrame":
        """Each buffer's lifetime: the `allocations` view."""
        return self._database.query("FROM allocations").df()
