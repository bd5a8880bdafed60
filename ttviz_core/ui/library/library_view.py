"""Adding reports to the library, and managing those in it."""

from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ttviz_core import ReportError, demo, library
from ttviz_core.basics import settings, units
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.ui import access, navigation, selection, widgets
from ttviz_core.ui.text import literal

_LOCKED = "Shared folders are read-only, and an upload can be changed only by its uploader or an administrator."
_NEWS = "library_news"
_UPLOADS = "uploads_done"


def demo_button(*, primary: bool) -> None:
    # The demo adds reports, so it goes with uploads.
    if access.current().may_upload and st.button(
        "Try the demo", icon=":material/play_arrow:", type="primary" if primary else "secondary"
    ):
        with st.spinner("Opening the demo"):
            runs = demo.install()
        selection.show(runs[demo.MEMORY])
        st.rerun()


def _finish(added: library.Added) -> None:
    """One run is opened at once; several, or any problem, stay on this page to be looked at."""
    if len(added.runs) == 1:
        selection.show(added.runs[0], "reports" if added.problems else "overview")
    st.session_state[_NEWS] = added if added.problems or len(added.runs) > 1 else None
    st.rerun()


def news() -> None:
    widgets.warnings(str(problem) for problem in library.damaged())
    if added := st.session_state.pop(_NEWS, None):
        st.success(
            literal(
                f"Found {units.count(len(added.reports), 'report')}: {units.listing([r.name for r in added.reports])}."
            )
        )
        widgets.warnings(f"Skipped: {problem}" for problem in added.problems[:10])
        if len(added.problems) > 10:
            st.caption(f"And {len(added.problems) - 10:,} more files were skipped; `ttviz add` lists them all.")


def open_by_path(*, scan: bool) -> None:
    label, example, action = (
        ("Folder to search, such as a tt-metal checkout", "~/tt-metal", "Scan")
        if scan
        else ("Path of a report's folder, file or archive", "~/tt-metal/generated/ttnn/reports/my_model", "Open")
    )
    with st.form(f"path_{action}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        path = st.text_input(label, placeholder=example, key=f"path_to_{action.lower()}").strip().strip("'\"")
        is_submitted = st.form_submit_button(action, type="primary")
    st.caption("The files stay where they are, and are only ever read.")
    if is_submitted and path:
        try:
            with st.spinner("Reading"):
                _finish(library.add_path(Path(path)))
        except ReportError as error:
            st.error(literal(error), icon=":material/error:")


def upload() -> None:
    # A new key empties the widgets.
    round_number = st.session_state.get(_UPLOADS, 0)
    limit = settings.max_upload_bytes()
    left, right = st.columns(2)
    megabytes = max(1, limit >> 20)
    files = left.file_uploader(
        "Files or an archive", accept_multiple_files=True, key=f"files_{round_number}", max_upload_size=megabytes
    )
    folder = right.file_uploader(
        "A whole folder", accept_multiple_files="directory", key=f"folder_{round_number}", max_upload_size=megabytes
    )
    advice = "compress very large reports" if access.current().is_shared else "open very large reports by path"
    st.caption(f"Uploads are held in memory on their way in, so {advice}.")
    if st.button("Add to the library", type="primary", disabled=not (files or folder)):
        for file in files + folder:
            file.seek(0)
        try:
            if sum(file.size for file in files + folder) > limit:
                raise ReportError(
                    f"The upload is larger than this server's limit of {units.size(limit)}. Compress it, or send less."
                )
            with st.spinner("Reading"):
                added = library.add_files(((file.name, file) for file in files + folder), owner=access.current().user)
        except ReportError as error:
            st.error(literal(error), icon=":material/error:")
        else:
            st.session_state[_UPLOADS] = round_number + 1
            _free(files + folder)
            _finish(added)


def _free(files: list[UploadedFile]) -> None:
    """Streamlit would hold an upload until its tab is closed, and has no public way to drop one."""
    context = get_script_run_ctx()
    assert context is not None
    for file in files:
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


def _whereabouts(report: library.Report, visitor: access.Access) -> str:
    if report.origin == "folder":
        return f"Shared folder {report.base.name}: {report.main}"
    if report.location:
        return "On the server" if visitor.is_shared else str(report.base / report.main)
    return f"Stored in the library ({', '.join(filter(None, (report.origin, report.owner)))})"


def listing(reports: list[library.Report]) -> None:
    visitor = access.current()
    frame = pd.DataFrame(
        {
            "Name": report.name,
            "Kind": KIND_LABELS[report.kind] + (" (modelled)" if report.is_modelled else ""),
            "Chip": report.chip,
            "Size": report.size_bytes / (1 << 20),
            "Recorded": pd.Timestamp(report.recorded),
            "Files": _whereabouts(report, visitor),
        }
        for report in reports
    )
    config = {
        "Size": st.column_config.NumberColumn(format="%,.2f MiB"),
        "Recorded": st.column_config.DatetimeColumn(format="YYYY-MM-DD HH:mm"),
    }
    # Selections are row numbers, so the key changes with the rows.
    key = f"library_{hash(tuple(report.id for report in reports))}"
    picked = st.dataframe(
        frame,
        column_config=config,
        hide_index=True,
        placeholder="",
        key=key,
        on_select="rerun",
        selection_mode="multi-row",
    )
    marked = [reports[row] for row in picked["selection"]["rows"]]
    with st.container(horizontal=True, vertical_alignment="center"):
        is_one_run = bool(marked) and len({report.kind for report in marked}) == len(marked)
        st.button(
            "Open",
            icon=":material/visibility:",
            type="primary",
            disabled=not is_one_run,
            on_click=lambda: navigation.request("overview", **{report.kind: report.name for report in marked}),
            key="open_marked",
        )
        if st.button(
            "Rename", icon=":material/edit:", disabled=len(marked) != 1 or not visitor.may_change(marked[0])
        ) and visitor.may_change(marked[0]):
            _rename(marked[0])
        may_delete = bool(marked) and all(map(visitor.may_delete, marked))
        # The right is checked again, since a browser can press a button that was drawn disabled.
        if (
            settings.allows_delete()
            and st.button("Delete", icon=":material/delete:", disabled=not may_delete)
            and may_delete
        ):
            _delete(marked)
        is_locked = not all(map(visitor.may_change, marked))
        st.caption(_LOCKED if is_locked else "Tick one report of each kind to open them together.")
        widgets.download("CSV", lambda: widgets.to_csv(frame), "library.csv")


@st.dialog("Rename report")
def _rename(report: library.Report) -> None:
    with st.form("rename", border=False):
        name = st.text_input("New name", report.name, help="Links that use the old name keep working.")
        if st.form_submit_button("Save", type="primary"):
            try:
                library.rename(report, name)
                st.rerun()
            except ReportError as error:
                st.error(literal(error))


@st.dialog("Delete from the library?")
def _delete(reports: list[library.Report]) -> None:
    for report in reports:
        effect = "your own files stay where they are" if report.location else "the library's copy is deleted for good"
        st.markdown(f"**{literal(report.name)}**: {effect}.")
    if st.button(f"Delete {units.count(len(reports), 'report')}", type="primary"):
        try:
            for report in reports:
                library.remove(report)
            if {report.id for report in reports} & {report.id for report in selection.chosen().reports}:
                selection.show(None, "reports")
            st.rerun()
        except ReportError as error:
            st.error(literal(error))
