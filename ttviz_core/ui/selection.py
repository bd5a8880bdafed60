"""The run that the address names, and opening it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import streamlit as st

from ttviz_core import Run, TraceOptions, library
from ttviz_core.basics import hardware, settings
from ttviz_core.basics.kinds import KIND_LABELS, Kind, kind_noun
from ttviz_core.run import missing
from ttviz_core.ui import navigation, recording, remembered, view
from ttviz_core.ui.text import literal

MOST_OPEN_RUNS = 8
_CHOSEN = "chosen_run"


@dataclass(frozen=True)
class Choice:
    """A run of the library, or reports that a link names one by one and that make up no `stored` run."""

    reports: tuple[library.Report, ...] = ()
    stored: library.StoredRun | None = None

    @classmethod
    def of(cls, stored: library.StoredRun) -> "Choice":
        return cls(stored.reports, stored)

    @classmethod
    def of_reports(cls, reports: Iterable[library.Report]) -> "Choice":
        """Of the run that they make up, or else of the first report of each kind."""
        given = list(reports)
        if given and (stored := library.run_of(given)):
            return cls.of(stored)
        firsts = tuple({report.kind: report for report in reversed(given)}.values())
        return cls(firsts, library.run_of(firsts) if firsts else None)

    def __bool__(self) -> bool:
        return bool(self.reports)

    @property
    def name(self) -> str:
        return self.stored.name if self.stored else " + ".join(report.name for report in self.reports)

    def report(self, kind: Kind) -> library.Report | None:
        return next((report for report in self.reports if report.kind == kind), None)

    def options(self) -> TraceOptions:
        return self.stored.options() if self.stored else TraceOptions()

    def open(self, options: TraceOptions | None = None) -> Run:
        return open_reports(self.reports, options or self.options())


def named(run_key: str, report_prefix: str = "") -> Choice:
    """The run that a parameter names, or else the reports that older links name by kind. Warns of unknown names."""
    if name := view.get(run_key):
        stored = library.find_run(name)
        if stored is None:
            _warn_unknown("run", name)
        return Choice.of(stored) if stored else Choice()
    reports = []
    for kind in KIND_LABELS:
        if name := view.get(report_prefix + kind):
            report = library.find(name)
            if report and report.kind == kind:
                reports.append(report)
            else:
                _warn_unknown("report", name)
    return Choice.of_reports(reports)


def _warn_unknown(noun: str, name: str) -> None:
    st.warning(f"The link names a {noun} that is not in this library: {literal(name)}. Add it on the Reports page.")


def default() -> Choice:
    """What the app was started with. It is open while the address names no run."""
    return Choice.of_reports(filter(None, map(library.find, settings.default_reports())))


def read_address() -> None:
    """Settles the run of this page view. The address then names it by its present name."""
    linked = view.part(*navigation.RUN_KEYS)
    choice = named("run") if linked else default()
    st.session_state[_CHOSEN] = choice
    address = view.encoded(
        {"run": choice.name} if choice.stored else {report.kind: report.name for report in choice.reports}
    )
    if address and address != linked:
        view.update(**(dict.fromkeys(navigation.RUN_KEYS) | address))


def chosen() -> Choice:
    return st.session_state.get(_CHOSEN, Choice())


def show(run: library.StoredRun | None, page: str = "overview") -> None:
    """Opens the run by itself on the next rerun, or closes the open one."""
    navigation.request(page, run=run and run.name)


def show_holder(report: library.Report) -> None:
    """Opens the run that holds the report."""
    show(next(iter(library.runs_holding([report])), None))


# An evicted run is let go, not closed: another visitor's page may be using it. It is freed when that page ends.
@st.cache_resource(max_entries=MOST_OPEN_RUNS, show_spinner=False)
def _shared(key: tuple[str, ...], _open: Callable[[], Run]) -> Run:
    return _open()


def open_reports(reports: Iterable[library.Report], options: TraceOptions | None = None) -> Run:
    """Shared by all visitors, and opened anew when a file has changed."""
    listed = list(reports)
    return _shared(remembered.identity(listed, options), lambda: remembered.RememberingRun(listed, options))


def current_options() -> TraceOptions:
    """The run's settings, unless the address overrules them."""
    options = chosen().options()
    arch = view.get("arch")
    return replace(
        options,
        arch=arch if any(known.name == arch for known in hardware.ARCHITECTURES) else options.arch,
        active_experts=view.number("experts") or options.active_experts,
    )


def current_run(*, file_order: bool = False) -> Run:
    return chosen().open(replace(current_options(), file_order=file_order))


def require(kind: Kind) -> Run:
    """The current run. Without a report of that kind, the page ends here and says how to get one."""
    run = current_run()
    if run.source(kind) is None:
        has_some = any(report.kind == kind for report in library.reports())
        lacking = ", and this run has none" if chosen() else ""
        advice = "Choose a run with one in the sidebar, or add one" if has_some else "Add one"
        st.info(f"This page needs a {kind_noun(kind)}{lacking}. {advice} on the Reports page.", icon=":material/info:")
        navigation.link("reports", "Open or upload reports")
        with st.expander("How to record one", expanded=not has_some):
            recording.show(kind)
        st.stop()
    return run


def require_file(run: Run, role: str) -> None:
    if not run.has(role):
        st.info(literal(f"This report has no {missing(role)}"), icon=":material/info:")
        st.stop()
