"""The device log: statistics per zone, and one launch core by core."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.charts import base
from ttviz_core.charts import device_log as charts
from ttviz_core.perf import device_log
from ttviz_core.ui import widgets


def show(run: Run) -> None:
    facts = device_log.facts(run.database)
    widgets.warnings([device_log.warning(facts)])
    clock = f"at {facts['mhz']:,.0f} MHz" if facts["mhz"] else "from a simulator, so times are in cycles"
    st.caption(
        f"The device log has {units.count(facts['markers'], 'marker')} of "
        f"{units.count(facts['launches'], 'launch', 'launches')}, {clock}."
    )
    widgets.table(
        device_log.zone_statistics(run.database, in_cycles=not facts["mhz"]),
        "zone_statistics",
        empty="It holds no zones.",
    )
    launches = {_label(row): row for row in device_log.slowest_launches(run.database).rows()}
    if launches:
        listed = (
            "slowest first"
            if len(launches) == facts["launches"]
            else f"the slowest {len(launches):,}; open any other from its op"
        )
        show_launch(
            run, launches[st.selectbox(f"Launch ({listed})", launches, key="launch", bind="query-params")], key="log"
        )


def _label(launch: Row) -> str:
    name = f"ID {launch['id']} {launch['op_code']}" if launch["id"] else "program"
    return f"{launch['launch_id']}: {name} on device {launch['device_id']}"


def show_launch(run: Run, launch: Row, *, key: str) -> None:
    has_clock = bool(device_log.facts(run.database)["mhz"])
    unit = "µs" if has_clock else "cycles"
    if launch["kernel_cycles"] is not None:
        time = units.duration(launch["kernel_ns"] / 1000) if has_clock else f"{launch['kernel_cycles']:,} cycles"
        st.markdown(f"Its kernels span {time} on {units.count(launch['cores'], 'core')}.")
    zones = device_log.zones(run.database, launch["launch_id"]).df()
    if len(zones):
        widgets.chart(charts.timeline(zones, unit=unit), f"Zones per core ({key})")
        if zones["zones"].iloc[0] > len(zones):
            st.caption(
                f"The {len(zones):,} longest of {zones['zones'].iloc[0]:,} zones. The view `device_zones` has them all."
            )
    cores = device_log.core_times(run.database, launch["launch_id"]).df()
    if len(cores):
        st.caption("Kernel time per core, by physical position")
        with st.container(width=720):
            widgets.chart(
                base.core_grid(cores, "length", unit=unit, scale=1, grid=(10, 12)), f"Kernel time per core ({key})"
            )
