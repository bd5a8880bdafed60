"""What a rule is given."""

from ttviz_core.engine.database import Database
from ttviz_core.findings.memory_study import MemoryStudy
from ttviz_core.findings.pattern_study import PatternStudy


class Study(PatternStudy, MemoryStudy):
    """The run under study. Where a report is absent, its queries are empty and its lists too.

    Memory is judged on the host of that `rank`, or else on all. A failure counts on whichever host it happened.
    """

    def __init__(self, database: Database, rank: int | None = None) -> None:
        self.database = database
        self.rank = rank

    def has(self, role: str) -> bool:
        return self.database.has(role)
