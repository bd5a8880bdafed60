"""Multiplications done more exactly than their data types can show, or than most models need."""

from collections.abc import Iterator

from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice.choice import POOR_PCT

_ENOUGH = "if(input_1_dtype = 'BFLOAT4_B' AND input_0_dtype != 'BFLOAT16', 'LoFi', 'HiFi2')"
_SAVING = f"device_time_us * flops_pct / 100 * (1 - _fidelity_level({_ENOUGH}) / _fidelity_level(fidelity))"
# Slower ops are slow for other reasons too, and have a finding of their own.
_PAYS_FOR_LAST_BIT = f"""model IN ('matmul', 'conv') AND fidelity = 'HiFi4' AND fidelity_verdict = 'ok'
    AND input_0_dtype = 'BFLOAT16' AND input_1_dtype != 'FLOAT32' AND flops_pct >= greatest({POOR_PCT}, dram_pct)"""
_FAMILIES = {
    "needless_fidelity": (
        "fidelity_verdict = 'high' AND flops_pct IS NOT NULL",
        "Math is done more exactly than the data types need",
        "is enough",
    ),
    "costly_fidelity": (_PAYS_FOR_LAST_BIT, "Ops that are limited by compute use the slowest math fidelity", "may do"),
}
_OTHERWISE = "Lower math_fidelity in these ops' compute_kernel_config, and check the model's accuracy."


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in("Matmul|Conv"):
        return
    for kind, (where, title, verdict) in _FAMILIES.items():
        if claim := study.claim(where, _SAVING, detail=f"fidelity || ' where ' || {_ENOUGH} || ' {verdict}'"):
            yield Finding(
                level="saving",
                kind=kind,
                title=title,
                evidence=(
                    f"{study.cost(claim)}. Math fidelity is the number of passes over each product's bits; "
                    f"{claim.top['label']} uses {claim.top['detail']}."
                ),
                basis="The time that the matrix units spend on the extra passes.",
                next_step=next_steps.for_claim(study, claim, _OTHERWISE, topic="fidelity").next_step,
                claim=claim,
                page="performance",
                page_query={"row": claim.top["id"]},
            )
