"""The one sentence that says what to fix first."""

from ttviz_core.basics import units
from ttviz_core.findings.answers import SWEEP_TRACE, PassTime, RankedFinding
from ttviz_core.findings.wording import in_sentence

# With part of the run missing, what looks largest may not be.
_OVERTURNING = ("cut_off", "still_writing", "stopped_early")
# One report says nothing, which only matters most when the other has nothing to fix either.
_SILENCING = ("empty_report", "no_buffers", "no_timings")


def main_sweep(findings: list[RankedFinding]) -> RankedFinding | None:
    """The largest sweep of a trace that is a benchmark, which has a winner rather than something to fix."""
    return next((finding for finding in findings if finding.kind == SWEEP_TRACE), None)


def lead(findings: list[RankedFinding]) -> RankedFinding | None:
    """The finding to act on first."""
    candidates = [
        *(finding for finding in findings if finding.level == "failure"),
        *(finding for finding in findings if finding.kind in _OVERTURNING),
        *(finding for finding in findings if finding.kind == SWEEP_TRACE),
        *(finding for finding in findings if finding.level == "saving" and finding.saving),
        *(finding for finding in findings if finding.level == "risk"),
        *(finding for finding in findings if finding.level == "saving"),
        *(finding for finding in findings if finding.kind in _SILENCING),
    ]
    return next(iter(candidates), None)


def about(finding: RankedFinding, time: PassTime | None, on_rank: str) -> str:
    """`on_rank` names the host that was judged, if it is one of several."""
    if finding.kind == SWEEP_TRACE:
        return f"{finding.title}."
    problem = in_sentence(finding.title).replace(": ", ", because ")
    if finding.level == "doubt":
        return f"This run cannot be judged yet: {problem}."
    if finding.saving_us and time:
        share = units.percent(100 * finding.saving_us / time.total_us)
        where = f", {finding.location}" if finding.location else ""
        return f"Fix first: {problem}, which costs {finding.saving} ({share} of the time){where}."
    if finding.level == "failure":
        return f"Fix first: {problem}."
    cost = f", which costs {finding.saving}" if finding.saving else ""
    return f"Fix first{on_rank}: {problem}{cost}."


def without_lead(findings: list[RankedFinding], unjudged: list[str], on_rank: str) -> str:
    if any(finding.level == "doubt" for finding in findings):
        return f"No check found anything to fix{on_rank}, but there are doubts about the data."
    if unjudged:
        return f"No check found anything to fix{on_rank}, but not all could be judged: {'; '.join(unjudged)}."
    return f"This run looks healthy{on_rank}: no check found anything worth changing."
