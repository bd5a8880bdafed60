"""The reports on a host, each one click from being synced and opened."""

from collections import Counter
from typing import Any

import pandas as pd
import streamlit as st

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.basics.errors import TtvizError
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.remote import listing, sync
from ttviz_core.remote.listing import Copies, RemoteReport
from ttviz_core.ui import selection, widgets
from ttviz_core.ui.remote import remote_connections, remote_in_place, remote_job, remote_link
from ttviz_core.ui.remote.remote_link import Link
from ttviz_core.ui.text import literal

_PAGE_ROWS = 12
_WIDTHS = (3.3, 1.25, 1, 1.6, 1.15, 3.3)
_STATES: dict[listing.State, tuple[Any, str]] = {
    "new": ("blue", "Not in the library yet."),
    "stale": ("orange", "Its files on the host have changed since it was synced."),
    "up to date": ("green", "The library's copy was the same as the host's when this list was made."),
}


def grant_wish(link: Link) -> None:
    """Does what the visitor last asked for, once any question about the host has been answered."""
    try:
        if link.wish == "test":
            remote_connections.test(link)
        elif link.wish == "list" and (session := link.open()):
            link.want(None)
            with st.spinner("Looking for reports"):
                link.roots = listing.look(session)
            st.rerun()
        elif isinstance(reports := link.wish, list) and (session := link.open()):
            link.want(None)
            remote_job.start(link, session, reports)
    except TtvizError as error:
        link.want(None)
        remote_link.show_error(error)


def show(link: Link) -> None:
    if link.roots is None:
        _synced_before(link)
        return
    reports, copies = listing.reports_of(link.roots), Copies()
    if reports:
        states = Counter(map(copies.state, reports))
        counts = ", ".join(f"{states[state]:,} {state}" for state in _STATES if states[state])
        if len(states) == 1:
            (state,) = states
            counts = f"all {state}" if len(reports) > 1 else state
        widgets.headline(f"{units.count(len(reports), 'report')} on {link.connection.name}: {counts}.")
    widgets.warnings(text for root in link.roots for text in (root.problem, *root.notes))
    if not reports:
        return
    newest = listing.newest(reports)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Sync and open the newest",
            icon=":material/cloud_download:",
            type="primary",
            on_click=link.want,
            args=(newest,),
            key="sync_newest",
        )
        st.caption(literal(f"{' and '.join(report.name for report in newest)}. {_to_fetch(newest, copies)}"))
    _table(link, reports, copies)
    remote_in_place.show(link, reports)


def _to_fetch(reports: list[RemoteReport], copies: Copies) -> str:
    size = sum(sync.bytes_to_fetch(report, copies) for report in reports)
    return f"{units.size(size)} to fetch, before compression." if size else "Nothing to fetch."


def _table(link: Link, reports: list[RemoteReport], copies: Copies) -> None:
    shown = reports
    if len(reports) > _PAGE_ROWS:
        words = st.text_input("Filter", placeholder="Part of a name, kind or state", width=320).lower().split()
        texts = (f"{r.name} {r.folder} {KIND_LABELS[r.kind]} {copies.state(r)}".lower() for r in reports)
        shown = [report for report, text in zip(reports, texts, strict=True) if all(word in text for word in words)]
    rows = st.container(border=True, gap="xsmall")
    with st.container(horizontal=True, vertical_alignment="center"):
        pages = -(-len(shown) // _PAGE_ROWS)
        page = st.pagination(pages, key=f"remote_page_{pages}") if pages > 1 else 1
        st.caption(f"{units.count(len(shown), 'report')}, newest first. Nothing on the host is ever changed.")
        widgets.download("CSV", lambda: widgets.to_csv(_frame(shown, copies)), "remote_reports.csv")
    with rows:
        for column, title in zip(st.columns(_WIDTHS), ("Report", "Kind", "Size", "Modified", "State"), strict=False):
            column.caption(title)
        for report in shown[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]:
            _row(link, report, copies)


def _row(link: Link, report: RemoteReport, copies: Copies) -> None:
    name, kind, size, date, badge, actions = st.columns(_WIDTHS, vertical_alignment="center")
    name.markdown(f"**{literal(report.name)}**", help=literal(report.folder))
    kind.text(listing.KIND_NOUNS[report.kind].capitalize())
    size.text(units.size(report.size_bytes))
    date.text(f"{report.modified.astimezone():%Y-%m-%d %H:%M}")
    state = copies.state(report)
    badge.badge(state.capitalize(), color=_STATES[state][0], help=_STATES[state][1])
    with actions.container(horizontal=True, vertical_alignment="center", horizontal_alignment="right"):
        st.button(
            "Query in place",
            help="Summarise it and run SQL on the host, without fetching it.",
            on_click=remote_in_place.choose,
            args=(report,),
            key=f"query_{report.key}",
        )
        if current := copies.current(report):
            st.button("Open", on_click=_open, args=(current,), key=f"open_{report.key}", width=125)
        else:
            st.button(
                "Sync and open",
                on_click=link.want,
                args=([report],),
                key=f"sync_{report.key}",
                width=125,
            )


def _open(reports: list[library.Report]) -> None:
    selection.show_holder(reports[0])


def _frame(reports: list[RemoteReport], copies: Copies) -> pd.DataFrame:
    columns = ["name", "kind", "size_bytes", "modified", "state", "folder"]
    return pd.DataFrame(
        [(r.name, r.kind, r.size_bytes, r.modified, copies.state(r), r.folder) for r in reports], columns=columns
    )


def _synced_before(link: Link) -> None:
    if link.wish is None:
        folders = " and ".join(link.connection.roots)
        st.caption("Press **List reports** " + literal(f"to sign in to {link.connection.host} and look in {folders}."))
    name = link.connection.name
    synced = [r for r in library.reports() if r.remote and r.remote["connection"]["name"] == name]
    if not synced:
        return
    st.subheader("Synced before", anchor=False)
    rows = st.container(border=True, gap="xsmall")
    more = f" The Reports page has all {len(synced):,}." if len(synced) > _PAGE_ROWS else ""
    st.caption(f"These copies open without the host.{more}")
    for report in synced[:_PAGE_ROWS]:
        title, kind, size, action = rows.columns([4, 2, 1, 1], vertical_alignment="center")
        title.markdown(f"**{literal(report.name)}**")
        kind.text(KIND_LABELS[report.kind])
        size.text(units.size(report.size_bytes))
        action.button("Open", on_click=_open, args=([report],), key=f"open_{report.id}", width="stretch")
