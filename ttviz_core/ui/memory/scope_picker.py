"""The title of a memory page, with the host and the range of operations that it is about."""

import streamlit as st

from ttviz_core import Run
from ttviz_core.memory.answers.usage import OperationRange
from ttviz_core.ui import controls, selection, view, widgets


def rank(run: Run) -> int | None:
    """The host that the address names, if the run has it."""
    wanted = view.number("rank")
    return wanted if run.has("db") and any(host.rank == wanted for host in run.memory_hosts()) else None


def memory_scope(title: str | None) -> tuple[Run, OperationRange]:
    """The run with its chosen host and range. Any doubts about the memory report are shown."""
    heading = st.container(horizontal=True, vertical_alignment="center")
    if title:
        heading.title(title, anchor=False, width="stretch")
    run = selection.require("memory")
    whole = run.memory_host(rank(run))
    first, last = whole.first, whole.last
    if title and last > first:
        with heading, controls.folded("Range", "straighten"):
            first, last = controls.span(
                "Operations", first, last, key="range", width=420, help="Narrows the memory pages."
            )
    widgets.warnings(run.memory_doubts())
    return run, OperationRange(whole.rank, first, last)


def module(run: Run, part: OperationRange) -> str | None:
    """The module to narrow a table to. Nothing is drawn for a run with no modules."""
    paths = run.memory_modules(part.rank)
    if not paths:
        return None
    # A link may name a module that is not listed, such as a whole list of layers.
    paths = list(dict.fromkeys([*paths, *view.get_all("module")]))
    tooltip = "A part of the model, with everything under it. layers[*] stands for every layer."
    return controls.optional("Module", paths, key="module", placeholder="All modules", help=tooltip, width=240)
