"""Time spent on the zeros that fill tensors up to whole tiles."""

from collections.abc import Iterator

from ttviz_core.basics import padding
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in("Matmul|Conv"):
        return
    if claim := study.claim(
        f"useful_flops_pct < {1 - padding.WASTEFUL_SHARE} * flops_pct",
        "device_time_us * (flops_pct - useful_flops_pct) / 100",
        detail="printf('%.0f %% of its arithmetic is on padding', 100 - 100 * useful_flops_pct / flops_pct)",
    ):
        yield Finding(
            level="saving",
            kind="padding_time",
            title="The chip multiplies padding",
            evidence=f"{study.cost(claim)}. In {claim.top['label']}, {claim.top['detail']}.",
            basis="The time that the matrix units spend on padding.",
            next_step=next_steps.for_claim(study, claim, padding.REMEDY, topic="padding").next_step,
            claim=claim,
            page="performance",
            page_query={"row": claim.top["id"]},
        )
