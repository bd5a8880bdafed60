import functools

import streamlit as st

from ttviz_core.basics import units
from ttviz_core.charts import topology as charts
from ttviz_core.topology.answers import SystemChip
from ttviz_core.ui import columns, controls, navigation, plots, recording, selection, tables, view, widgets
from ttviz_core.ui.text import literal


def open_chip(key: str | None) -> None:
    navigation.request("topology", chip=key)


st.title("Topology", anchor=False, help="The chips of the system, and the Ethernet links that join them.")
run = selection.current_run()
if not run.has("cluster"):
    lacking = "This memory report has none." if run.has("db") else "Most memory reports bring one."
    st.info(
        f"This page needs a cluster descriptor, the file that lists a system's chips. {lacking}", icon=":material/info:"
    )
    navigation.link("reports", "Open or upload reports")
    recording.show("cluster")
    st.stop()

system = run.topology()
has_hosts = system.hosts > 1
widgets.headline(system.verdict())
widgets.warnings(system.doubts)

about_harvest = columns.describe("harvested_cores", "cluster_chips")
counts = (
    ("Boards", system.boards, "Cards or trays that carry the chips."),
    ("Attached to a host", system.host_attached, columns.describe("is_host_attached", "cluster_chips")),
    ("Usable cores", system.usable_cores, columns.describe("usable_cores", "cluster_chips")),
    ("Harvested cores", system.harvested_cores, about_harvest),
)
widgets.figures(*((label, f"{count:,}", tooltip) for label, count, tooltip in counts if count is not None))

plots.chart(charts.system(system), "topology", opens=open_chip)
hints = [system.placement()]
if system.bundles:
    hints.append("A circled number counts links; point at it for their channels.")
hints.append("Click a chip for its cores.")
if system.timed_in:
    hints.append(f"Colour is device time in {literal(system.timed_in)}, including waits for other chips.")
else:
    hints.append("With a performance report in the run, chips are coloured by time.")
st.caption(" ".join(hints))

own_host = () if has_hosts else ("rank",)
peer_host = () if has_hosts else ("peer_rank",)
panel, tab = controls.tabs(["Chips", "Links"], key="panel")
with tab:
    if panel == "Chips":
        tables.table(
            system.chips,
            "chips",
            views=("cluster_chips", "perf_device_ops"),
            on_click=lambda row: open_chip(row["key"]),
            hide=("key", "drawn_x", "drawn_y", *own_host),
        )
    else:
        tables.table(run.ethernet_links(), "links", hide=own_host + peer_host, empty="There are no Ethernet links.")


def chip_detail(chip: SystemChip) -> None:
    if chip.usable_cores is None:
        st.caption("Which cores of this chip are harvested is not known.")
    else:
        widgets.headline(f"{units.count(chip.usable_cores, 'usable core')}, {chip.harvested_cores} harvested.")
        st.caption(f"Harvested: {about_harvest} The gaps hold other kinds of core.")
        plots.chart(charts.cores(run.chip_cores(chip)), "cores")
    tables.table(run.ethernet_links(chip), "chip_links", hide=peer_host, empty="It has no Ethernet links.")


if chosen := next((chip for chip in system.chips if chip.key == view.get("chip")), None):
    title = charts.chip_name(chosen, has_hosts)
    widgets.panel(title, functools.partial(chip_detail, chosen), on_close=lambda: open_chip(None))
