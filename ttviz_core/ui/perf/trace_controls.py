"""The choice of window and scoring, which the Performance and Stacked pages share."""

from dataclasses import dataclass, replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ttviz_core import Run, Window
from ttviz_core.basics.errors import ReportError
from ttviz_core.perf.answers.passes import ONE_PASS
from ttviz_core.perf.answers.trace import Coverage, TraceOutline, TraceSetup, parse_id_range
from ttviz_core.ui import controls, run_pickers, selection, view, widgets
from ttviz_core.ui.text import literal

_DEFAULT = "Default"
_BETWEEN = "Between two signposts"
_MAX_LISTED = 500


@dataclass(frozen=True)
class ChosenTrace:
    """The run as the controls score it, and the window that they choose. `notes` is a place near the top."""

    run: Run
    window: Window
    outline: TraceOutline
    setup: TraceSetup
    is_linked: bool
    notes: DeltaGenerator


def _windows(outline: TraceOutline, *, starts_on_pass: bool) -> dict[str, Window]:
    """Labels go into the URL, so they hold nothing that could change."""
    windows = {_DEFAULT: Window(), ONE_PASS: Window(one_pass=True), "Whole trace": Window(whole=True)}
    if starts_on_pass:
        windows = {ONE_PASS: windows[ONE_PASS]} | windows
    for iteration in outline.iterations[-_MAX_LISTED:]:
        windows[f"Iteration {iteration}"] = Window(iteration=iteration)
    for section in outline.sections[:_MAX_LISTED]:
        windows[f"Section {section.section_id}: {' › '.join(section.path[-2:])}"] = Window(
            section_id=section.section_id
        )
    return windows


def heading(title: str) -> DeltaGenerator:
    """Draws the page's title, in a row that has room for the controls."""
    row = st.container(horizontal=True, vertical_alignment="bottom")
    row.title(title, anchor=False)
    return row


def choose_trace(row: DeltaGenerator) -> ChosenTrace:
    """Draws the controls in the row, then says what the window covers and any doubts about it."""
    with row:
        window_slot = st.container(horizontal=True, width="content")
        with controls.folded("Options", "tune"):
            ids = controls.text(
                "ID range", key="ids", placeholder="200-400", help="Rows of the CSV: 7, 5-10, 31- or -12."
            ).strip()
            host_ops = controls.toggle(
                "Host ops", True, key="host_ops", help="Ops that ran in PyTorch instead of on the chip."
            )
            merge = controls.toggle(
                "Merge devices", True, key="merge", help="One row per launch, from the slowest chip."
            )
            file_order = controls.toggle(
                "Keep file order",
                key="file_order",
                help="Otherwise rows are sorted by host time, except in trace replays.",
            )
            run_pickers.settings()
    run = selection.current_run(file_order=file_order)
    outline = run.trace_outline()
    with window_slot:
        # IDs may lie in any pass.
        window = _choose_window(outline, starts_on_pass=outline.passes > 1 and not ids)
    window = _limit(run, replace(window, host_ops=host_ops, merge_devices=merge), ids)
    coverage = run.trace_coverage(window)
    if not coverage.ops:
        widgets.warnings(map(str, coverage.doubts))
        st.info("This window holds no ops. Choose another one above, such as the whole trace, or clear the ID range.")
        st.stop()
    notes, link = st.container(gap=None), run.link_status()
    is_linked = link is not None and link.is_linked
    with notes:
        _describe(run, window, coverage, str(link) if is_linked else None)
        widgets.warnings([*coverage.doubts, None if is_linked else link])
    return ChosenTrace(run, window, outline, coverage.setup, is_linked, notes)


def _choose_window(outline: TraceOutline, *, starts_on_pass: bool) -> Window:
    windows, signposts = _windows(outline, starts_on_pass=starts_on_pass), outline.signposts
    label = controls.select(
        "Window",
        [*windows, _BETWEEN] if signposts else list(windows),
        key="window",
        width=260,
        format_func=lambda label: "Last section, or all" if label == _DEFAULT and starts_on_pass else label,
        help="The part of the trace to show. One pass is the run over the model that Overview judges. "
        "The default is the last section marked by signposts, or else the whole trace.",
    )
    return windows.get(label) or Window(
        start_signpost=controls.optional("After", signposts, key="after", width=160),
        end_signpost=controls.optional("Before", signposts, key="before", width=160),
    )


def _limit(run: Run, window: Window, ids: str) -> Window:
    """The window cut to an ID range. A mistyped range is left out, with a message."""
    try:
        first_id, last_id = parse_id_range(ids) if ids else (None, None)
    except ReportError as error:
        widgets.warnings([f"{error} Until then it is ignored."])
        return window
    window = replace(window, first_id=first_id, last_id=last_id)
    if first_id is None or first_id != last_id or run.op_count(window):
        return window
    # One ID means that op, even if it is outside the window or is the row of a faster chip.
    return Window(whole=True, first_id=first_id, last_id=last_id, merge_devices=False)


def _describe(run: Run, window: Window, coverage: Coverage, link: str | None) -> None:
    has_ids = window.first_id is not None or window.last_id is not None
    limited = f", IDs {view.get('ids')}" if has_ids else ""
    difference = None if window.one_pass else run.pass_difference(window)
    scope = [f"Showing {coverage.label}{limited}.", coverage.left_out, difference]
    if window.one_pass and not has_ids:
        scope = [run.passes().scope()]
    text = literal(" ".join(filter(None, [*scope, coverage.setup.scoring(), link])))
    if not difference:
        st.caption(text)
        return
    left, right = st.columns([6, 1], vertical_alignment="center")
    left.caption(text)
    right.button("Show that pass", on_click=view.update, kwargs={"window": ONE_PASS, "ids": None}, width="stretch")


def link_note(run: Run) -> bool:
    """Says how well the two reports are linked, if both are chosen."""
    link = run.link_status()
    if link is None:
        return False
    if link.is_linked:
        st.caption(f":material/link: {literal(link)}")
    else:
        st.warning(literal(link), icon=":material/link_off:")
    return link.is_linked
