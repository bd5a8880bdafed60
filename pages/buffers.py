from functools import partial

import streamlit as st

from ttviz_core.basics import units
from ttviz_core.charts import memory as charts
from ttviz_core.memory.answers.usage import L1_PARTS
from ttviz_core.ui import columns, controls, navigation, plots, selection, tables, widgets
from ttviz_core.ui.memory import details, failure_view, fix_view, scope_picker, what_if

has_report = selection.current_run().has("db")
if not has_report:
    st.title("Buffers", anchor=False)
    failure_view.paste_box(selection.current_run())
run, part = scope_picker.memory_scope("Buffers" if has_report else None)
for index, failure in enumerate(run.failures(part.rank)):
    failure_view.show(failure, key=str(index), fix=None if index else fix_view.of(run, part.rank))

use = run.memory_use(part)
memory = controls.choice("Memory", use.memories, key="kind", help=columns.describe("memory", "allocations"))
peak = use.peaks.get(memory)
if peak is None or not peak.peak_bytes:
    st.info("Nothing was recorded in this memory for these operations.")
    failure_view.paste_box(run, part.rank)
    st.stop()

widgets.headline(peak.sentence())
if memory == "L1":
    widgets.figures(
        *((L1_PARTS[name], units.size(size), columns.describe(name, "l1_usage")) for name, size in peak.parts.items())
    )
    st.caption(" ".join(["The parts of the peak, per core.", *map(str, peak.doubts())]))
elif peak.doubts():
    st.caption(" ".join(map(str, peak.doubts())))

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.subheader("Use over the run", anchor=False)
    is_roomy = peak.full_pct is not None and peak.full_pct < 20
    to_capacity = not is_roomy or controls.toggle("Scale to capacity", key="full_scale")
levels = run.memory_curve(memory, part).frame
plots.chart(
    partial(charts.usage, levels, capacity=peak.capacity_bytes, bank=units.bank(memory), to_capacity=to_capacity),
    "Use over the run",
    opens="operation_id",
)
if levels["operations"].iloc[0] > len(levels):
    st.caption("Each bar is the highest operation of its stretch. Narrow the range at the top to see each.")

regions = run.address_regions(memory, part)
if regions and not use.is_dry_run:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(
            "Address map",
            anchor=False,
            help="Each box is one buffer: where it lies, and for which operations. Drag to zoom.",
        )
        region = controls.choice("Addresses", list(regions), key="addresses")
        colourings = charts.COLOURINGS[: 3 if memory == "L1" else 2]
        colouring = controls.choice("Colour by", colourings, key="colour")
    boxes = run.address_map(memory, regions[region], part).frame
    figure = partial(
        charts.address_map, boxes, colouring=colouring, addresses=regions[region], operations=(part.first, part.last)
    )
    plots.chart(figure, "Address map", opens="allocation_id")
    if len(boxes) and boxes["merged"].max() > 1:
        st.caption("Buffers that would share pixels are merged. Narrow the range at the top to see each.")

if memory in ("L1", "DRAM") and not use.is_dry_run:
    what_if.show(run, part, memory)

if memory == "L1":
    st.subheader("Tightest operations", anchor=False)
    tables.table(run.tightest_operations(part), "tightest_operations", opens="operation_id", max_rows=6)

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.subheader("Buffers", anchor=False)
    only = None
    if memory == "L1":
        only = controls.pill(
            "Only", ["late", "never read"], key="only", help=columns.describe("is_late", "allocations")
        )
    text = controls.search("Variable, shape, file or address", key="buffer_text")
    module = scope_picker.module(run, part)
hidden = ("is_preloaded",) if memory == "L1" else ("is_preloaded", "is_late", "is_never_read")
tables.table(
    run.buffer_list(memory, part, text=text, only=only, module=module),
    "buffers",
    opens="allocation_id",
    hide=hidden,
    empty="No buffer matches.",
)
failure_view.paste_box(run, part.rank)

if (allocation_id := navigation.shown("allocation_id")) is not None:
    details.buffer(run, allocation_id)
