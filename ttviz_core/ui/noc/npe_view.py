"""The parts of the NPE page."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd
import streamlit as st

from ttviz_core import Run
from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.charts import npe as charts
from ttviz_core.noc.answers import MEANINGS, ByteShare, Spot, TimelineSummary, TrafficFilter
from ttviz_core.ui import controls, navigation, plots, tables, view
from ttviz_core.ui.noc import npe_player
from ttviz_core.ui.text import literal

_RANGES: dict[str, Literal["peak", "mean"] | None] = {
    "One timestep": None,
    "Peak over a range": "peak",
    "Mean over a range": "mean",
}
_ABOUT_ZONES = "A zone is a named stretch of a kernel's code: the one that started the transfer."
_HOW_TO_READ = """**Click a link or a cell to see who loads it.**

A chip is a grid of cells, which pass data along the links between them. Two networks share the grid:
NOC0 runs east and south, NOC1 north and west. Both wrap around at the edges.

A link that is asked for more than 100 % of what it can carry slows every transfer that crosses it.

The strip above the grid is the busiest link over time, in timesteps of equal length."""
_MOST_LINKS = 200
_VIEWS = ("npe_link_demand", "npe_transfers", "npe_timelines", "npe_cells")


def _table(rows: Sequence[Answer], name: str, views: tuple[str, ...] = _VIEWS, **options: Any) -> pd.DataFrame:
    return tables.table(rows, name, views=views, meanings=MEANINGS, **options)


def choose_timeline(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    return controls.select(
        "Timeline", names, key="timeline", width=380, label_visibility="collapsed", on_change=_open_timeline
    )


def _open_timeline(name: str) -> None:
    view.replace(view.part(*navigation.SHARED_KEYS) | {"timeline": name})


def filters(run: Run, timeline: str) -> TrafficFilter:
    choices = run.traffic_choices(timeline)

    def pick(label: str, options: list[Any], key: str, width: int) -> Any:
        if len(options) < 2:
            return None
        return controls.optional(label, options, key=key, placeholder="All", width=width)

    with controls.folded(), st.container(horizontal=True):
        noc = pick("NoC", ["NOC0", "NOC1"], "noc", 140)
        chip = pick("Chip", choices.chips, "on_chip", 120)
        event_type = pick("Event type", choices.event_types, "event", 240)
        reach = pick("Traffic", ["Local", "Fabric"] if choices.has_fabric else [], "traffic", 140)
        zone = pick("Zone", choices.zones, "zone", 280)
    is_fabric = None if reach is None else reach == "Fabric"
    return TrafficFilter(timeline=timeline, noc=noc, chip=chip, event_type=event_type, zone=zone, is_fabric=is_fabric)


def playback(run: Run, chosen: TrafficFilter, summary: TimelineSummary) -> None:
    first, last, step = summary.first_timestep, summary.last_timestep, summary.peak_timestep
    if first is None or last is None or step is None:
        return
    if (asked := view.number("step")) is not None:
        step = min(max(asked, first), last)
    spot = Spot.parse(view.get("spot") or "")
    with st.container(horizontal=True, vertical_alignment="center"):
        over = _RANGES[controls.choice("Colour links by", list(_RANGES), key="over", label_visibility="collapsed")]
        span = (first, last) if over else (step, step)
        if over and last > first:
            span = controls.span("Timesteps", first, last, key="steps")
    shown = chosen.during(*span)
    board, beside = st.columns([5, 3])
    with board:
        npe_player.show(run.traffic_playback(shown, step, spot, over=over))
        if chosen.picks_transfers:
            st.caption(
                "Only links that the chosen transfers cross are drawn. Their colour is still the demand of all traffic."
            )
    if spot is None:
        beside.markdown(_HOW_TO_READ)
        return
    through = run.transfers(shown, spot)
    with beside:
        when = f"at timestep {step}" if over is None else f"in timesteps {span[0]} to {span[1]}"
        st.markdown(f"**{literal(f'Through {spot}, {when}')}**")
        if len(through):
            _who_loads(run.traffic_blame(shown, spot), len(through))
        else:
            st.caption("No transfer passes through it then.")
        controls.clear_button("Clear", "spot")
    if len(through):
        tables.table(through, "transfers_through", max_rows=8)


def _who_loads(blame: dict[str, list[ByteShare]], transfers: int) -> None:
    senders, receivers = units.count(len(blame["sender"]), "sender"), units.count(len(blame["receiver"]), "receiver")
    st.markdown(f"{units.count(transfers, 'transfer')}, from {senders} to {receivers}.")
    by = controls.choice("Share of the bytes, by", list(blame), key="by", help=_ABOUT_ZONES)
    _table(blame[by], f"spot_by_{by}", max_rows=8, hide=["total_bytes"])


def worst_link_button(summary: TimelineSummary) -> None:
    """Leads to the headline's link at its peak, without the filters, which could hide it."""
    if summary.peak_link is None:
        return
    address = view.part(*navigation.SHARED_KEYS, "timeline")
    address |= view.encoded({"spot": summary.peak_link.key, "step": summary.peak_timestep})
    st.button("Who loads the worst link?", type="primary", on_click=view.replace, args=(address,))


def _blame(run: Run, chosen: TrafficFilter, spot: Spot) -> None:
    for place, (by, shares) in zip(st.columns(3), run.traffic_blame(chosen, spot).items(), strict=True):
        with place:
            _table(shares, f"hot_by_{by}", max_rows=6, hide=["total_bytes"])


def hot_links(run: Run, chosen: TrafficFilter, summary: TimelineSummary) -> None:
    links = run.hot_links(chosen, limit=_MOST_LINKS)

    def open_link(row: pd.Series) -> None:
        spot = Spot(row["chip"], row["row"], row["col"], row["link"])
        view.update(panel=None, over=None, spot=spot.key, step=row["peak_timestep"])

    about = "Links and ports (a cell's own way in or out), by the demand that they could not meet over the whole op."
    if summary.peak_link and links and links[0].key != summary.peak_link.key:
        about += " The headline's link has the highest peak of any link, which is another measure."
    if len(links) == _MOST_LINKS:
        about += f" The worst {_MOST_LINKS} are listed."
    st.caption(about)
    _table(links, "hot_links", on_click=open_link, max_rows=8, empty="No link has any demand.")
    if links:
        spots = {str(link): link for link in links[:30]}
        _blame(run, chosen, spots[controls.select("Whose bytes cross", spots, key="crossing", width=420)])


def balance(run: Run, chosen: TrafficFilter) -> None:
    spread = run.traffic_balance(chosen)
    st.subheader(
        "NOC0 against NOC1",
        anchor=False,
        help="Each NoC runs one way round, so a route can be far shorter on the other.",
    )
    _table(spread.nocs, "noc_balance")
    about = "Each serves a part of the memory beside the chip. An even spread gives the most bandwidth."
    st.subheader("DRAM controllers", anchor=False, help=about)
    left, right = st.columns([2, 3])
    with left:
        _table(spread.dram_controllers, "dram_controllers", max_rows=8, empty="No transfer touches DRAM.")
    if spread.dram_controllers:
        left.caption("A controller that no transfer touches is not listed.")
        over_time = run.dram_traffic(chosen).frame
        figure = charts.bytes_matrix(
            over_time, x=("cycle", "Cycle"), y=("dram_controller", "Controller"), numbers=False
        )
        with right:
            plots.chart(figure, "DRAM traffic over time")
    if spread.chip_to_chip:
        st.subheader("Chip to chip", anchor=False)
        left, right = st.columns([2, 3])
        with left:
            _table(spread.chip_to_chip, "chip_to_chip", max_rows=9)
        pairs = pd.DataFrame(to_json(spread.chip_to_chip))
        figure = charts.bytes_matrix(pairs, x=("target_chip", "To chip"), y=("source_chip", "From chip"), numbers=True)
        with right:
            plots.chart(figure, "Bytes between chips")


def transfers(run: Run, chosen: TrafficFilter) -> None:
    by_size = run.transfer_sizes(chosen)
    if by_size.sizes:
        plots.chart(charts.sizes(by_size.sizes), "Transfer sizes")
        st.caption(by_size.verdict())
    tables.table(run.transfers(chosen), "transfers", empty="No transfer passes these filters.")


def ranked_ops(run: Run) -> None:
    def open_timeline(row: pd.Series) -> None:
        _open_timeline(row["timeline"])

    st.caption("The report's timelines, most congested first.")
    _table(run.ranked_timelines(), "ops_by_congestion", (*_VIEWS, "perf_device_ops"), on_click=open_timeline)
