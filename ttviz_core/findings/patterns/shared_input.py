"""Matmuls of one input, such as gate and up, or q, k and v, that could be one."""

from collections import defaultdict
from collections.abc import Iterator

from ttviz_core.findings.model import Finding
from ttviz_core.findings.pattern_study import Call, Step
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.ops import Tip

# From 94 to 62 µs.
_MEASURED_SHARE = 0.34
# More matmuls of one input are a sweep, or a matrix that was split on purpose.
_MOST_MATMULS = 4
# The gain is in starting fewer programs and filling more cores. A large matmul has little of that to gain.
_MOST_ROWS = 512
_LONGEST_US = 500
_WIDEST = 65_536
_MOST_BETWEEN = 12
_ATTENTION = "(?i)SDPA|Attention|Softmax|Rotary|Create\\w*Heads|UpdateCache"
_ACTIVATIONS = ("program_config", "user_fused_activation", "fused_activation")


def find(study: Study) -> Iterator[Finding]:
    if not study.spends_time_in("Matmul"):
        return
    activated = {
        case_id for case_id, own in study.attributes(*_ACTIVATIONS).items() if "UnaryOpType" in " ".join(own.values())
    }
    inferred = [group for group in _by_order(study.steps, activated) if not all(s.id in study.calls for s in group)]
    groups = [group for group in (*_by_data_flow(study.steps, study.calls), *inferred) if _is_worth_fusing(group)]
    found = {step.id: (step, group) for group in groups for step in group}
    savings_us = {op_id: step.time_us * _MEASURED_SHARE for op_id, (step, _) in found.items()}
    if not (claim := study.claim_each("shared_input", savings_us)):
        return
    group = found[claim.top["id"]][1]
    ids = f"IDs {', '.join(str(step.id) for step in group[:-1])} and {group[-1].id}"
    if all(step.id in study.calls for step in group):
        proof = f"The memory report shows that {ids} read the same tensor."
    else:
        proof = (
            f"That {ids} read the same tensor is inferred from their order and sizes: a trace does not name tensors."
        )
    widths = [step.result.logical[3] if step.result else step.product.n for step in group if step.product]
    call = "ttnn.sparse_matmul" if group[0].named("Sparse") else "ttnn.linear"
    action = (
        f"Join the weights of {ids} once, when loading, with ttnn.concat(weights, dim=-1). Call {call} once, for "
        f"{sum(widths)} columns, and part its output with ttnn.split(y, {widths}, dim=-1)"
    )
    if any(step.case_id in activated for step in group):
        action += ". Apply the activation that is now fused into a matmul after the split"
    yield Finding(
        level="saving",
        kind="shared_input",
        title="Matmuls of the same input could be fused into one",
        evidence=f"{study.cost(claim, 'matmul')}, in groups with one input each. {proof}",
        basis="A third of their time, as measured for a gate and an up projection.",
        next_step=Tip("fusion", action, "concatenating two weights has cut 94 µs to 62").text,
        claim=claim,
        page="performance",
        page_query={"order": "Execution order", "row": group[0].id},
    )


def _likeness(step: Step) -> object:
    """What matmuls must have in common for their weights to be joined."""
    sizes = step.product[:3] if step.product else None
    return step.op_code, sizes, step.first, step.input_0_dtype, step.input_1_dtype


def _by_data_flow(steps: list[Step], calls: dict[int, Call]) -> Iterator[list[Step]]:
    readers = defaultdict(list)
    for step in steps:
        call = calls.get(step.id)
        if call and len(call.inputs) > 1 and step.product:
            readers[call.operation[0], call.inputs[0], str(_likeness(step))].append(step)
    # Attention multiplies by activations, which cannot be joined beforehand.
    computed = {(call.operation[0], call.output) for call in calls.values()}
    for (rank, _, _), group in readers.items():
        weights = {(rank, calls[step.id].inputs[1]) for step in group}
        if len(weights) == len(group) and not weights & computed:
            yield group


def _by_order(steps: list[Step], activated: set[str]) -> Iterator[list[Step]]:
    """Like matmuls in a row, if what follows uses them as a gated MLP or as attention does."""
    places: list[int] = []
    for place, step in enumerate([*steps, None]):
        if step and not (step.model or step.named("Norm|Softmax")):
            continue
        is_near = places and place - places[-1] <= _MOST_BETWEEN
        if step and step.product and is_near and _likeness(step) == _likeness(steps[places[0]]):
            places.append(place)
            continue
        if 1 < len(places) <= _MOST_MATMULS:
            group = [steps[own] for own in places]
            between = [other for other in steps[places[0] : places[-1]] if not other.model]
            after = steps[places[-1] + 1 : places[-1] + 1 + 2 * _MOST_BETWEEN]
            if _is_gated(group, after) or _feeds_attention(group, between, after, activated):
                yield group
        places = [place] if step and step.product else []


def _is_gated(group: list[Step], after: list[Step]) -> bool:
    """Two equal matmuls, neither of which could feed the other, and an op that combines their outputs."""
    product = group[0].product
    if len(group) != 2 or not product or product != group[1].product or product.k == product.n:
        return False
    for step in after:
        if step.model:
            break
        is_of_equals = not step.first or (step.second and step.first.logical == step.second.logical)
        if step.named("Binary") and is_of_equals:
            return True
    return False


def _feeds_attention(group: list[Step], between: list[Step], after: list[Step], activated: set[str]) -> bool:
    # An activation between square matmuls makes them a chain.
    if any(step.named("Unary") for step in between) or any(step.case_id in activated for step in group):
        return False
    weights, product = group[0].second, group[0].product
    if not product or (not weights.is_one_matrix if weights else product.batch > 1):
        return False
    for step in after:
        if step.named(_ATTENTION):
            return True
        if step.product and step.product.batch == 1:
            break
    return False


def _is_worth_fusing(group: list[Step]) -> bool:
    products = [step.product for step in group if step.product]
    weights = group[0].second
    rows = products[0].m * (products[0].batch if weights and weights.is_one_matrix else 1)
    return (
        1 < len(group) <= _MOST_MATMULS
        and rows <= _MOST_ROWS
        and sum(product.n for product in products) <= _WIDEST
        and all(step.time_us <= _LONGEST_US and not step.named("AllGather|ReduceScatter") for step in group)
    )
