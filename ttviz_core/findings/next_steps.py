"""A finding's next step, quoted from the advice of its largest ops."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ttviz_core.basics.answer import Row
from ttviz_core.findings.answers import OP_ADVICE_OPENING
from ttviz_core.findings.model import Claim, total
from ttviz_core.findings.time_study import TimeStudy
from ttviz_core.perf.advice import choice, facts
from ttviz_core.perf.advice.configs import proposals
from ttviz_core.perf.advice.facts import OpFacts
from ttviz_core.perf.answers.configs import MatmulConfigs

_MOST_OPS = 3
_MOST_TIPS = 3


class Advised(NamedTuple):
    """`op` is the first one that the next step speaks of, and stands for `ops` equal ones."""

    op: OpFacts
    ops: int
    next_step: str


def for_claim(study: TimeStudy, claim: Claim, otherwise: str, *, topic: str | None = None) -> Advised:
    """Speaks of the kinds of op that could save most. Among them, that of the largest single saving leads."""
    cases = _largest_cases(claim)
    ops = facts.load(study.database, [case[0]["id"] for case in cases])
    return Advised(ops[0], len(cases[0]), quote(ops, topic=topic) or f"{otherwise} This is a guess.")


def configs(study: TimeStudy, claim: Claim) -> MatmulConfigs | None:
    """Those of the first matmul that the next step speaks of and that has any, or else why it has none."""
    ops = facts.load(study.database, [case[0]["id"] for case in _largest_cases(claim)])
    return min(filter(None, map(proposals.propose, ops)), key=lambda own: not own.proposals, default=None)


def _largest_cases(claim: Claim) -> list[list[Row]]:
    """Groups of equal ops, each with its largest saving first."""
    by_case = defaultdict(list)
    for row in sorted(claim.rows, key=lambda row: (-row["saving_us"], row["id"])):
        by_case[row["case_id"]].append(row)
    cases = sorted(by_case.values(), key=lambda rows: (-total(rows, "saving_us"), min(row["id"] for row in rows)))
    return sorted(cases[:_MOST_OPS], key=lambda rows: rows[0]["id"] != claim.top["id"])


def quote(ops: Sequence[OpFacts], *, topic: str | None = None, most: int = _MOST_TIPS) -> str | None:
    """Two tips of the first op that has any, one of each other, and none that is like an earlier one."""
    steps: list[str] = []
    said: set[str] = set()
    for op in ops:
        advice = choice.advise(op)
        tips = [tip for tip in advice.tips if topic in (None, tip.topic)][: 1 if steps else 2]
        # Tips that differ only in their numbers are alike.
        fresh = {"".join(filter(str.isalpha, tip.action)): tip for tip in tips}
        words = [key for key in fresh if key not in said][: most - len(said)]
        if words:
            said.update(words)
            steps.append(f"{OP_ADVICE_OPENING}{op.id}, in {advice.call}: {' '.join(fresh[key].text for key in words)}")
    return " ".join(steps) or None
