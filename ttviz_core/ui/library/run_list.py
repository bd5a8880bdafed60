"""The library's runs, each with its reports."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd
import streamlit as st

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.basics.kinds import KIND_LABELS, Kind
from ttviz_core.ui import access, controls, downloads, navigation, view
from ttviz_core.ui.library import run_editor
from ttviz_core.ui.text import literal

_PAGE_ROWS = 10
_WIDTHS = (3.6, 3, 1.7, 1.7, 1.1, 1)
_BADGES: dict[Kind, str] = {"memory": "Memory", "perf": "Performance", "npe": "NoC", "cluster": "Cluster"}
_TITLES = {
    "Run": "One execution of a model. Click its name to open it.",
    "Reports": "A memory report tells what fills the memory, and a performance report where the time goes. A NoC "
    "timeline shows traffic on the chip's network, and a cluster descriptor how chips are connected.",
    "Chip": None,
    "Recorded": "The time is in UTC.",
    "Size": None,
}


def link(run: library.StoredRun) -> None:
    st.page_link(navigation.path("overview"), label=f"**{literal(run.name)}**", query_params={"run": run.name})


def badges(run: library.StoredRun) -> str:
    """Markdown that says which kinds of report the run has."""
    return " ".join(
        f":orange-badge[Modelled {_BADGES[report.kind].lower()}]"
        if report.is_modelled
        else f":gray-badge[{'Dry capture' if report == run.dry_capture else _BADGES[report.kind]}]"
        for report in run.reports
    )


def show(runs: list[library.StoredRun]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(units.count(len(runs), "run"), anchor=False, width="stretch")
        words = controls.search("Name, kind, chip or label", key="run_text", is_labelled=False).casefold().split()
        shown = [run for run in runs if all(word in _searched(run) for word in words)]
        if words and len(shown) > 1:
            run_editor.delete_runs(f"Delete these {len(shown):,}", shown)
        downloads.csv_button(lambda: _frame(shown), "library.csv")
    if shown:
        _rows(shown)
    else:
        st.caption("No run matches that search.")
    run_editor.show()


def _searched(run: library.StoredRun) -> str:
    facts = [f"{report.name} {KIND_LABELS[report.kind]} {report.chip or ''} {report.origin}" for report in run.reports]
    return " ".join([run.name, *run.labels.values(), *facts]).casefold()


def _rows(runs: list[library.StoredRun]) -> None:
    rows = st.container(border=True, gap="xsmall")
    pages = -(-len(runs) // _PAGE_ROWS)
    page = controls.number(f"Page, of {pages:,}", 1, pages, key="run_page", default=1, width=160) if pages > 1 else 1
    start = ((page or 1) - 1) * _PAGE_ROWS
    with rows:
        for column, (title, meaning) in zip(st.columns(_WIDTHS), _TITLES.items(), strict=False):
            column.caption(title, help=meaning, width="content")
        for run in runs[start : start + _PAGE_ROWS]:
            _row(run)


def _row(run: library.StoredRun) -> None:
    name, contents, chip, recorded, size, action = st.columns(_WIDTHS, vertical_alignment="center")
    with name:
        link(run)
    contents.markdown(badges(run))
    chip.text(next((report.chip for report in run.reports if report.chip), ""))
    recorded.text(f"{datetime.fromisoformat(max(report.recorded for report in run.reports)):%Y-%m-%d %H:%M}")
    size.text(units.size(sum(report.size_bytes for report in run.reports)))
    action.button(
        "Edit" if access.current().may_change_run(run) else "Details",
        key=f"edit_{run.id}",
        type="tertiary",
        width="stretch",
        on_click=view.update,
        kwargs={run_editor.PARAMETER: run.name},
    )


def _frame(runs: Sequence[library.StoredRun]) -> pd.DataFrame:
    visitor = access.current()
    return pd.DataFrame(
        {
            "run": run.name,
            "report": report.name,
            "kind": report.kind,
            "is_modelled": report.is_modelled,
            "chip": report.chip,
            "size_bytes": report.size_bytes,
            "recorded": report.recorded,
            "files": run_editor.whereabouts(report, visitor),
        }
        for run in runs
        for report in run.reports
    )
