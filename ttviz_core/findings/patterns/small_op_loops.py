"""A loop that makes the same few small calls over and over, where one call could do all the parts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.perf.advice import calls
from ttviz_core.perf.answers.ops import Tip

_FEWEST_TURNS = 8
_FEWEST_OPS = 16
_LONGEST_BODY = 12
# An op is small if it is over at once, or is not long and has little data or few cores. Large ops that work through a
# tensor in blocks do so on purpose.
_IS_SMALL = (
    """coalesce(device_time_us, 0) <= 25 OR device_time_us <= 500 AND coalesce(cores <= 8 OR bytes <= 1 << 20, false)"""
)
# Repeats of these are a model's layers, each of which needs the one before.
_LAYER_OPS = "(?i)Norm|Softmax|Conv|SDPA|Attention"
# Each turn has its own offsets, so numbers in the attributes do not tell ops apart.
_OPS = f"""
    WITH cases AS (
        SELECT case_id, hash(op_code, tensors, regexp_replace(attributes, '[0-9]+', '', 'g')) AS likeness,
            list_max([_elements(t.padded) * _value_bytes(t.dtype) FOR t IN tensors IF t.slot = 'OUTPUT_0']) AS bytes
        FROM _perf_cases
    )
    SELECT id, op_code, category, model, coalesce(device_time_us, 0) AS time_us, hash(likeness, label) AS likeness,
        ({_IS_SMALL}) AND category != 'CCL' AND NOT regexp_matches(op_code, '{_LAYER_OPS}') AS may_loop
    FROM this JOIN cases USING (case_id) WHERE kind = 'device' ORDER BY position"""
_CONVERSIONS = "Tilize|Untilize|Typecast|Shard|Reshard|Reshape"
# The first match wins.
_ONE_CALL = {
    "^Scatter": "one ttnn.scatter(x, dim, index, src), with an index and a src that hold all {turns} parts",
    "UpdateCache": "one ttnn.experimental.paged_update_cache, with all {turns} positions in update_idxs_tensor",
    "Matmul": "one ttnn.matmul, with the {turns} parts stacked along the batch dimension",
    "^Slice": "one call on the whole tensor, in place of cutting it into {turns} parts with ttnn.slice",
}


class _Loop(NamedTuple):
    ops: list[Row]
    turns: int

    @property
    def body(self) -> list[Row]:
        return self.ops[: len(self.ops) // self.turns]

    @property
    def main_op(self) -> Row:
        """The op that the loop is there for, which the conversions around it serve."""
        return max(self.body, key=lambda op: (not re.search(_CONVERSIONS, op["op_code"]), op["time_us"]))


def find(study: Study) -> Iterator[Finding]:
    if not any(kind.ops >= _FEWEST_TURNS for kind in study.op_codes) or len(study.op_codes) == 1:
        return
    ops = study.window.scores().then(_OPS).rows()
    loops = list(_loops(ops))
    looped = {op["op_code"] for loop in loops for op in loop.body}
    # A benchmark or a sweep repeats its ops too, but computes nothing else.
    if not any(op["category"] == "Compute" and op["op_code"] not in looped for op in ops):
        return
    savings_us = {op["id"]: op["time_us"] * (1 - 1 / loop.turns) for loop in loops for op in loop.ops}
    if not (claim := study.claim_each("small_op_loops", savings_us)):
        return
    loop = next(loop for loop in loops if any(op["id"] == claim.top["id"] for op in loop.ops))
    code, first = loop.main_op["op_code"], loop.ops[0]["id"]
    otherwise = f"one call, with the {loop.turns} parts joined by ttnn.concat for {calls.by_op_code(code)}"
    known = (text.format(turns=loop.turns) for pattern, text in _ONE_CALL.items() if re.search(pattern, code))
    action = f"Make one call in place of each run. For the run from ID {first}, that is {next(known, otherwise)}"
    others = f" and {units.count(len(loop.body) - 1, 'other op')}" if len(loop.body) > 1 else ""
    yield Finding(
        level="saving",
        kind="small_op_loops",
        title=f"Long runs of small equal ops, such as {loop.turns} of {code}, could each be one call",
        evidence=(
            f"{study.cost(claim)}, in {units.count(len(loops), 'run')}. The one from ID {first} repeats {code}{others} "
            f"{loop.turns} times. "
            "That the turns can be joined is a guess from the order of the ops."
        ),
        basis="All but one turn of each run. The one call will take longer than a turn, but the gaps go too.",
        next_step=Tip("loops", action, "making 64 scatters one has saved 7.4 ms").text,
        claim=claim,
        page="performance",
        page_query={"order": "Execution order", "row": first},
    )


def _loops(ops: list[Row]) -> Iterator[_Loop]:
    """Short bodies are tried first, so that a loop is not taken for half as many turns of twice the body."""
    keys = [op["likeness"] if op["may_loop"] else None for op in ops]
    for size in range(1, _LONGEST_BODY + 1):
        for start, turns in list(_repeats(keys, size)):
            loop = _Loop(ops[start : start + turns * size], turns)
            keys[start : start + turns * size] = [None] * len(loop.ops)
            # Repeated matmuls are layers too, unless each turn cuts out its own part.
            if not any(op["model"] for op in loop.body) or any("Slice" in op["op_code"] for op in loop.body):
                yield loop


def _repeats(keys: list[int | None], size: int) -> Iterator[tuple[int, int]]:
    """The start and the number of turns of each stretch in which every key is that of `size` places before."""
    start = 0
    for place, key in enumerate([*keys, None]):
        if key is not None and (place - start < size or key == keys[place - size]):
            continue
        turns = (place - start) // size
        if turns >= _FEWEST_TURNS and turns * size >= _FEWEST_OPS:
            yield start, turns
            start += turns * size
        start = place + 1 if key is None else max(start, place - size + 1)
