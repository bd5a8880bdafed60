"""What the questions of every subject share. `Run` is made of all of them."""

from typing import TYPE_CHECKING

from ttviz_core.basics import lazy
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.engine.database import Database
from ttviz_core.engine.source import Source

if TYPE_CHECKING:
    import pandas as pd

    from ttviz_core.engine import sandbox
else:
    (sandbox,) = lazy.modules("ttviz_core.engine", "sandbox")


class Questions:
    sources: tuple[Source, ...]
    _database: Database

    def has(self, role: str) -> bool:
        """Whether the run has a file of this role: `db`, `ops`, `device_log`, `timeline` or `cluster`."""
        return self._database.has(role)

    def sql(self, query: str) -> "pd.DataFrame":
        """One read-only statement over the model's views, with no limit on time or rows."""
        return sandbox.execute(self._database, query, sandbox.Limits(), lambda result: result.df())

    def query(self, query: str) -> QueryResult:
        """The same within the limits on time, rows and memory, for SQL that someone else wrote."""
        return sandbox.execute_limited(self._database, query)
