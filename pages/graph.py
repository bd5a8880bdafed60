import streamlit as st

from ttviz_core.structure.answers.graph import MOST_MATCHES, GraphOptions
from ttviz_core.ui import controls
from ttviz_core.ui.graph import canvas
from ttviz_core.ui.memory import scope_picker

run, part = scope_picker.memory_scope("Graph")

with st.container(horizontal=True, vertical_alignment="center"):
    text = controls.search("Operation, tensor or module", key="around", is_labelled=False)
    matches = {place.label: place for place in run.find_in_graph(text, part)}
    match = next(iter(matches), "")
    if len(matches) > 1:
        match = controls.select("Match", matches, key="match", width=280, label_visibility="collapsed")
    place = matches.get(match)
    colour_slot = st.container(width="content")
    with controls.folded("Options", "tune"):
        fold = controls.toggle("Fold repeated layers", True, key="fold")
        deallocations = controls.toggle("Deallocations", key="frees")
        loads = controls.toggle("Weight loads", key="loads")
        hops = controls.number(
            "Steps around the match",
            1,
            30,
            key="hops",
            placeholder="All",
            help="Draws only the operations that are this near to what you searched for.",
        )
if text.strip() and not matches:
    st.warning("No operation, tensor or module in the range matches that.")
elif place and place.operation_id is None:
    st.info("No operation in the range takes or returns that tensor, so it is not in the graph.")

options = GraphOptions(
    opened=canvas.opened(), place=place, hops=hops, fold=fold, deallocations=deallocations, loads=loads
)
graph = run.graph(part, options)
if not graph.nodes:
    st.info("There are no operations to draw. Widen the range, or show deallocations and weight loads under Options.")
    st.stop()

with colour_slot:
    colours = ["L1 peak", "Device time"] if any(node.timed for node in graph.nodes) else ["L1 peak"]
    colour = controls.choice("Colour by", colours, key="node_colour", label_visibility="collapsed")
notes = ["Tensors flow downwards. Click a box to open or close it, and an operation or a shape for its detail."]
if len(matches) == MOST_MATCHES:
    notes.append(f"Only the first {MOST_MATCHES} matches are listed.")
st.caption(" ".join([*notes, *graph.notes()]))
canvas.show(graph, colour)
