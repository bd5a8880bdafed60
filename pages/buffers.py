import streamlit as st

from ttviz_core.basics import units
from ttviz_core.charts import memory as charts
from ttviz_core.memory import buffers, failures
from ttviz_core.ui import columns, navigation, selection, widgets
from ttviz_core.ui.memory import details, failure_view, scope_picker

st.title("Buffers", anchor=False)
if not selection.current_run().has("db"):
    failure_view.paste_box(None)
scope = scope_picker.memory_scope()
for index, failure in enumerate(failures.recorded(scope)):
    failure_view.show(failure, scope, key=str(index))

memory = widgets.choice("Memory", buffers.memories(scope), key="kind", help=columns.describe("memory"))
limits = buffers.limits(scope)
window = buffers.address_range(limits, memory)
capacity = window and window[1] - window[0]
peak = buffers.l1_peak(scope) if memory == "L1" else buffers.snapshot_peak(scope, memory)
levels = buffers.usage(scope, memory).df()
if peak is None or levels.empty or not levels["level"].max():
    st.info("Nothing was recorded in this memory for these operations.")
    failure_view.paste_box(scope)
    st.stop()

widgets.headline(buffers.describe_peak(memory, peak, capacity))
if memory == "L1":
    widgets.figures(
        *((label, units.size(peak[name]), columns.describe(name)) for name, label in buffers.L1_PARTS.items())
    )
    st.caption(" ".join(["The parts of the peak, per core.", *buffers.l1_caveats(peak)]))

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.subheader("Use over the run", anchor=False)
    is_roomy = capacity and levels["level"].max() < 0.2 * capacity
    to_capacity = not is_roomy or st.toggle("Scale to capacity", key="full_scale", bind="query-params")
bank = units.bank(memory)
widgets.chart(
    charts.usage(levels, capacity=capacity, bank=bank, to_capacity=to_capacity),
    "Use over the run",
    opens="operation_id",
)
if levels["operations"].iloc[0] > len(levels):
    st.caption("Each bar is the highest operation of its stretch. Narrow the range in the sidebar to see each.")

regions = buffers.address_regions(scope, memory)
if regions and not limits["is_dry_run"]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(
            "Address map",
            anchor=False,
            help="Each box is one buffer: where it lies, and for which operations. Drag to zoom.",
        )
        region = widgets.choice("Addresses", list(regions), key="addresses")
        colourings = charts.COLOURINGS[: 3 if memory == "L1" else 2]
        colouring = widgets.choice("Colour by", colourings, key="colour")
    boxes = buffers.address_map(scope, memory, *regions[region]).df()
    figure = charts.address_map(
        boxes, colouring=colouring, addresses=regions[region], operations=(scope.first, scope.last)
    )
    widgets.chart(figure, "Address map", opens="allocation_id")
    if len(boxes) and boxes["merged"].max() > 1:
        st.caption("Buffers that would share pixels are merged. Narrow the range in the sidebar to see each.")

if memory == "L1":
    st.subheader("Tightest operations", anchor=False)
    widgets.table(buffers.tightest(scope), "tightest_operations", opens="operation_id", max_rows=6)

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.subheader("Buffers", anchor=False)
    only = None
    if memory == "L1":
        only = st.segmented_control(
            "Only", ["late", "never read"], key="only", bind="query-params", help=columns.describe("is_late")
        )
    text = widgets.search("Shape, call, file or address", key="buffer_text")
hidden = () if memory == "L1" else ("is_late", "is_never_read")
widgets.table(
    buffers.listing(scope, memory, text=text, only=only),
    "buffers",
    opens="allocation_id",
    hide=hidden,
    empty="No buffer matches.",
)
failure_view.paste_box(scope)

if (allocation_id := navigation.shown("allocation_id")) is not None:
    details.buffer(scope, allocation_id)
