"""What rules about memory are given."""

import functools

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.findings.model import WORTHWHILE_SHARE
from ttviz_core.memory import buffers, scope
from ttviz_core.memory.scope import HostOperations


class MemoryStudy:
    database: Database

    @functools.cached_property
    def hosts(self) -> list[HostOperations]:
        return scope.hosts(self.database) if self.database.has("db") else []

    @functools.cached_property
    def l1_peak(self) -> tuple[HostOperations, Row] | None:
        """The host with the highest L1 peak, and that peak."""
        peaks = [(host, peak) for host in self.hosts if (peak := buffers.l1_peak(host)) and peak["level"]]
        return max(peaks, key=lambda found: found[1]["level"], default=None)

    def is_much_l1(self, size: int) -> bool:
        """Whether this many bytes per core are worth a finding."""
        peak = self.l1_peak[1] if self.l1_peak else None
        return peak is not None and size >= WORTHWHILE_SHARE * (peak["l1_capacity_bytes"] or peak["level"])


def operation_place(host: HostOperations, operation_id: int | None, **columns: object) -> list[Row]:
    found = host.query(
        """SELECT name AS what, source_file, source_line, rank, operation_id FROM operations
        WHERE rank = $rank AND operation_id = $id""",
        id=operation_id,
    )
    return [row | columns for row in found.rows()]
