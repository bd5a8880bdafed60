"""Tools about a memory report."""

from typing import Literal

from ttviz_core import ReportError, Run, open_run
from ttviz_core.agent.arguments import Json, Limit, Paths, Rank, opened
from ttviz_core.agent.brief import DEFAULT_ROWS, brief
from ttviz_core.memory.answers.operations import OperationFilter, OperationTopic

_LISTED = 5


def memory(paths: Paths, error: str | None = None, rank: Rank = None, limit: Limit = _LISTED) -> Json:
    """Memory peaks, what fills them, and why the run failed. `error` is a message to explain; paths may then be []."""
    if error and not paths:
        with open_run() as nothing:
            return brief({"failures": nothing.failures(error=error)}, limit)
    with opened(paths, "db") as run:
        ranks = [host.rank for host in run.memory_hosts()] if rank is None else [rank]
        hosts = {f"rank {own}": run.memory_account(own, error=error) for own in ranks or [0]}
        return brief({"verdict": run.summary(rank).headline, **hosts, "doubts": run.doubts()}, limit)


def fix(paths: Paths, rank: Rank = None) -> Json:
    """Safe edits of the source that make a failed run fit, or lower its peak, and their patch. It writes no file."""
    with opened(paths, "db") as run:
        found = run.fix(rank)
    edits = [edit.as_json() | {"buffer_ids": None, "times": len(edit.buffer_ids)} for edit in found.edits]
    answer = found.as_json() | {"edits": edits, "changes": None, "patch": None, "doubts": found.doubts}
    # A patch that is cut or reworded would not apply.
    return brief({"verdict": answer.pop("summary"), **answer}, max(DEFAULT_ROWS, len(edits))) | {"patch": found.patch}


def operations(
    paths: Paths,
    text: str = "",
    module: str | None = None,
    only_failed: bool = False,
    order: Literal["Call order", "L1 peak", "Device time", "Host time"] = "Call order",
    rank: Rank = None,
    limit: Limit = DEFAULT_ROWS,
) -> Json:
    """Finds TT-NN calls of the memory report by `text` in their name, file or code, or by module."""
    with opened(paths, "db") as run:
        host = run.memory_host(rank)
        found = run.operation_list(
            host, OperationFilter(text=text, module=module, only_failed=only_failed, order=order)
        )
        return brief({"verdict": run.operation_counts(host).sentence(), "operations": found, **_doubts(run)}, limit)


def operation(
    paths: Paths,
    operation_id: int,
    topics: list[OperationTopic] | None = None,
    rank: Rank = None,
    limit: Limit = DEFAULT_ROWS,
) -> Json:
    """One TT-NN call in detail: its source, stack and use of L1, and by default its tensors and arguments."""
    with opened(paths, "db") as run:
        found = run.operation(operation_id, rank)
        if found is None:
            raise ReportError(f"The memory report has no operation {operation_id}. The tool operations lists them.")
        tables: Json = {topic: run.operation_table(found, topic) for topic in topics or ("tensors", "arguments")}
        states = {state.memory: state.summary() for state in run.operation_memory(found)}
        return brief({"operation": found, **tables, "memory": states, **_doubts(run)}, limit)


def tensor(paths: Paths, tensor_id: int, hops: int = 2, rank: Rank = None, limit: Limit = 2 * DEFAULT_ROWS) -> Json:
    """One tensor in detail, and its flow: the calls that lead to it and from it, up to `hops` away."""
    with opened(paths, "db") as run:
        found = run.tensor(tensor_id, rank)
        if found is None:
            raise ReportError(f"The memory report has no tensor {tensor_id}. The tool operation lists a call's.")
        flow = run.tensor_flow(tensor_id, hops=hops, rank=rank)
        return brief({"tensor": found.as_json() | {"placement": None}, "flow": flow, **_doubts(run)}, limit)


def _doubts(run: Run) -> Json:
    return {"doubts": run.memory_doubts()}
