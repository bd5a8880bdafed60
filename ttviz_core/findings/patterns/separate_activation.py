"""A unary op whose output goes only into a binary op, which could apply it on the way."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core.findings.model import Finding
from ttviz_core.findings.pattern_study import Call, Step
from ttviz_core.findings.study import Study
from ttviz_core.perf.answers.ops import Tip

_UNARY = "^(Eltwise)?Unary"
_BINARY = "^(Eltwise)?Binary"
_CALLS = {"ADD": "ttnn.add", "SUB": "ttnn.subtract", "MUL": "ttnn.multiply", "DIV": "ttnn.divide"}
_APPLIED = {"a": ("lhs_activations", "input_tensor_a_activation"), "b": ("rhs_activations",)}
_FUNCTION = re.compile(r"UnaryOpType::(\w+)(?:;\s*params?=\{([^}]*)\})?")
_NO_ACTIVATIONS = re.compile("UnaryOpType::(FILL|TYPECAST|BITCAST|IDENTITY|DROPOUT)")
_MOST_BETWEEN = 4


class _Pair(NamedTuple):
    """`sides` are the operands of the binary op, a or b, that the unary op's output could be."""

    unary: Step
    binary: Step
    sides: str


def find(study: Study) -> Iterator[Finding]:
    if not (study.spends_time_in(_UNARY) and study.runs(_BINARY)):
        return
    attributes = study.attributes("op_chain", "binary_op_type", *_APPLIED["a"], *_APPLIED["b"])
    found = {
        pair.unary.id: pair
        for pair in (*_by_data_flow(study.steps, study.calls), *_by_order(study.steps, study.calls))
        if _can_fuse(pair, attributes[pair.unary.case_id], attributes[pair.binary.case_id])
    }
    if not (claim := study.claim_each("separate_activation", {key: pair.unary.time_us for key, pair in found.items()})):
        return
    unary, binary, sides = found[claim.top["id"]]
    if unary.id in study.calls:
        proof = f"The memory report shows that only ID {binary.id} reads the output of ID {unary.id}."
    else:
        known = "order and shapes" if unary.result else "order alone"
        proof = f"That only ID {binary.id} reads the output of ID {unary.id} is inferred from their {known}."
    call = _CALLS.get(_operator(attributes[binary.case_id]), "the binary op")
    functions = _as_python(attributes[unary.case_id].get("op_chain", ""))
    action = (
        f"Remove the call at ID {unary.id}, and pass input_tensor_{sides[0]}_activations="
        f"[{functions or 'ttnn.UnaryOpType.SILU'}] to {call} at ID {binary.id}"
    )
    if not functions:
        action += ", with your own function in place of SILU"
    if len(sides) > 1:
        action += ". If it is the second operand, the argument is input_tensor_b_activations"
    yield Finding(
        level="saving",
        kind="separate_activation",
        title="Unary ops could be fused into the binary ops that they feed",
        evidence=f"{study.cost(claim, 'unary op')}. {proof}",
        basis="All of the unary ops' time. The binary ops will take on some of it.",
        next_step=Tip("fusion", action, "that has saved 86 µs").text,
        claim=claim,
        page="performance",
        page_query={"order": "Execution order", "row": unary.id},
    )


def _by_data_flow(steps: list[Step], calls: dict[int, Call]) -> Iterator[_Pair]:
    launches: dict[tuple[int, int], list[Step]] = {}
    for step in steps:
        if step.id in calls:
            launches.setdefault(calls[step.id].operation, []).append(step)
    # A call that launches several ops cannot be taken apart by its user.
    alone = {operation: own[0] for operation, own in launches.items() if len(own) == 1}
    for (rank, _), unary in alone.items():
        made = calls[unary.id]
        binary = alone.get((rank, made.readers[0])) if len(made.readers) == 1 else None
        if binary and unary.named(_UNARY) and binary.named(_BINARY):
            operands = zip("ab", calls[binary.id].inputs, strict=False)
            sides = "".join(side for side, tensor in operands if tensor == made.output)
            if len(sides) == 1:
                yield _Pair(unary, binary, sides)


def _by_order(steps: list[Step], calls: dict[int, Call]) -> Iterator[_Pair]:
    for place, unary in enumerate(steps):
        # A shared table gives at least the data types. Without even those, nothing says what feeds what.
        if unary.id in calls or not unary.named(_UNARY) or not unary.input_0_dtype:
            continue
        for step in steps[place + 1 : place + 2 + _MOST_BETWEEN]:
            operands = (("a", step.first), ("b", step.second))
            sides = "".join(side for side, tensor in operands if tensor == unary.result)
            if step.named(_BINARY):
                if sides:
                    yield _Pair(unary, step, sides)
                break
            # The other operand may be made in between, as the up projection is after the gate's activation.
            if not (unary.result and step.first) or (sides and step.category != "CCL"):
                break


def _can_fuse(pair: _Pair, unary: dict[str, str], binary: dict[str, str]) -> bool:
    if _NO_ACTIVATIONS.search(unary.get("op_chain", "")) or _operator(binary) not in ("", *_CALLS):
        return False
    if any("UnaryOpType" in binary.get(name, "") for side in pair.sides for name in _APPLIED[side]):
        return False
    # An operand that is broadcast would have the function applied again for each copy.
    made, result = pair.unary.result, pair.binary.result
    return not (made and result) or made.logical == result.logical


def _operator(binary: dict[str, str]) -> str:
    return binary.get("binary_op_type", "").rpartition(":")[2]


def _as_python(op_chain: str) -> str:
    functions = []
    for name, parameters in _FUNCTION.findall(op_chain):
        kind = f"ttnn.UnaryOpType.{name}"
        values = ", ".join(value.strip() for value in parameters.split(";"))
        functions.append(f"ttnn.UnaryWithParam({kind}, {values})" if values else kind)
    return ", ".join(functions)
