"""A run as the allocator sees it: requests in order. Plain data, with no way to a report."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ttviz_core.memory.answers.what_if import Buffer
from ttviz_core.memory.replay.allocator import Room


class Allocate(NamedTuple):
    """`is_pinned` where the report shows the buffer but no request for it, so that it keeps its recorded address."""

    buffer_id: int
    is_pinned: bool = False


class Release(NamedTuple):
    buffer_id: int


class Launch(NamedTuple):
    """A program with its circular buffers, whose size may be unknown. One that `adapts` fits them to the free L1."""

    scratch_bytes: int | None
    adapts: bool = False


Step = Allocate | Release | Launch


@dataclass
class Call:
    """One operation. `dropped` are the buffers that Python lets go of before the next."""

    operation_id: int
    name: str
    steps: list[Step] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)


@dataclass(kw_only=True)
class Program:
    """`failed_step` is the request that the recorded run was refused: its operation, and its place among the steps.

    `is_whole` says that the calls reach the program's end, and `is_continued` that a dry capture gave the last ones.
    `dry_outputs` has the buffer behind each output of those, by operation and slot.
    """

    rooms: dict[str, Room]
    buffers: dict[int, Buffer] = field(default_factory=dict)
    calls: list[Call] = field(default_factory=list)
    failed_step: tuple[int, int] | None = None
    is_whole: bool = True
    is_continued: bool = False
    dry_outputs: dict[tuple[int, int], int] = field(default_factory=dict)
