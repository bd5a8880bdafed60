import streamlit as st

from ttviz_core.charts import graph as charts
from ttviz_core.ui import controls, widgets
from ttviz_core.ui.memory import scope_picker

run, part = scope_picker.memory_scope("Graph")

with st.container(horizontal=True, vertical_alignment="bottom"):
    text = controls.search("Operation number, name or file", label="Centre on", key="around")
    names = run.find_operations(text, part) if text.strip() else {}
    matches = {f"{number} {name}": number for number, name in names.items()}
    match = controls.select("Match", matches, key="match", width=240) if len(matches) > 1 else next(iter(matches), "")
    colours = {"L1 peak": "peak_bytes"}
    if run.operation_counts(part).device_time_us:
        colours["Device time"] = "device_time_us"
    colour = controls.choice("Colour by", list(colours), key="node_colour")
    with controls.folded("Options", "tune"):
        hops = controls.slider("Steps around the centre", 1, 30, 6, key="hops")
        fold = controls.toggle("Fold repeated blocks", True, key="fold")
        deallocations = controls.toggle("Deallocations", key="frees")
        loads = controls.toggle("Weight loads", key="loads")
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
