"""Where the time of the judged pass goes, and which of it the largest savings would remove."""

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.findings.answers import PassTime, RankedFinding, TimePart
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.time import OpCodeTime

_MARKED_SAVINGS = 3
_NAMED_OP_CODES = 5


def describe(study: Study, findings: list[RankedFinding], saved: list[Row]) -> PassTime:
    """`saved` are the rows of `_finding_parts`."""
    split = study.split
    savings = [finding for finding in findings if finding.saving_us][:_MARKED_SAVINGS]
    marks = [[row for row in saved if row["position"] == finding.position] for finding in savings]

    def part(label: str, kind: str, time_us: float, budget: str | None, codes: list[str] | None = None) -> TimePart:
        savings_us = [
            sum(row["saving_us"] for row in rows if row["budget"] == budget and (not codes or row["op_code"] in codes))
            for rows in marks
        ]
        return TimePart(label=label, kind=kind, time_us=time_us, savings_us=savings_us)

    def work(label: str, kinds: list[OpCodeTime]) -> TimePart:
        time_us = sum(kind.device_time_us for kind in kinds)
        return part(label, "Device work", time_us, "device_time_us", [kind.op_code for kind in kinds])

    named, rest = _named_and_rest(study.op_codes, marks)
    parts = [work(kind.op_code or "Unnamed ops", [kind]) for kind in named]
    if rest:
        parts.append(work(f"{len(rest):,} other kinds of op", rest))
    idle = [part("Ops on the host", "Host ops", split.host_us, "host_time_us")]
    # A cold run's waits would dwarf its work, and a warmed-up model does not have them.
    if not split.is_cold:
        idle.append(part("Waiting between ops", "Gaps", split.waiting_us or 0, "wait_us"))
        idle.append(part("Compiling", "Compilation", split.compile_us or 0, None))
    idle = [one for one in idle if one.time_us]
    total_us = sum(one.time_us for one in (*parts, *idle))
    of_what = " of one pass" if len(study.passes.passes) > 1 else ""
    return PassTime(
        title=f"Where the time{of_what} goes",
        caption=_caption(study, idle),
        total_us=total_us,
        parts=[*parts, *idle],
        savings=savings,
    )


def _named_and_rest(kinds: list[OpCodeTime], marks: list[list[Row]]) -> tuple[list[OpCodeTime], list[OpCodeTime]]:
    """The op codes that get a row: the one that each saving takes most from, and then the slowest."""
    if len(kinds) <= _NAMED_OP_CODES + 1:
        return kinds, []
    largest = [max(rows, key=lambda row: row["saving_us"]) for rows in marks]
    marked = {row["op_code"] for row in largest if row["budget"] == "device_time_us"}
    named = sorted(kinds, key=lambda kind: kind.op_code not in marked)[:_NAMED_OP_CODES]
    return [kind for kind in kinds if kind in named], [kind for kind in kinds if kind not in named]


def _caption(study: Study, idle: list[TimePart]) -> str:
    split = study.split
    rest = "".join(f", plus {units.duration(part.time_us)} of {part.label.lower()}" for part in idle)
    sentences = [f"The chip works for {study.passes.device_time()} (its device time){rest}."]
    if split.is_cold:
        sentences.append("A cold run's waits are left out.")
    elif split.waiting_us is None:
        sentences.append("Waits between ops were not recorded.")
    return " ".join(sentences)
