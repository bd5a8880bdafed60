"""The run raised an error, or stopped inside an operation."""

from collections.abc import Iterator

from ttviz_core.basics.answer import Row
from ttviz_core.findings.memory_study import operation_place, tensor_place
from ttviz_core.findings.model import Finding
from ttviz_core.findings.study import Study
from ttviz_core.memory import failures, fellows
from ttviz_core.memory.answers.failures import Removal
from ttviz_core.memory.scope import HostOperations

_TITLES = {
    "capacity": "The run ran out of {memory}",
    "fragmentation": "The run ran out of {memory}, which was too fragmented",
    "clash": "The run ran out of L1: circular buffers clashed with a tensor",
    "trace_region": "The run's traces did not fit in the trace region",
    "trace_overlap": "The run's trace overlapped its tensors",
    "shard": "The run failed: a circular buffer was larger than its shard",
    "kernel_config": "The run failed: a program was too large",
    "unfinished": "The run stopped before it finished",
}


def find(study: Study) -> Iterator[Finding]:
    for host in study.all_hosts:
        recorded = failures.recorded(host)
        for failure in recorded[:1]:
            fallback = "The run ran out of {memory}" if failure.request else "The run failed"
            on_host = f" on rank {host.rank}" if study.has_ranks else ""
            others = " Later calls failed too; the Buffers page lists them." if len(recorded) > 1 else ""
            link: dict[str, object] = {"rank": host.rank} if study.has_ranks else {}
            if failure.memory == "DRAM":
                link["kind"] = "DRAM"
            yield Finding(
                level="failure",
                kind="failed_run",
                title=_TITLES.get(failure.cause, fallback).format(memory=failure.memory) + on_host,
                evidence=f"{failure.headline} {failure.explanation}".strip() + others,
                next_step=" ".join([failure.remedy, *failure.actions[:3]]),
                places=[
                    *operation_place(host, failure.operation_id, detail="The call that failed."),
                    *(_place(host, group) for group in fellows.grouped(failure.proposal or ())),
                ],
                page="buffers",
                page_query=link,
            )


def _place(host: HostOperations, group: list[Removal]) -> Row:
    first = group[0]
    operation_id = first.last_read_operation_id if first.is_late else first.first_operation_id
    return tensor_place(host, group, operation_id) | {"bytes_per_bank": first.bytes_per_bank, "detail": first.action}
