"""The part of a report that says what fills the memory."""

from collections.abc import Iterator
from typing import Any

from ttviz_core.basics import units
from ttviz_core.charts import memory as memory_charts
from ttviz_core.export.blocks import Block, Chart, Heading, Paragraph
from ttviz_core.export.tables import MOST_ROWS, table
from ttviz_core.memory import buffers, scope
from ttviz_core.run import Run

_STRETCHES = 12


def blocks(run: Run) -> Iterator[Block]:
    hosts = scope.hosts(run.database)
    for host in hosts:
        yield from _host(host, is_one_of_many=len(hosts) > 1)


def _host(host: scope.HostOperations, *, is_one_of_many: bool) -> Iterator[Block]:
    yield Heading(f"What fills the memory{f' of rank {host.rank}' * is_one_of_many}")
    limits = buffers.limits(host)
    for memory in buffers.memories(host):
        peak = buffers.l1_peak(host) if memory == "L1" else buffers.snapshot_peak(host, memory)
        levels = buffers.usage(host, memory).df()
        if peak and not levels.empty and levels["level"].max():
            ends = buffers.address_range(limits, memory)
            capacity = ends[1] - ends[0] if ends else None
            yield Paragraph(buffers.describe_peak(memory, peak, capacity))
            yield _usage_chart(levels, memory, capacity)
    yield Heading("The operations that use most L1", 3)
    titles = {"operation_id": "Operation", "name": "Name", "source": "Source", "peak_bytes": "L1 peak"}
    yield from table(buffers.tightest(host, MOST_ROWS).rows(), **titles, **buffers.L1_PARTS)


def _usage_chart(levels: Any, memory: str, capacity: int | None) -> Chart:
    size = -(-len(levels) // _STRETCHES)
    bars = []
    for start in range(0, len(levels), size):
        stretch = levels.iloc[start : start + size]
        first, last, top = stretch["operation_id"].min(), stretch["operation_id"].max(), float(stretch["level"].max())
        bars.append((f"Operation {first}" if first == last else f"Operations {first} to {last}", top, units.size(top)))
    return Chart(
        lambda: memory_charts.usage(levels, capacity=capacity, bank=units.bank(memory), to_capacity=False), bars
    )
