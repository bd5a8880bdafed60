"""Ops with work for many cores that run on few."""

from collections.abc import Iterator

from ttviz_core.basics.hardware import REACHABLE_PCT
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.findings.time_study import SHORTEST_OP_US
from ttviz_core.perf.advice.configs import proposals

# Work is dealt out in tiles, and for ops that sum along a row, in whole rows of tiles.
# Older traces do not say how many cores the chip has, so only as many as some op used are counted on.
# A shared table has no shapes, but a matmul's label gives its output.
_WITH_ROOM = r"""
    WITH outputs AS (
        SELECT case_id::VARCHAR AS case_id, [t.padded FOR t IN tensors IF t.slot = 'OUTPUT_0'][1] AS dims,
            regexp_extract(if(model = 'matmul', label, ''), '(\d+) x \d+ x (\d+)$', ['m', 'n']) AS sizes,
            ceil(coalesce(dims[1]::DOUBLE * dims[2] * dims[3], try_cast(sizes['m'] AS DOUBLE)) / 32) AS tile_rows,
            ceil(coalesce(dims[4], try_cast(sizes['n'] AS DOUBLE)) / 32) AS tile_columns
        FROM _perf_cases
    )
    SELECT this.*, least(available_cores, known_cores) AS grid_cores, least(grid_cores, CASE
        WHEN regexp_matches(this.op_code, 'Norm|Softmax|Reduce|ArgMax|TopK') THEN tile_rows
        ELSE tile_rows * tile_columns
    END) AS usable_cores
    FROM this CROSS JOIN (SELECT coalesce(max(available_cores), max(cores))::BIGINT AS known_cores FROM _perf_rows)
    JOIN outputs USING (case_id) WHERE tile_rows * tile_columns IS NOT NULL AND available_cores IS NOT NULL"""
_SHARE_LEFT = f"greatest(sqrt(cores / usable_cores), coalesce(dram_pct, 0) / {REACHABLE_PCT})"
_OTHERWISE = "Pass core_grid=device.core_grid where the call takes it, or shard its input over more cores."


def find(study: Study) -> Iterator[Finding]:
    if not study.op_codes:
        return
    if claim := study.claim(
        "cores > 0 AND cores <= usable_cores / 2 AND category != 'CCL' AND NOT is_dram_sharded",
        f"device_time_us - greatest(device_time_us * {_SHARE_LEFT}, {SHORTEST_OP_US})",
        detail="cores || ' of ' || grid_cores || ' cores'",
        ops=study.window.ops().then(_WITH_ROOM),
    ):
        advised = next_steps.for_claim(study, claim, _OTHERWISE, topic="cores")
        yield Finding(
            level="saving",
            kind="few_cores",
            title="Some ops leave most of the cores idle",
            evidence=(
                f"{study.cost(claim)} on at most half of the cores that the data could be spread over. "
                f"The most to gain is in {claim.top['label']}, on {claim.top['detail']}."
            ),
            basis="Four times the cores is taken to halve an op's time, as far as DRAM bandwidth allows.",
            next_step=advised.next_step,
            configs=proposals.propose(advised.op),
            claim=claim,
            page="performance",
            page_query={"row": claim.top["id"]},
        )
