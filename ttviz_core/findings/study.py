"""What a rule is given."""

from ttviz_core.engine.database import Database
from ttviz_core.findings.memory_study import MemoryStudy
from ttviz_core.findings.time_study import TimeStudy


class Study(TimeStudy, MemoryStudy):
    """The run under study. Where a report is absent, its queries are empty and its lists too."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def has(self, role: str) -> bool:
        return self.database.has(role)
