import streamlit as st

from ttviz_core.charts import graph as charts
from ttviz_core.ui import widgets
from ttviz_core.ui.memory import scope_picker

st.title("Graph", anchor=False)
run, part = scope_picker.memory_scope()

with st.container(horizontal=True, vertical_alignment="bottom"):
    text = widgets.search("Operation number, name or file", label="Centre on", key="around")
    names = run.find_operations(text, part) if text.strip() else {}
    matches = {f"{number} {name}": number for number, name in names.items()}
    match = (
        st.selectbox("Match", matches, key="match", bind="query-params", width=240)
        if len(matches) > 1
        else next(iter(matches), "")
    )
    colours = {"L1 peak": "peak_bytes"}
    if run.operation_counts(part).device_time_us:
        colours["Device time"] = "device_time_us"
    colour = widgets.choice("Colour by", list(colours), key="node_colour")
    with st.popover("Options", icon=":material/tune:"):
        hops = st.slider("Steps around the centre", 1, 30, 6, key="hops", bind="query-params")
        fold = st.toggle("Fold repeated blocks", True, key="fold", bind="query-params")
        deallocations = st.toggle("Deallocations", key="frees", bind="query-params")
        loads = st.toggle("Weight loads", key="loads", bind="query-params")
if text.strip() and not matches:
    st.warning("No operation in the range matches that.")

centre = matches.get(match)
flow = run.operation_graph(part, centre=centre, hops=hops, deallocations=deallocations, loads=loads, fold=fold)
if not flow.nodes:
    st.info("There are no operations to draw. Widen the range, or show deallocations and weight loads under Options.")
    st.stop()

guide = "Tensors flow from top to bottom. Drag to pan, scroll to zoom, and click an operation to open it."
st.caption(" ".join([guide, *flow.notes()]))
widgets.chart(
    charts.flow(flow, colour_by=colours[colour], centre=centre),
    "Flow of tensors",
    opens="operation_id",
    scroll_zoom=True,
)
