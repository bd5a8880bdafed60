import streamlit as st

from ttviz_core.basics import units
from ttviz_core.noc.answers import ESTIMATES, MEANINGS
from ttviz_core.ui import columns, controls, selection, widgets
from ttviz_core.ui.noc import npe_view

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title(
    "NPE",
    anchor=False,
    help="The network on the chip (NoC) during one op, as Tenstorrent's NoC performance estimator models it.",
)
run = selection.current_run()
if not run.has("timeline"):
    selection.require("npe")
timelines = run.timeline_names()
with heading:
    timeline = npe_view.choose_timeline(timelines)

summary = run.timeline_summary(timeline)
widgets.warnings(summary.doubts())
widgets.headline(summary.verdict())
if not summary.timesteps:
    st.caption(ESTIMATES)
    st.stop()
moved = summary.total_bytes if summary.transfers else 0
widgets.figures(
    ("Worst link", units.percent(summary.peak_pct), columns.describe("demand_pct", "npe_link_demand")),
    ("Time congested", units.percent(summary.congested_pct), MEANINGS["congested_pct"]),
    ("DRAM use", units.percent(summary.dram_util_pct), columns.describe("dram_util_pct", "npe_timelines")),
    ("Mean link use", units.percent(summary.link_util_pct), columns.describe("link_util_pct", "npe_timelines")),
    ("Moved", units.size(moved), f"In {units.count(summary.transfers, 'transfer')}."),
)

with st.container(horizontal=True, vertical_alignment="center"):
    npe_view.worst_link_button(summary)
    chosen = npe_view.filters(run, timeline)
    st.caption(ESTIMATES)
names = ["Playback", "Hot links", "Balance", "Transfers"]
if len(timelines) > 1:
    names.append("All ops")
name, tab = controls.tabs(names, key="panel")
with tab:
    if name == "Playback":
        npe_view.playback(run, chosen, summary)
    elif name == "Hot links":
        npe_view.hot_links(run, chosen, summary)
    elif name == "Balance":
        npe_view.balance(run, chosen)
    elif name == "Transfers":
        npe_view.transfers(run, chosen)
    else:
        npe_view.ranked_ops(run)
