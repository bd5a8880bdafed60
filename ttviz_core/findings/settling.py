"""Counts each op's time under one finding only, and gathers the ops of a finding into places."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ttviz_core.basics import module_paths, units
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.findings import in_model
from ttviz_core.findings.model import Claim, Finding, total

_SOURCE_LINES = "SELECT rank, operation_id, source_file, source_line FROM operations WHERE source_file IS NOT NULL"

# The file and line of each operation, by rank and id.
_Lines = dict[tuple[int, int], tuple[str | None, int | None]]


class Settled(NamedTuple):
    """`parts` are rows of `_finding_parts`."""

    finding: Finding
    saving_us: float | None = None
    parts: Sequence[Row] = ()


def settle(database: Database, findings: list[Finding]) -> Iterator[Settled]:
    """The findings must all have claims. One whose ops mostly go to others is dropped, unless it stands alone."""
    claims = [finding.claim for finding in findings if finding.claim]
    recorded = database.query(_SOURCE_LINES).tuples() if claims and database.has("db") else []
    lines = {(rank, operation_id): (file, line) for rank, operation_id, file, line in recorded}
    for finding, claim, counted in zip(findings, claims, _counted(claims), strict=True):
        places = _places(claim.rows, {row["id"] for row in counted}, lines)
        saving_us = total(counted, "saving_us")
        elsewhere = f"{units.duration(claim.saving_us - saving_us)} is already counted under other findings."
        if saving_us >= claim.least_us:
            basis = f"{finding.basis} A further {elsewhere}" if saving_us < 0.99 * claim.saving_us else finding.basis
            settled = replace(finding, basis=basis, places=[place for place in places if place["saving_us"]])
            parts = [
                {"budget": claim.budget, "op_code": op_code, "saving_us": own_us}
                for op_code, own_us in _savings_by("op_code", counted)
            ]
            yield Settled(in_model.located(settled, _savings_by("module", counted)), saving_us, parts)
        elif finding.stands_alone:
            places = [place | {"saving_us": None} for place in sorted(places, key=lambda place: -place["time_us"])]
            yield Settled(replace(finding, basis=f"No saving is added: {elsewhere}", places=places))


def _counted(claims: list[Claim]) -> list[list[Row]]:
    """The rows that each claim keeps. An op goes to the claim that saves most of it, and on a tie to the larger."""
    best: dict[tuple[str, int], Row] = {}
    for claim in sorted(claims, key=lambda claim: -claim.saving_us):
        for row in claim.rows:
            if row["saving_us"] > best.setdefault((claim.budget, row["id"]), row)["saving_us"]:
                best[claim.budget, row["id"]] = row
    return [[row for row in claim.rows if best[claim.budget, row["id"]] is row] for claim in claims]


def _places(rows: list[Row], counted_ids: set[int], lines: _Lines) -> list[Row]:
    """The largest saving first. The same op in every layer is one place."""
    folded = functools.cache(module_paths.folded)

    def where(row: Row) -> tuple[object, ...]:
        file, line = lines.get((row["rank"], row["operation_id"]), (None, None))
        module = row["module"] and folded(row["module"])
        return row["label"], file, line, module, None if file or module else row["detail"]

    places = []
    for (label, file, line, *_), own in _grouped(rows, where).items():
        counted = [row for row in own if row["id"] in counted_ids]
        slowest = max(counted or own, key=lambda row: (row["time_us"], -row["id"]))
        place = {name: slowest[name] for name in ("id", "rank", "operation_id", "detail")} | {
            "what": label,
            "source_file": file,
            "source_line": line,
            "ops": round(total(own, "weight")),
            "time_us": total(own, "time_us"),
            "saving_us": total(counted, "saving_us"),
            "modules": list({row["module"] for row in own if row["module"]}),
        }
        places.append(in_model.place_of_group(place))
    return sorted(places, key=lambda place: (-place["saving_us"], -place["time_us"], place["id"]))


def _savings_by(column: str, rows: list[Row]) -> list[tuple[str | None, float]]:
    """The largest first."""
    savings = [(name, total(own, "saving_us")) for name, own in _grouped(rows, lambda row: row[column]).items()]
    return sorted(savings, key=lambda saving: (-saving[1], saving[0] or ""))


def _grouped(rows: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
