"""Why a run failed, what was in memory then, and what to change."""

from dataclasses import dataclass, field
from typing import Any

from ttviz_core.basics.answer import Answer
from ttviz_core.memory.answers.request import Request
from ttviz_core.memory.answers.usage import Allocation


@dataclass(frozen=True)
class Resident(Allocation):
    """A buffer at the time of a failure. An input of the failed call is never late.

    `how_to_free` completes the words "Free it". It is None for a buffer that is still needed, or was never read.
    """

    is_input: bool
    how_to_free: str | None


@dataclass(frozen=True)
class Removal(Resident):
    """A buffer to free or move, and how."""

    action: str


@dataclass(frozen=True, kw_only=True)
class Failure(Answer):
    """`resident` is what was allocated after operation `snapshot_id`; `proposal` is the part of it to free or move.

    `addresses` are the ends of the memory, where the report gives them.
    """

    cause: str
    headline: str
    explanation: str
    remedy: str
    operation_id: int | None = None
    message: str | None = None
    request: Request | None = None
    memory: str = "L1"
    snapshot_id: int | None = None
    resident: list[Resident] = field(default_factory=list)
    proposal: list[Removal] | None = None
    gap_after_bytes: int | None = None
    addresses: tuple[int, int] | None = None

    @property
    def actions(self) -> list[str]:
        """The steps of the proposal. One covers the same tensor in all layers."""
        return list(dict.fromkeys(row.action for row in self.proposal or ()))

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().as_json().items() if key != "addresses"}
