"""The chosen reports. The choice lives in the URL, so a link reproduces it and two tabs never share it."""

from collections.abc import Callable, Iterable

import streamlit as st

from ttviz_core import Run, TraceOptions, library
from ttviz_core.basics import settings
from ttviz_core.basics.kinds import KIND_LABELS, Kind
from ttviz_core.perf.answers.trace import MODELLED
from ttviz_core.run import missing
from ttviz_core.ui import navigation, recording
from ttviz_core.ui.text import literal

_HELP: dict[Kind, str] = {
    "memory": "A db.sqlite: each operation with its tensors and the memory in use.",
    "npe": "A model of the traffic on the chip's network during one op. A performance report can bring its own.",
    "cluster": "The chips of a system and the cables between them. A memory report usually brings its own.",
    "perf": "An ops CSV from the profiler: how long each op ran on the chip.",
}
# What points into one report, and means nothing in another.
_STATE_OF: dict[Kind, tuple[str, ...]] = {"memory": ("rank", "range"), "perf": ("window", "ids"), "npe": ("steps",)}
_NEXT_CHOICE = "next_reports"
_SOURCES = "chosen_reports"
MOST_OPEN_RUNS = 8


def choose(reports: Iterable[library.Report], *, page: str | None = "overview") -> None:
    """Selects the first report of each kind on the next rerun, and nothing of the other kinds."""
    names = {report.kind: report.name for report in reversed(list(reports))}
    st.session_state[_NEXT_CHOICE] = dict.fromkeys(KIND_LABELS) | names
    if page:
        navigation.request(page)


def replace_choice(old: library.Report, new: library.Report | None) -> None:
    """Follows a rename or a deletion."""
    if st.session_state.get(old.kind) == old.name:
        st.session_state[_NEXT_CHOICE] = {old.kind: new and new.name}


def sidebar() -> None:
    st.session_state[_SOURCES] = []
    reports = library.reports()
    if "has_started" not in st.session_state:
        st.session_state["has_started"] = True
        _start_from_link(reports)
    for kind, name in st.session_state.pop(_NEXT_CHOICE, {}).items():
        st.session_state[kind] = name
        _forget_positions(kind)
    chosen = []
    for kind, label in KIND_LABELS.items():
        by_name = {report.name: report for report in reports if report.kind == kind}
        if kind == "cluster" and not by_name:
            continue
        name = st.sidebar.selectbox(
            label,
            by_name,
            index=None,
            key=kind,
            bind="query-params",
            placeholder="None",
            help=_HELP[kind],
            on_change=_changed,
            args=(kind,),
        )
        if name:
            chosen.append(by_name[name])
            if by_name[name].is_modelled:
                st.sidebar.badge("Modelled timings", icon=":material/science:", color="orange", help=MODELLED)
    st.session_state[_SOURCES] = chosen


def _start_from_link(reports: list[library.Report]) -> None:
    linked = {kind: st.query_params[kind] for kind in KIND_LABELS if st.query_params.get(kind)}
    for kind, name in linked.items():
        report = library.find(name)
        if report is None or report.kind != kind:
            st.warning(
                f"The link names a report that is not in this library: {literal(name)}. Add it on the Reports page."
            )
        elif report.name != name:
            st.session_state[kind] = report.name
    if not linked:
        by_name = {report.name: report for report in reports}
        for name in reversed(settings.default_reports()):
            if name in by_name:
                st.session_state[by_name[name].kind] = name


def _forget_positions(kind: Kind) -> None:
    for key in _STATE_OF.get(kind, ()):
        st.session_state.pop(key, None)


def _changed(kind: Kind) -> None:
    _forget_positions(kind)
    for parameter in (*(parameter for _, parameter in navigation.DETAILS.values()), "step", "spot"):
        st.query_params.pop(parameter, None)


def pick_earlier(later: library.Report) -> library.Report | None:
    """A picker for the report of the same kind to compare with."""
    others = {
        report.name: report for report in library.reports() if report.kind == later.kind and report.name != later.name
    }
    label = f"Earlier {KIND_LABELS[later.kind].lower().replace('noc', 'NoC')}"
    key = f"before_{later.kind}"
    name = st.selectbox(
        label, others, None, key=key, bind="query-params", persist_state="session", placeholder="None", width=340
    )
    return others.get(name or "")


def pick_more_traces() -> list[library.Report]:
    """A picker for traces to set beside the chosen one, if the library has any."""
    reports = (report for report in library.reports() if report.kind == "perf")
    others = {report.name: report for report in reports if report.name != st.session_state.get("perf")}
    if not others:
        return []
    names = st.multiselect(
        "Set beside", others, key="beside", bind="query-params", placeholder="Other traces", width=420
    )
    return [others[name] for name in names]


def chosen() -> list[library.Report]:
    return list(st.session_state.get(_SOURCES, []))


# An evicted run is let go, not closed: another visitor's page may be using it. It is freed when that page ends.
@st.cache_resource(max_entries=MOST_OPEN_RUNS, show_spinner=False)
def _shared(key: tuple[str, ...], _open: Callable[[], Run]) -> Run:
    return _open()


def open_reports(reports: Iterable[library.Report], options: TraceOptions | None = None) -> Run:
    """Shared by all visitors, and opened anew when a file has changed."""
    sources = [report.source() for report in reports]
    states = (f"{source} {source.fingerprint()}" for source in sources)
    return _shared((str(settings.home()), repr(options or TraceOptions()), *states), lambda: Run(sources, options))


def current_run(options: TraceOptions | None = None) -> Run:
    return open_reports(chosen(), options)


def require(kind: Kind, options: TraceOptions | None = None) -> Run:
    """The current run. Without a report of that kind, the page ends here and says how to get one."""
    run = current_run(options)
    if run.source(kind) is None:
        has_some = any(report.kind == kind for report in library.reports())
        advice = "Choose one in the sidebar." if has_some else "Add one on the Reports page."
        st.info(
            f"This page needs a {KIND_LABELS[kind].lower().replace('noc', 'NoC')}. {advice}", icon=":material/info:"
        )
        navigation.link("reports", "Open or upload reports")
        with st.expander("How to record one", expanded=not has_some):
            recording.show(kind)
        st.stop()
    return run


def require_file(run: Run, role: str) -> None:
    if not run.has(role):
        st.info(literal(f"This report has no {missing(role)}"), icon=":material/info:")
        st.stop()
