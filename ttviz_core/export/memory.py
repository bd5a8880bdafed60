"""The part of a report that says what fills the memory."""

from collections.abc import Iterator
from typing import Any

from ttviz_core.basics import units
from ttviz_core.charts import memory as memory_charts
from ttviz_core.export.blocks import Block, Chart, Heading, Paragraph
from ttviz_core.export.tables import MOST_ROWS, records, table
from ttviz_core.memory.answers.usage import L1_PARTS, OperationRange
from ttviz_core.run import Run

_STRETCHES = 12


def blocks(run: Run) -> Iterator[Block]:
    hosts = run.memory_hosts()
    for host in hosts:
        yield from _host(run, host, is_one_of_many=len(hosts) > 1)


def anchor(rank: int) -> str:
    return f"memory-{rank}"


def _host(run: Run, host: OperationRange, *, is_one_of_many: bool) -> Iterator[Block]:
    of_rank = f" of rank {host.rank}" if is_one_of_many else ""
    yield Heading(f"What fills the memory{of_rank}", anchor=anchor(host.rank))
    for memory, peak in run.memory_use(host).peaks.items():
        if peak.peak_bytes:
            yield Paragraph(peak.sentence())
            yield _usage_chart(run.memory_curve(memory, host).frame, memory, peak.capacity_bytes)
    if dram := run.dram_roles(host.rank):
        yield Paragraph(dram.sentence())
        if dram.kv_cache:
            yield Paragraph(f"{dram.kv_cache.sentence()} {dram.kv_cache.basis}")
    yield Heading("The operations that use most L1", 3)
    titles = {
        "operation_id": "Operation",
        "name": "Name",
        "module": "Module",
        "source": "Source",
        "peak_bytes": "L1 peak",
    }
    tightest = run.tightest_operations(host, limit=MOST_ROWS)
    yield from table(records(tightest), **titles, **L1_PARTS)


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
