"""Which part of a memory report a question is about."""

from dataclasses import dataclass

from ttviz_core.basics import module_paths
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.database import Database, Query
from ttviz_core.memory.answers.usage import OperationRange

IN_SCOPE = "rank = $rank AND operation_id BETWEEN $first AND $last"
LIVE_IN_SCOPE = "rank = $rank AND last_operation_id >= $first AND first_operation_id <= $last"
# `$module` comes from `module_pattern`.
IN_MODULE = "($module::VARCHAR IS NULL OR regexp_matches(module, $module))"


@dataclass(frozen=True)
class HostOperations:
    """One host's operations, from `first` to `last`. Its queries can name `$rank`, `$first` and `$last`."""

    database: Database
    rank: int
    first: int
    last: int

    @property
    def range(self) -> OperationRange:
        return OperationRange(self.rank, self.first, self.last)

    def query(self, sql: str, **parameters: object) -> Query:
        return self.database.query(sql, **{"rank": self.rank, "first": self.first, "last": self.last, **parameters})


def hosts(database: Database) -> list[HostOperations]:
    """All operations of each host, by rank."""
    rows = database.query(
        "SELECT rank, min(operation_id) AS first, max(operation_id) AS last FROM _calls GROUP BY rank ORDER BY rank"
    ).rows()
    return [HostOperations(database, **row) for row in rows]


def whole(database: Database, rank: int | None = None) -> HostOperations:
    """All operations of one host, by default the first."""
    known = hosts(database) or [HostOperations(database, 0, 0, 0)]
    chosen = next((host for host in known if rank in (None, host.rank)), None)
    if chosen is None:
        raise ReportError(
            f"The memory report has no rank {rank}. It has: {', '.join(str(host.rank) for host in known)}."
        )
    return chosen


def module_pattern(path: str | None) -> str | None:
    """For a module and all under it. No path is the whole model."""
    return module_paths.pattern(path) if path else None


def of(database: Database, part: OperationRange | None) -> HostOperations:
    """The operations of a range, by default all of the first host."""
    return whole(database) if part is None else HostOperations(database, part.rank, part.first, part.last)
