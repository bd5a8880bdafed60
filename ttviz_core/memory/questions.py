"""What a run can be asked about its memory report."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ttviz_core.basics import lazy
from ttviz_core.basics.answer import Table
from ttviz_core.basics.doubt import Doubt
from ttviz_core.engine.questions import Questions

if TYPE_CHECKING:
    import pandas as pd

    from ttviz_core.memory import (
        buffers,
        cores,
        doubts,
        dram,
        failures,
        fix,
        freeing,
        operations,
        peaks,
        scope,
        tensor_flow,
        tensors,
    )
    from ttviz_core.memory.answers import usage
    from ttviz_core.memory.answers.changes import Change
    from ttviz_core.memory.answers.dram import DramRoles
    from ttviz_core.memory.answers.failures import Failure
    from ttviz_core.memory.answers.fix import Fix
    from ttviz_core.memory.answers.host import HostMemory
    from ttviz_core.memory.answers.operations import (
        CoreContent,
        MemoryStates,
        Operation,
        OperationCounts,
        OperationFilter,
        OperationTopic,
    )
    from ttviz_core.memory.answers.tensors import Tensor, TensorCounts, TensorFilter
    from ttviz_core.memory.answers.usage import AllocationLife, CoreLoads, MemoryUse, OperationRange
    from ttviz_core.memory.answers.what_if import WhatIf
    from ttviz_core.memory.fixing import sites
    from ttviz_core.memory.replay import what_if
    from ttviz_core.memory.replay.replayer import Replayer
else:
    buffers, cores, doubts, dram, failures, fix, freeing, operations, peaks, scope, tensor_flow, tensors = lazy.modules(
        "ttviz_core.memory", "buffers cores doubts dram failures fix freeing operations peaks scope tensor_flow tensors"
    )
    (usage,) = lazy.modules("ttviz_core.memory.answers", "usage")
    (sites,) = lazy.modules("ttviz_core.memory.fixing", "sites")
    (what_if,) = lazy.modules("ttviz_core.memory.replay", "what_if")


class MemoryQuestions(Questions):
    def operations(self) -> pd.DataFrame:
        """The memory report's operations, in call order."""
        return self._database.query("FROM operations").df()

    def tensors(self) -> pd.DataFrame:
        """The memory report's tensors."""
        return self._database.query("FROM tensors").df()

    def buffers(self) -> pd.DataFrame:
        """Each buffer's lifetime: the `allocations` view."""
        return self._database.query("FROM allocations").df()

    def memory_hosts(self) -> list[OperationRange]:
        """All operations of each host of the memory report, by rank."""
        return [host.range for host in scope.hosts(self._database)]

    def memory_host(self, rank: int | None = None) -> OperationRange:
        """All operations of one host. Wherever a question takes a `rank` or a `part`, the default is the first host."""
        return self._whole_host(rank).range

    def memory_doubts(self) -> list[Doubt]:
        """Reasons not to take the memory report at face value."""
        return list(doubts.memory_doubts(self._database))

    def memory_account(self, rank: int | None = None, *, error: str | None = None) -> HostMemory:
        """One host's failures, peaks and late buffers. `error` is as for `failures`."""
        from ttviz_core.memory.answers.host import HostMemory

        host = self._whole_host(rank)
        use, capacities, counts = peaks.use(host), peaks.capacities(host), tensors.counts(host)
        late = buffers.listing(host, "L1", only="late").records(usage.ListedAllocation)
        return HostMemory(
            rank=host.rank,
            failures=self.failures(host.rank, error=error or None),
            use=use,
            dram=dram.roles(host, use),
            capacity_bytes={memory: capacities.get(memory) for memory in use.memories},
            late_allocations=late,
            late_tensors=freeing.late_tensors(host, late),
            never_read_allocations=buffers.listing(host, "L1", only="never read").records(usage.ListedAllocation),
            tensors_with_many_consumers=counts.with_many_consumers,
            padding_bytes=counts.padding_bytes,
        )

    def failures(self, rank: int | None = None, *, error: str | None = None) -> list[Failure]:
        """The failures that the report records, or those that a pasted `error` tells of. That needs no report."""
        if error is None:
            return failures.recorded(self._whole_host(rank))
        return failures.pasted(error, self._whole_host(rank) if self.has("db") else None)

    def what_if(self, changes: Iterable[Change] = (), rank: int | None = None) -> WhatIf:
        """Replays the allocator with buffers freed earlier, moved to DRAM or of another type.

        The answer to no changes lists the buffers. The report is read once, so further calls are quick.
        """
        if rank not in self._replayers:
            self._replayers[rank] = failures.replayed(self._whole_host(rank))
        return what_if.answer(self._replayers[rank], list(changes))

    def fix(self, rank: int | None = None, *, local_folder: Path | None = None) -> Fix:
        """The fewest safe edits of the source that make a failed run fit, or else that give the lowest peak.

        With `local_folder`, the files there are compared with the recorded ones, and give the patch its line ends.
        """
        return fix.answer(self._whole_host(rank), local_folder)

    def has_editable_source(self, rank: int | None = None) -> bool:
        """Whether the report stores source with a place for an edit. That is quicker to tell than `fix`."""
        return sites.exist(self._whole_host(rank))

    @functools.cached_property
    def _replayers(self) -> dict[int | None, Replayer]:
        return {}

    def memory_use(self, part: OperationRange | None = None) -> MemoryUse:
        """The peak of each memory."""
        return peaks.use(self._in_range(part))

    def dram_roles(self, rank: int | None = None) -> DramRoles | None:
        """The DRAM peak as weights, KV cache and activations, and what context or batch would fit."""
        host = self._whole_host(rank)
        return dram.roles(host, peaks.use(host))

    def memory_curve(self, memory: str, part: OperationRange | None = None) -> Table:
        """The `level` of a memory at each operation. Long runs are thinned so that peaks stay."""
        return buffers.usage(self._in_range(part), memory).table()

    def tightest_operations(self, part: OperationRange | None = None, *, limit: int = 15) -> Table:
        """The operations that use most L1."""
        return buffers.tightest(self._in_range(part), limit).table(usage.MEANINGS)

    def address_regions(self, memory: str, part: OperationRange | None = None) -> dict[str, tuple[int, int]]:
        """Named ranges of addresses that are worth a map, best first."""
        return buffers.address_regions(self._in_range(part), memory)

    def address_map(self, memory: str, addresses: tuple[int, int], part: OperationRange | None = None) -> Table:
        """A rectangle of addresses and operations for each buffer. Very many are merged."""
        return buffers.address_map(self._in_range(part), memory, *addresses).table(usage.MEANINGS)

    def buffer_list(
        self,
        memory: str,
        part: OperationRange | None = None,
        *,
        text: str = "",
        only: str | None = None,
        module: str | None = None,
    ) -> Table:
        """The buffers of the fullest chip, late ones first. `only` is `late` or `never read`."""
        table = buffers.listing(self._in_range(part), memory, text=text, only=only, module=module).table(usage.MEANINGS)
        return replace(table, frame=table.frame.drop(columns=["rank", "device_id", "memory"]))

    def buffer(self, allocation_id: int) -> AllocationLife | None:
        """One buffer, the operations that use it, and its place on the cores."""
        found = buffers.one(self._database, allocation_id)
        if found is None:
            return None
        host = self._whole_host(found.rank)
        placement = cores.placement(host, found.memory, found.address, found.first_operation_id)
        advice = str(freeing.advise(host, [found])[allocation_id]) if found.is_late else None
        return usage.AllocationLife(found, buffers.uses(host, allocation_id), placement, advice)

    def memory_modules(self, rank: int | None = None) -> list[str]:
        """The paths that a `module` filter can choose from, in the model's order."""
        return operations.modules(self._whole_host(rank))

    def tensor_counts(self, part: OperationRange | None = None) -> TensorCounts:
        """How many tensors there are of each sort."""
        return tensors.counts(self._in_range(part))

    def tensor_list(self, part: OperationRange | None = None, wanted: TensorFilter | None = None) -> Table:
        """The tensors that pass a filter."""
        from ttviz_core.memory.answers.tensors import TensorFilter

        return tensors.listing(self._in_range(part), wanted or TensorFilter()).table(usage.MEANINGS)

    def tensor(self, tensor_id: int, rank: int | None = None) -> Tensor | None:
        """One tensor, the operations that use it, and its place on the cores."""
        return tensors.one(self._whole_host(rank), tensor_id)

    def tensor_flow(self, tensor_id: int, *, hops: int = 2, rank: int | None = None) -> Table:
        """The calls that lead to a tensor or follow from it, up to `hops` away."""
        return tensor_flow.around(self._whole_host(rank), tensor_id, hops).table(tensor_flow.MEANINGS)

    def operation_counts(self, part: OperationRange | None = None) -> OperationCounts:
        """How many operations there are, how many failed, and how long they took."""
        return operations.counts(self._in_range(part))

    def operation_preview(self, part: OperationRange | None = None) -> Table | None:
        """A bare list of operations, for a large report whose buffers are still to be read. Otherwise None."""
        query = operations.bare_listing(self._in_range(part))
        return query.table(usage.MEANINGS) if query else None

    def operation_list(self, part: OperationRange | None = None, wanted: OperationFilter | None = None) -> Table:
        """The operations that pass a filter."""
        from ttviz_core.memory.answers.operations import OperationFilter

        return operations.listing(self._in_range(part), wanted or OperationFilter()).table(usage.MEANINGS)

    def operations_by_source(self, level: str, part: OperationRange | None = None) -> Table:
        """Time and memory added up by `Line`, `Function` or `File`."""
        return operations.by_source(self._in_range(part), level).table(usage.MEANINGS)

    def operation(self, operation_id: int, rank: int | None = None) -> Operation | None:
        """One operation of the memory report."""
        return operations.one(self._whole_host(rank), operation_id)

    def operation_table(self, operation: Operation, topic: OperationTopic) -> Table:
        """An operation's tensors, linked trace ops, captured steps, arguments or accuracy checks."""
        return operations.TOPICS[topic](self._whole_host(operation.rank), operation.operation_id).table(usage.MEANINGS)

    def operation_memory(self, operation: Operation) -> list[MemoryStates]:
        """What each memory held before and after an operation."""
        return operations.before_and_after(self._whole_host(operation.rank), operation.operation_id)

    def core_contents(self, operation: Operation) -> dict[str, CoreContent]:
        """What an operation has on the cores, by label."""
        return cores.contents(self._whole_host(operation.rank), operation.operation_id)

    def core_loads(self, content: CoreContent) -> CoreLoads | None:
        """How much of it each core holds. None if the report does not say."""
        return cores.loads(self._whole_host(content.rank), content)

    def source_text(self, path: str) -> str | None:
        """A source file, if the memory report stores it."""
        found = self._database.query("SELECT contents FROM source_files WHERE source_file = $path", path=path)
        return next(iter(found.column()), None)

    def report_details(self, rank: int | None = None) -> dict[str, Table]:
        """The settings, devices and other facts that the memory report has, by title."""
        tables = {title: query.table() for title, query in operations.report_details(self._whole_host(rank)).items()}
        return {title: table for title, table in tables.items() if table}

    def _whole_host(self, rank: int | None) -> scope.HostOperations:
        return scope.whole(self._database, rank)

    def _in_range(self, part: OperationRange | None) -> scope.HostOperations:
        return scope.of(self._database, part)
