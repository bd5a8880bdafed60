"""A conversion that the very next op undoes."""

from collections.abc import Iterator

from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice import calls

_CONVERSION = "^(Tilize|Untilize|Reshard|InterleavedToSharded|ShardedToInterleaved|Typecast)"
_PAIRED = f"""
    WITH ends AS (
        SELECT this.*, regexp_matches(this.op_code, '{_CONVERSION}') AS converts,
            [[t.logical::VARCHAR, t.layout, t.dtype, t.memory] FOR t IN tensors IF t.slot = 'INPUT_0'][1] AS taken,
            [[t.logical::VARCHAR, t.layout, t.dtype, t.memory] FOR t IN tensors IF t.slot = 'OUTPUT_0'][1] AS given
        FROM this JOIN (SELECT case_id::VARCHAR AS case_id, tensors FROM _perf_cases) USING (case_id)
    ),
    undoing AS (
        SELECT *, converts AND lag(converts) OVER run AND taken != given
            AND lag(given) OVER run = taken AND lag(taken) OVER run = given AS undoes
        FROM ends WINDOW run AS (ORDER BY position)
    )
    SELECT *, lead(undoes) OVER (ORDER BY position) AS is_undone FROM undoing"""


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in(_CONVERSION):
        return
    detail = "if(undoes, 'undoes the op before it', 'undone by the next op')"
    if claim := study.claim(
        "undoes OR is_undone", "device_time_us", detail=detail, ops=study.window.ops().then(_PAIRED)
    ):
        yield Finding(
            level="saving",
            kind="round_trips",
            title="Some conversions are undone by the very next op",
            evidence=(
                f"{study.cost(claim, 'conversion')}, in pairs that end with the shape, layout, data type and kind of "
                "memory they began with. A trace does not name tensors, so the pairs are inferred from their order."
            ),
            basis="All of the pairs' time.",
            next_step=(
                f"Remove both calls of each pair, starting with {calls.by_op_code(claim.top['op_code'])} at ID "
                f"{claim.top['id']}. If only the core grid changes, one ttnn.reshard does it. "
                "This is a guess from the order of the ops."
            ),
            claim=claim,
            stands_alone=True,
            page="performance",
            page_query={"order": "Execution order", "row": claim.top["id"]},
        )
