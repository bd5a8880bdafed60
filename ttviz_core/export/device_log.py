"""The part of a report that lists a device log's zones and launches."""

from collections.abc import Iterator

from ttviz_core.export.blocks import Block, Heading, Paragraph
from ttviz_core.export.tables import MOST_ROWS, records, rest, table
from ttviz_core.run import Run

_STATISTICS = {"total": "Total", "mean": "Mean", "min": "Shortest", "max": "Longest"}


def blocks(run: Run) -> Iterator[Block]:
    log = run.device_log()
    yield Heading("Zones, by their total time")
    yield Paragraph(f"{log.facts} A zone is a stretch of a kernel that the profiler times. Totals add up all cores.")
    unit, suffix = ("us", "") if log.facts.mhz else ("cycles", " cycles")
    titles = {f"{name}_{unit}": title + suffix for name, title in _STATISTICS.items()}
    zones = records(log.zone_statistics)
    yield from table(zones[:MOST_ROWS], zone="Zone", processor="Processor", times="Times run", **titles)
    yield from rest(len(zones), "zone")
    if log.slowest_launches:
        yield Heading("The slowest launches", 3)
        launches = log.slowest_launches[:MOST_ROWS]
        yield from table(launches, launch_id="Launch", device_id="Device", cores="Cores", kernel_cycles="Kernel cycles")
