"""What rules about memory are given."""

import functools
from collections.abc import Sequence

from ttviz_core.basics import module_paths
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.findings.model import WORTHWHILE_SHARE
from ttviz_core.memory import fellows, peaks, scope
from ttviz_core.memory.answers.usage import Allocation, Peak
from ttviz_core.memory.scope import HostOperations


class MemoryStudy:
    database: Database
    rank: int | None

    @functools.cached_property
    def all_hosts(self) -> list[HostOperations]:
        return scope.hosts(self.database) if self.database.has("db") else []

    @functools.cached_property
    def hosts(self) -> list[HostOperations]:
        """Those that are judged."""
        return self.all_hosts if self.rank is None else [scope.whole(self.database, self.rank)]

    @property
    def has_ranks(self) -> bool:
        return len(self.all_hosts) > 1

    @functools.cached_property
    def _peaks(self) -> list[Peak]:
        return [peak for host in self.hosts for peak in peaks.use(host).peaks.values()]

    def peak(self, memory: str) -> Peak | None:
        """The highest of any host. None if the memory is not used."""
        used = [peak for peak in self._peaks if peak.memory == memory and peak.peak_bytes]
        return max(used, key=lambda peak: peak.peak_bytes, default=None)

    @property
    def l1_peak(self) -> Peak | None:
        return self.peak("L1")

    @functools.cached_property
    def unrecorded_hosts(self) -> list[HostOperations]:
        """Those whose buffers the report does not list, as in a NO_DISPATCH capture."""
        listed = {peak.rank for peak in self._peaks if peak.lists_buffers}
        return [host for host in self.hosts if host.rank not in listed]

    @property
    def incomplete_operations(self) -> int:
        """How many operations' scratch space the report lacks."""
        return sum(peak.incomplete_operations for peak in self._peaks)

    @functools.cached_property
    def is_fast_mode(self) -> bool:
        setting = "FROM _config WHERE key = 'enable_fast_runtime_mode' AND value = 'true'"
        return bool(self.hosts and self.database.query(setting).rows())

    def host(self, rank: int) -> HostOperations:
        return next(host for host in self.hosts if host.rank == rank)

    def is_much_l1(self, size: int) -> bool:
        """Whether this many bytes per core are worth a finding."""
        peak = self.l1_peak
        return peak is not None and size >= WORTHWHILE_SHARE * (peak.capacity_bytes or peak.peak_bytes)


def operation_place(host: HostOperations, operation_id: int | None, **columns: object) -> list[Row]:
    found = host.query(
        """SELECT name AS what, module, source_file, source_line, rank, operation_id
        FROM operations WHERE rank = $rank AND operation_id = $id""",
        id=operation_id,
    )
    return [row | columns for row in found.rows()]


def tensor_place(host: HostOperations, group: Sequence[Allocation], operation_id: int | None) -> Row:
    """For one tensor in all its layers: the line that owns it, or else that of the operation."""
    owner = host.query(
        "SELECT source_file, source_line FROM _tensor_names WHERE rank = $rank AND tensor_id = $id",
        id=group[0].tensor_id,
    ).first()
    call = next(iter(operation_place(host, operation_id)), {})
    return call | (owner or {}) | about_tensor(group)


def about_tensor(group: Sequence[Allocation]) -> Row:
    """The columns of a place that name one tensor in all its layers."""
    paths = {one.module for one in group if one.module}
    return {
        "what": fellows.name(group),
        "module": module_paths.common(paths) or None,
        "layers": len(paths) if len(paths) > 1 else None,
    }
