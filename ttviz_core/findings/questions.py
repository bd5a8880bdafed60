"""What a run can be asked about what to look at first."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    import pandas as pd

    from ttviz_core.findings.answers import RankedFinding, Summary
    from ttviz_core.structure.answers.whole_model import ModelSize


class FindingsQuestions(Questions):
    def findings(self) -> pd.DataFrame:
        """What to look at, most important first: the `findings` view."""
        return self._database.query("FROM findings").df()

    def summary(self, rank: int | None = None, size: ModelSize | None = None) -> Summary:
        """All that the Overview page shows. Memory is judged on the host of that `rank`, or else on all hosts.

        With a `size`, it is about the whole model, of which the trace holds a few layers.
        """
        from ttviz_core.findings import summary

        return summary.summarise(self._database, rank, size)

    def op_findings(self, op_id: int) -> list[RankedFinding]:
        """The findings that are about this op of the trace, most important first."""
        from ttviz_core.findings import summary

        return summary.about_op(self._database, op_id)

    def verdict(self) -> str:
        """The run in two or three sentences."""
        return self.summary().verdict
