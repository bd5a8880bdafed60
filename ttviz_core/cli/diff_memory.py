"""The memory part of `ttviz diff`, as a terminal shows it."""

from ttviz_core.basics import units
from ttviz_core.cli import output
from ttviz_core.compare.memory import MemoryDiff
from ttviz_core.memory import buffers


def show(memory: MemoryDiff, top: int) -> None:
    peaks = [
        {
            "Memory": row["memory"],
            "Before": row["before_bytes"],
            "After": row["after_bytes"],
            "Change": row["delta_bytes"],
        }
        for row in memory.peaks
    ]
    output.print_top("Peaks, in bytes per bank", peaks, len(peaks))
    for row in memory.peaks:
        parts = [
            f"{buffers.L1_PARTS[part].lower()} {units.signed(units.size, size)}"
            for part, size in row["parts"].items()
            if size
        ]
        if parts:
            output.say(f"The L1 peak changed by: {', '.join(parts)}.")
    for row in memory.peaks:
        if row["delta_bytes"]:
            output.print_top(
                f"Allocations at only one of the {row['memory']} peaks", memory.at_peak(row["memory"]), top
            )
    output.print_top("Late allocations", memory.late, top)
