"""What rules about patterns of ops are given: the pass in order, and who reads what."""

import functools
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ttviz_core.findings.model import Claim
from ttviz_core.findings.time_study import TimeStudy
from ttviz_core.perf.advice.facts import Tensor

Operation = tuple[int, int]  # rank and operation id

_STEPS = """
    SELECT id, op_code, label, category, model, coalesce(device_time_us, 0) AS time_us, case_id::VARCHAR AS case_id,
        input_0_dtype, input_1_dtype, coalesce(rate_fault = 'stale shapes', false) AS is_stale
    FROM this WHERE kind = 'device' ORDER BY position"""
_TENSORS = """
    SELECT case_id::VARCHAR AS case_id, unnest(t)
    FROM (SELECT case_id, unnest(tensors) AS t FROM _perf_cases SEMI JOIN this USING (case_id))
    WHERE t.slot IN ('INPUT_0', 'INPUT_1', 'OUTPUT_0') AND _elements(t.padded) * _elements(t.logical) IS NOT NULL"""
_ATTRIBUTES = "SELECT case_id::VARCHAR AS case_id, name, text FROM _attribute_pairs WHERE list_contains($names, name)"
_CALLS = """
    WITH reads AS (
        SELECT rank, operation_id, list(coalesce(view_of, tensor_id) ORDER BY slot) AS inputs
        FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE role = 'input' GROUP BY ALL
    ),
    results AS (
        SELECT rank, operation_id, min(tensor_id) AS output,
            list(DISTINCT reader) FILTER (NOT _is_deallocate(name)) AS readers
        FROM (
            SELECT rank, operation_id, tensor_id, unnest(consumer_ids) AS reader
            FROM operation_tensors JOIN tensors USING (rank, tensor_id) WHERE role = 'output'
        ) JOIN (SELECT rank, operation_id AS reader, name FROM _calls) USING (rank, reader) GROUP BY ALL
    )
    SELECT id, rank, operation_id, inputs, output, readers
    FROM this JOIN reads USING (rank, operation_id) LEFT JOIN results USING (rank, operation_id)"""


class Product(NamedTuple):
    """The padded sizes of a matmul."""

    batch: int
    m: int
    k: int
    n: int


class Step(NamedTuple):
    """An op of the pass. A shared table has no tensors, so they are None there."""

    id: int
    op_code: str
    label: str
    category: str | None
    model: str | None
    time_us: float
    case_id: str
    input_0_dtype: str | None
    input_1_dtype: str | None
    first: Tensor | None
    second: Tensor | None
    result: Tensor | None

    def named(self, pattern: str) -> bool:
        return re.search(pattern, self.op_code) is not None

    @property
    def product(self) -> Product | None:
        found = self.model == "matmul" and re.search(r"(?:(\d+)\}? x )?(\d+) x (\d+) x (\d+)$", self.label)
        return Product(*map(int, found.groups("1"))) if found else None


class Call(NamedTuple):
    """The operation of the memory report behind an op, with its tensors and the operations that read its output."""

    operation: Operation
    inputs: list[int]
    output: int | None
    readers: list[int]


class PatternStudy(TimeStudy):
    def runs(self, pattern: str) -> bool:
        """Whether the pass has an op whose code matches. Asking costs no query."""
        return any(re.search(pattern, kind.op_code) for kind in self.op_codes)

    @functools.cached_property
    def steps(self) -> list[Step]:
        tensors: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for row in self.window.scores().then(_TENSORS).rows():
            case_id, slot = row.pop("case_id"), row.pop("slot")
            tensors[case_id][slot] = Tensor(**row)
        steps = []
        for row in self.window.scores().then(_STEPS).rows():
            own = {} if row.pop("is_stale") else tensors[row["case_id"]]
            steps.append(Step(**row, first=own.get("INPUT_0"), second=own.get("INPUT_1"), result=own.get("OUTPUT_0")))
        return steps

    @functools.cached_property
    def calls(self) -> dict[int, Call]:
        """By the op's id, for the ops that are linked to a memory report."""
        rows = self.window.ops().then(_CALLS).rows() if self.database.has("db") else []
        return {
            row["id"]: Call((row["rank"], row["operation_id"]), row["inputs"], row["output"], row["readers"] or [])
            for row in rows
        }

    def attributes(self, *names: str) -> dict[str, dict[str, str]]:
        """The whole text of these attributes, by `case_id` and name."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for row in self.database.query(_ATTRIBUTES, names=list(names)).rows():
            found[row["case_id"]][row["name"]] = row["text"]
        return found

    def claim_each(self, kind: str, savings_us: Mapping[int, float]) -> Claim | None:
        """A claim from the saving of each op, by id. `kind` keeps its parameters apart from other claims'."""
        if not savings_us:
            return None
        ops = self.window.ops().then(
            f"""FROM this JOIN (
                SELECT unnest(${kind}_ids::VARCHAR::BIGINT[]) AS id, unnest(${kind}_us::VARCHAR::DOUBLE[]) AS own_us
            ) USING (id)""",
            # A long list is bound far quicker as text.
            **{f"{kind}_ids": str(list(savings_us)), f"{kind}_us": str(list(savings_us.values()))},
        )
        return self.claim("true", "own_us", ops=ops)
