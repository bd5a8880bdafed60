"""The graph in the browser, and what a click in it does to the address."""

import functools

import streamlit as st

from ttviz_core.charts import graph as charts
from ttviz_core.structure.answers.graph import Graph
from ttviz_core.ui import assets, navigation, view

_KEY = "graph_canvas"
# An address cannot hold an empty list, and one with no `open` at all asks for the first look.
_NOTHING = "-"
_HTML = """<div class="graph">
  <svg class="board" tabindex="0" role="group" aria-label="Flow of tensors">
    <defs>
      <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8"
        markerUnits="userSpaceOnUse" orient="auto"><path d="M0,0.5 L8,4 L0,7.5 z"/></marker>
    </defs>
    <g class="scene"></g>
  </svg>
  <div class="buttons">
    <button class="zoom-in" aria-label="Zoom in">+</button>
    <button class="zoom-out" aria-label="Zoom out">−</button>
    <button class="zoom-fit" aria-label="Show all">All</button>
  </div>
  <div class="footer">
    <span class="legend"></span>
    <span>Drag or scroll to move. Ctrl and scroll to zoom.</span>
  </div>
</div>"""


def opened() -> tuple[str, ...] | None:
    """The boxes that the address has open."""
    return tuple(view.get_all("open")) or None


def show(graph: Graph, colour_by: str) -> None:
    script = assets.read("svg.js", "camera.js", "graph/canvas.js")
    canvas = st.components.v2.component("graph", html=_HTML, js=script, css=assets.read("graph/canvas.css"))
    # The view starts afresh when the subject changes, and stays put when only a box opens or closes.
    subject = repr(view.part(*navigation.RUN_KEYS, "rank", "range", "hops"))
    data = charts.scene(graph, colour_by) | {"subject": subject, "search": repr(view.part("around", "match"))}
    canvas(key=_KEY, data=data, on_pick_change=functools.partial(_picked, graph))


def _picked(graph: Graph) -> None:
    match st.session_state[_KEY].get("pick"):
        case {"operation": int(number)}:
            navigation.show("operation_id", number)
        case {"tensor": int(number)}:
            navigation.show("tensor_id", number)
        case {"box": str(key)}:
            view.update(open=graph.toggled(key) or _NOTHING)
            if key in graph.opened and graph.found in graph.within(key):
                # The match would hold the box open.
                view.update(around=None, match=None)
