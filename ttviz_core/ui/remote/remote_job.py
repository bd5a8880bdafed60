"""A sync in the background, so that a rerun or a visit to another page does not end it."""

import threading
import time

import streamlit as st

from ttviz_core.basics import progress, units
from ttviz_core.basics.errors import TtvizError
from ttviz_core.remote import sync
from ttviz_core.remote.listing import RemoteReport
from ttviz_core.remote.session import Session
from ttviz_core.ui import access, selection, toasts, widgets
from ttviz_core.ui.remote import remote_link
from ttviz_core.ui.remote.remote_link import Link
from ttviz_core.ui.text import literal

_JOB = "remote_job"
_REDRAW_SECONDS = 0.4
# A visitor who looked this recently is still waiting, and expects the report to open.
_WATCHING_SECONDS = 5


class _Cancelled(Exception):
    pass


class _Job(threading.Thread):
    def __init__(self, link: Link, session: Session, reports: list[RemoteReport], owner: str | None) -> None:
        super().__init__(daemon=True)
        self.link, self.session, self.reports, self.owner = link, session, reports, owner
        self.status = ("Starting", 0.0)
        self.cancelled = threading.Event()
        self.last_seen = time.monotonic()
        self.outcomes: list[sync.Synced] = []
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            with progress.listening(self._advance):
                self.outcomes = sync.sync(self.session, self.reports, owner=self.owner, convert=True)
        except Exception as error:  # Raised again on the page, which alone can show it.
            self.error = error

    def _advance(self, task: str, fraction: float) -> None:
        if self.cancelled.is_set():
            raise _Cancelled
        self.status = (task, fraction)


def start(link: Link, session: Session, reports: list[RemoteReport]) -> None:
    if _JOB not in st.session_state:
        job = st.session_state[_JOB] = _Job(link, session, reports, access.current().user)
        job.start()


def show() -> bool:
    """Draws the sync's progress, or once its outcome. True while it runs."""
    job: _Job | None = st.session_state.get(_JOB)
    if job is None:
        return False
    job.join(_REDRAW_SECONDS)
    if job.is_alive():
        _watch(job)
        return True
    del st.session_state[_JOB]
    if isinstance(job.error, _Cancelled):
        st.info("The sync was cancelled. Any earlier copy is as it was, and finished files will not be fetched again.")
    elif isinstance(job.error, TtvizError):
        remote_link.show_error(job.error)
    elif job.error:
        raise job.error
    else:
        _finish(job)
    return False


@st.fragment(run_every=_REDRAW_SECONDS)
def _watch(job: _Job) -> None:
    job.last_seen = time.monotonic()
    if not job.is_alive():
        st.rerun()
    task, fraction = job.status
    with st.container(border=True):
        st.markdown(f"**Syncing {literal(' and '.join(report.name for report in job.reports))}**")
        st.progress(fraction, literal(task))
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Cancel", on_click=job.cancelled.set, disabled=job.cancelled.is_set(), key="cancel_sync")
            st.caption("The sync goes on if you visit another page.")


def _finish(job: _Job) -> None:
    """Anything worth reading keeps the visitor on this page."""
    # The sync saw the host later than the list did.
    seen = {outcome.remote.key: outcome.remote for outcome in job.outcomes}
    for root in job.link.roots or ():
        root.reports = [seen.get(report.key, report) for report in root.reports]
    newest_first = sorted(job.outcomes, key=lambda outcome: outcome.remote.mtime_ns, reverse=True)
    runs = list({run.id: run for outcome in newest_first for run in outcome.runs}.values())
    errors = [outcome.error for outcome in job.outcomes if outcome.error]
    warnings = [warning for outcome in job.outcomes for warning in outcome.warnings]
    names = units.listing([run.name for run in runs], 4) if runs else ""
    if runs and not errors and not warnings and time.monotonic() - job.last_seen < _WATCHING_SECONDS:
        if len(runs) > 1:
            toasts.say_next(f"Synced {len(runs):,} separate runs: {names}. The newest is open.")
        selection.show(runs[0])
        st.rerun()
    for error in errors:
        remote_link.show_error(error)
    widgets.warnings(warnings)
    if runs:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.success(literal(f"Synced {names}."))
            st.button("Open", type="primary", on_click=selection.show, args=(runs[0],), key="open_synced")
