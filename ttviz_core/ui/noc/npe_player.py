"""The chip grid and its playback, which run in the browser."""

import streamlit as st

from ttviz_core.charts import palette
from ttviz_core.noc.answers import Playback
from ttviz_core.ui import assets, navigation

_KEY = "npe_player"
_HTML = """<div class="player">
  <div class="controls">
    <button class="play">Play</button>
    <button class="back" aria-label="Previous timestep">‹</button>
    <button class="forward" aria-label="Next timestep">›</button>
    <select class="speed" aria-label="Speed">
      <option value="1">1×</option><option value="2">2×</option><option value="8">8×</option>
    </select>
    <button class="peak">Jump to the peak</button>
    <span class="readout"></span>
  </div>
  <svg class="strip" role="img" aria-label="The worst link over time, and kernel zones"></svg>
  <input class="scrubber" type="range" aria-label="Timestep">
  <div class="stage">
    <svg class="board" role="img" aria-label="Chips and their links"><g class="scene"></g></svg>
    <div class="zoom" title="Ctrl and the wheel zoom too. Drag to move.">
      <button class="zoom-in" aria-label="Zoom in">+</button>
      <button class="zoom-out" aria-label="Zoom out">−</button>
      <button class="zoom-fit" aria-label="Show all">All</button>
    </div>
  </div>
  <div class="key loads"></div>
  <div class="key cells"></div>
</div>"""
# Cool up to capacity and warm beyond it, so congestion reads without the legend.
_SCALE = (
    {"upTo": 50, "colour": palette.lighter(palette.SKY, 0.35), "label": "to 50 %"},
    {"upTo": 100, "colour": palette.SKY, "label": "to 100 %"},
    {"upTo": 200, "colour": palette.HEAT[1], "label": "to 200 %"},
    {"upTo": 400, "colour": palette.HEAT[2], "label": "to 400 %"},
    {"upTo": None, "colour": palette.HEAT[3], "label": "above 400 %"},
)


def _moved() -> None:
    if isinstance(move := st.session_state[_KEY].get("move"), dict):
        navigation.request("npe", **{name: move[name] for name in ("step", "spot") if name in move})


def show(scene: Playback) -> None:
    script = assets.read("svg.js", "camera.js", "noc/npe_legend.js", "noc/npe_player.js")
    player = st.components.v2.component("npe_player", html=_HTML, js=script, css=assets.read("noc/npe_player.css"))
    player(key=_KEY, data=scene.as_json() | {"scale": _SCALE}, on_move_change=_moved)
