"""Several runs, queried together."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ttviz_core.basics.closable import Closable
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.engine import catalog, sandbox
from ttviz_core.run import Run, open_run

if TYPE_CHECKING:
    import pandas as pd

_MIXED = Doubt(
    "runs_mixed",
    "The runs are mixed together",
    "The query does not name the column run, so its joins and sums mix the rows of all runs.",
    "Add run to each USING and GROUP BY.",
)


class Runs(Closable):
    """Every view has the rows of all these runs, and a column `run` with their names. Make one with `open_runs`."""

    def __init__(self, runs: Mapping[str, Run]) -> None:
        if not runs:
            raise ReportError("There is no run to query. Give at least one.")
        self.runs = dict(runs)
        self._databases = {name: run._database for name, run in runs.items()}  # noqa: SLF001

    def sql(self, query: str) -> "pd.DataFrame":
        """One read-only statement, with no limit on time or rows."""
        return sandbox.execute(self._databases, query, sandbox.Limits(), lambda result: result.df())

    def query(self, query: str) -> QueryResult:
        """The same within the limits on time, rows and memory, for SQL that someone else wrote."""
        return sandbox.execute_limited(self._databases, query)

    def mixing(self, query: str) -> Doubt | None:
        """A doubt if the query seems to have been written for one run."""
        words = catalog.words(query)
        combines = not words.isdisjoint({"join", "group", "sum", "count", "avg", "over"})
        return _MIXED if len(self.runs) > 1 and combines and "run" not in words else None

    def notices(self) -> list[str]:
        """The doubts about the data of each run."""
        return [f"{name}: {notice}" for name, run in self.runs.items() for notice in run.notices()]

    def close(self) -> None:
        for run in self.runs.values():
            run.close()


def open_runs(*paths: str | os.PathLike[str]) -> Runs:
    """Each file, folder, archive or library name is one run.

    A run is named as in the library, or else after its report. Those that would share a name go by their paths.
    """
    opened = {os.fspath(path): open_run(path) for path in paths}
    names = {path: run.sources[0].name if os.path.lexists(path) else path for path, run in opened.items()}
    uses = Counter(names.values())
    return Runs({names[path] if uses[names[path]] == 1 else path: run for path, run in opened.items()})
