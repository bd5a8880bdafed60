"""A batch of single rows, each padded to a whole tile, times one matrix of weights."""

import math
from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.hardware import TILE
from ttviz_core.findings.model import Finding
from ttviz_core.findings.pattern_study import Step
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.ops import Tip

# Folding costs a reshape on each side, so it must at least halve the work.
_LARGEST_SHARE_LEFT = 0.5


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in("^(Minimal)?Matmul"):
        return
    found = {step.id: step for step in study.steps if _share_left(step) <= _LARGEST_SHARE_LEFT}
    savings_us = {op_id: step.time_us * (1 - _share_left(step)) for op_id, step in found.items()}
    if not (claim := study.claim_each("batch_outside_tile", savings_us)):
        return
    step = found[claim.top["id"]]
    shape = step.first.logical if step.first else []
    batch, rows, width = shape[0] * shape[1], shape[2], shape[3]
    action = (
        f"Fold the batch into rows: before the matmul at ID {step.id}, call ttnn.reshape(x, (1, 1, {batch * rows}, "
        f"{width})), and keep that shape for as long as you can. A program_config then needs "
        f"per_core_M={math.ceil(batch * rows / TILE)} at most"
    )
    yield Finding(
        level="saving",
        kind="batch_outside_tile",
        title="The batch lies outside the tiles, so matmuls work mostly on padding",
        evidence=(
            f"{study.cost(claim, 'matmul')}. At ID {step.id}, each of {batch} inputs has {units.count(rows, 'row')}, "
            f"padded to {TILE}, and all share one matrix of weights. With the batch in the rows, "
            f"{units.duration(step.time_us)} would be about {units.duration(step.time_us * _share_left(step))}."
        ),
        basis="The time, scaled to the rows of tiles that are left. The reshapes take some of that back.",
        next_step=Tip("padding", action, "two traces of such a matmul took 1,644 µs and 54 µs").text,
        claim=claim,
        page="performance",
        page_query={"row": step.id},
    )


def _share_left(step: Step) -> float:
    """The share of the rows of tiles that folding leaves."""
    first, weights = step.first, step.second
    if step.model != "matmul" or step.named("Sparse") or not (first and weights) or not weights.is_one_matrix:
        return 1
    batch, rows = first.logical[0] * first.logical[1], first.logical[2]
    product = step.product
    if rows >= TILE or first.padded[2] != TILE or not product or product.k != first.padded[3]:
        return 1
    return math.ceil(batch * rows / TILE) / batch
