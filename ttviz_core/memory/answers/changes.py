"""Changes to a run's buffers that the allocator's replay can try. `str` of one is its form in a link."""

import re
from dataclasses import dataclass
from typing import Any

from ttviz_core.basics.answer import Answer

_TEXT = re.compile(r"(free|dram|type|reallocate):(\d{1,18})(?::(\w{1,18}))?")


@dataclass(frozen=True)
class _Change(Answer):
    def as_json(self) -> dict[str, Any]:
        return {"kind": str(self).partition(":")[0], **super().as_json()}


@dataclass(frozen=True)
class Free(_Change):
    """Frees a buffer once the operation `after` has returned; by default, its last read."""

    buffer_id: int
    after: int | None = None

    def __str__(self) -> str:
        return f"free:{self.buffer_id}" + ("" if self.after is None else f":{self.after}")


@dataclass(frozen=True)
class FreeLate(_Change):
    """Frees every L1 tensor after its last read, but for weights and caches."""

    def __str__(self) -> str:
        return "late"


@dataclass(frozen=True)
class MoveToDram(_Change):
    """Makes an L1 buffer in DRAM instead, interleaved."""

    buffer_id: int

    def __str__(self) -> str:
        return f"dram:{self.buffer_id}"


@dataclass(frozen=True)
class Retype(_Change):
    """Makes a buffer with another number format, such as `BFLOAT8_B`."""

    buffer_id: int
    dtype: str

    def __str__(self) -> str:
        return f"type:{self.buffer_id}:{self.dtype}"


@dataclass(frozen=True)
class Reallocate(_Change):
    """Frees a buffer and allocates it again once the operation `after` has returned, as `ttnn.move` does."""

    buffer_id: int
    after: int

    def __str__(self) -> str:
        return f"reallocate:{self.buffer_id}:{self.after}"


Change = Free | FreeLate | MoveToDram | Retype | Reallocate


def parse(text: str) -> Change | None:
    """The change that a link names, or None."""
    if text == str(FreeLate()):
        return FreeLate()
    found = _TEXT.fullmatch(text)
    match found.groups() if found else ():
        case ("dram", number, None):
            return MoveToDram(int(number))
        case ("type", number, str(dtype)):
            return Retype(int(number), dtype)
        case ("free", number, None):
            return Free(int(number))
        case ("free" | "reallocate" as kind, number, str(after)) if after.isdecimal():
            return (Free if kind == "free" else Reallocate)(int(number), int(after))
    return None
