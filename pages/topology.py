from typing import Any

import streamlit as st

from ttviz_core import ReportError
from ttviz_core.basics import units
from ttviz_core.charts import topology as charts
from ttviz_core.perf import window
from ttviz_core.topology import system
from ttviz_core.ui import columns, navigation, recording, selection, widgets
from ttviz_core.ui.text import literal


def open_chip(key: str | None) -> None:
    navigation.request("topology", chip=key)


st.title("Topology", anchor=False)
run = selection.current_run()
if not run.has("cluster"):
    lacking = "This memory report has none." if run.has("db") else "Choose one, or a memory report, in the sidebar."
    st.info(
        f"This page needs a cluster descriptor, the file that lists a system's chips. {lacking}", icon=":material/info:"
    )
    navigation.link("reports", "Open or upload reports")
    recording.show("cluster")
    st.stop()

facts = system.overview(run.database)
has_hosts = facts["hosts"] > 1
widgets.headline(system.headline(facts))
widgets.warnings(system.doubts(run.database))

span = None
if run.has("ops"):
    try:
        span = window.resolve(run.database, window.Window())
    except ReportError as error:
        widgets.warnings([f"Chips are not coloured by device time. {error}"])
chip_rows = system.chips(run.database, span)
chips = chip_rows.rows()
if span:
    widgets.warnings([system.trace_mismatch(span, chips)])

counts = (
    ("Boards", facts["boards"] or None, "Cards or trays that carry the chips."),
    ("Attached to a host", facts["host_attached"], columns.describe("is_host_attached")),
    ("Usable cores", facts["usable_cores"], columns.describe("usable_cores")),
    ("Harvested cores", facts["harvested_cores"], columns.describe("harvested_cores")),
)
widgets.figures(*((label, f"{count:,}", tooltip) for label, count, tooltip in counts if count is not None))

widgets.chart(charts.system(chips, system.edges(run.database).rows()), "topology", opens=open_chip)
st.caption(
    f"{system.placement(run.database)} "
    + "A circled number counts links; point at it for their channels. " * bool(facts["links"] or facts["unresolved"])
    + "Click a chip for its cores. "
    + (
        f"Colour is device time in {literal(span.label)}."
        if span
        else "Choose a performance report to colour chips by time."
    )
)

one_host = () if has_hosts else ("rank", "peer_rank")
chips_tab, links_tab = st.tabs(["Chips", "Links"])
with chips_tab:
    listing = system.chip_listing(chip_rows)
    widgets.table(listing, "chips", on_click=lambda row: open_chip(row["key"]), hide=("key", *one_host[:1]))
with links_tab:
    widgets.table(system.links(run.database), "links", hide=one_host, empty="There are no Ethernet links.")


def chip_detail(chip: dict[str, Any]) -> None:
    if cores := system.cores(run.database, chip).rows():
        widgets.headline(f"{units.count(chip['usable_cores'], 'usable core')}, {chip['harvested_cores']} harvested.")
        st.caption(f"Harvested: {columns.describe('harvested_cores')} The gaps hold other kinds of core.")
        widgets.chart(charts.cores(cores), "cores")
    else:
        st.caption("Which cores of this chip are harvested is not known.")
    widgets.table(
        system.links_of(run.database, chip), "chip_links", hide=one_host[1:], empty="It has no Ethernet links."
    )


if chosen := next((chip for chip in chips if chip["key"] == st.query_params.get("chip")), None):
    title = charts.chip_name(chosen, has_hosts)
    st.dialog(title, width=720, position="right", on_dismiss=lambda: open_chip(None))(chip_detail)(chosen)
