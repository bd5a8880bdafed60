"""Time that the chips spend exchanging data."""

from collections.abc import Iterator

from ttviz_core.basics.hardware import REACHABLE_PCT
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.rules.ring_attention import ACROSS_CHIPS
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice import collectives, facts

_MUCH_TALK_SHARE = 0.1
_MOST_SCORED = 50
# Semaphores make every collective a case of its own, so they are grouped by their tensors.
_KINDS = """
    SELECT label AS what, count(*) AS ops, _steady_sum(device_time_us) AS time_us,
        first(id ORDER BY device_time_us DESC, id) AS id, list(id) AS ids
    FROM this JOIN (SELECT case_id::VARCHAR AS case_id, tensors FROM _perf_cases) USING (case_id)
    WHERE category = 'CCL' AND device_time_us > 0 GROUP BY label, tensors ORDER BY time_us DESC, id"""
_RATED = """
    FROM this LEFT JOIN (
        SELECT unnest($link_ids::BIGINT[]) AS id, unnest($link_rates::VARCHAR[]) AS link_rate,
            unnest($link_shares::DOUBLE[]) AS sending_share
    ) USING (id)"""
_SAVING = """greatest(
    device_time_us - fastest_us, if(input_0_dtype IN ('BFLOAT16', 'FLOAT32'), device_time_us * sending_share / 2, 0))"""


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in("All[A-Z]|Reduce[ST]|Combine|Dispatch|Broadcast|Send|Recv|Point|Async|Neighbor"):
        return
    kinds = study.window.ops().then(_KINDS).rows()
    time_us = sum(kind["time_us"] for kind in kinds)
    if time_us <= _MUCH_TALK_SHARE * (study.split.device_us or 0):
        return
    ops = facts.load(study.database, [kind["id"] for kind in kinds[:_MOST_SCORED]])
    rates = [collectives.link_rate(op) for op in ops]
    rated = [(op_id, rate) for kind, rate in zip(kinds, rates, strict=False) if rate for op_id in kind["ids"]]
    scored = (
        study.window.ops()
        .then(ACROSS_CHIPS)
        .then(
            _RATED,
            link_ids=[op_id for op_id, _ in rated],
            link_rates=[str(rate) for _, rate in rated],
            link_shares=[
                min(1, rate.pct / REACHABLE_PCT) if rate.pct >= collectives.BUSY_PCT else 0 for _, rate in rated
            ],
        )
    )
    claim = study.claim("category = 'CCL'", _SAVING, detail="link_rate", ops=scored)
    rate = f"which reaches {rates[0]}" if rates[0] else "whose rate the trace does not give"
    basis = "The larger of each one's wait beyond its fastest chip, and half the time in which its links are busy."
    yield Finding(
        level="saving" if claim else "note",
        kind="collectives",
        title="The chips spend much time exchanging data (collectives)",
        evidence=f"Collectives take {study.of_device_time(time_us)}, most of all {kinds[0]['what']}, {rate}.",
        basis=basis if claim else None,
        next_step=next_steps.quote(ops[:3]) or "Split the model so that fewer tensors cross chips. This is a guess.",
        claim=claim,
        stands_alone=True,
        places=[
            {name: kind[name] for name in ("what", "ops", "time_us", "id")} | {"detail": str(own) if own else None}
            for kind, own in zip(kinds, rates, strict=False)
        ],
        page="performance",
        page_query={"category": "CCL"},
    )
