"""Two memory reports: how the peaks moved, and which allocations are behind that."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import Literal

from ttviz_core.basics.doubt import Doubt
from ttviz_core.compare import captures, peak_tensors
from ttviz_core.compare.answers.memory import AllocationChange, MemoryDiff, MemoryLevel, PeakChange, ScratchChange
from ttviz_core.compare.captures import Capture
from ttviz_core.compare.tensors import Partners
from ttviz_core.engine.database import Database
from ttviz_core.memory import buffers, peaks
from ttviz_core.memory.answers.usage import L1_PARTS, Allocation, Peak
from ttviz_core.memory.scope import IN_SCOPE, HostOperations

_SCRATCH = f"""
    SELECT operation_id, name, _file_line(source_file, source_line) AS source, circular_buffer_bytes AS bytes
    FROM l1_usage JOIN operations USING (rank, operation_id) WHERE {IN_SCOPE} AND circular_buffer_bytes > 0"""


def between(before: Database, after: Database, rank: int | None = None) -> MemoryDiff:
    """Of a multi-host report, the host with the highest L1 peak is compared unless `rank` names one."""
    old, new = (_Side(peaks.fullest_host(database, rank)) for database in (before, after))
    matcher = _Matcher(old, new)
    memories = [memory for memory in old.peaks | new.peaks if old.level(memory) or new.level(memory)]
    # A run that stopped early cannot show which buffers were past their last read, and other chips size them anew.
    is_unlike = old.capture.has_failed or _ends_sooner(old, new) or captures.other_chip(old.capture, new.capture)
    other_models = matcher.partners.other_models
    return MemoryDiff(
        peaks=[_peak_change(old, new, memory, matcher) for memory in memories],
        late=[] if is_unlike or other_models else matcher.unmatched(old.late(), new.late()),
        scratch=[] if old.lists_buffers or new.lists_buffers else matcher.scratch_changes(),
        tensors=[] if other_models else matcher.partners.changes(),
        failed=(old.capture.has_failed, new.capture.has_failed),
        lists_buffers=(old.lists_buffers, new.lists_buffers),
        caveats=[other_models, *_caveats(old, new)] if other_models else _caveats(old, new),
    )


def curve(database: Database, memory: str, rank: int | None = None) -> list[MemoryLevel]:
    return buffers.usage(peaks.fullest_host(database, rank), memory).records(MemoryLevel)


class _Side:
    def __init__(self, host: HostOperations) -> None:
        self.host = host
        self.capture = Capture.of(host.database)
        self.peaks = peaks.use(host).peaks
        self.lists_buffers = any(peak.lists_buffers for peak in self.peaks.values())

    def level(self, memory: str) -> int | None:
        """Without a list of buffers, only L1's scratch space is known."""
        if self.lists_buffers:
            return self.peaks[memory].peak_bytes if memory in self.peaks else 0
        if memory == "L1" and memory in self.peaks:
            return self.peaks[memory].peak_bytes or None
        return None

    def is_bound(self, memory: str) -> bool:
        return memory in self.peaks and self.peaks[memory].is_lower_bound

    def operation_id(self, memory: str) -> int | None:
        return self.peaks[memory].operation_id if memory in self.peaks else None

    def at_peak(self, memory: str) -> list[Allocation]:
        return buffers.resident(self.host, memory, self.operation_id(memory))

    def late(self) -> list[Allocation]:
        return buffers.listing(self.host, "L1", only="late").records(Allocation)


class _Matcher:
    """Tells which allocations of two runs are the same ones."""

    def __init__(self, old: _Side, new: _Side) -> None:
        self._hosts = (old.host, new.host)
        self._is_possible = old.lists_buffers and new.lists_buffers
        self.partners = Partners(old.host, new.host)

    def is_elsewhere(self, earlier_id: int | None, later_id: int | None) -> bool:
        return earlier_id is not None and later_id is not None and self.partners.earlier_ids.get(later_id) != earlier_id

    def scratch_changes(self) -> list[ScratchChange]:
        """The operations whose circular buffers both reports show, and at different sizes."""
        old, new = ({row["operation_id"]: row for row in host.query(_SCRATCH).rows()} for host in self._hosts)
        changes = [
            ScratchChange(later, new[later]["name"], new[later]["source"], old[earlier]["bytes"], new[later]["bytes"])
            for later, earlier in self.partners.earlier_ids.items()
            if later in new and earlier in old and old[earlier]["bytes"] != new[later]["bytes"]
        ]
        return sorted(changes, key=lambda change: (-abs(change.after_bytes - change.before_bytes), change.operation_id))

    def unmatched(self, old: list[Allocation], new: list[Allocation]) -> list[AllocationChange]:
        if not self._is_possible:
            return []
        if old and new:
            old, new = _cancel(
                old,
                new,
                lambda one: (one.first_operation_id, _looks(one)),
                lambda one: (self.partners.earlier_ids.get(one.first_operation_id), _looks(one)),
            )
            # The two peaks may lie in different repeats of one layer.
            old, new = _cancel(old, new, _looks, _looks)
        return sorted([*_changes("gone", old), *_changes("new", new)], key=lambda change: -change.bytes_per_bank)


def _peak_change(old: _Side, new: _Side, memory: str, matcher: _Matcher) -> PeakChange:
    before, after = old.peaks.get(memory), new.peaks.get(memory)
    delta = _supported_change(old, new, memory)
    allocations = matcher.unmatched(old.at_peak(memory), new.at_peak(memory))
    peak_ids = old.operation_id(memory), new.operation_id(memory)
    is_paired = bool(allocations) and not matcher.partners.other_models
    return PeakChange(
        memory=memory,
        before_bytes=old.level(memory),
        after_bytes=new.level(memory),
        delta_bytes=delta,
        before_operation_id=old.operation_id(memory),
        after_operation_id=new.operation_id(memory),
        is_lower_bound=old.is_bound(memory) or new.is_bound(memory),
        is_scratch_only=not old.lists_buffers and not new.lists_buffers,
        counts_preloaded=any(peak.preloaded_bytes for peak in (before, after) if peak),
        parts=_part_changes(before, after, is_alike=delta is not None) if memory == "L1" else {},
        allocations=allocations,
        tensors=peak_tensors.explain(allocations, matcher.partners, peak_ids) if is_paired else [],
        has_moved=is_paired and matcher.is_elsewhere(*peak_ids),
    )


def _supported_change(old: _Side, new: _Side, memory: str) -> int | None:
    """None when the difference may lie in what the reports show, and not in what the runs used."""
    delta = _difference(old.level(memory), new.level(memory))
    if delta is None or old.lists_buffers != new.lists_buffers:
        return None
    if memory == "L1" and captures.unlike_scratch(old.capture, new.capture):
        return None
    if delta < 0:
        are_bounds = (old.is_bound(memory), new.is_bound(memory))
        return (
            None
            if _ends_sooner(old, new) or captures.hides_more(old.capture, new.capture, memory, are_bounds)
            else delta
        )
    are_bounds = (new.is_bound(memory), old.is_bound(memory))
    if delta > 0 and (old.capture.has_failed or captures.hides_more(new.capture, old.capture, memory, are_bounds)):
        return None
    return delta


def _ends_sooner(old: _Side, new: _Side) -> bool:
    return new.capture.has_failed or captures.stops_early(old.capture, new.capture) is not None


def _caveats(old: _Side, new: _Side) -> list[Doubt]:
    pair = (old.capture, new.capture)
    found = [captures.other_chip(*pair), None if new.capture.has_failed else captures.stops_early(*pair)]
    if old.lists_buffers and new.lists_buffers:
        found.append(captures.unlike_scratch(*pair) or captures.missing_scratch(*pair))
    return [doubt for doubt in found if doubt]


def _part_changes(before: Peak | None, after: Peak | None, *, is_alike: bool) -> dict[str, int | None]:
    if before and after and is_alike:
        return {part: _difference(before.parts[part], after.parts[part]) for part in L1_PARTS}
    return dict.fromkeys(L1_PARTS)


def _difference(before: int | None, after: int | None) -> int | None:
    return None if before is None or after is None else after - before


def _looks(one: Allocation) -> Hashable:
    return one.made_by, one.shape, one.bytes_per_bank


def _changes(change: Literal["gone", "new"], allocations: Sequence[Allocation]) -> list[AllocationChange]:
    return [
        AllocationChange(
            change,
            a.bytes_per_bank,
            a.tensor_id,
            a.shape,
            a.dtype,
            a.made_by,
            a.source,
            a.is_late,
            a.written_as,
            a.module,
        )
        for a in allocations
    ]


def _cancel(
    old: list[Allocation],
    new: list[Allocation],
    old_key: Callable[[Allocation], Hashable],
    new_key: Callable[[Allocation], Hashable],
) -> tuple[list[Allocation], list[Allocation]]:
    waiting: dict[Hashable, deque[Allocation]] = defaultdict(deque)
    for one in old:
        waiting[old_key(one)].append(one)
    added = []
    for one in new:
        if same := waiting[new_key(one)]:
            same.popleft()
        else:
            added.append(one)
    return [one for rest in waiting.values() for one in rest], added
