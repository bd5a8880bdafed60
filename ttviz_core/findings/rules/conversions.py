"""Ops that compute nothing: they change a tensor's layout or its spread over the cores."""

from collections.abc import Iterator

from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study

_LAYOUT = "regexp_matches(op_code, '^(Tilize|Untilize)') AND NOT contains(op_code, 'Halo')"
_SHARDING = "regexp_matches(op_code, '^(Reshard|InterleavedToSharded|ShardedToInterleaved)')"
_ALL_OF_IT = "All of their time, as if none were needed. A few usually are, at the model's input and output."


def find(study: Study) -> Iterator[Finding]:
    if claim := study.claim(_LAYOUT, "device_time_us", detail="'on ' || cores || if(cores = 1, ' core', ' cores')"):
        next_step = "Keep tensors in TILE layout from op to op, and tilize weights once when they are loaded."
        if claim.top["cores"] == 1:
            next_step += " The slowest runs on one core: pass use_multicore=True to those that must stay."
        yield Finding(
            level="saving",
            kind="layout_conversions",
            title="Tensors are converted between tiles and rows (tilize and untilize)",
            evidence=f"{study.cost(claim, 'conversion')}. They move data and compute nothing.",
            basis=_ALL_OF_IT,
            next_step=next_step,
            claim=claim,
            page="performance",
            page_query={"q": "tilize"},
        )
    if claim := study.claim(_SHARDING, "device_time_us"):
        yield Finding(
            level="saving",
            kind="sharding_conversions",
            title="Tensors are redistributed over the cores between ops (sharding conversions)",
            evidence=f"{study.cost(claim, 'conversion')}. They move data and compute nothing.",
            basis=_ALL_OF_IT,
            next_step="Give each op the memory_config that the next op needs, so that its output is already in place.",
            claim=claim,
            page="performance",
            page_query={"q": "shard"},
        )
