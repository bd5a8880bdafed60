"""What the questions of every subject share. `Run` is made of all of them."""

from ttviz_core.engine.database import Database
from ttviz_core.engine.source import Source


class Questions:
    sources: tuple[Source, ...]
    _database: Database

    def has(self, role: str) -> bool:
        """Whether the run has a file of this role: `db`, `ops`, `device_log`, `timeline` or `cluster`."""
        return self._database.has(role)
