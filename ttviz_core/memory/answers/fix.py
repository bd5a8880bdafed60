"""Edits of the user's source that make a run fit, or lower its peak."""

from dataclasses import dataclass
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.doubt import Doubt
from ttviz_core.memory.answers.changes import Change
from ttviz_core.memory.answers.what_if import Stop


@dataclass(frozen=True, kw_only=True)
class Edit(Answer):
    """`text` goes after `line` of the file as it was recorded. `removed_line` is the later free that it replaces.

    `buffer_ids` are the buffers that it acts on over all calls, and `bytes_per_bank` is the size of the largest.
    """

    file: str
    line: int
    text: str
    function: str
    removed_line: int | None
    buffer_ids: list[int]
    bytes_per_bank: int | None

    def sentence(self) -> str:
        instead = f", in place of line {self.removed_line}" if self.removed_line else ""
        times = f", {len(self.buffer_ids):,} times" if len(self.buffer_ids) > 1 else ""
        size = f" ({units.size(self.bytes_per_bank)}{times})"
        return f"{self.text} after {self.file}:{self.line} in {self.function}{instead}{size if self.buffer_ids else ''}"


@dataclass(frozen=True, kw_only=True)
class Fix(Answer):
    """The peaks are per bank of `memory`. That of a failed run is what it would need, as far as that is known.

    `peak_bytes_after`, `runs_to_end` and `stop` come from replaying `changes`, which is all that the edits do.
    `patch` applies with `patch -p1` in `folder`. `advice` is what has to be done by hand.
    """

    memory: str
    peak_bytes: int | None
    peak_bytes_after: int | None
    is_lower_bound: bool
    has_failed: bool
    is_failure_replayed: bool
    runs_to_end: bool | None
    stop: Stop | None
    edits: list[Edit]
    changes: list[Change]
    folder: str | None
    patch: str
    advice: list[str]
    doubts: list[Doubt]

    def sentence(self) -> str:
        if not self.edits:
            aim = "gets the run past its failure" if self.has_failed else f"lowers the {self.memory} peak"
            return f"ttviz finds no edit that is provably safe and {aim}."
        edits = f"With {units.count(len(self.edits), 'edit')}"
        bound = "at least " if self.is_lower_bound else ""
        after = f"{bound}{units.size(self.peak_bytes_after)} per {units.bank(self.memory)}"
        if not self.is_failure_replayed:
            peak = f"{edits}, the {self.memory} peak goes from {bound}{units.size(self.peak_bytes)} to {after}."
            return f"{peak} ttviz cannot tell whether that cures the run's failure." if self.has_failed else peak
        if self.stop:
            return f"{edits}, the failed request fits, but that is not enough: {self.stop}."
        if self.runs_to_end:
            return f"{edits}, the run should reach its end. Its {self.memory} peak is then {after}."
        return f"{edits}, the failed request fits. ttviz cannot be sure that the rest of the run does."

    def notes(self) -> list[str]:
        """What a reader of the edits may wonder at."""
        if not any(edit.text.startswith("del ") for edit in self.edits):
            return []
        return [
            "Python's del is used where another tensor may share the buffer, as after a reshape. "
            "TT-NN then frees it once nothing else refers to it."
        ]

    def as_json(self) -> dict[str, Any]:
        return {"summary": self.sentence(), **super().as_json()}
