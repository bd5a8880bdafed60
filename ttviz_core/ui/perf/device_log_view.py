"""The device log: statistics per zone, and one launch core by core."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.charts import device_log as charts
from ttviz_core.perf.answers.device_log import LoggedCore, LoggedLaunch
from ttviz_core.ui import controls, plots, tables, view, widgets

# Each core has up to five lanes, and more than these cannot be labelled.
_MOST_CORES_TOGETHER = 4
_ZONE = "A zone is a timed stretch of code on one of a core's processors, such as its firmware or a kernel."


def show(run: Run) -> None:
    log = run.device_log()
    widgets.warnings(log.facts.doubts)
    st.caption(str(log.facts))
    if launches := {str(launch): launch for launch in log.slowest_launches}:
        listed = "slowest first"
        if len(launches) < log.facts.launches:
            listed = f"the slowest {len(launches):,}; open any other from its op"
        chosen = controls.select(
            f"Launch ({listed})", launches, key="launch", width=560, help="One run of a program on one chip."
        )
        show_launch(run, launches[chosen], key="core", side_by_side=True)
    st.subheader("Zones of all launches", anchor=False, help=_ZONE)
    tables.table(log.zone_statistics, "zone_statistics", empty="It holds no zones.")


def show_launch(run: Run, launch: LoggedLaunch, *, key: str, side_by_side: bool = False) -> None:
    """`key` is the parameter that holds the core."""
    if verdict := launch.verdict():
        widgets.headline(verdict)
    cores: dict[str, LoggedCore | None] = {str(core): core for core in run.logged_cores(launch)}
    if not cores:
        return
    if 1 < len(cores) <= _MOST_CORES_TOGETHER:
        cores = {"All": None, **cores}
    left, right = st.columns(2) if side_by_side and len(cores) > 1 else (st.container(), st.container())
    with left:
        core = cores[controls.select("Core (x,y), slowest first", cores, key=key, width=220, help=_ZONE)]
        found = run.launch_cores(launch, core)
        zones = found.zones.frame
        plots.chart(charts.timeline(zones, unit=found.unit), f"Zones ({key})")
        if (count := zones["zones"].iloc[0]) > len(zones):
            st.caption(f"The {len(zones):,} longest of {count:,} zones. The view `device_zones` has them all.")
    if len(found.cores.frame) > 1:
        with right:
            st.caption("Kernel time per core, by physical position. Click a core for its zones.")
            figure = charts.cores(found.cores.frame, unit=found.unit, chosen=core)
            plots.chart(figure, f"Kernel time per core ({key})", opens=lambda name: view.update(**{key: name}))
