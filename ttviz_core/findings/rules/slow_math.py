"""Matmuls, convolutions and attention that come near neither the compute limit nor the DRAM limit."""

from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.basics.hardware import REACHABLE_PCT
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.findings.time_study import SHORTEST_OP_US


class _Family(NamedTuple):
    noun: str
    title: str
    search: str
    next_step: str


_FAMILIES = {
    "matmul": _Family(
        "matmul",
        "Matrix multiplications run well below the chip's limits",
        "matmul",
        "Keep input 0 in L1, and tune the program config's block sizes. Each op's own advice is listed with it.",
    ),
    "conv": _Family(
        "convolution",
        "Convolutions run well below the chip's limits",
        "conv",
        "In Conv2dConfig, try a larger act_block_h_override, double buffering, and another shard_layout.",
    ),
    "attention": _Family(
        "attention op",
        "Attention runs well below the chip's limits",
        "",
        "Try larger q_chunk_size and k_chunk_size in its SDPAProgramConfig. Its FLOP count is an estimate.",
    ),
}
_NEARER_LIMIT = "greatest(flops_pct, coalesce(dram_pct, 0))"
# Between this and the reachable share, tuning seldom repays the work.
_POOR_PCT = 50


def find(study: Study) -> Iterator[Finding]:
    for model, family in _FAMILIES.items():
        claim = study.claim(
            f"model = '{model}' AND flops_pct IS NOT NULL AND {_NEARER_LIMIT} < {_POOR_PCT}",
            f"device_time_us - greatest(device_time_us * {_NEARER_LIMIT} / {REACHABLE_PCT}, {SHORTEST_OP_US})",
            detail="coalesce(advice, printf('%.0f %% of the compute limit', flops_pct))",
        )
        if claim:
            top = claim.top
            yield Finding(
                level="saving",
                kind=f"slow_{model}",
                title=family.title,
                evidence=(
                    f"{study.cost(claim, f'slow {family.noun}')}. The most to gain is in {top['label']}, which reaches "
                    f"{units.percent(top['flops_pct'])} of its cores' compute rate and "
                    f"{units.percent(top['dram_pct'] or 0)} of DRAM bandwidth."
                ),
                basis=(
                    f"Each brought to {REACHABLE_PCT} % of its nearer limit. "
                    "Small or narrow shapes will fall short of that."
                ),
                next_step=family.next_step,
                claim=claim,
                page="performance",
                page_query={"q": family.search} if family.search else {"row": top["id"]},
            )
