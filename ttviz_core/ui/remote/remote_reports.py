"""The reports on a host, each one click from being synced and opened."""

from collections import Counter
from typing import Any

import pandas as pd
import streamlit as st

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.basics.errors import TtvizError
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.remote import connections, listing, sync
from ttviz_core.remote.listing import Copies, RemoteReport
from ttviz_core.ui import access, controls, downloads, selection, widgets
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
    newest, names = listing.newest(reports), listing.distinct_names(reports)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Sync and open the newest",
            icon=":material/cloud_download:",
            type="primary",
            on_click=link.want,
            args=(newest,),
            key="sync_newest",
        )
        st.caption(
            literal(
                f"{' and '.join(dict.fromkeys(names[report.key] for report in newest))}. {_to_fetch(newest, copies)}"
            )
        )
    _table(link, reports, names, copies)
    remote_in_place.show(link, reports)


def _to_fetch(reports: list[RemoteReport], copies: Copies) -> str:
    size = sum(sync.bytes_to_fetch(report, copies) for report in reports)
    return f"{units.size(size)} to fetch, before compression." if size else "Nothing to fetch."


def _table(link: Link, reports: list[RemoteReport], names: dict[str, str], copies: Copies) -> None:
    shown = reports
    if len(reports) > _PAGE_ROWS:
        words = controls.search("Part of a name, kind or state", key="remote_text", label="Filter").lower().split()
        texts = (f"{r.name} {r.folder} {KIND_LABELS[r.kind]} {copies.state(r)}".lower() for r in reports)
        shown = [report for report, text in zip(reports, texts, strict=True) if all(word in text for word in words)]
    rows = st.container(border=True, gap="xsmall")
    with st.container(horizontal=True, vertical_alignment="center"):
        pages = -(-len(shown) // _PAGE_ROWS)
        page = st.pagination(pages, key=f"remote_page_{pages}") if pages > 1 else 1
        st.caption(f"{units.count(len(shown), 'report')}, newest first. Nothing on the host is ever changed.")
        downloads.csv_button(lambda: _frame(shown, copies), "remote_reports.csv")
    with rows:
        for column, title in zip(st.columns(_WIDTHS), ("Report", "Kind", "Size", "Modified", "State"), strict=False):
            column.caption(title)
        for report in shown[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]:
            _row(link, report, names[report.key], copies)


def _row(link: Link, report: RemoteReport, title: str, copies: Copies) -> None:
    name, kind, size, date, badge, actions = st.columns(_WIDTHS, vertical_alignment="center")
    name.markdown(f"**{literal(title)}**{_runs_held(report)}", help=literal(report.folder))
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
        if copy := copies.newest(report):
            st.button("Open", on_click=selection.show_holder, args=(copy,), key=f"open_{report.key}", width=125)
        else:
            st.button(
                "Sync and open",
                on_click=link.want,
                args=([report],),
                key=f"sync_{report.key}",
                width=125,
            )


def _runs_held(report: RemoteReport) -> str:
    """A second line of Markdown, for a folder whose name does not say which traces it holds."""
    runs = list(report.traces)
    if len(runs) > 1:
        text = f"Holds {len(runs):,} runs: {units.listing([f'{runs[0]} (newest)', *runs[1:]], 3)}"
    elif runs and runs[0] not in report.name:
        text = f"Holds the run {runs[0]}"
    else:
        return ""
    return f"  \n:small[{literal(text)}]"


def _frame(reports: list[RemoteReport], copies: Copies) -> pd.DataFrame:
    columns = ["name", "kind", "size_bytes", "modified", "state", "folder"]
    return pd.DataFrame(
        [(r.name, r.kind, r.size_bytes, r.modified, copies.state(r), r.folder) for r in reports], columns=columns
    )


def _synced_before(link: Link) -> None:
    if link.wish is None:
        folders = " and ".join(link.connection.roots)
        st.caption("Press **List reports** " + literal(f"to sign in to {link.connection.host} and look in {folders}."))
    known = connections.available(is_shared=access.current().is_shared)
    synced = [
        (report, report.remote["folder"])
        for report in library.reports()
        if report.remote and connections.was_synced_by(link.connection, report.remote["connection"], known)
    ]
    if not synced:
        return
    st.subheader("Synced before", anchor=False)
    rows = st.container(border=True, gap="xsmall")
    more = f" The Reports page has all {len(synced):,}." if len(synced) > _PAGE_ROWS else ""
    st.caption(f"These copies open without the host.{more}")
    for report, folder in synced[:_PAGE_ROWS]:
        title, kind, size, action = rows.columns([4, 2, 1, 1], vertical_alignment="center")
        title.markdown(f"**{literal(report.name)}**  \n:small[{literal(folder)}]")
        kind.text(KIND_LABELS[report.kind])
        size.text(units.size(report.size_bytes))
        action.button("Open", on_click=selection.show_holder, args=(report,), key=f"open_{report.id}", width="stretch")
