"""One kind of op that takes a large part of the device time."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf import performance

_MOST_PCT = 40
# With fewer kinds of op this is a test of one op, which has nothing to dominate.
_FEWEST_KINDS = 4


def find(study: Study) -> Iterator[Finding]:
    kinds = performance.by_op_code(study.window) if study.has("ops") else []
    if len(kinds) < _FEWEST_KINDS or (top := kinds[0]).share_pct < _MOST_PCT:
        return
    places = study.window.ops().then(
        """SELECT label AS what, count(*) AS ops, sum(device_time_us) AS time_us, source_file, source_line,
            arg_max(id, device_time_us) AS id
        FROM this LEFT JOIN (SELECT rank, operation_id, source_file, source_line
            FROM operations) USING (rank, operation_id)
        WHERE op_code = $code AND device_time_us > 0 GROUP BY ALL ORDER BY time_us DESC, id""",
        code=top.op_code,
    )
    yield Finding(
        level="note",
        kind="dominant_op",
        title=f"{top.op_code} takes {units.percent(top.share_pct)} of device time",
        evidence=f"That is {study.of_device_time(top.device_time_us)}, in {units.count(top.ops, 'op')}.",
        next_step=(
            "Tune this op first: making all the others twice as fast would save only "
            f"{units.percent((100 - top.share_pct) / 2)} of device time."
        ),
        places=places.rows(),
        page="performance",
        page_query={"op_code": top.op_code},
    )
