"""Ops that only rearrange or copy a tensor, and do so far below DRAM's bandwidth."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.hardware import REACHABLE_PCT
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.findings.time_study import SHORTEST_OP_US
from ttviz_core.perf.advice import movement
from ttviz_core.perf.advice.choice import POOR_PCT

_FAMILIES = {
    "slow_transposes": (movement.TRANSPOSES, "Transposes and permutes move data slowly"),
    "slow_reshapes": (movement.RESHAPES, "Reshapes copy their tensors, and do so slowly"),
    "slow_copies": (movement.COPIES, "Slices, concats and other copies move data slowly"),
}
# A table that was shared has no shapes, and so no rates. Its ops count when they are too long to be mostly start-up.
_IS_SLOW = f"""coalesce(dram_pct < {POOR_PCT},
    rate_fault IS NULL AND contains(input_0_memory, 'DRAM') AND device_time_us > {10 * SHORTEST_OP_US})"""
_SAVING = f"device_time_us - greatest(device_time_us * coalesce(dram_pct / {REACHABLE_PCT}, 0.5), {SHORTEST_OP_US})"
_OTHERWISE = "Have the op before each write the shape that the op after it needs."


def find(study: Study) -> Iterator[Finding]:
    for kind, (op_codes, title) in _FAMILIES.items():
        if not study.spends_time_in(op_codes):
            continue
        where = f"regexp_matches(op_code, '{op_codes}') AND {_IS_SLOW}"
        if not (claim := study.claim(where, _SAVING, detail="printf('%.0f %% of DRAM bandwidth', dram_pct)")):
            continue
        top, count, next_step = next_steps.for_claim(study, claim, _OTHERWISE)
        is_rated = top.dram_pct is not None
        time = units.duration(top.device_time_us)
        runs = f"runs {count:,} times, for up to {time} each" if count > 1 else f"takes {time}"
        rate = f"at {units.percent(top.dram_pct)} of DRAM bandwidth" if is_rated else "at a rate that is not recorded"
        yield Finding(
            level="saving",
            kind=kind,
            title=title if is_rated else f"Much time goes into moving data, as in {top.op_code}",
            evidence=f"{study.cost(claim)}, with nothing computed. {top.label} {runs}, {rate}.",
            basis=f"Each brought to {REACHABLE_PCT} % of DRAM bandwidth, or halved where its rate is unknown.",
            next_step=next_step,
            claim=claim,
            page="performance",
            page_query={"row": top.id},
        )
