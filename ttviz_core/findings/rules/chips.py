"""Several chips: work that is shared unevenly, and time spent exchanging data."""

from collections.abc import Iterator

from ttviz_core.engine.database import Query
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf import performance
from ttviz_core.perf.answers.time import ChipTimes

_MUCH_TALK_SHARE = 0.1
_ACROSS_CHIPS = """
    SELECT * FROM this JOIN (
        SELECT launch_position, avg(device_time_us) AS mean_us, min(device_time_us) AS fastest_us
        FROM _unmerged_scores GROUP BY launch_position
    ) USING (launch_position)"""


def find(study: Study) -> Iterator[Finding]:
    if not study.has("ops"):
        return
    ops = study.window.ops().then(_ACROSS_CHIPS)
    chips = performance.chip_times(study.window)
    yield from _imbalance(study, ops, chips)
    yield from _collectives(study, ops)


def _imbalance(study: Study, ops: Query, chips: ChipTimes) -> Iterator[Finding]:
    if not (imbalance := chips.imbalance()):
        return
    detail = "'slowest on device ' || device_id"
    if claim := study.claim("category != 'CCL' AND devices > 1", "device_time_us - mean_us", detail=detail, ops=ops):
        yield Finding(
            level="saving",
            kind="chip_imbalance",
            title="Some chips take longer than others over the same ops",
            evidence=f"An op is only done when its slowest chip is. {imbalance}",
            basis="Each op brought from its slowest chip's time to the mean of its chips.",
            next_step="Split the tensors evenly over the mesh, and look for inputs that give one chip more work.",
            claim=claim,
            page="performance",
            page_query={"tab": "Chips"},
        )


def _collectives(study: Study, ops: Query) -> Iterator[Finding]:
    places = ops.then(
        """SELECT label AS what, count(*) AS ops, sum(device_time_us) AS time_us, arg_max(id, device_time_us) AS id
        FROM this WHERE category = 'CCL' AND device_time_us > 0 GROUP BY label ORDER BY time_us DESC, id"""
    ).rows()
    time_us = sum(row["time_us"] for row in places)
    if not study.split.device_us or time_us <= _MUCH_TALK_SHARE * study.split.device_us:
        return
    claim = study.claim("category = 'CCL'", "device_time_us - fastest_us", ops=ops)
    yield Finding(
        level="saving" if claim else "note",
        kind="collectives",
        title="The chips spend much time exchanging data (collectives)",
        evidence=f"Collectives take {study.of_device_time(time_us)}, most of all {places[0]['what']}.",
        basis="Each brought to its fastest chip's time; the others spend the difference waiting." if claim else None,
        next_step=(
            "Send a smaller data type, use more links (num_links), or fuse a collective with the matmul beside it."
        ),
        claim=claim,
        stands_alone=True,
        places=places,
        page="performance",
        page_query={"category": "CCL"},
    )
