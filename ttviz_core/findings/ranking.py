"""Runs every rule, counts each op's time under one finding only, and puts the findings in order."""

import importlib
import json
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import ModuleType
from typing import NamedTuple, get_args
from urllib.parse import urlencode

from ttviz_core.basics import progress, units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database, Query
from ttviz_core.findings import in_model, patterns, rules
from ttviz_core.findings.answers import Level
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.passes import ONE_PASS

MAX_PLACES = 50
_COUNTED_ONCE = """
    SELECT *, row_number() OVER (PARTITION BY budget, id ORDER BY saving_us DESC, size DESC, finding) = 1 AS is_counted
    FROM this"""
# One query gives all three lists, so that the claims are worked out once. The same op in every layer is one place.
_SUMS = f"""
    WITH placed AS (FROM this JOIN (SELECT id, rank, operation_id, module FROM perf_ops) USING (id)),
    grouped AS (
        SELECT finding, label AS what, source_file, source_line, round(sum(weight))::BIGINT AS ops,
            _steady_sum(time_us) AS time_us, _steady_sum(if(is_counted, saving_us, NULL)) AS saving_us,
            list(DISTINCT module) FILTER (module IS NOT NULL) AS modules,
            unnest(first({{'id': id, 'rank': rank, 'operation_id': operation_id, 'detail': detail}}
                ORDER BY is_counted DESC, time_us DESC, id))
        FROM placed
        LEFT JOIN (SELECT rank, operation_id, source_file, source_line FROM operations) USING (rank, operation_id)
        GROUP BY finding, what, source_file, source_line, _folded(module),
            CASE WHEN source_file IS NULL AND module IS NULL THEN detail END
    ),
    places AS (
        SELECT *, row_number() OVER (PARTITION BY finding ORDER BY saving_us DESC NULLS LAST, time_us DESC, id) AS n
        FROM grouped JOIN (SELECT finding, _steady_sum(saving_us) AS total_us FROM grouped GROUP BY ALL) USING (finding)
        QUALIFY n <= {MAX_PLACES}
    ),
    parts AS (
        SELECT finding, budget, op_code, _steady_sum(saving_us) AS saving_us FROM placed WHERE is_counted GROUP BY ALL
    ),
    by_module AS (SELECT finding, module, _steady_sum(saving_us) AS saving_us FROM placed WHERE is_counted GROUP BY ALL)
    SELECT
        (SELECT list(p ORDER BY finding, n) FROM places p) AS places,
        (SELECT list(p ORDER BY finding, saving_us DESC, op_code) FROM parts p) AS parts,
        (SELECT list(m ORDER BY finding, module) FROM by_module m) AS by_module"""


class _Settled(NamedTuple):
    finding: Finding
    saving_us: float | None = None
    parts: Sequence[Row] = ()

    def importance(self) -> tuple[int, float, int, int]:
        finding = self.finding
        level = get_args(Level).index(finding.level)
        return level, -(self.saving_us or 0), -(finding.saving_bytes or 0), finding.kind != "failed_run"


class Evaluation(NamedTuple):
    """The rows of `findings`, `finding_places`, `_finding_parts` and `_finding_ops`."""

    rows: list[Row]
    places: list[Row]
    parts: list[Row]
    ops: list[Row]


def evaluate(study: Study) -> Evaluation:
    database = study.database
    found = list(_run_rules(study))
    settled = [_Settled(in_model.split_by_module(study, finding)) for finding in found if not finding.claim]
    settled += _settle(database, [finding for finding in found if finding.claim])
    rows, places, parts, ops = [], [], [], []
    for position, (finding, saving_us, own_parts) in enumerate(sorted(settled, key=_Settled.importance), 1):
        plain = ("level", "kind", "title", "evidence", "basis", "next_step", "saving_bytes", "page", "location")
        rows.append(
            {name: getattr(finding, name) for name in plain}
            | {"position": position, "saving_us": saving_us, "page_query": urlencode(_link(finding, study))}
            | {"configs": finding.configs and json.dumps(finding.configs.as_json())}
        )
        places += [row | {"position": position, "place": n} for n, row in enumerate(finding.places[:MAX_PLACES], 1)]
        parts += [row | {"position": position} for row in own_parts]
        ops += [{"position": position, "id": op_id} for op_id in _op_ids(finding)]
    return Evaluation(rows, in_model.with_modules(database, places), parts, ops)


def _op_ids(finding: Finding) -> list[int]:
    """The ops of the trace that a finding is about."""
    named = {row["id"] for row in finding.places if row.get("id") is not None}
    return sorted(named.union(finding.claim.ids if finding.claim else ()))


def _link(finding: Finding, study: Study) -> dict[str, object]:
    """The page must show the pass, or the host, that was judged."""
    if finding.page == "performance":
        return {"window": ONE_PASS, **finding.page_query}
    if study.has_ranks and finding.places and finding.places[0].get("rank") is not None:
        return {"rank": finding.places[0]["rank"], **finding.page_query}
    return finding.page_query


def _run_rules(study: Study) -> Iterator[Finding]:
    rewrites = list(_run_package(patterns, study))
    study.rewritten_ids = sorted({op_id for finding in rewrites if finding.claim for op_id in finding.claim.ids})
    yield from rewrites
    yield from _run_package(rules, study)


def _run_package(package: ModuleType, study: Study) -> Iterator[Finding]:
    names = sorted(module.name for module in pkgutil.iter_modules(package.__path__))
    for done, name in enumerate(names):
        progress.report(f"Looking for {'patterns' if package is patterns else 'findings'}", done, len(names))
        yield from importlib.import_module(f"{package.__name__}.{name}").find(study)


def _settle(database: Database, findings: list[Finding]) -> Iterator[_Settled]:
    """An op goes to the finding that saves most of it, and on a tie to the larger finding."""
    claims = [finding.claim for finding in findings if finding.claim]
    if not claims:
        return
    union = " UNION ALL ".join(
        f"SELECT *, {number} AS finding, '{claim.budget}' AS budget, "
        f"{claim.saving_us!r} AS size FROM ({claim.rows.sql})"
        for number, claim in enumerate(claims)
    )
    parameters = {name: value for claim in claims for name, value in claim.rows.parameters.items()}
    groups, parts, by_module = Query(database, union, parameters).then(_COUNTED_ONCE).then(_SUMS).one().values()
    for number, (finding, claim) in enumerate(zip(findings, claims, strict=True)):
        own = [in_model.place_of_group(row) for row in groups if row["finding"] == number]
        saving_us = own[0]["total_us"] or 0
        counted = f"{units.duration(claim.saving_us - saving_us)} is already counted under other findings."
        if saving_us >= claim.least_us:
            basis = f"{finding.basis} A further {counted}" if saving_us < 0.99 * claim.saving_us else finding.basis
            settled = replace(finding, basis=basis, places=[row for row in own if row["saving_us"]])
            savings_us = [(row["module"], row["saving_us"]) for row in by_module if row["finding"] == number]
            settled = in_model.located(settled, savings_us)
            yield _Settled(settled, saving_us, [row for row in parts if row["finding"] == number])
        elif finding.stands_alone:
            places = [row | {"saving_us": None} for row in sorted(own, key=lambda row: -row["time_us"])]
            yield _Settled(replace(finding, basis=f"No saving is added: {counted}", places=places))
