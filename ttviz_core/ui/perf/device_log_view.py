"""The device log: statistics per zone, and one launch core by core."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.charts import base
from ttviz_core.charts import device_log as charts
from ttviz_core.perf.answers.device_log import LaunchCores
from ttviz_core.ui import controls, widgets


def show(run: Run) -> None:
    log = run.device_log()
    widgets.warnings(log.facts.doubts)
    st.caption(str(log.facts))
    widgets.table(log.zone_statistics, "zone_statistics", empty="It holds no zones.")
    launches = {str(launch): launch for launch in log.slowest_launches}
    if not launches:
        return
    listed = "slowest first"
    if len(launches) < log.facts.launches:
        listed = f"the slowest {len(launches):,}; open any other from its op"
    chosen = controls.select(f"Launch ({listed})", launches, key="launch")
    show_launch(run.launch_cores(launches[chosen]), key="log")


def show_launch(found: LaunchCores, *, key: str) -> None:
    if verdict := found.launch.verdict():
        st.markdown(verdict)
    zones, cores, unit = found.zones.frame, found.cores.frame, found.unit
    if len(zones):
        widgets.chart(charts.timeline(zones, unit=unit), f"Zones per core ({key})")
        if zones["zones"].iloc[0] > len(zones):
            st.caption(
                f"The {len(zones):,} longest of {zones['zones'].iloc[0]:,} zones. The view `device_zones` has them all."
            )
    if len(cores):
        st.caption("Kernel time per core, by physical position")
        with st.container(width=720):
            widgets.chart(
                base.core_grid(cores, "length", unit=unit, scale=1, grid=(10, 12)), f"Kernel time per core ({key})"
            )
