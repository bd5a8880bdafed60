"""The scores of the whole vocabulary are gathered on every chip, only to pick the best."""

from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.basics.hardware import TILE
from ttviz_core.findings import next_steps
from ttviz_core.findings.model import Finding
from ttviz_core.findings.pattern_study import Step
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice import facts
from ttviz_core.perf.answers.ops import Tip

_GATHER = "^AllGather(?!Matmul)"
_PICK = "^(ArgMax|TopK)"
_LEAST_VOCABULARY = 16_000
# One chip's part of the head, where only the matmul's sizes are known.
_LEAST_HEAD_WIDTH = 4000
_MOST_BETWEEN = 6


class _Sampling(NamedTuple):
    """`ops` run from the gather to the op that picks."""

    ops: list[Step]
    chips: int | None


def find(study: Study) -> Iterator[Finding]:
    if not (study.runs(_GATHER) and study.runs(_PICK)):
        return
    found = {step.id: (step, sampling) for sampling in _samplings(study.steps) for step in sampling.ops}
    savings_us = {op_id: step.time_us * (1 - 1 / (own.chips or 2)) for op_id, (step, own) in found.items()}
    if not (claim := study.claim_each("gathered_vocabulary", savings_us)):
        return
    (gather, *_, pick), chips = found[claim.top["id"]][1]
    scores = f"all {gather.result.logical[3]:,} scores" if gather.result else "the head's scores"
    part = f"{gather.first.logical[3]:,}" if gather.first else "its share of the vocabulary"
    action = (
        f"Before the gather at ID {gather.id}, call ttnn.topk(logits, k={TILE}, dim=-1) on each chip, and gather only "
        f"those values and indices. Add the chip's number times {part} to its indices, and pick among the candidates"
    )
    steps = [Tip("sampling", action, "gathering a whole vocabulary for ArgMax has cost 5.5 ms a token").text]
    steps.append(next_steps.quote(facts.load(study.database, [pick.id]), topic="cores") or "")
    share = units.percent(100 * claim.time_us / (study.split.device_us or claim.time_us))
    yield Finding(
        level="saving",
        kind="gathered_vocabulary",
        title="Sampling gathers the whole vocabulary before it picks a token",
        evidence=(
            f"Sampling takes {share}: {study.cost(claim)}. ID {gather.id} gathers {scores}, and {pick.op_code} at "
            f"ID {pick.id} searches them. That is inferred from the order and sizes of the ops."
        ),
        basis=(
            f"Each of {chips} chips searches only its own part, and little is left to gather."
            if chips
            else "Half of the time, as on two chips. The number of chips is not recorded."
        ),
        next_step=" ".join(steps).strip(),
        claim=claim,
        page="performance",
        page_query={"order": "Execution order", "row": gather.id},
    )


def _samplings(steps: list[Step]) -> Iterator[_Sampling]:
    head_width, gathered_at = 0, None
    for place, step in enumerate(steps):
        if step.model or step.named("Norm"):
            head_width, gathered_at = step.product.n if step.product else 0, None
        elif step.named(_GATHER):
            gathered_at = place
        elif step.named(_PICK):
            if gathered_at is not None and place - gathered_at <= _MOST_BETWEEN + 1:
                gather = steps[gathered_at]
                if _is_of_vocabulary(gather, step, head_width):
                    yield _Sampling(steps[gathered_at : place + 1], _chips(gather))
            # What is gathered after a TopK is its candidates.
            head_width, gathered_at = 0, None


def _is_of_vocabulary(gather: Step, pick: Step, head_width: int) -> bool:
    if not (gather.first and gather.result):
        return head_width >= _LEAST_HEAD_WIDTH
    searched = pick.first or gather.result
    is_widened = gather.result.logical[3] > gather.first.logical[3]
    return is_widened and min(gather.result.logical[3], searched.logical[3]) >= _LEAST_VOCABULARY


def _chips(gather: Step) -> int | None:
    if gather.first and gather.result:
        return max(2, round(gather.result.logical[3] / gather.first.logical[3]))
    return None
