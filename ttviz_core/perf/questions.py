"""What a run can be asked about its trace and device log."""

from typing import TYPE_CHECKING

from ttviz_core.engine.questions import Questions
from ttviz_core.perf import stacked
from ttviz_core.perf.window import Window, resolve

if TYPE_CHECKING:
    import pandas as pd


class PerfQuestions(Questions):
    def performance(self, window: Window | None = None) -> "pd.DataFrame":
        """The trace's ops in a window, in execution order. The default is the default window."""
        return resolve(self._database, window or Window()).ops().then("FROM this ORDER BY position").df()

    def stacked(self, window: Window | None = None, *, by: str = "op") -> "pd.DataFrame":
        """Device time by `op`, `memory`, `category`, `section`, `device`, `operation` or `source`."""
        return stacked.summary(resolve(self._database, window or Window()), by=by).df()
