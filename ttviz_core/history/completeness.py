"""Which traces of a series hold only a part of a run."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import ReportError
from ttviz_core.compare import lost_rows
from ttviz_core.compare.one_pass import Trace
from ttviz_core.compare.pairing import match
from ttviz_core.history import tracked
from ttviz_core.library import Report, series

# A new run is judged against this many before it, which reaches past a few incomplete ones.
_RUNS_LOOKED_BACK = 4
_UNLIKE = Doubt(
    "unlike_passes",
    "Its passes cannot be told apart",
    "The trace seems to hold several passes of the run before it, but they could not be told apart.",
    "Put a signpost before each pass, and profile again.",
)
_REMEDY = "If it was cut short, profile again. If those ops are meant to go, a second such run confirms it."


@dataclass(frozen=True)
class Reviewed:
    """`trace` has passes like those of the run before. Only runs of one `stretch` have passes of the same extent."""

    trace: Trace
    doubt: Doubt | None
    stretch: int


def review(traces: Iterable[Trace]) -> Iterator[Reviewed]:
    """Each trace against the last whole one. Two in a row that run the same ops show that the program has changed."""
    reference: Trace | None = None
    held: Reviewed | None = None
    stretch = 0
    for found in traces:
        trace = found.like(reference) if reference else found
        doubt = _doubt(reference, trace)
        if (
            held
            and held.doubt
            and doubt
            and _confirms(trace, held.trace)
            and doubt.kind == held.doubt.kind != "lost_rows"
        ):
            if doubt == _UNLIKE:
                stretch += 1
            held, doubt = replace(held, doubt=None, stretch=stretch), None
        if held:
            yield held
        held = Reviewed(trace, doubt, stretch)
        if not doubt and trace.ops:
            reference = trace
    if held:
        yield held


def of_reports(reports: Iterable[Report]) -> Iterator[tuple[Report, Doubt]]:
    """Those of these reports that are incomplete runs of their series."""
    wanted = {report.id for report in reports}
    by_series: dict[str, list[Report]] = {}
    for entry in series.entries():
        by_series.setdefault(entry.series, []).extend(own for own in entry.reports if own.kind == "perf")
    for runs in by_series.values():
        places = [place for place, report in enumerate(runs) if report.id in wanted]
        if places and len(runs) > 1:
            yield from _among(runs[max(0, places[0] - _RUNS_LOOKED_BACK) : places[-1] + 2], wanted)


def _among(runs: list[Report], wanted: set[str]) -> Iterator[tuple[Report, Doubt]]:
    sources = {}
    for report in runs:
        with suppress(ReportError):
            sources[report.id] = report.source()
    readable: list[Report] = []

    def traces() -> Iterator[Trace]:
        listed = [report for report in runs if report.id in sources]
        for report, trace in zip(listed, tracked.traces(list(sources.values())), strict=True):
            if isinstance(trace, Trace):
                readable.append(report)
                yield trace

    for place, reviewed in enumerate(review(traces())):
        if reviewed.doubt and readable[place].id in wanted:
            yield readable[place], reviewed.doubt


def _doubt(reference: Trace | None, trace: Trace) -> Doubt | None:
    if trace.cut:
        return trace.cut
    if reference is None or _has_same_ops(trace, reference):
        return None
    if reference.like(trace).joined != reference.joined:
        return _UNLIKE
    doubt = lost_rows.find(reference.ops, trace.ops, match(reference.ops, trace.ops))
    return replace(doubt, remedy=_REMEDY) if doubt and doubt.kind != "lost_rows" else doubt


def _confirms(trace: Trace, earlier: Trace) -> bool:
    return not trace.is_cut_off and _has_same_ops(trace, earlier)


def _has_same_ops(trace: Trace, other: Trace) -> bool:
    return [(op.case, op.devices) for op in trace.ops] == [(op.case, op.devices) for op in other.ops]
