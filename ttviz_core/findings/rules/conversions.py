"""Ops that compute nothing: they change a tensor's layout or its spread over the cores."""

from collections.abc import Iterator

from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice import movement

_FAMILIES = {
    "layout_conversions": (
        movement.LAYOUT_CONVERSIONS,
        "Tensors are converted between tiles and rows (tilize and untilize)",
        "tilize",
    ),
    "sharding_conversions": (
        movement.SHARDING_CONVERSIONS,
        "Tensors are redistributed over the cores between ops (sharding conversions)",
        "shard",
    ),
}
_ON_CORES = "'on ' || cores || if(cores = 1, ' core', ' cores')"
_OTHERWISE = "Give each op the memory_config that the next op needs, so that its output is already in place."


def find(study: Study) -> Iterator[Finding]:
    for kind, (op_codes, title, search) in _FAMILIES.items():
        if not study.spends_time_in(op_codes):
            continue
        where = f"regexp_matches(op_code, '{op_codes}') AND NOT contains(op_code, 'Halo')"
        if claim := study.claim(where, "device_time_us", detail=_ON_CORES):
            yield Finding(
                level="saving",
                kind=kind,
                title=title,
                evidence=f"{study.cost(claim, 'conversion')}. They move data and compute nothing.",
                basis="All of their time, as if none were needed. A few usually are, at the model's input and output.",
                next_step=next_steps.for_claim(study, claim, _OTHERWISE).next_step,
                claim=claim,
                page="performance",
                page_query={"q": search},
            )
