"""The ways to add reports: the demo, paths and uploads."""

from collections.abc import Callable, Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ttviz_core import ReportError, demo, library
from ttviz_core.basics import settings, units
from ttviz_core.ui import access, selection
from ttviz_core.ui.library import news

_UPLOADS = "uploads_done"
_REFUSAL = "upload_refusal"
_CLOSED = """<style>[data-testid="stFileUploaderDropzone"] { pointer-events: none; opacity: 0.4; }</style>"""
_WHAT_OPENS = (
    "A memory report (`db.sqlite`), a profiler trace (an ops CSV, or tt-perf-report's table), a device log, a NoC "
    "timeline or a cluster descriptor, under any name, or a zip or tarball of them. Drop the files of one run together."
)


def demo_button(*, primary: bool) -> None:
    # The demo adds reports, so it goes with uploads.
    if not access.current().may_upload:
        return
    if st.button("Try the demo", icon=":material/play_arrow:", type="primary" if primary else "secondary"):
        _open_demo(demo.MEMORY, "overview")
    if st.button("See a decoder by layer", icon=":material/layers:", help="The demo's small language model."):
        _open_demo(demo.DECODER, "model")


def _open_demo(name: str, page: str) -> None:
    with st.spinner("Opening the demo"):
        runs = demo.install()
    selection.show(runs[name], page)
    st.rerun()


def typed_path(text: str) -> Path:
    """File managers copy a path in quotes."""
    return Path(text.strip().strip("'\""))


def add_paths(paths: Sequence[Path]) -> None:
    _open_added(lambda: library.add_paths(paths))


def add_table(text: str) -> None:
    _open_added(lambda: _store_table(text))


def _store_table(text: str) -> library.Added:
    if not access.current().may_upload:
        raise ReportError("This server takes no uploads, so it cannot keep a pasted table. Ask whoever runs it.")
    if len(text) > settings.max_upload_bytes():
        raise ReportError("The table is larger than this server's limit for uploads. Send it as a compressed file.")
    return library.add_pasted_table(text, owner=access.current().user)


def _open_added(add: Callable[[], library.Added]) -> None:
    try:
        with st.spinner("Reading"):
            added = add()
    except ReportError as error:
        news.refusal(error)
    else:
        news.open_added(added)


def path_form(*, scan: bool) -> None:
    label, example, action = (
        ("Folder to search, such as a tt-metal checkout", "~/tt-metal", "Scan")
        if scan
        else ("Path of a report's folder, file or archive", "~/tt-metal/generated/ttnn/reports/my_model", "Open")
    )
    with st.form(f"path_{action}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        about = "The files stay where they are, and are only ever read."
        text = st.text_input(label, placeholder=example, key=f"path_to_{action.lower()}", help=about)
        is_submitted = st.form_submit_button(action, type="primary")
    if is_submitted and text.strip():
        add_paths([typed_path(text)])


def upload_tab() -> None:
    left, right = st.columns(2)
    with left:
        drop_zone("Files or an archive")
    with right:
        drop_zone("A whole folder", is_folder=True)
    advice = "compress very large reports" if access.current().is_shared else "open very large reports by path"
    st.caption(f"Uploads are held in memory on their way in, so {advice}.")


def drop_zone(label: str, *, is_folder: bool = False) -> None:
    """Adds files as they come. A browser sends those of one drop together, once the last has arrived."""
    name = "folder" if is_folder else "files"
    # A new key empties the widget.
    key = f"{name}_{st.session_state.get(_UPLOADS, 0)}"
    files = st.file_uploader(
        label,
        accept_multiple_files="directory" if is_folder else True,
        key=key,
        max_upload_size=max(1, settings.max_upload_bytes() >> 20),
        help=None if is_folder else _WHAT_OPENS,
    )
    if error := st.session_state.pop(f"{_REFUSAL}_{name}", None):
        news.refusal(error)
    if not files:
        return
    # What is dropped while others are read would be emptied out with them. A disabled widget would lose its files.
    st.html(_CLOSED)
    try:
        added = _add(files)
    except ReportError as refusal:
        st.session_state[f"{_REFUSAL}_{name}"] = refusal
        _empty(files)
        st.rerun()
    _empty(files)
    news.open_added(added)


def _add(files: list[UploadedFile]) -> library.Added:
    limit = settings.max_upload_bytes()
    if sum(file.size for file in files) > limit:
        raise ReportError(
            f"The upload is larger than this server's limit of {units.size(limit)}. Compress it, or send less."
        )
    for file in files:
        file.seek(0)  # A click may have cut an earlier reading short.
    with st.spinner("Reading"):
        return library.add_files(((file.name, file) for file in files), owner=access.current().user)


def _empty(files: list[UploadedFile]) -> None:
    """Streamlit would hold an upload until its tab is closed, and has no public way to drop one."""
    st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1
    context = get_script_run_ctx()
    assert context is not None
    for file in files:
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
