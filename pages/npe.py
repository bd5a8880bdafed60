import streamlit as st

from ttviz_core.basics import units
from ttviz_core.noc import npe
from ttviz_core.ui import columns, selection, widgets
from ttviz_core.ui.noc import npe_view

st.title(
    "NPE",
    anchor=False,
    help="The network on the chip (NoC) during one op, as Tenstorrent's NoC performance estimator models it.",
)
report = selection.current_run()
if not report.has("timeline"):
    selection.require("npe")
run = npe_view.choose_timeline(report)

traffic = npe.Traffic(database=run.database)
summary = npe.summary(traffic)
widgets.warnings(npe.caveats(summary))
widgets.headline(npe.verdict(summary))
if not summary["timesteps"]:
    st.caption(npe.ESTIMATES)
    st.stop()
widgets.figures(
    ("Worst link", units.percent(summary["peak_pct"]), columns.describe("demand_pct")),
    ("Time congested", units.percent(summary["congested_pct"]), columns.describe("congested_pct")),
    ("DRAM use", units.percent(summary["dram_util_pct"]), columns.describe("dram_util_pct")),
    ("Mean link use", units.percent(summary["link_util_pct"]), columns.describe("link_util_pct")),
    ("Moved", units.size(summary["total_bytes"] or 0), f"In {units.count(summary['transfers'], 'transfer')}."),
)

with st.container(horizontal=True, vertical_alignment="center"):
    traffic = npe_view.filters(traffic)
    st.caption(npe.ESTIMATES)
names = ["Playback", "Hot links", "Balance", "Transfers", *["All ops"] * (run is not report)]
name, tab = widgets.open_tab(names, key="panel")
with tab:
    if name == "Playback":
        npe_view.playback(traffic, summary)
    elif name == "Hot links":
        npe_view.hot_links(traffic)
    elif name == "Balance":
        npe_view.balance(traffic)
    elif name == "Transfers":
        npe_view.transfers(traffic)
    else:
        npe_view.ranked_ops(report)
