"""The parts of the NPE page."""

from dataclasses import replace
from typing import Any

import streamlit as st

from ttviz_core import Run
from ttviz_core.basics.answer import Row
from ttviz_core.charts import npe as charts
from ttviz_core.noc import npe, npe_scene
from ttviz_core.noc.npe import Spot, Traffic
from ttviz_core.ui import navigation, selection, widgets
from ttviz_core.ui.noc import npe_player
from ttviz_core.ui.text import literal

_RANGES = {"One timestep": None, "Peak over a range": False, "Mean over a range": True}
_SMALL_BYTES = 1024


def choose_timeline(run: Run) -> Run:
    """A run of one of the report's timelines, so that only that one is converted."""
    source = run.database.tables.source_by_role["timeline"]
    paths = dict(zip((row["name"] for row in npe.timelines(run.database)), source.paths("timeline"), strict=True))
    if len(paths) == 1:
        return run
    name = st.selectbox("Timeline", paths, key="timeline", bind="query-params", width=380, on_change=_forget_place)
    return selection.open_sources([replace(source, files=(("timeline", paths[name]),))])


def _forget_place() -> None:
    navigation.request("npe", step=None, spot=None)


def filters(traffic: Traffic) -> Traffic:
    choices, chips = npe.filter_choices(traffic), [chip["chip"] for chip in npe_scene.chips(traffic)]

    def pick(label: str, options: list[Any], key: str, width: int) -> Any:
        if len(options) < 2:
            return None
        return st.selectbox(label, options, None, key=key, bind="query-params", placeholder="All", width=width)

    active = sum(st.session_state.get(key) is not None for key in ("noc", "on_chip", "event", "traffic", "zone"))
    with (
        st.popover(f"Filters ({active} on)" if active else "Filters", icon=":material/filter_list:", key="npe_filters"),
        st.container(horizontal=True),
    ):
        noc = pick("NoC", ["NOC0", "NOC1"], "noc", 140)
        chip = pick("Chip", chips, "on_chip", 120)
        event_type = pick("Event type", choices["event_types"], "event", 240)
        reach = pick("Traffic", ["Local", "Fabric"] if choices["has_fabric"] else [], "traffic", 140)
        zone = pick("Zone", choices["zones"], "zone", 280)
    return replace(traffic, noc=noc, chip=chip, event_type=event_type, zone=zone, is_fabric=reach and reach == "Fabric")


def playback(traffic: Traffic, summary: Row) -> None:
    first, last = summary["first_timestep"], summary["last_timestep"]
    asked = st.query_params.get("step", "")
    step = min(max(int(asked[:12]), first), last) if asked.isdecimal() else summary["peak_timestep"]
    spot = Spot.parse(st.query_params.get("spot", ""))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        is_mean = _RANGES[widgets.choice("Colour links by", list(_RANGES), key="over")]
        span = (step, step) if is_mean is None else (first, last)
        if is_mean is not None and last > first:
            span = st.slider("Timesteps", first, last, span, key="steps", bind="query-params")
    shown = traffic.during(*span)
    transfers = shown.transfers(spot) if spot else None
    scene = {
        "board": npe_scene.board(traffic, summary),
        "step": step,
        "spot": spot and spot.key,
        "frames": npe_scene.window(traffic, step) if is_mean is None else {},
        "fixed": None
        if is_mean is None
        else {"first": span[0], "last": span[1], "loads": npe_scene.over_range(shown, mean=is_mean)},
        "routes": npe_scene.routes(transfers) if transfers else [],
        "zones": npe_scene.zone_bars(traffic, spot),
    }
    npe_player.show(scene)
    if traffic.picks_transfers:
        st.caption(
            "Only links that the chosen transfers cross are drawn. Their colour is still the demand of all traffic."
        )
    if spot is None or transfers is None:
        st.caption(
            "Click a link or a core to see the transfers through it and their routes. NOC0 runs east and south, "
            "NOC1 north and west."
        )
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        when = f"at timestep {step}" if is_mean is None else f"in timesteps {span[0]} to {span[1]}"
        st.subheader(literal(f"Through {spot}, {when}"), anchor=False)
        st.button("Clear", icon=":material/close:", on_click=navigation.request, args=("npe",), kwargs={"spot": None})
    if len(
        widgets.table(
            npe.transfer_table(transfers), "transfers_through", max_rows=8, empty="No transfer passes through it then."
        )
    ):
        _blame(shown, spot, "spot")


def _blame(traffic: Traffic, spot: Spot, key: str) -> None:
    for place, by in zip(st.columns(3), ("sender", "receiver", "zone"), strict=True):
        with place:
            widgets.table(npe.blame(traffic.transfers(spot), by), f"{key}_by_{by}", max_rows=6, hide=["total_bytes"])


def hot_links(traffic: Traffic) -> None:
    def open_link(row: Row) -> None:
        st.session_state.update(panel="Playback", over="One timestep")
        navigation.request("npe", spot=Spot.of(row).key, step=row["peak_timestep"])

    st.caption("Links and ports, worst first by the demand that they could not meet over the whole run.")
    ranked = widgets.table(
        npe.ranked_links(traffic), "hot_links", on_click=open_link, max_rows=8, empty="No link has any demand."
    )
    if len(ranked):
        spots = {str(spot): spot for spot in map(Spot.of, ranked.head(30).to_dict("records"))}
        _blame(traffic, spots[st.selectbox("Whose bytes cross", spots, width=420)], "hot")


def balance(traffic: Traffic) -> None:
    st.subheader(
        "NOC0 against NOC1",
        anchor=False,
        help="Each NoC runs one way round, so a route can be far shorter on the other.",
    )
    widgets.table(npe.noc_balance(traffic), "noc_balance")
    st.subheader("DRAM controllers", anchor=False)
    left, right = st.columns([2, 3])
    with left:
        has_dram = len(
            widgets.table(
                npe.dram_controllers(traffic), "dram_controllers", max_rows=8, empty="No transfer touches DRAM."
            )
        )
    if has_dram:
        figure = charts.bytes_matrix(
            npe.dram_over_time(traffic).df(), x=("cycle", "Cycle"), y=("dram_controller", "Controller"), numbers=False
        )
        with right:
            widgets.chart(figure, "DRAM traffic over time")
    matrix = npe.chip_matrix(traffic)
    if len(pairs := matrix.df()):
        st.subheader("Chip to chip", anchor=False)
        left, right = st.columns([2, 3])
        with left:
            widgets.table(matrix, "chip_to_chip", max_rows=9)
        with right:
            widgets.chart(
                charts.bytes_matrix(pairs, x=("target_chip", "To chip"), y=("source_chip", "From chip"), numbers=True),
                "Bytes between chips",
            )


def transfers(traffic: Traffic) -> None:
    buckets = npe.sizes(traffic).df()
    if len(buckets):
        widgets.chart(charts.sizes(buckets), "Transfer sizes")
        small = buckets[buckets["up_to_bytes"] <= _SMALL_BYTES]["transfers"].sum() / buckets["transfers"].sum()
        st.caption(
            f"{small:.0%} of the transfers are 1 KiB or less. In the model, "
            "packets under 1 to 2 KiB cannot fill a link."
        )
    widgets.table(npe.transfer_table(traffic.transfers()), "transfers", empty="No transfer passes these filters.")


def ranked_ops(run: Run) -> None:
    def open_timeline(row: Row) -> None:
        st.session_state.update(timeline=row["timeline"], panel="Playback")
        _forget_place()

    st.caption("The report's timelines, most congested first.")
    widgets.table(npe.ranked_ops(run.database), "ops_by_congestion", on_click=open_timeline)
