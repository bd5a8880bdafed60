"""The memory part of `ttviz diff`, as a terminal shows it."""

from ttviz_core.basics import units
from ttviz_core.basics.answer import to_json
from ttviz_core.cli import output
from ttviz_core.compare.answers.memory import MemoryDiff
from ttviz_core.memory.answers.usage import L1_PARTS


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
            output.print_top(f"What differs at the {row.memory} peak, in bytes per bank", to_json(row.tensors), top)
    output.print_top("Tensors that changed, in bytes", to_json(memory.tensors), top)
    output.print_top("Late allocations", to_json(memory.late), top)
