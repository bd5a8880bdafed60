"""What a run can be asked about its NoC timelines."""

from typing import TYPE_CHECKING

from ttviz_core.engine.questions import Questions
from ttviz_core.noc import npe

if TYPE_CHECKING:
    import pandas as pd


class NocQuestions(Questions):
    def npe(self) -> "pd.DataFrame":
        """Each NoC timeline's worst link, congestion and totals."""
        return npe.summaries(self._database).df()
