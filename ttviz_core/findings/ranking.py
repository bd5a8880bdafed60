"""Runs every rule, and puts the findings in order."""

import functools
import importlib
import json
import pkgutil
from types import ModuleType
from typing import NamedTuple, get_args
from urllib.parse import urlencode

from ttviz_core.basics import together
from ttviz_core.basics.answer import Row
from ttviz_core.engine import resources
from ttviz_core.findings import in_model, patterns, rules
from ttviz_core.findings.answers import Level
from ttviz_core.findings.model import Finding
from ttviz_core.findings.settling import Settled, settle
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.passes import ONE_PASS

MAX_PLACES = 50


class Evaluation(NamedTuple):
    """The rows of `findings`, `finding_places`, `_finding_parts` and `_finding_ops`."""

    rows: list[Row]
    places: list[Row]
    parts: list[Row]
    ops: list[Row]


def evaluate(study: Study) -> Evaluation:
    database = study.database
    found = _run_rules(study)
    settled = [Settled(in_model.split_by_module(study, finding)) for finding in found if not finding.claim]
    settled += settle(database, [finding for finding in found if finding.claim])
    rows, places, parts, ops = [], [], [], []
    for position, (finding, saving_us, own_parts) in enumerate(sorted(settled, key=_importance), 1):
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


def _run_rules(study: Study) -> list[Finding]:
    rewrites = _run_package(patterns, study, "Looking for patterns")
    study.rewritten_ids = frozenset(op_id for finding in rewrites if finding.claim for op_id in finding.claim.ids)
    return rewrites + _run_package(rules, study, "Looking for findings")


def _run_package(package: ModuleType, study: Study, title: str) -> list[Finding]:
    """Rules run side by side, since most of their time is the planning of small queries."""

    def run(name: str) -> list[Finding]:
        return list(importlib.import_module(f"{package.__name__}.{name}").find(study))

    names = sorted(module.name for module in pkgutil.iter_modules(package.__path__))
    found = together.run(title, [functools.partial(run, name) for name in names], resources.wanted_threads())
    return [finding for own in found for finding in own]


def _importance(settled: Settled) -> tuple[int, float, int, int]:
    finding = settled.finding
    level = get_args(Level).index(finding.level)
    return level, -(settled.saving_us or 0), -(finding.saving_bytes or 0), finding.kind != "failed_run"
