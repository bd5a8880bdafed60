"""What a run can be asked about the library's series."""

from typing import TYPE_CHECKING

from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    import pandas as pd


class HistoryQuestions(Questions):
    def history(self) -> "pd.DataFrame":
        """The runs of every series in the library, whichever reports this run holds."""
        return self._database.query("FROM history").df()
