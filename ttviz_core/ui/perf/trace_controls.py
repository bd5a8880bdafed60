"""The choice of window and scoring, which the Performance and Stacked pages share."""

from dataclasses import dataclass, replace

import streamlit as st

from ttviz_core import Run, Window
from ttviz_core.perf.answers.passes import ONE_PASS
from ttviz_core.perf.answers.trace import TraceOutline, TraceSetup, parse_id_range
from ttviz_core.ui import controls, run_pickers, selection, widgets
from ttviz_core.ui.text import literal

_BETWEEN = "Between two signposts"
_MAX_LISTED = 500


@dataclass(frozen=True)
class ChosenTrace:
    """The run as the controls score it, and the window that they choose."""

    run: Run
    window: Window
    outline: TraceOutline
    setup: TraceSetup


def _windows(outline: TraceOutline) -> dict[str, Window]:
    """Labels go into the URL, so they hold nothing that could change."""
    windows = {"Default": Window(), ONE_PASS: Window(one_pass=True), "Whole trace": Window(whole=True)}
    for iteration in outline.iterations[-_MAX_LISTED:]:
        windows[f"Iteration {iteration}"] = Window(iteration=iteration)
    for section in outline.sections[:_MAX_LISTED]:
        windows[f"Section {section.section_id}: {' › '.join(section.path[-2:])}"] = Window(
            section_id=section.section_id
        )
    return windows


def choose_trace() -> ChosenTrace:
    """Draws the controls, then says what the window covers and any doubts about it."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        window_slot = st.container(horizontal=True, width="content")
        with controls.folded("Options", "tune"):
            ids = controls.text("ID range", key="ids", placeholder="200-400", help="Rows of the CSV: 5-10, 31- or -12.")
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
        note_slot = st.container()
    run = selection.current_run(file_order=file_order)
    outline = run.trace_outline()
    with window_slot:
        windows, signposts = _windows(outline), outline.signposts
        label = controls.select(
            "Window",
            [*windows, _BETWEEN] if signposts else list(windows),
            key="window",
            width=300,
            help="The default is the last section marked by signposts, or else the whole trace.",
        )
        window = windows.get(label) or Window(
            start_signpost=controls.optional("After", signposts, key="after", width=200),
            end_signpost=controls.optional("Before", signposts, key="before", width=200),
        )
    first_id, last_id = parse_id_range(ids) if ids.strip() else (None, None)
    window = replace(window, first_id=first_id, last_id=last_id, host_ops=host_ops, merge_devices=merge)
    coverage = run.trace_coverage(window)
    limited = f", IDs {ids.strip()}" if ids.strip() else ""
    sentences = (f"Showing {coverage.label}{limited}.", coverage.left_out, coverage.setup.scoring())
    note_slot.caption(literal(" ".join(filter(None, sentences))))
    widgets.warnings(coverage.doubts)
    if not coverage.ops:
        st.info("This window holds no ops. Choose another one above, such as the whole trace, or clear the ID range.")
        st.stop()
    return ChosenTrace(run, window, outline, coverage.setup)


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
