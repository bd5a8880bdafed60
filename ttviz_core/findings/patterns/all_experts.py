"""A router picks a few experts, and matmuls then work through all of them."""

from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.basics.hardware import TILE
from ttviz_core.findings.model import Finding
from ttviz_core.findings.pattern_study import Step
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.ops import Tip

_NEXT_PART = "(?i)Norm|SDPA|Attention"
_MOST_EXPERTS = 1024
# Attention is batched too, over heads that are narrower than any expert.
_LEAST_WIDTH = 256
_LEAST_IDLE_SHARE = 0.25
_MEASURED_SHARE = 0.78


class _Routing(NamedTuple):
    """`chosen` and `tokens` are None where the trace does not record them."""

    top_k: Step
    experts: int
    chosen: int | None
    tokens: int | None

    @property
    def idle_share(self) -> float:
        """The share of the experts that no token picks."""
        if self.chosen is None or self.tokens is None:
            return _MEASURED_SHARE
        return max(0, 1 - self.chosen / self.experts) ** self.tokens


def find(study: Study) -> Iterator[Finding]:
    if not (study.runs("TopK") and study.spends_time_in("^(Minimal)?Matmul")):
        return
    found = {step.id: (step, routing) for step, routing in _expert_matmuls(study)}
    savings_us = {op_id: step.time_us * routing.idle_share for op_id, (step, routing) in found.items()}
    if not (claim := study.claim_each("all_experts", savings_us)):
        return
    step, routing = found[claim.top["id"]]
    if routing.chosen is None or routing.tokens is None:
        needed = f"picks from what seem to be {routing.experts} experts; how many is not recorded"
        basis = f"{units.percent(100 * _MEASURED_SHARE)} of their time, as measured elsewhere with one token at a time."
    else:
        needed = f"picks {routing.chosen} of {routing.experts} experts for {units.count(routing.tokens, 'token')}"
        basis = f"The time of the experts that no token picks: {units.percent(100 * routing.idle_share)} of them."
    yield Finding(
        level="saving",
        kind="all_experts",
        title="Every expert is computed, although the router picks only a few",
        evidence=(
            f"The TopK at ID {routing.top_k.id} {needed}. After it, {study.cost(claim, 'matmul')}, batched over all "
            "experts on the chip. That is inferred from the order and sizes of the ops."
        ),
        basis=basis,
        next_step=_tip(step, routing).text,
        claim=claim,
        page="performance",
        page_query={"order": "Execution order", "row": step.id},
    )


def _expert_matmuls(study: Study) -> Iterator[tuple[Step, _Routing]]:
    attributes = study.attributes("k")
    router, routing = None, None
    for step in study.steps:
        product = step.product
        if step.named(_NEXT_PART):
            router, routing = None, None
        elif step.named("TopK"):
            routing = _routing(step, router, attributes[step.case_id].get("k", ""))
        elif product and product.batch == 1 and not routing:
            router = step
        elif routing and _is_over_experts(step, routing):
            yield step, routing


def _routing(top_k: Step, router: Step | None, k: str) -> _Routing | None:
    # The scores may be padded for TopK, so the router's own width is preferred.
    widths = [top_k.first.logical[3]] if top_k.first else []
    if router and router.product:
        widths.insert(0, router.result.logical[3] if router.result else router.product.n)
    experts = next((width for width in widths if width <= _MOST_EXPERTS), None)
    if not experts:
        return None
    returned = top_k.result.logical[3] if top_k.result else None
    chosen = int(k) if k.isdecimal() else returned
    rows = top_k.first.logical if top_k.first else None
    return _Routing(top_k, experts, chosen, rows[0] * rows[1] * rows[2] if rows else None)


def _is_over_experts(step: Step, routing: _Routing) -> bool:
    product = step.product
    if not product or step.named("Sparse") or min(product.k, product.n) < _LEAST_WIDTH:
        return False
    # With more rows and no count of the tokens, this may be a prefill, which needs every expert.
    if routing.tokens is None and product.m > TILE:
        return False
    held = step.second.padded[0] * step.second.padded[1] if step.second else product.batch
    return held > 1 and routing.experts % held == 0 and routing.idle_share >= _LEAST_IDLE_SHARE


def _tip(step: Step, routing: _Routing) -> Tip:
    # A wrong nnz is not checked, and the count is certain only for one token whose experts are all on this chip.
    is_certain = routing.tokens == 1 and routing.chosen and step.product and step.product.batch == routing.experts
    count = f"nnz={routing.chosen}" if is_certain else "nnz=None"
    return Tip(
        "experts",
        f"Replace these matmuls, starting at ID {step.id}, with ttnn.sparse_matmul(x, weights, sparsity=routing, "
        f"{count}, program_config=config). routing holds the router's scores in row-major bfloat16, with 0 for each "
        "expert that was not picked, and config is a MatmulMultiCoreReuseMultiCast1DProgramConfig with mcast_in0=True. "
        "Add is_input_a_sparse=True where x already has a part for each expert",
        "that has taken 78 % off a layer",
    )
