"""The memory part of `ttviz diff`, as a terminal shows it."""

from collections.abc import Sequence

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Row, to_json
from ttviz_core.cli import output
from ttviz_core.compare.answers.memory import MemoryDiff, layers_folded
from ttviz_core.memory.answers.usage import L1_PARTS

# The fields that are shown, in this order. A column that is empty in every row is left out.
_TITLES = {
    "written_as": "Tensor",
    "made_by": "Made by",
    "source": "Source",
    "module": "Module",
    "change": "Change",
    "differences": "What differs",
    "shape": "Shape",
    "dtype": "Type",
    "before_bytes": "Before",
    "after_bytes": "After",
    "bytes_per_bank": "Size",
    "earlier_tensor_id": "ID before",
    "tensor_id": "ID",
}


def show(memory: MemoryDiff, top: int) -> None:
    peaks = [
        {
            "Memory": row.memory,
            "Before": row.before_bytes,
            "After": row.after_bytes,
            "Change": row.delta_bytes,
        }
        for row in memory.peaks
    ]
    output.print_top("Peaks, in bytes per bank", peaks, len(peaks))
    for row in memory.peaks:
        parts = [
            f"{L1_PARTS[part].lower()} {units.signed(units.size, size)}" for part, size in row.parts.items() if size
        ]
        if parts:
            output.say(f"The L1 peak changed by: {', '.join(parts)}.")
    for row in memory.peaks:
        if row.delta_bytes:
            if row.has_moved:
                output.say(row.movement())
            title = f"What differs at the {row.memory} peak, in bytes per bank"
            output.print_top(title, _named(layers_folded(row.tensors)), top)
    output.print_top("Tensors that changed, in bytes", _named(layers_folded(memory.tensors)), top)
    output.print_top("Late allocations, in bytes per bank", _named(memory.late), top)


def _named(tensors: Sequence[Answer]) -> list[Row]:
    """A tensor's name in the source comes first, and takes the place of the call that made it."""
    unneeded = dict.fromkeys(("made_by", "source", "module"))
    rows = [row | (unneeded if row["written_as"] else {}) for row in to_json(tensors)]
    return [{title: row.get(name) for name, title in _TITLES.items()} for row in rows]
