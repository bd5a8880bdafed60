"""Tools about a trace, a device log and a NoC timeline."""

from typing import Literal

from ttviz_core import ReportError, Window
from ttviz_core.agent.arguments import Experts, Iteration, Json, Limit, Paths, Signpost, judging, opened
from ttviz_core.agent.brief import DEFAULT_ROWS, brief
from ttviz_core.perf.answers.ops import OpFilter

_PASS = Window(one_pass=True)
_LINKS = 5


def perf(
    paths: Paths,
    text: str = "",
    module: str | None = None,
    by: Literal["op", "memory", "category", "section", "device", "source", "module", "layer", "part"] | None = None,
    start_signpost: Signpost = None,
    end_signpost: Signpost = None,
    iteration: Iteration = None,
    active_experts: Experts = None,
    limit: Limit = DEFAULT_ROWS,
) -> Json:
    """The slowest ops of one warm pass, narrowed by `text` in their label or by `module`; or, with `by`, their sums."""
    if by and (text or module):
        raise ReportError("The sums are of all ops. Leave out by, or text and module.")
    with opened(paths, "ops", judging(start_signpost, end_signpost, iteration, active_experts)) as run:
        coverage = run.trace_coverage(_PASS)
        answer: Json = {"verdict": run.time_split(_PASS).verdict(), "scope": run.passes().scope()}
        if by:
            answer["groups"] = run.stacked_report(_PASS, by=by).groups
        else:
            answer["ops"] = run.op_table(_PASS, OpFilter(text=text, module=module), slowest_first=True)
        return brief(answer | {"doubts": coverage.doubts}, limit)


def op(paths: Paths, id: int, limit: Limit = 3 * DEFAULT_ROWS) -> Json:
    """One op of the trace in detail: its rates, tensors, attributes and findings, and matmul configs to try."""
    with opened(paths, "ops") as run:
        found = run.trace_op(id)
        if found is None:
            raise ReportError(f"The trace has no op with the ID {id}. The tool perf lists IDs.")
        return brief(
            {
                "op": found,
                "notes": list(filter(None, [found.limit(), found.whose_figures(), *found.rate_notes()])),
                "findings": [{"title": own.title, "next_step": own.next_step} for own in run.op_findings(id)],
                "configs": run.matmul_configs(id),
                "tensors": run.trace_op_part(id, "tensors"),
                "attributes": run.trace_op_part(id, "attributes"),
                "doubts": run.doubts(),
            },
            limit,
        )


def program_cache(paths: Paths, limit: Limit = DEFAULT_ROWS) -> Json:
    """How well the program cache is used over the whole trace, by op code, the most compilation first."""
    with opened(paths, "ops") as run:
        use = run.program_cache()
        return brief({"verdict": use.verdict(), "op_codes": use.op_codes, "doubts": run.doubts()}, limit)


def zones(paths: Paths, limit: Limit = DEFAULT_ROWS) -> Json:
    """The times of each zone of a device log, and its slowest launches."""
    with opened(paths, "device_log") as run:
        log = run.device_log()
    answer = {"verdict": str(log.facts), "zones": log.zone_statistics, "slowest_launches": log.slowest_launches}
    return brief(answer | {"doubts": log.facts.doubts}, limit)


def npe(paths: Paths, timeline: str | None = None, limit: Limit = _LINKS) -> Json:
    """The hottest links of a NoC timeline, by default the most congested one, and who loads them."""
    with opened(paths, "timeline") as run:
        found = run.congestion(timeline, links=max(limit, DEFAULT_ROWS))
    return brief({"verdict": found.summary.verdict(), **found.as_json(), "doubts": found.summary.doubts()}, limit)
