"""The part of a report that says where the time goes."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.window import Window
from ttviz_core.charts import performance as time_charts
from ttviz_core.charts import stacked as stacked_charts
from ttviz_core.export.blocks import Block, Chart, Heading, Paragraph
from ttviz_core.export.tables import MOST_ROWS, rest, table
from ttviz_core.perf.answers.stacked import BY_MODULE
from ttviz_core.run import Run

_WINDOW = Window(one_pass=True)


def blocks(run: Run) -> Iterator[Block]:
    split = run.time_split(_WINDOW)
    if not split.device_us:
        return
    yield Heading("Where the time goes")
    yield Paragraph(split.verdict())
    yield Chart(
        lambda: time_charts.time_split(split), [(name, us, units.duration(us)) for name, us in split.parts().items()]
    )
    groups = [group for group in run.stacked_report(_WINDOW).groups if group.device_time_us]
    yield Heading("Device time by op", 3)
    bars = [(group.name, group.share_pct or 0, units.percent(group.share_pct)) for group in groups[:MOST_ROWS]]
    yield Chart(lambda: stacked_charts.bar(groups), bars)
    yield from table(
        groups[:MOST_ROWS],
        name="Op",
        ops="Ops",
        device_time_us="Device time",
        share_pct="Share",
        weighted_flops_pct="FLOPs",
    )
    yield from rest(len(groups), "op type")
    yield from _by_module(run)
    yield Heading(f"The slowest ops, of {split.ops:,}", 3)
    ops = run.slowest_ops(_WINDOW, most=MOST_ROWS)
    titles = {"id": "ID", "label": "Op", "device_time_us": "Device time", "device_pct": "Share", "cores": "Cores"}
    yield from table(ops, **titles, bound="Bound", advice="Advice")


def _by_module(run: Run) -> Iterator[Block]:
    if "module" not in run.model_groupings(_WINDOW):
        return
    groups = [group for group in run.stacked_report(_WINDOW, by="module").groups if group.device_time_us]
    yield Heading("Device time by module", 3)
    tree = run.model(by="time")
    yield Paragraph(tree.sentence())
    yield Paragraph(f"{tree.evidence()} {BY_MODULE}", is_aside=True)
    yield from table(groups[:MOST_ROWS], name="Module", ops="Ops", device_time_us="Device time", share_pct="Share")
    yield from rest(len(groups), "module")
