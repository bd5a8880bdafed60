"""Outputs that nothing reads, and the chains of operations that only lead to them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory.scope import HostOperations
from ttviz_core.perf.answers.ops import Tip

_WRITES = re.compile("(?i)cache|update|fill|copy|assign|write|send|dump|save|print|to_torch|from_device|cpu|_$")
_MOVES = re.compile("(?i)from_torch|as_tensor|to_device|to_layout|to_memory_config|to_dtype|tilize|typecast|allocate")
_VIEWS = re.compile("reshape|view|squeeze")
# An input of unknown origin and address could be any buffer that was held at the time.
_FREED_UNREAD = """
    WITH made AS (
        SELECT first_operation_id AS operation_id, max(last_operation_id) AS held_until
        FROM _allocations WHERE rank = $rank AND NOT is_preloaded AND memory != 'L1_SMALL'
        GROUP BY ALL HAVING count(last_read_operation_id) = 0
    ),
    untraced AS (
        SELECT operation_id AS read_id FROM operation_tensors JOIN tensors USING (rank, tensor_id)
        WHERE rank = $rank AND role = 'input' AND memory != 'HOST' AND address IS NULL AND producer_id IS NULL
    )
    SELECT operation_id, held_until FROM made ASOF LEFT JOIN untraced ON operation_id < read_id
    WHERE coalesce(read_id > held_until + 1, true)
        AND held_until < (SELECT max(operation_id) FROM _calls WHERE rank = $rank AND NOT _is_deallocate(name))"""
_OPERATIONS = """
    WITH ends AS (
        SELECT operation_id,
            list({'id': tensor_id, 'readers': consumer_ids, 'place': (memory, address)::VARCHAR, 'shape': shape_text,
                'is_on_chip': memory != 'HOST'} ORDER BY slot) FILTER (role = 'output') AS outputs,
            list((memory, address)::VARCHAR) FILTER (role = 'input' AND memory != 'HOST') AS read_places
        FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE rank = $rank GROUP BY ALL
    )
    SELECT rank, operation_id, name, source_file, source_line, status,
        -- Layers that were found by repetition alone may be passes.
        if(starts_with(module, 'layer['), _folded(module), module) AS module,
        coalesce(outputs, []) AS outputs, coalesce(read_places, []) AS read_places
    FROM operations LEFT JOIN ends USING (operation_id)
    WHERE rank = $rank AND NOT _is_deallocate(name) ORDER BY operation_id"""
_ACTIVATIONS = "SELECT tensor_id FROM allocations WHERE rank = $rank AND role = 'activation'"


def find(study: Study) -> Iterator[Finding]:
    ends, chain = [], []
    for host in study.hosts:
        own_ends, own_chain = _unread(host)
        ends += own_ends
        chain += own_chain
    if not ends:
        return
    claim = None
    if study.op_codes and study.calls:
        keys = {(row["rank"], row["operation_id"]) for row in chain}
        linked = [step for step in study.steps if step.id in study.calls and study.calls[step.id].operation in keys]
        if not (claim := study.claim_each("unread_outputs", {step.id: step.time_us for step in linked})):
            return
    end = ends[0]
    line = f" ({end['source_file']}:{end['source_line']})" if end["source_file"] else ""
    action = (
        f"Delete {end['name']} at operation {end['operation_id']}{line}, and the other calls listed here. Keep any "
        "whose result is read outside TT-NN's operations, which the report cannot show"
    )
    yield Finding(
        level="saving",
        kind="unread_outputs",
        title="Some results are computed and never read",
        evidence=(
            f"The memory report shows {units.count(len(ends), 'result')} freed unread in the middle of the model, and "
            f"{units.count(len(chain), 'operation')} with no other use." + (f" {study.cost(claim)}." if claim else "")
        ),
        basis="All of their time." if claim else "The time that they take is unknown without a linked trace.",
        next_step=Tip("unread", action, "deleting such a chain has saved 5.5 ms").text,
        claim=claim,
        places=_places(chain, ends),
        page="operations",
        page_query={"op": end["operation_id"]},
    )


def _unread(host: HostOperations) -> tuple[list[Row], list[Row]]:
    """The operations whose outputs nothing reads, and those together with all that only lead to them."""
    held_until = {row["operation_id"]: row["held_until"] for row in host.query(_FREED_UNREAD).rows()}
    if not held_until:
        return [], []
    operations = {row["operation_id"]: row for row in host.query(_OPERATIONS).rows()}
    # A run that stopped never came to read what it had made.
    if any(row["status"] != "ok" for row in operations.values()):
        return [], []
    for row in operations.values():
        row["readers"] = {reader for output in row["outputs"] for reader in output["readers"] if reader in operations}
    ends = _dead_ends(list(operations.values()), held_until, set(host.query(_ACTIVATIONS).column()))
    dead = {row["operation_id"] for row in ends}
    for operation_id, row in reversed(operations.items()):
        if row["readers"] and row["readers"] <= dead and not _has_effects(row):
            dead.add(operation_id)
    return ends, [row for operation_id, row in operations.items() if operation_id in dead]


def _dead_ends(operations: list[Row], held_until: dict[int, int], activations: set[int]) -> list[Row]:
    """A model's result may go unread too. It is made when no other work is under way, or outlives all that is."""
    computing = [row for row in operations if _computes(row)]
    last_reads = [
        max(row["readers"], default=0) if any(output["id"] in activations for output in row["outputs"]) else 0
        for row in computing
    ]
    sites = defaultdict(list)
    for row, busy_until in zip(computing, accumulate(last_reads, max), strict=True):
        is_dead = (
            not row["readers"]
            and not _has_effects(row)
            and busy_until > row["operation_id"]
            and held_until.get(row["operation_id"], math.inf) < computing[-1]["operation_id"]
        )
        site = row["name"], row["source_file"], row["source_line"], row["module"], row["outputs"][0]["shape"]
        sites[site].append(row if is_dead else None)
    # A warm-up pass drops the result that a later pass keeps.
    dead = [row for rows in sites.values() if all(rows) for row in rows if row]
    return sorted(dead, key=lambda row: row["operation_id"])


def _computes(row: Row) -> bool:
    return bool(row["read_places"] and row["outputs"]) and not _MOVES.search(row["name"])


def _has_effects(row: Row) -> bool:
    """Whether it may write to a tensor that was there before, or hands something to the host."""
    is_in_place = any(output["place"] in row["read_places"] for output in row["outputs"])
    is_read_back = bool(row["read_places"]) and not all(output["is_on_chip"] for output in row["outputs"])
    return bool(_WRITES.search(row["name"])) or is_read_back or (is_in_place and not _VIEWS.search(row["name"]))


def _places(chain: list[Row], ends: list[Row]) -> list[Row]:
    unread = {(row["rank"], row["operation_id"]) for row in ends}
    places: dict[object, Row] = {}
    for row in chain:
        detail = "nothing reads its output" if (row["rank"], row["operation_id"]) in unread else "only leads to one"
        shown = {name: row[name] for name in ("rank", "operation_id", "source_file", "source_line")}
        key = row["name"], row["source_file"], row["source_line"], detail
        places.setdefault(key, shown | {"what": row["name"], "ops": 0, "detail": detail})["ops"] += 1
    return sorted(places.values(), key=lambda place: place["detail"])
