"""Kinds of op that take a large part of the device time, whether or not a rule can help."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import LARGE_SHARE_PCT, Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice import facts
from ttviz_core.perf.advice.choice import POOR_PCT
from ttviz_core.perf.advice.facts import OpFacts

# With fewer kinds, some are bound to be large, and the verdict's own sentence names them.
_FEWEST_KINDS = 4
_MOST_ADVISED = 5
_PLACES = """
    SELECT op_code, label AS what, count(*) AS ops, _steady_sum(device_time_us) AS time_us, source_file, source_line,
        first(id ORDER BY device_time_us DESC, id) AS id
    FROM this LEFT JOIN (SELECT rank, operation_id, source_file, source_line FROM operations) USING (rank, operation_id)
    WHERE list_contains($codes, op_code) AND device_time_us > 0 GROUP BY ALL ORDER BY time_us DESC, id"""


def find(study: Study) -> Iterator[Finding]:
    large = [kind for kind in study.op_codes if kind.share_pct > LARGE_SHARE_PCT]
    if len(study.op_codes) < _FEWEST_KINDS or not large:
        return
    rows = study.window.ops().then(_PLACES, codes=[kind.op_code for kind in large]).rows()
    places = [[row for row in rows if row["op_code"] == kind.op_code] for kind in large]
    slowest = facts.load(study.database, [row["id"] for own in places for row in own[:_MOST_ADVISED]])
    for kind, own in zip(large, places, strict=True):
        ops = [op for op in slowest if op.op_code == kind.op_code]
        yield Finding(
            level="note",
            kind="dominant_op",
            title=f"{kind.op_code} takes {units.percent(kind.share_pct)} of device time",
            evidence=f"That is {study.of_device_time(kind.device_time_us)}, in {units.count(kind.ops, 'op')}.",
            next_step=next_steps.quote(ops, most=1) or _without_a_tip(ops[0]),
            places=own,
            page="performance",
            page_query={"op_code": kind.op_code},
        )


def _without_a_tip(op: OpFacts) -> str:
    if max(op.flops_pct or 0, op.dram_pct or 0) >= POOR_PCT:
        return f"The slowest, ID {op.id}, is near a limit of the chip, so only less work or a smaller type can help."
    return (
        f"No rule knows how to speed this op up. See whether the slowest, ID {op.id}, can be given smaller tensors, or "
        "be done once outside the pass."
    )
