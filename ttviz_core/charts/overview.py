"""The picture that opens a report, as plain HTML: the same in the app and in an exported file.

It takes its text colour from the page, so it suits both themes. Streamlit strips SVG, so curves are clipped boxes.
"""

from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path

from ttviz_core.basics import units
from ttviz_core.charts import palette
from ttviz_core.findings.answers import MemoryCourse, PassTime, RankedFinding, Summary, TimePart

# The address that shows a finding's ops, and the one that shows a memory.
FindingLink = Callable[[RankedFinding], str]
MemoryLink = Callable[[MemoryCourse], str]

_STYLE = Path(__file__).with_name("overview.css").read_text(encoding="utf-8")
_MEMORIES: Mapping[str, str] = {
    "L1": "L1 is the small, fast memory inside each core.",
    "DRAM": "DRAM is the large memory beside the chip, in several banks.",
}
_KINDS = {
    "Device work": "Time that the chip spent on these ops.",
    "Gaps": "The chip sat idle until its next op arrived.",
    "Host ops": "Ops that ran in PyTorch, while the chip waited.",
    "Compilation": "Waits before the first use of a program, which is when it is compiled.",
}
# A narrower mark has no room for its number.
_NUMBERED_PCT = 3.5


def picture(summary: Summary, to_finding: FindingLink, to_memory: MemoryLink) -> str:
    """Empty for a run with neither times nor buffers."""
    panels = _time(summary.time, to_finding) if summary.time else ""
    if summary.memories:
        courses = "".join(_memory(course, to_memory(course)) for course in summary.memories)
        panels += f'<div class="memories{"" if summary.time else " tall"}">{courses}</div>'
    return f'<style>{_STYLE}</style><div class="overview">{panels}</div>' if panels else ""


def _time(time: PassTime, link: FindingLink) -> str:
    longest_us = max(part.time_us for part in time.parts)
    rows = "".join(_part(part, time, longest_us, link) for part in time.parts)
    savings = "".join(
        f'<a class="saving" href="{escape(link(finding))}"><span class="number">{number}</span><span>'
        f"<b>Save {escape(finding.saving or '')}</b> <u>See the ops</u><br>{escape(finding.title)}</span></a>"
        for number, finding in enumerate(time.savings, 1)
    )
    return (
        f'<div class="panel"><div><b>{escape(time.title)}.</b> <span class="aside">{escape(time.caption)}</span></div>'
        f'<div class="time"><div class="parts">{rows}</div>'
        + (f'<div class="savings">{savings}</div>' if savings else "")
        + "</div></div>"
    )


def _part(part: TimePart, time: PassTime, longest_us: float, link: FindingLink) -> str:
    marks = ""
    for number, (finding, saving_us) in enumerate(zip(time.savings, part.savings_us, strict=True), 1):
        if saving_us:
            hint = f"{finding.title}: up to {units.duration(saving_us)} of this"
            marks += (
                f'<a class="mark" href="{escape(link(finding))}" title="{escape(hint)}" '
                f'style="width: {100 * saving_us / part.time_us:.2f}%">'
                f"{number if 100 * saving_us / longest_us >= _NUMBERED_PCT else ''}</a>"
            )
    style = f"width: {100 * part.time_us / longest_us:.2f}%; background: {palette.TIME_PARTS[part.kind]}"
    return (
        f'<span class="name" title="{escape(part.label)}. {_KINDS[part.kind]}">{escape(part.label)}</span>'
        f'<div><div class="bar" style="{style}">{marks}</div></div>'
        f'<span class="amount">{units.duration(part.time_us)}</span>'
    )


def _memory(course: MemoryCourse, address: str) -> str:
    peak = course.peak
    top = max(peak.capacity_bytes or 0, peak.peak_bytes)

    def across(operation_id: float) -> str:
        return f"{100 * (operation_id - course.first) / (course.last + 1 - course.first):.2f}%"

    def down(level: int) -> str:
        return f"{100 - 100 * level / top:.2f}%"

    # Each level holds until the next one begins.
    ends = [operation_id for operation_id, _ in course.levels[1:]] + [course.last + 1]
    steps = [
        f"{across(start)} {down(level)}, {across(end)} {down(level)}"
        for (start, level), end in zip(course.levels, ends, strict=True)
    ]
    outline = ", ".join([f"{across(course.levels[0][0])} 100%", *steps, "100% 100%"])
    drawn = f'<div class="area" style="background: {palette.BLUE}; clip-path: polygon({outline})"></div>'
    if peak.capacity_bytes:
        full = f"Full: {units.size(peak.capacity_bytes)}"
        drawn += f'<div class="capacity" style="top: {down(peak.capacity_bytes)}"><span>{full}</span></div>'
    drawn += f'<div class="peak" style="left: {across(peak.operation_id + 0.5)}; top: {down(peak.peak_bytes)}"></div>'
    if course.failure:
        place = "100%" if course.failed_at is None else across(course.failed_at + 0.5)
        drawn += f'<div class="failure" style="left: {place}"></div>'
        drawn += f'<div class="failed" style="width: {place}">✕ {escape(course.failure)}</div>'
    return (
        f'<a class="panel" href="{escape(address)}" title="{_MEMORIES[peak.memory]}"><b>{escape(course.title)}</b>'
        f'<div class="aside name" title="{escape(course.caption)}">● {escape(course.caption)}</div>'
        f'<div class="plot">{drawn}</div>'
        f'<div class="aside axis"><span>Operation {course.first}</span><span>{course.last}</span></div></a>'
    )
