"""All that advice may know of an op. A shared table has no tensors or attributes, so any of it may be missing."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields

from ttviz_core.basics import hardware
from ttviz_core.engine.database import Database

# Ids are written into the query, since DuckDB then reads only the parts of a long table that hold them.
_OPS = """
    SELECT o.*, c.tensors, s.inner_block, s.subblock_h, s.subblock_w, s.waits_for_weights, s.waits_for_math
    FROM (FROM {ops} WHERE id IN ({ids})) o JOIN (FROM {scores} WHERE id IN ({ids})) s USING (id)
    JOIN _perf_cases c ON c.case_id = s.case_id"""
_OF_THE_TRACE = """
    SELECT arch, (SELECT bool_or(model = 'conv') FROM _perf_cases) AS is_among_convolutions,
        (SELECT min(available_cores)::BIGINT FROM _perf_rows WHERE available_cores BETWEEN 1 AND 1e6) AS recorded_cores,
        (SELECT max(cores) FROM {scores}) AS most_cores
    FROM _perf_setup"""
_PREVIOUS = """
    SELECT later, arg_max(op_code, position) FROM {scores}
    JOIN (SELECT later, unnest(range(later - {near}, later)) AS position FROM unnest($positions::BIGINT[]) AS t(later))
        USING (position)
    WHERE kind = 'device' GROUP BY later"""
# The op before lies within this many rows, even where each of many chips has a row for it.
_NEAR_ROWS = 512
_ATTRIBUTES = """
    SELECT case_id::VARCHAR AS case_id, name, value FROM _case_attributes
    WHERE list_contains($cases::UBIGINT[], case_id) ORDER BY name"""
_CALLS = "SELECT rank, operation_id, name FROM operations WHERE list_contains($operation_ids, operation_id)"
_SHARDS = """
    SELECT rank, operation_id, memory_layout, shard_shape
    FROM operation_tensors JOIN tensors USING (rank, tensor_id)
    WHERE list_contains($operation_ids, operation_id) AND role = 'input' AND slot = 0 AND len(shard_shape) = 2"""
_MATMUL_CALLS = ("ttnn.matmul", "ttnn.linear")
_KIB = 1024
# Tensors can have about a third of each core's L1. The op's own buffers and its neighbours need the rest.
_L1_ROOM_BYTES = 512 * _KIB


@dataclass(frozen=True)
class Tensor:
    logical: list[int]
    padded: list[int]
    layout: str | None
    dtype: str | None
    memory: str | None

    @property
    def size_bytes(self) -> float:
        return math.prod(self.padded) * hardware.TILE_BYTES.get(self.dtype or "", 2 * _KIB) / hardware.TILE**2

    @property
    def in_dram(self) -> bool:
        return "DRAM" in (self.memory or "")

    @property
    def is_one_matrix(self) -> bool:
        """It has no batch, so as weights it serves every input of one."""
        return self.padded[:2] == [1, 1]


@dataclass(frozen=True, kw_only=True)
class OpFacts:
    """The columns of `perf_ops` that have these names, and the op's rows of `perf_attributes`.

    `recorded_cores` is the chip's count if the trace states it, and `most_cores` the most that any op ran on.
    `input_0_shard` is the shape of a matmul's shards, from the memory report.
    """

    id: int
    op_code: str
    label: str
    category: str | None
    model: str | None
    arch: str | None
    device_time_us: float | None
    cores: int | None
    available_cores: int | None
    recorded_cores: int | None
    most_cores: int | None
    fidelity: str | None
    fidelity_verdict: str | None
    flops_pct: float | None
    useful_flops_pct: float | None
    dram_pct: float | None
    bound: str | None
    rate_fault: str | None
    advice: str | None
    advice_codes: list[str]
    input_0_dtype: str | None
    input_1_dtype: str | None
    output_dtype: str | None
    input_0_memory: str | None
    input_0_shard: list[int] | None
    is_dram_sharded: bool | None
    inner_block: int | None
    subblock_h: int | None
    subblock_w: int | None
    waits_for_weights: bool | None
    waits_for_math: bool | None
    previous_op_code: str | None
    is_among_convolutions: bool | None
    recorded_call: str | None
    tensors: dict[str, Tensor]
    attributes: dict[str, str | None]

    def named(self, pattern: str) -> bool:
        return re.search(pattern, self.op_code) is not None

    def setting(self, key: str) -> str | None:
        """The attribute with this name, however deep it lies."""
        return next((value for name, value in self.attributes.items() if f".{name}".endswith(f".{key}")), None)

    def number(self, key: str) -> int | None:
        text = self.setting(key) or ""
        return int(text) if text.isdecimal() else None

    def is_on(self, key: str) -> bool:
        return (self.setting(key) or "").lower() in ("true", "1")

    def is_off(self, key: str) -> bool:
        """Only when the trace says so."""
        return (self.setting(key) or "").lower() in ("false", "0")

    def fits_l1(self, tensor: Tensor) -> bool:
        return tensor.size_bytes <= self.grid_cores * _L1_ROOM_BYTES

    @property
    def grid_cores(self) -> int:
        return self.available_cores or self.cores or 1

    @property
    def leaves_cores_idle(self) -> bool:
        return bool(self.cores and 2 * self.cores <= self.grid_cores)

    @property
    def sizes(self) -> tuple[int, ...] | None:
        """M, K and N of a matmul or convolution."""
        found = re.search(r"(\d+) x (\d+) x (\d+)(?: \[|$)", self.label)
        return tuple(map(int, found.groups())) if found else None


def load(database: Database, ids: Sequence[int], *, merged: bool = True) -> list[OpFacts]:
    """In the order of `ids`, without those that the trace lacks."""
    ops, scores = ("perf_ops", "_merged_scores") if merged else ("perf_device_ops", "_unmerged_scores")
    listed = ", ".join(f"{number:d}" for number in ids) or "NULL"
    rows = {row["id"]: row for row in database.query(_OPS.format(ops=ops, scores=scores, ids=listed)).rows()}
    if not rows:
        return []
    of_the_trace = database.query(_OF_THE_TRACE.format(scores=scores)).one()
    positions = [row["position"] for row in rows.values()]
    previous = dict(database.query(_PREVIOUS.format(scores=scores, near=_NEAR_ROWS), positions=positions).tuples())
    attributes: dict[str, dict[str, str | None]] = defaultdict(dict)
    for row in database.query(_ATTRIBUTES, cases=[row["case_id"] for row in rows.values()]).rows():
        attributes[row["case_id"]][row["name"]] = row["value"]
    linked = [row["operation_id"] for row in rows.values() if row["operation_id"] is not None]
    recorded = database.query(_CALLS, operation_ids=linked).rows() if linked else []
    calls = {(call["rank"], call["operation_id"]): call["name"] for call in recorded}
    sharded = database.query(_SHARDS, operation_ids=linked).rows() if linked else []
    shards = {(own["rank"], own["operation_id"], f"L1_{own['memory_layout']}"): own["shard_shape"] for own in sharded}
    for row in rows.values():
        row |= of_the_trace | {
            "attributes": attributes[row["case_id"]],
            "previous_op_code": previous.get(row["position"]),
        }
        row["recorded_call"] = calls.get((row["rank"], row["operation_id"]))
        shard = shards.get((row["rank"], row["operation_id"], row["input_0_memory"]))
        row["input_0_shard"] = shard if row["recorded_call"] in _MATMUL_CALLS else None
        row["tensors"] = {
            tensor.pop("slot"): Tensor(**tensor)
            for tensor in row["tensors"] or []
            if row["rate_fault"] != "stale shapes"
            and all(tensor["padded"] or [None])
            and all(tensor["logical"] or [None])
        }
    return [OpFacts(**{own.name: rows[key][own.name] for own in fields(OpFacts)}) for key in ids if key in rows]
