"""Small tensors that go out to DRAM and come straight back."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.model import WORTHWHILE_SHARE, Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice import calls, facts

# Spread over the cores, a tensor this small takes no room to speak of.
_SMALL_BYTES = 1 << 20
_TRIP_US = 2
_ENDS = f"""
    WITH ends AS (
        SELECT case_id::VARCHAR AS case_id,
            [hash(t.padded, t.dtype) FOR t IN tensors IF starts_with(t.slot, 'INPUT')
                AND contains(t.memory, 'DRAM')] AS read,
            [hash(t.padded, t.dtype) FOR t IN tensors IF t.slot = 'OUTPUT_0' AND contains(t.memory, 'DRAM')
                AND _elements(t.padded) * _value_bytes(t.dtype) <= {_SMALL_BYTES}][1] AS written
        FROM _perf_cases
    )
    SELECT *, list_contains(lead(read) OVER (ORDER BY position), written) AS comes_back
    FROM this JOIN ends USING (case_id)"""


def find(study: Study) -> Iterator[Finding]:
    # Among long ops, a few µs each cannot add up to a finding.
    if not study.op_codes or _TRIP_US * study.split.device_ops < WORTHWHILE_SHARE * (study.split.device_us or 0):
        return
    if claim := study.claim(
        "comes_back AND category != 'CCL' AND rate_fault IS NULL AND NOT contains(op_code, 'Cache')",
        f"least({_TRIP_US}, device_time_us / 4)",
        ops=study.window.ops().then(_ENDS),
    ):
        (top,) = facts.load(study.database, [claim.top["id"]])
        yield Finding(
            level="saving",
            kind="dram_trips",
            title="Small tensors go out to DRAM and come straight back",
            evidence=(
                f"In {units.count(claim.ops, 'place')}, an op writes at most {units.size(_SMALL_BYTES)} to DRAM, "
                "and the next reads a tensor of that shape and type from there."
            ),
            basis=f"{_TRIP_US} µs for each, and at most a quarter of the op.",
            next_step=(
                f"Pass memory_config=ttnn.L1_MEMORY_CONFIG to these ops, such as {calls.of(top)} at ID {top.id} "
                "(a measured pattern: that has saved 23 µs a layer in a language model's decode)."
            ),
            claim=claim,
            page="performance",
            page_query={"order": "Execution order", "row": top.id},
        )
