"""The panel in which a run is renamed or deleted, and its reports are attached and detached."""

from collections.abc import Callable, Sequence

import streamlit as st

from ttviz_core import ReportError, library
from ttviz_core.basics import units
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.ui import access, navigation, selection, toasts, view, widgets
from ttviz_core.ui.text import literal

PARAMETER = "edit"
_LOCKED = "Shared folders are read-only, and an upload can be changed only by its uploader or an administrator."
_MOST_NAMED = 8


def whereabouts(report: library.Report, visitor: access.Access) -> str:
    if report.origin == "folder":
        return f"Shared folder {report.base.name}: {report.main}"
    if report.location:
        return "On the server" if visitor.is_shared else str(report.base / report.main)
    if report.remote and not visitor.is_shared:
        return f"Synced from {report.remote['connection']['host']}:{report.remote['folder']}"
    return f"Stored in the library ({', '.join(filter(None, (report.origin, report.owner)))})"


def show() -> None:
    """The panel of the run that the address names, if any."""
    if (name := view.get(PARAMETER)) and (run := library.find_run(name)):
        widgets.panel(run.name, lambda: _panel(run), on_close=lambda: view.update(**{PARAMETER: None}))


def _panel(run: library.StoredRun) -> None:
    is_editable = access.current().may_change_run(run)
    if is_editable:
        _rename(run, "Name of the run", run.name, lambda name: library.rename_run(run, name))
    else:
        st.caption(_LOCKED)
    for report in run.reports:
        _report(run, report, is_editable=is_editable)
    if is_editable:
        _attach(run)
    with st.container(horizontal=True, vertical_alignment="center"):
        navigation.link("overview", "Open this run", run=run.name)
        st.space("stretch")
        delete_runs("Delete the run", [run])


def _rename(run: library.StoredRun, label: str, old: str, rename: Callable[[str], object]) -> None:
    with st.form(f"{label} {old}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(label, old, help="Links that use the old name keep working.")
        is_submitted = st.form_submit_button("Rename")
    if is_submitted:
        _change(run, lambda: rename(name))


def _report(run: library.StoredRun, report: library.Report, *, is_editable: bool) -> None:
    visitor = access.current()
    with st.container(border=True, gap="xsmall"):
        kind = "Dry capture" if report == run.dry_capture else KIND_LABELS[report.kind]
        kind += " (modelled)" if report.is_modelled else ""
        st.markdown(f"**{kind}** {literal(report.name)}")
        st.caption(literal(f"{units.size(report.size_bytes)}. {whereabouts(report, visitor)}"))
        if not is_editable or len(run.reports) == 1:
            return
        with st.container(horizontal=True, vertical_alignment="center"):
            about = "Makes it a run of its own, outside any series. Nothing is deleted."
            is_detached = st.button("Detach", key=f"detach_{report.id}", help=about)
            with st.popover("Rename the report", key=f"rename_{report.id}_{report.name}"):
                _rename(run, "Name of the report", report.name, lambda name: library.rename(report, name))
            is_deleted = visitor.may_delete(report) and _confirmed("Delete the report", [report])
        if is_detached:
            _change(run, lambda: library.detach(run, report), f"{report.name} is now a run of its own.")
        if is_deleted:
            _change(run, lambda: library.remove(report), f"Deleted {report.name}.")


def _attach(run: library.StoredRun) -> None:
    visitor = access.current()
    offered = {
        f"{report.name} ({KIND_LABELS[report.kind]})": report
        for other in library.runs()
        if visitor.may_change_run(other)
        for report in other.reports
        if not run.report(report.kind) or (report.kind == "memory" and other.id != run.id and not run.dry_capture)
    }
    if not offered:
        return
    about = (
        "A run holds one report of each kind. With a memory report and a performance report of the same program, "
        "times get source lines. A dry (NO_DISPATCH) capture may join a normal one, and completes its L1 peak. "
        "The report leaves the run that holds it now."
    )
    with st.form(f"attach_{run.id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        label = st.selectbox("Attach a report", offered, None, placeholder="From another run", help=about)
        is_submitted = st.form_submit_button("Attach")
    if is_submitted and label:
        _change(run, lambda: library.attach(run, offered[label]))


def delete_runs(label: str, runs: Sequence[library.StoredRun]) -> None:
    """Draws nothing for a visitor who may not delete them all."""
    reports = [report for run in runs for report in run.reports]
    if not (all(map(access.current().may_delete, reports)) and _confirmed(label, reports)):
        return
    try:
        library.remove(*reports)
    except ReportError as error:
        widgets.show_error(error)
        return
    toasts.say_next(f"Deleted {units.listing([run.name for run in runs], 3)}.")
    if {report.id for report in reports} & {report.id for report in selection.chosen().reports}:
        selection.show(None, "reports")
    else:
        navigation.request("reports", **{PARAMETER: None})
    st.rerun()


def _confirmed(label: str, reports: Sequence[library.Report]) -> bool:
    # The key holds what is deleted, so a click cannot land on reports that came after the question was drawn.
    key = f"{label} {hash(tuple(report.id for report in reports))}"
    with st.popover(label, icon=":material/delete:", key=f"ask {key}"):
        for report in reports[:_MOST_NAMED]:
            effect = "your files stay where they are" if report.location else "the library's copy is deleted for good"
            st.markdown(f"**{literal(report.name)}**: {effect}.")
        if rest := reports[_MOST_NAMED:]:
            copies = sum(not report.location for report in rest)
            st.markdown(f"And {len(rest):,} more. Copies in the library among them, deleted for good: {copies:,}.")
        return st.button(f"Delete {units.count(len(reports), 'report')}", type="primary", key=key)


def _change(run: library.StoredRun, change: Callable[[], object], done: str | None = None) -> None:
    """Makes the change, and draws the page again. The address follows the run, whose name may have changed."""
    try:
        change()
    except ReportError as error:
        widgets.show_error(error)
        return
    name = next((now.name for now in library.runs() if now.id == run.id), run.name)
    opened = selection.chosen().stored
    view.update(**{PARAMETER: name}, **({"run": name} if opened and opened.id == run.id else {}))
    if done:
        toasts.say_next(done)
    st.rerun()
