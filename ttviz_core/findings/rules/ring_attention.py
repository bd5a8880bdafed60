"""Causal attention over a ring of chips, where those with the later tokens have more to attend to."""

from collections.abc import Iterator
from statistics import fmean

from ttviz_core.basics import units
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study

OP_CODES = "^Ring"
_CASES_WITH = "SELECT case_id::VARCHAR FROM _case_attributes WHERE lower(value) IN ('true', '1') AND key ="
IS_UNBALANCED = f"""regexp_matches(op_code, '{OP_CODES}') AND devices > 1
    AND case_id IN ({_CASES_WITH} 'is_causal') AND case_id NOT IN ({_CASES_WITH} 'is_balanced')"""
ACROSS_CHIPS = """
    SELECT * FROM this JOIN (
        SELECT launch_position, avg(device_time_us) AS mean_us, min(device_time_us) AS fastest_us
        FROM _unmerged_scores GROUP BY launch_position
    ) USING (launch_position)"""
_CHIPS = """
    SELECT device_id, device_time_us FROM _unmerged_scores
    WHERE launch_position = (SELECT launch_position FROM _merged_scores WHERE id = $id) AND device_time_us > 0
    ORDER BY device_id"""


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in(OP_CODES):
        return
    ops = study.window.ops().then(ACROSS_CHIPS)
    if not (claim := study.claim(IS_UNBALANCED, "device_time_us - mean_us", ops=ops)):
        return
    top, _, next_step = next_steps.for_claim(study, claim, "Pass is_balanced=True.")
    times = {row["device_id"]: row["device_time_us"] for row in study.database.query(_CHIPS, id=top.id).rows()}
    mean_us = fmean(times.values())
    slow = [chip for chip in times if times[chip] > mean_us] or list(times)
    slow_us = fmean(times[chip] for chip in slow)
    others_us = fmean([times[chip] for chip in times if chip not in slow] or [slow_us])
    yield Finding(
        level="saving",
        kind="unbalanced_attention",
        title="Causal ring attention gives the later chips more work",
        evidence=(
            f"In {top.label}, {_take(slow)} {units.duration(slow_us)} against {units.duration(others_us)} on the "
            "others. The op has is_causal without is_balanced."
        ),
        basis="Each op brought from its slowest chip's time to the mean of its chips.",
        next_step=next_step,
        claim=claim,
        page="performance",
        page_query={"tab": "Chips"},
    )


def _take(chips: list[int]) -> str:
    if len(chips) == 1:
        return f"chip {chips[0]} takes"
    is_range = len(chips) > 2 and None not in chips and chips[-1] - chips[0] == len(chips) - 1
    return f"chips {f'{chips[0]} to {chips[-1]}' if is_range else units.listing(chips)} take"
