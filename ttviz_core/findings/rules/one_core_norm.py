"""A norm of one row of tiles, as in decoding, which gets one core unless it is sharded by width."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.findings.time_study import SHORTEST_OP_US
from ttviz_core.perf.advice.spreading import ROW_NORMS


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in(ROW_NORMS):
        return
    if claim := study.claim(
        f"regexp_matches(op_code, '{ROW_NORMS}') AND cores = 1",
        f"device_time_us - greatest(device_time_us / 4, {SHORTEST_OP_US})",
    ):
        top, _, next_step = next_steps.for_claim(study, claim, "Shard their inputs over more cores, in L1.")
        share = units.percent(100 * claim.time_us / (study.split.device_us or claim.time_us))
        yield Finding(
            level="saving",
            kind="one_core_norm",
            title="Norms run on one core",
            evidence=f"{share} of the time is {top.op_code} on one core: {study.cost(claim, 'norm')}.",
            basis="Each cut to a quarter, as sharding by width has done in other models. Resharding takes some back.",
            next_step=next_step,
            claim=claim,
            page="performance",
            page_query={"row": top.id},
        )
