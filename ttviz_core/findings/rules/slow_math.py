"""Matmuls, convolutions and attention that come near neither the compute limit nor the DRAM limit."""

from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.basics.hardware import REACHABLE_PCT
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.rules import ring_attention
from ttviz_core.findings.study import Study
from ttviz_core.findings.time_study import SHORTEST_OP_US
from ttviz_core.perf.advice.choice import POOR_PCT
from ttviz_core.perf.advice.facts import OpFacts


class _Family(NamedTuple):
    op_codes: str
    noun: str
    title: str
    search: str


_FAMILIES = {
    "matmul": _Family("Matmul", "matmul", "Matrix multiplications run well below the chip's limits", "matmul"),
    "conv": _Family("Conv", "convolution", "Convolutions run well below the chip's limits", "conv"),
    "attention": _Family("(?i)SDPA|Attention", "attention op", "Attention runs well below the chip's limits", ""),
}
_NEARER_LIMIT = "greatest(flops_pct, coalesce(dram_pct, 0))"
_HAS_SMALL_BLOCK = "list_contains(advice_codes, 'A-BLOCK-SMALL')"
_SAVING = f"""CASE WHEN flops_pct IS NULL THEN device_time_us / 3
    ELSE device_time_us - greatest(device_time_us * {_NEARER_LIMIT} / {REACHABLE_PCT}, {SHORTEST_OP_US}) END"""
_DETAIL = """coalesce(
    printf('%.0f %% of the compute limit', flops_pct) || coalesce(printf(', %.0f %% of DRAM bandwidth', dram_pct), ''),
    'in0_block_w=1')"""
_NO_SETTING = "The trace shows no setting that is plainly wrong. More rows in each call may help."


def find(study: Study) -> Iterator[Finding]:
    for model, family in _FAMILIES.items():
        if not study.spends_time_in(family.op_codes):
            continue
        where = f"model = '{model}' AND if(flops_pct IS NULL, {_HAS_SMALL_BLOCK}, {_NEARER_LIMIT} < {POOR_PCT})"
        if model == "attention" and study.spends_time_in(ring_attention.OP_CODES):
            where += f" AND NOT ({ring_attention.IS_UNBALANCED})"
        if not (claim := study.claim(where, _SAVING, detail=_DETAIL)):
            continue
        top, _, next_step = next_steps.for_claim(study, claim, _NO_SETTING)
        basis = (
            f"Each brought to {REACHABLE_PCT} % of its nearer limit. Small or narrow shapes will fall short of that."
        )
        is_rated = top.flops_pct is not None
        yield Finding(
            level="saving",
            kind=f"slow_{model}",
            title=family.title if is_rated else "Matrix multiplications work on one tile at a time (in0_block_w=1)",
            evidence=f"{study.cost(claim, f'slow {family.noun}' if is_rated else family.noun)}. {_rates(top)}",
            basis=basis if is_rated else f"A third of the time of those without a rate. Others: {basis.lower()}",
            next_step=next_step,
            claim=claim,
            configs=next_steps.configs(study, claim) if model == "matmul" else None,
            page="performance",
            page_query={"q": family.search} if family.search else {"row": top.id},
        )


def _rates(op: OpFacts) -> str:
    if op.flops_pct is None:
        return f"The rate of {op.label} is unknown without --active-experts, but its in0_block_w=1 can be raised."
    estimated = "an estimated " if op.model == "attention" else ""
    dram = "" if op.dram_pct is None else f" and {units.percent(op.dram_pct)} of DRAM bandwidth"
    return (
        f"The most to gain is in {op.label}, which reaches {estimated}{units.percent(op.flops_pct)} of its cores' "
        f"compute rate{dram}."
    )
