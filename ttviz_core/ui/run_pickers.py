"""Picking the open run with its host and settings, and other runs to set against it."""

import functools
from typing import Any

import streamlit as st

from ttviz_core import ReportError, library
from ttviz_core.basics import hardware
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.perf.answers.trace import MODELLED
from ttviz_core.ui import access, controls, navigation, selection, view
from ttviz_core.ui.selection import Choice
from ttviz_core.ui.text import literal

# What a page shows whichever run is open.
_OF_NO_RUN = ("query", "series", "earlier")
_MOST_EXPERTS = 1 << 20
_RUN_HELP = "A run is one execution of a model, with the reports that were recorded of it."


def sidebar() -> None:
    choice = selection.chosen()
    with st.sidebar.container(gap="xsmall"):
        controls.optional(
            "Run",
            [run.name for run in library.runs()],
            key="run",
            on_change=lambda name: view.replace(view.part(*_OF_NO_RUN) | {"run": name}),
            placeholder=choice.name or "Choose a run",
            help=_RUN_HELP,
        )
        if any(report.is_modelled for report in choice.reports):
            st.badge("Modelled timings", icon=":material/science:", color="orange", help=MODELLED)
        if choice.report("memory"):
            _rank()


def _rank() -> None:
    try:
        ranks = [host.rank for host in selection.current_run().memory_hosts()]
    except ReportError:
        return  # The page that needs the report says what is wrong; Reports must still open, to mend it.
    if len(ranks) > 1:
        controls.select(
            "Rank",
            ranks,
            key="rank",
            on_change=lambda rank: view.replace(view.part(*navigation.SHARED_KEYS, *_OF_NO_RUN) | {"rank": rank}),
            help="The host of a multi-host run.",
        )


def settings() -> None:
    """The chip and the active experts. They are kept with the run, or in the address of one who may not change it."""
    options = selection.chosen().options()
    controls.optional(
        "Chip",
        [arch.name for arch in hardware.ARCHITECTURES],
        key="arch",
        default=options.arch,
        on_change=functools.partial(_set, "arch", "arch"),
        placeholder="Detect",
        help="A trace cannot tell a P100 card from a P150. The choice holds on every page of this run.",
    )
    controls.number(
        "Active experts",
        1,
        _MOST_EXPERTS,
        key="experts",
        default=options.active_experts,
        on_change=functools.partial(_set, "active_experts", "experts"),
        help="For sparse matmuls that do not record it. The choice holds on every page of this run.",
    )


def _set(setting: str, parameter: str, value: Any) -> None:
    stored = selection.chosen().stored
    if stored and access.current().may_change_run(stored):
        try:
            library.configure_run(stored, **{setting: value})
            value = None
        except ReportError as error:
            st.toast(literal(error), icon=":material/warning:")
    view.update(**{parameter: value})


def comparable_runs() -> list[library.StoredRun]:
    """The other runs that have a kind of report in common with the open one."""
    choice = selection.chosen()
    kinds = {report.kind for report in choice.reports} - {"cluster"}
    return [run for run in library.runs() if run != choice.stored and any(run.report(kind) for kind in kinds)]


def earlier() -> Choice:
    """A picker for the run to compare with."""
    choice = selection.named("earlier", "before_")
    by_kind = {f"before_{kind}": None for kind in KIND_LABELS}
    names = [run.name for run in comparable_runs()]
    controls.optional(
        "Earlier run",
        names,
        key="earlier",
        default=choice.name if choice.stored and choice.name in names else None,
        on_change=lambda name: view.update(earlier=name, **by_kind),
        placeholder=choice.name or "Choose a run",
        width=380,
    )
    return choice


def more_traces() -> list[Choice]:
    """A picker for runs whose traces are set beside the open one, if the library has any."""
    others = {run.name: Choice.of(run) for run in comparable_runs() if run.report("perf")}
    # Older links name the trace, not its run.
    for name in view.get_all("beside"):
        if name not in others and (report := library.find(name)) and report.kind == "perf":
            others[name] = Choice((report,))
    if not others:
        return []
    names = controls.several("Set beside", others, key="beside", placeholder="Other runs", width=420)
    return [others[name] for name in names]


def queried_too() -> list[Choice]:
    """A picker for runs that a query reads together with the open one."""
    others = {run.name: Choice.of(run) for run in library.runs() if run != selection.chosen().stored}
    about = "Every view then has the rows of all these runs and the open one, told apart by a column named run."
    names = controls.several("More runs", others, key="runs", placeholder="None", help=about, width=280)
    return [others[name] for name in names]
