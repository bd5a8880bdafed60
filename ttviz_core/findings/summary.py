"""The verdict on a run: a few sentences and figures, above its findings."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace

from ttviz_core.basics.answer import Row
from ttviz_core.basics.figure import Figure
from ttviz_core.engine.database import Database
from ttviz_core.findings import headline, memory_course, memory_summary, network_summary, pass_time, time_summary
from ttviz_core.findings.answers import Place, RankedFinding, Summary
from ttviz_core.findings.study import Study
from ttviz_core.findings.whole_model_study import WholeModelStudy
from ttviz_core.findings.wording import in_sentence
from ttviz_core.perf.answers.configs import MatmulConfigs, ProposedConfig
from ttviz_core.structure.answers.whole_model import ModelSize
from ttviz_core.structure.link_status import about_link
from ttviz_core.structure.whole_model import estimate, weights

_STORED = ("FROM _findings ORDER BY position", "FROM finding_places", "FROM _finding_parts")
_OF_ONE_PASS = ("device_time_per_pass_us", "device_ops_per_pass", "passes")
_SOURCES = "SELECT _file_line(unnest($files::VARCHAR[]), unnest($lines::INTEGER[]))"


def summarise(database: Database, rank: int | None = None, size: ModelSize | None = None) -> Summary:
    rank = rank if database.has("db") else None
    if size is None:
        study = Study(database, rank)
        return _of_study(study, time_summary.facts(study))
    counted = weights.of(database, size.layers)
    model = estimate.describe(counted, size)
    summary = _of_study(WholeModelStudy(counted, rank), [model.sentence()])
    # The trace's own time would stand beside savings that are many times as large.
    of_trace = [figure for figure in summary.figures if figure.name in _OF_ONE_PASS]
    return replace(
        summary,
        model=model,
        scope=f"Savings are for the whole model, and come from the trace. {summary.scope}",
        figures=[*model.figures(), *(figure for figure in summary.figures if figure not in of_trace)],
        totals=[*summary.totals, *of_trace],
        time=None,
    )


def _of_study(study: Study, time_facts: list[str]) -> Summary:
    database = study.database
    rows, places, parts = _evaluated(study)
    findings = _ranked(database, rows, places)
    failures = [finding for finding in findings if finding.level == "failure"]
    facts = [*time_facts, *memory_summary.facts(study)] or _about_the_rest(study)
    is_timed = study.has("ops") and bool(study.split.device_us)
    is_checked = bool(study.l1_peak) or study.has("timeline") or is_timed
    sweep = headline.main_sweep(findings)
    is_clean = is_checked and not sweep and all(finding.level == "note" for finding in findings)
    unjudged = [*time_summary.unjudged(study), *memory_summary.unjudged(study)] if is_clean else []
    is_healthy = is_clean and not unjudged
    if failures:
        verdict = [f"{failures[0].title}.", *facts[:1], "Start with the first finding below."]
    elif sweep:
        verdict = [f"{sweep.title}.", sweep.evidence]
    elif is_healthy:
        verdict = [*facts[:2], "This run looks healthy: no check found anything worth changing."]
    elif is_clean:
        verdict = [
            *facts[:2],
            f"No check found anything to change, but not all could be judged: {'; '.join(unjudged)}.",
        ]
    elif findings:
        verdict = [*facts[:2], _advice(findings)]
    else:
        verdict = facts
    time = pass_time.describe(study, findings, parts) if is_timed else None
    on_rank = f" on rank {study.rank}" if study.has_ranks and study.rank is not None else ""
    if lead := headline.lead(findings):
        sentence = headline.about(lead, time, on_rank)
    elif is_checked:
        sentence = headline.without_lead(findings, unjudged, on_rank)
    else:
        sentence, *facts = facts
    return Summary(
        verdict=" ".join(verdict),
        headline=sentence,
        lead=lead,
        facts=" ".join(facts),
        time=time,
        memories=memory_course.describe(study),
        is_healthy=is_healthy,
        scope=" ".join(_scope(study)),
        figures=_figures(study, findings),
        totals=[figure for figure in time_summary.totals(study) if figure.value],
        findings=findings,
    )


def _evaluated(study: Study) -> Sequence[list[Row]]:
    """The stored findings are those of the trace as it is and of all hosts together. Others are worked out anew."""
    is_of_all_hosts = study.rank is None or study.hosts == study.all_hosts
    if is_of_all_hosts and not isinstance(study, WholeModelStudy):
        return [study.database.query(query).rows() for query in _STORED]
    from ttviz_core.findings import ranking

    evaluation = ranking.evaluate(study)
    return evaluation.rows, evaluation.places, evaluation.parts


def _ranked(database: Database, rows: list[Row], places: list[Row]) -> list[RankedFinding]:
    files, lines = ([place.get(column) for place in places] for column in ("source_file", "source_line"))
    sources = database.query(_SOURCES, files=files, lines=lines).column()
    by_position = defaultdict(list)
    for place, source in zip(places, sources, strict=True):
        known = {field.name: place.get(field.name) for field in fields(Place)} | {"source": source}
        by_position[place["position"]].append(Place(**known))
    decoded: list[Row] = [row | {"configs": _configs(row["configs"])} for row in rows]
    return [RankedFinding(**row, places=by_position[row["position"]]) for row in decoded]


def _configs(text: str | None) -> MatmulConfigs | None:
    if text is None:
        return None
    stored = json.loads(text)
    return MatmulConfigs(stored["op_id"], [ProposedConfig(**own) for own in stored["proposals"]], stored["notes"])


def about_op(database: Database, op_id: int) -> list[RankedFinding]:
    positions = database.query("SELECT position FROM _finding_ops WHERE id = $id", id=op_id).column()
    rows, places, _ = _evaluated(Study(database))
    return [finding for finding in _ranked(database, rows, places) if finding.position in positions]


def _advice(findings: list[RankedFinding]) -> str:
    for finding in findings:
        if finding.level == "saving" and finding.saving:
            where = f", {finding.location}" if finding.location else ""
            return f"The most to gain, {finding.saving}: {in_sentence(finding.title)}{where}."
        if finding.level == "risk":
            return f"Watch out: {in_sentence(finding.title)}."
    if saving := next((finding for finding in findings if finding.level == "saving"), None):
        return f"Worth changing: {in_sentence(saving.title)}."
    return "Read the doubts below before relying on it."


def _about_the_rest(study: Study) -> list[str]:
    if study.has("timeline"):
        return network_summary.facts(study)
    if study.has("device_log"):
        return time_summary.about_device_log(study)
    return ["This describes a system's chips, not a run. The Topology page shows them."]


def _figures(study: Study, findings: list[RankedFinding]) -> list[Figure]:
    saving_us = sum(finding.saving_us or 0 for finding in findings)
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
