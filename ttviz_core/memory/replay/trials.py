"""Tries on the replay whether taking buffers out of memory makes a failed request fit."""

from contextlib import suppress
from dataclasses import replace

from ttviz_core.basics.errors import ReportError
from ttviz_core.memory.answers.changes import Change, Free, MoveToDram, Reallocate
from ttviz_core.memory.answers.failures import Failure, Resident
from ttviz_core.memory.replay import replayer
from ttviz_core.memory.replay.playback import Outcome
from ttviz_core.memory.replay.program import Launch
from ttviz_core.memory.scope import HostOperations

# Each buffer that is added to a set that falls short costs a replay.
_MOST_ADDED = 20


class Trials:
    """The whole run is replayed where that reproduces the failure. Otherwise `last_requests` are, on its snapshot.

    `resident` is the failure's, but a buffer that a dry capture shows to be read later is not late.
    """

    def __init__(self, scope: HostOperations, failure: Failure, last_requests: list[int | Launch]) -> None:
        self._failure = failure
        self._snapshot = replayer.of_snapshot(failure, last_requests)
        whole = replayer.of(scope, failure)
        self._whole = whole if failure.memory in whole.program.rooms else None
        self._outcomes: dict[tuple[int, ...], Outcome | None] = {}
        self.resident = [
            replace(row, is_late=False, how_to_free=None) if self._is_read_later(row) else row
            for row in failure.resident
        ]

    def without(self, rows: list[Resident]) -> Outcome:
        return self._in_whole_run(rows) or self._snapshot.play(Free(row.allocation_id) for row in rows)

    def is_whole_run(self, rows: list[Resident]) -> bool:
        return self._in_whole_run(rows) is not None

    def is_continued(self, rows: list[Resident]) -> bool:
        """Whether their trial goes on to the program's end."""
        return self._whole is not None and self._whole.program.is_whole and self.is_whole_run(rows)

    def sufficient(self, rows: list[Resident]) -> list[Resident] | None:
        """These, or more where later buffers would take the room that they leave. None if no set is found."""
        if self.without(rows).request_fits:
            return rows
        others = [row for row in self.resident if row not in rows]
        others.sort(key=lambda row: (not row.is_late, row.is_input, -row.bytes_per_bank))
        for count in range(1, min(len(others), _MOST_ADDED) + 1):
            found = [*rows, *others[:count]]
            if self.without(found).request_fits:
                for row in found[:-1]:
                    rest = [other for other in found if other is not row]
                    found = rest if self.without(rest).request_fits else found
                return sorted(found, key=lambda row: row.address)
        return None

    def does_moving_help(self, row: Resident) -> bool:
        """Whether `ttnn.move` just before the call is enough."""
        change = Reallocate(row.allocation_id, self._failure.snapshot_id or 0)
        is_in_whole = self._whole is not None and row.allocation_id in self._whole.program.buffers
        return (self._whole if self._whole and is_in_whole else self._snapshot).play([change]).request_fits

    def _in_whole_run(self, rows: list[Resident]) -> Outcome | None:
        key = tuple(row.allocation_id for row in rows)
        if key not in self._outcomes:
            self._outcomes[key] = None
            # A buffer of unknown shape cannot be put in DRAM there.
            with suppress(ReportError):
                self._outcomes[key] = self._whole.play(map(self._removal, rows)) if self._whole else None
        return self._outcomes[key]

    def _removal(self, row: Resident) -> Change:
        if row.is_late:
            return Free(row.allocation_id)
        if row.memory == "L1":
            return MoveToDram(row.allocation_id)
        return Free(row.allocation_id, self._failure.snapshot_id)

    def _is_read_later(self, row: Resident) -> bool:
        if self._whole is None or not self._whole.program.is_continued:
            return False
        buffer = self._whole.program.buffers.get(row.allocation_id)
        return buffer is not None and (buffer.last_read_operation_id or 0) >= (self._failure.operation_id or 0)
