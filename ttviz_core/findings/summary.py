"""The verdict on a run: a few sentences and figures, above its findings."""

from dataclasses import dataclass
from typing import NamedTuple

from ttviz_core import units
from ttviz_core.engine.database import Database, Query
from ttviz_core.findings.model import Subject
from ttviz_core.ingest.job import Row
from ttviz_core.queries import buffers, device_log, notices, npe, performance


class Figure(NamedTuple):
    name: str  # ends in its unit
    label: str
    value: float
    text: str
    meaning: str


@dataclass(frozen=True, kw_only=True)
class Summary:
    """`scope` says what the figures cover. A run is healthy when it was checked and nothing above a note was found."""

    verdict: list[str]
    is_healthy: bool
    figures: list[Figure]
    scope: list[str]
    findings: list[Row]
    split: performance.TimeSplit | None


def summarise(database: Database) -> Summary:
    subject = Subject(database)
    findings = database.query(
        """SELECT *, (SELECT count(*) FROM finding_places p WHERE p.position = f.position) AS places
        FROM findings f ORDER BY position"""
    ).rows()
    failures = [finding for finding in findings if finding["level"] == "failure"]
    facts = [*_about_time(subject), *_about_memory(subject)] or _about_the_rest(subject)
    is_checked = bool(subject.l1_peak or subject.has("timeline") or (subject.has("ops") and subject.split.device_us))
    is_healthy = is_checked and all(finding["level"] == "note" for finding in findings)
    if failures:
        verdict = [f"{failures[0]['title']}.", *facts[:1], "Start with the first finding below."]
    else:
        advice = "This run looks healthy: no check found anything worth changing." if is_healthy else _advice(findings)
        verdict = [*facts[: 2 if advice else 3], *filter(None, [advice])]
    return Summary(
        verdict=verdict,
        is_healthy=is_healthy,
        figures=_figures(subject, findings),
        scope=_scope(subject),
        findings=findings,
        split=subject.split if subject.has("ops") else None,
    )


def saving_text(finding: Row) -> str | None:
    if finding["saving_us"]:
        return f"up to {units.duration(finding['saving_us'])}"
    return f"up to {units.size(finding['saving_bytes'])} of L1 per core" if finding["saving_bytes"] else None


def places(database: Database, position: int) -> Query:
    return database.query(
        """SELECT what, ops, time_us, saving_us, bytes_per_bank, _file_line(source_file, source_line) AS source, detail,
            id, operation_id
        FROM finding_places WHERE position = $position""",
        position=position,
    )


def _advice(findings: list[Row]) -> str | None:
    if best := next((finding for finding in findings if finding["level"] == "saving" and saving_text(finding)), None):
        return f"The most to gain, {saving_text(best)}: {_in_sentence(best['title'])}."
    if risk := next((finding for finding in findings if finding["level"] == "risk"), None):
        return f"Watch out: {_in_sentence(risk['title'])}."
    return "Read the doubts below before relying on it." if findings else None


def _in_sentence(title: str) -> str:
    return title[0].lower() + title[1:] if title[1].islower() else title


def _about_time(subject: Subject) -> list[str]:
    if not subject.has("ops"):
        return []
    split = subject.split
    if not split.device_us:
        return [f"The trace lists {units.count(split.ops, 'op')} but no device time, so its speed cannot be judged."]
    kinds = performance.by_op_code(subject.span).rows()
    top = kinds[0]
    where = f"{units.percent(top['share_pct'])} of it in" if len(kinds) > 1 else "all of it in"
    work = f"The chip worked for {units.duration(split.device_us)}, {where} {top['op_code']}"
    if split.is_cold:
        cold = f"This is a cold run: most of its {units.duration(split.gaps_us)} of waiting is one-off compilation."
        return [cold, f"{work}."] if not subject.l1_peak else [f"{cold[:-1]}, and {_in_sentence(work)}."]
    idle_us = split.total_us - split.device_us
    return [f"{work}, and was idle for {units.duration(idle_us)}." if idle_us else f"{work}."]


def _about_memory(subject: Subject) -> list[str]:
    if not subject.l1_peak:
        count = sum(host.query("SELECT count(*) FROM _calls WHERE rank = $rank").column()[0] for host in subject.hosts)
        return [f"The memory report lists {units.count(count, 'operation')}, with no use of L1."] * subject.has("db")
    _, peak = subject.l1_peak
    capacity, where = peak["l1_capacity_bytes"], ", ".join(filter(None, (peak["name"], peak["source"])))
    amount = (
        f"{units.percent(100 * peak['level'] / capacity)} full" if capacity else f"holding {units.size(peak['level'])}"
    )
    bound = "at least " if peak["incomplete_operations"] or peak["peak_bytes"] is None else ""
    return [
        f"L1, each core's fast memory, is {bound}{amount} at its peak, in operation {peak['operation_id']} ({where})."
    ]


def _about_the_rest(subject: Subject) -> list[str]:
    database = subject.database
    if subject.has("timeline"):
        worst = npe.summaries(database).then("FROM this ORDER BY peak_pct DESC NULLS LAST LIMIT 1").one()
        return [npe.verdict(npe.summary(npe.Traffic(database=database, timeline=worst["timeline_id"])))]
    if subject.has("device_log"):
        launches = units.count(device_log.facts(database)["launches"], "launch", "launches")
        return [
            f"This is a device log of {launches}, which the Performance page shows core by core.",
            "For a verdict on speed, add the ops CSV that `python -m tracy -r` writes.",
        ]
    return ["This describes a system's chips, not a run. The Topology page shows them."]


def _figures(subject: Subject, findings: list[Row]) -> list[Figure]:
    figures = []

    def add(name: str, label: str, value: float | None, meaning: str) -> None:
        unit = {"us": units.duration, "bytes": units.size, "pct": units.percent}.get(name.rpartition("_")[2])
        if value:
            figures.append(Figure(name, label, value, unit(value) if unit else f"{value:,}", meaning))

    if subject.has("ops"):
        split = subject.split
        add("device_time_us", "Device time", split.device_us, "Time that the chip spent working.")
        add("device_ops", "Ops on the chip", split.ops - split.host_ops, "Programs that the chip ran.")
        saving_us = sum(finding["saving_us"] or 0 for finding in findings)
        meaning = "All findings' savings, against the time of the ops and, in a warm run, the gaps. Expect part of it."
        if saving_us:
            counted_us = split.device_us + split.host_us + split.waiting_us * (not split.is_cold)
            text = f"{units.duration(saving_us)} of {units.duration(counted_us)}"
            figures.append(Figure("saving_us", "Could save up to", saving_us, text, meaning))
    if subject.l1_peak:
        meaning = "The most in use on one core. L1 is the small, fast memory inside each core."
        add("l1_peak_bytes", "L1 peak per core", subject.l1_peak[1]["level"], meaning)
    if subject.hosts:
        peaks = (buffers.snapshot_peak(host, "DRAM") for host in subject.hosts)
        meaning = "The most in use in one bank. DRAM is the large memory beside the chip."
        add("dram_peak_bytes", "DRAM peak per bank", max((p["bytes_per_bank"] for p in peaks if p), default=0), meaning)
        count = subject.database.query("SELECT count(*) FROM _calls").column()[0]
        add(
            "operations",
            "TT-NN calls",
            count,
            "The memory report's operations. One can run several ops on the chip, or none.",
        )
    if subject.has("timeline") and not figures:
        totals = (
            npe.summaries(subject.database).then("SELECT max(peak_pct) AS peak, sum(transfers) AS n FROM this").one()
        )
        add("worst_link_pct", "Worst link", totals["peak"], f"Demand as a share of capacity. {npe.ESTIMATES}")
        add("transfers", "Transfers", totals["n"], "Reads and writes over the chip's network.")
    return figures


def _scope(subject: Subject) -> list[str]:
    sentences: list[str | None] = []
    if subject.has("ops"):
        span = subject.span
        sentences += [f"Times are for {span.label}.", span.left_out(), performance.scoring(subject.database)]
    is_linked, link = notices.about_link(subject.database) or (False, "")
    sentences.append(link if is_linked else None)
    peak = subject.l1_peak[1] if subject.l1_peak else {}
    if peak.get("incomplete_operations"):
        sentences.append("The true L1 peak may be higher, since the report lacks some operations' scratch space.")
    if peak.get("is_inferred"):
        sentences.append("The scratch space at the peak is inferred from an earlier, identical launch.")
    if subject.has("db") != subject.has("ops"):
        absent = "Speed is not judged without a performance report"
        sentences.append(f"{absent}." if subject.has("db") else "Memory is not judged without a memory report.")
    return list(filter(None, sentences))
