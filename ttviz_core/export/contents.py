"""What a report says, whatever its format."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ttviz_core import units
from ttviz_core.charts import memory as memory_charts
from ttviz_core.charts import performance as time_charts
from ttviz_core.charts import stacked as stacked_charts
from ttviz_core.export.blocks import Block, Chart, Heading, Paragraph, Table
from ttviz_core.findings import summary
from ttviz_core.ingest.job import Row
from ttviz_core.queries import buffers, npe, performance, scope, stacked
from ttviz_core.queries.window import Window, resolve
from ttviz_core.run import Run

_ROWS = 15
_PLACES = 5
_STRETCHES = 12
_FORMATS: dict[str, Callable[[Any], str]] = {"us": units.duration, "bytes": units.size, "pct": units.percent}


def blocks(run: Run) -> Iterator[Block]:
    found = summary.summarise(run.database)
    yield Heading(f"ttviz report: {', '.join(source.name for source in run.sources)}", 1)
    yield Paragraph("", lead=" ".join(found.verdict))
    if found.figures:
        yield Table([figure.label for figure in found.figures], [[figure.text for figure in found.figures]])
    yield Paragraph(" ".join(found.scope), is_aside=True)
    if found.findings:
        yield Heading("Findings, most important first")
    for finding in found.findings:
        yield from _finding(run, finding)
    if found.split and found.split.device_us:
        yield from _time(run, found.split)
    hosts = scope.hosts(run.database) if run.has("db") else []
    for host in hosts:
        yield from _memory(host, is_one_of_many=len(hosts) > 1)
    if run.has("timeline"):
        yield from _network(run)


def _table(rows: Sequence[Row], **titles: str) -> Iterator[Table]:
    """The named columns that have any value, each in the unit that its name gives."""

    def text(name: str, value: object) -> str:
        unit = next((_FORMATS[word] for word in name.split("_") if word in _FORMATS), str)
        return "" if value is None else unit(value)

    names = [name for name in titles if any(row[name] is not None for row in rows)]
    if names:
        yield Table([titles[name] for name in names], [[text(name, row[name]) for name in names] for row in rows])


def _finding(run: Run, finding: Row) -> Iterator[Block]:
    saving = summary.saving_text(finding)
    yield Heading(f"{finding['position']}. {finding['title']}{f' (saves {saving})' if saving else ''}", 3)
    yield Paragraph(finding["evidence"])
    yield Paragraph(finding["next_step"], lead="Next:")
    if finding["basis"]:
        yield Paragraph(f"Estimate: {finding['basis']}", is_aside=True)
    places = summary.places(run.database, finding["position"]).rows()[:_PLACES]
    titles = {"what": "Where", "ops": "Ops", "time_us": "Time", "bytes_per_bank": "Per bank", "source": "Source"}
    yield from _table(places, **titles, detail="Detail", id="ID", operation_id="Operation")


def _time(run: Run, split: performance.TimeSplit) -> Iterator[Block]:
    span = resolve(run.database, Window())
    yield Heading("Where the time goes")
    yield Paragraph(split.verdict())
    yield Chart(
        lambda: time_charts.time_split(split), [(name, us, units.duration(us)) for name, us in split.parts().items()]
    )
    groups = [group for group in stacked.summary(span, by="op").rows() if group["device_time_us"]]
    yield Heading("Device time by op", 3)
    bars = [(group["name"], group["share_pct"], units.percent(group["share_pct"])) for group in groups[:_ROWS]]
    yield Chart(lambda: stacked_charts.bar(groups), bars)
    yield from _table(
        groups[:_ROWS],
        name="Op",
        ops="Ops",
        device_time_us="Device time",
        share_pct="Share",
        weighted_flops_pct="FLOPs",
    )
    yield from _rest(len(groups), "op type")
    yield Heading(f"The slowest ops, of {split.ops:,}", 3)
    ops = performance.table(performance.filtered(span), slowest_first=True).then(f"FROM this LIMIT {_ROWS}").rows()
    titles = {"id": "ID", "label": "Op", "device_time_us": "Device time", "share_pct": "Share", "cores": "Cores"}
    yield from _table(ops, **titles, bound="Bound", advice="Advice")


def _rest(count: int, noun: str) -> Iterator[Paragraph]:
    if count > _ROWS:
        yield Paragraph(f"The first {_ROWS} of {units.count(count, noun)}.", is_aside=True)


def _memory(host: scope.Scope, *, is_one_of_many: bool) -> Iterator[Block]:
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
    yield from _table(buffers.tightest(host, _ROWS).rows(), **titles, **buffers.L1_PARTS)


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


def _network(run: Run) -> Iterator[Block]:
    ranked = npe.ranked_ops(run.database).rows()
    numbers = {row["name"]: row["timeline_id"] for row in npe.timelines(run.database)}
    traffic = npe.Traffic(database=run.database, timeline=numbers[ranked[0]["timeline"]])
    yield Heading("Where the network is busy")
    yield Paragraph(f"{ranked[0]['timeline']}: {npe.verdict(npe.summary(traffic))} {npe.ESTIMATES}")
    links = [row | {"place": str(npe.Spot.of(row))} for row in npe.ranked_links(traffic, limit=_ROWS).rows()]
    yield from _table(
        links,
        place="Link or port",
        peak_pct="Peak demand",
        mean_pct="Mean demand",
        cycles_over_capacity="Cycles over capacity",
    )
    if len(ranked) > 1:
        yield from _table(
            ranked[:_ROWS],
            timeline="Timeline",
            peak_pct="Worst link",
            congested_pct="Time congested",
            total_bytes="Data moved",
        )
        yield from _rest(len(ranked), "timeline")
