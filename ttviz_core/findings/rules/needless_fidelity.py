"""Multiplications done more exactly than their data types can show."""

from collections.abc import Iterator

from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study

_ENOUGH = "if(input_1_dtype = 'BFLOAT4_B' AND input_0_dtype != 'BFLOAT16', 'LoFi', 'HiFi2')"


def find(study: Study) -> Iterator[Finding]:
    if claim := study.claim(
        "fidelity_verdict = 'high' AND flops_pct IS NOT NULL",
        f"device_time_us * flops_pct / 100 * (1 - _fidelity_level({_ENOUGH}) / _fidelity_level(fidelity))",
        detail=f"fidelity || ' where ' || {_ENOUGH} || ' is enough'",
    ):
        yield Finding(
            level="saving",
            kind="needless_fidelity",
            title="Math is done more exactly than the data types need",
            evidence=(
                f"{study.cost(claim)}. Math fidelity is the number of passes over each product's bits; "
                f"{claim.top['label']} uses {claim.top['detail']}."
            ),
            basis="The time that the matrix units spend on the extra passes.",
            next_step="Lower math_fidelity in these ops' compute_kernel_config, and check the model's accuracy.",
            claim=claim,
            page="performance",
            page_query={"row": claim.top["id"]},
        )
