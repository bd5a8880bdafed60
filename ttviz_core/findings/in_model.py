"""Says where in the user's model a finding about time lies."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ttviz_core.basics import module_paths, units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.findings.model import Finding
from ttviz_core.findings.time_study import TimeStudy

_NAMED_MODULES = 3
_LEAST_NAMED_SHARE = 0.05
_MODULES_OF_OPS = "SELECT id, module FROM perf_ops WHERE module IS NOT NULL AND id IN (SELECT unnest($ids::BIGINT[]))"
_GROUPS = """
    SELECT label AS what, source_file, source_line, count(*) AS ops, _steady_sum(device_time_us) AS time_us,
        first(id ORDER BY device_time_us DESC, id) AS id,
        list(DISTINCT this.module) FILTER (this.module NOT NULL) AS modules
    FROM this LEFT JOIN (SELECT rank, operation_id, source_file, source_line FROM operations) USING (rank, operation_id)
    WHERE device_time_us > 0 AND list_contains($labels, label)
    GROUP BY what, source_file, source_line, _folded(this.module) ORDER BY id"""


def located(finding: Finding, savings_us: Sequence[tuple[str | None, float]]) -> Finding:
    """The finding, saying where its saving is. `savings_us` has that of each module, and under None the rest."""
    evidence = " ".join(filter(None, (finding.evidence, _by_module(savings_us))))
    return replace(finding, evidence=evidence, location=module_paths.location(savings_us))


def _by_module(savings_us: Sequence[tuple[str | None, float]]) -> str | None:
    total_us = sum(saving_us for _, saving_us in savings_us)
    groups: dict[str, dict[str, float]] = defaultdict(dict)
    for path, saving_us in savings_us:
        if path:
            groups[module_paths.folded(path)][path] = saving_us / total_us
    shares = sorted(((sum(own.values()), module_paths.named(own)) for own in groups.values()), reverse=True)
    if len(shares) == 1 and all(path for path, _ in savings_us):
        return f"All of the saving is in {shares[0][1]}."
    named = [
        f"{units.percent(100 * share)} in {name}"
        for share, name in shares[:_NAMED_MODULES]
        if share >= _LEAST_NAMED_SHARE
    ]
    return f"Where the saving is: {', '.join(named)}." if named else None


def place_of_group(row: Row) -> Row:
    """A place whose ops lie in the `modules`, which fold alike."""
    paths = row["modules"]
    if not paths:
        return row
    return row | {"module": module_paths.common(paths), "layers": len(paths) if len(paths) > 1 else None}


def split_by_module(study: TimeStudy, finding: Finding) -> Finding:
    """A rule's own place that stands for all ops of one label and source line becomes one place for each module."""
    labels = [place["what"] for place in finding.places if place.get("id") is not None and (place.get("ops") or 1) > 1]
    if not labels:
        return finding

    def key(row: Row) -> tuple[object, ...]:
        return row.get("what"), row.get("source_file"), row.get("source_line")

    groups = defaultdict(list)
    for row in study.window.ops().then(_GROUPS, labels=labels).rows():
        groups[key(row)].append(row)
    places = []
    for place in finding.places:
        parts = groups[key(place)]
        is_whole = sum(part["ops"] for part in parts) == place.get("ops") and math.isclose(
            sum(part["time_us"] for part in parts), place.get("time_us") or 0, rel_tol=1e-4
        )
        is_placed = is_whole and any(part["modules"] for part in parts)
        places += [place | place_of_group(part) for part in parts] if is_placed else [place]
    if len(places) > len(finding.places):
        places.sort(key=lambda place: -(place.get("time_us") or 0))
    return replace(finding, places=places)


def with_modules(database: Database, places: list[Row]) -> list[Row]:
    """Names the module of each place that is one op of the trace."""

    def is_one_op(place: Row) -> bool:
        return place.get("id") is not None and (place.get("ops") or 1) == 1 and not place.get("module")

    ids = [place["id"] for place in places if is_one_op(place)]
    if not ids:
        return places
    modules = {row["id"]: row["module"] for row in database.query(_MODULES_OF_OPS, ids=ids).rows()}
    return [place | {"module": modules.get(place["id"])} if is_one_op(place) else place for place in places]
