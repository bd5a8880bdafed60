"""The first page, which a visitor sees while no run is open."""

import os
import re

import streamlit as st

from ttviz_core import ReportError, library, open_run
from ttviz_core.basics import units
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.ui import access, navigation, widgets
from ttviz_core.ui.library import adding, run_list
from ttviz_core.ui.memory import failure_view
from ttviz_core.ui.text import literal

_MOST_LISTED = 5
_LOOKS_LIKE_PATH = re.compile(r"""['"]?([/~.\\]|[A-Za-z]:[/\\]).*|\S+""")
_STYLE = """<style>
.st-key-drop [data-testid="stFileUploaderDropzone"] {
    min-height: 9.4rem; flex-direction: column; align-items: center; justify-content: center;
    border: 2px dashed #8886;
}
.st-key-drop [data-testid="stFileUploaderDropzoneInstructions"] { flex: none; margin: 0; align-self: center; }
</style>"""


def show() -> None:
    visitor, runs = access.current(), library.runs()
    st.html(_STYLE)
    st.title("ttviz", anchor=False)
    widgets.headline("Why is your model slow on a Tenstorrent chip, what fills its memory, and what changed?")
    columns = st.columns(2 if visitor.may_upload else 1, gap="medium")
    if visitor.may_upload:
        with columns[0].container(key="drop"):
            adding.drop_zone("Drop the files of a run here")
    with columns[-1]:
        text, is_submitted = _box(takes_paths=not visitor.is_shared)
    if text:
        _answer(text, is_submitted=is_submitted, takes_paths=not visitor.is_shared)
    with st.container(horizontal=True, vertical_alignment="center"):
        adding.demo_button(primary=not runs)
        navigation.link("reports", "How to record a run", add="How to record")
        navigation.link("remote", "Fetch from another machine")
    generated = [] if visitor.is_shared else library.newest_generated(_MOST_LISTED)
    left, right = st.columns(2, gap="medium")
    if runs:
        with left:
            _latest(runs)
    if generated:
        with right if runs else left:
            _generated(generated)


def _box(*, takes_paths: bool) -> tuple[str, bool]:
    label, example, action = (
        "Paste a memory error or a table",
        "Out of Memory: Not enough space to allocate …",
        "Explain",
    )
    about = "Paste the lines of your log after TT_FATAL or TT_THROW, or the table that tt-perf-report printed."
    if takes_paths:
        label, example, action = (
            "Type a path, or paste a memory error or a table",
            f"~/tt-metal/generated\n{example}",
            "Go",
        )
        about = f"A path may be a file, folder or archive on this machine, and is only ever read. {about}"
    with st.form("path_or_error", border=False):
        text = st.text_area(label, placeholder=example, height=122, help=about, key="path_or_error_text")
        return text.rstrip().lstrip("\n"), st.form_submit_button(action, width=110)


def _answer(text: str, *, is_submitted: bool, takes_paths: bool) -> None:
    """Opens a table, or explains an error. Any other text is taken for paths, one to a line, if it looks like them."""
    if library.is_table(text):
        if is_submitted:
            adding.add_table(text)
        return
    try:
        with open_run() as nothing:
            failures = nothing.failures(error=text)
    except ReportError as error:
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if not (takes_paths and all(map(_is_path, lines))):
            widgets.warnings([error])
        elif is_submitted:
            adding.add_paths([adding.typed_path(line) for line in lines])
        return
    for index, failure in enumerate(failures):
        failure_view.show(failure, key=f"pasted_{index}")


def _is_path(line: str) -> bool:
    # Path.exists raises on a long line.
    return bool(_LOOKS_LIKE_PATH.fullmatch(line)) or os.path.exists(adding.typed_path(line))  # noqa: PTH110


def _latest(runs: list[library.StoredRun]) -> None:
    st.markdown("**Latest runs**")
    with st.container(border=True, gap="xsmall"):
        for run in runs[:_MOST_LISTED]:
            name, contents = st.columns([3, 2], vertical_alignment="center")
            with name:
                run_list.link(run)
            contents.markdown(run_list.badges(run), text_alignment="right")
    if len(runs) > _MOST_LISTED:
        navigation.link("reports", f"All {len(runs):,} runs")


def _generated(reports: list[library.Generated]) -> None:
    st.markdown("**Newest in your tt-metal**", help="The reports under `$TT_METAL_HOME/generated`.")
    rows = st.container(border=True, gap="xsmall")
    for report in reports:
        name, facts = rows.columns([1, 1], vertical_alignment="center")
        is_pressed = name.button(literal(report.name), key=f"generated_{report.path}", type="tertiary")
        written = f"{report.modified.astimezone():%d %b %H:%M}"
        facts.caption(f"{KIND_LABELS[report.kind]}, {units.size(report.size_bytes)}, {written}", text_alignment="right")
        if is_pressed:
            adding.add_paths([report.path])
