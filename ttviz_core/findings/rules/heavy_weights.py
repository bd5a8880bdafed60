"""Matmuls that read their weights about as fast as DRAM allows, so that only fewer bytes can help."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.hardware import REACHABLE_PCT
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice.arithmetic import WIDE_TYPES
from ttviz_core.perf.advice.choice import POOR_PCT

_WITH_SHARE = "FROM this JOIN (SELECT id, weight_share FROM _merged_scores WHERE waits_for_weights) USING (id)"
_SAVING = f"""device_time_us * least(1, dram_pct / {REACHABLE_PCT}) * weight_share
    * (1 - _element_bytes('BFLOAT8_B') / _element_bytes(input_1_dtype))"""


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in("Matmul"):
        return
    where = f"dram_pct >= {POOR_PCT} AND input_1_dtype IN {WIDE_TYPES}"
    if claim := study.claim(
        where, _SAVING, detail="input_1_dtype || ' weights'", ops=study.window.ops().then(_WITH_SHARE)
    ):
        top, _, next_step = next_steps.for_claim(study, claim, "Use a smaller weight type.", topic="weights")
        yield Finding(
            level="saving",
            kind="heavy_weights",
            title="Matrix multiplications wait for weights of 16 bits or more",
            evidence=(
                f"{study.cost(claim, 'matmul')}. {top.label} reaches {units.percent(top.dram_pct)} of DRAM bandwidth, "
                f"mostly for its {top.input_1_dtype} weights."
            ),
            basis="The time spent reading the weights, scaled to the size of BFLOAT8_B.",
            next_step=next_step,
            claim=claim,
            page="performance",
            page_query={"row": top.id},
        )
