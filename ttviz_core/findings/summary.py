"""The verdict on a run: a few sentences and figures, above its findings."""

from dataclasses import dataclass

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.figure import Figure
from ttviz_core.engine.database import Database, Query
from ttviz_core.findings import memory_summary, network_summary, time_summary
from ttviz_core.findings.study import Study
from ttviz_core.findings.wording import in_sentence
from ttviz_core.perf import performance
from ttviz_core.structure.link_status import about_link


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
    study = Study(database)
    findings = database.query(
        """SELECT *, (SELECT count(*) FROM finding_places p WHERE p.position = f.position) AS places
        FROM findings f ORDER BY position"""
    ).rows()
    failures = [finding for finding in findings if finding["level"] == "failure"]
    facts = [*time_summary.facts(study), *memory_summary.facts(study)] or _about_the_rest(study)
    is_checked = bool(study.l1_peak or study.has("timeline") or (study.has("ops") and study.split.device_us))
    is_healthy = is_checked and all(finding["level"] == "note" for finding in findings)
    if failures:
        verdict = [f"{failures[0]['title']}.", *facts[:1], "Start with the first finding below."]
    else:
        advice = "This run looks healthy: no check found anything worth changing." if is_healthy else _advice(findings)
        verdict = [*facts[: 2 if advice else 3], *filter(None, [advice])]
    return Summary(
        verdict=verdict,
        is_healthy=is_healthy,
        figures=_figures(study, findings),
        scope=_scope(study),
        findings=findings,
        split=study.split if study.has("ops") else None,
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
        return f"The most to gain, {saving_text(best)}: {in_sentence(best['title'])}."
    if risk := next((finding for finding in findings if finding["level"] == "risk"), None):
        return f"Watch out: {in_sentence(risk['title'])}."
    return "Read the doubts below before relying on it." if findings else None


def _about_the_rest(study: Study) -> list[str]:
    if study.has("timeline"):
        return network_summary.facts(study)
    if study.has("device_log"):
        return time_summary.about_device_log(study)
    return ["This describes a system's chips, not a run. The Topology page shows them."]


def _figures(study: Study, findings: list[Row]) -> list[Figure]:
    saving_us = sum(finding["saving_us"] or 0 for finding in findings)
    figures = [
        figure for figure in (*time_summary.figures(study, saving_us), *memory_summary.figures(study)) if figure.value
    ]
    return figures or [figure for figure in network_summary.figures(study) if figure.value]


def _scope(study: Study) -> list[str]:
    is_linked, link = about_link(study.database) or (False, "")
    sentences = [*time_summary.scope(study), link if is_linked else None, *memory_summary.scope(study)]
    if study.has("db") and not study.has("ops"):
        sentences.append("Speed is not judged without a performance report.")
    if study.has("ops") and not study.has("db"):
        sentences.append("Memory is not judged without a memory report.")
    return list(filter(None, sentences))
