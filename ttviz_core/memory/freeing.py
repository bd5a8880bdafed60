"""Says in words where in the user's code a tensor can be freed.

That is in the function that owns it. The line that last reads it is often in a helper that many tensors go through.
A free is called safe only if `ttviz fix` could write it. For the rest, the source may still tell what is in the way.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ttviz_core.basics.answer import Row
from ttviz_core.memory import fellows, last_mention
from ttviz_core.memory.answers.host import LateTensor
from ttviz_core.memory.answers.usage import Allocation
from ttviz_core.memory.fixing import sites
from ttviz_core.memory.fixing.sites import Site
from ttviz_core.memory.last_mention import LastMention
from ttviz_core.memory.scope import HostOperations

_FRAME = re.compile(r'File "([^"\n]*)", line (\d+), in ([^\n]*)')
_OWNERS = """
    WITH aliased AS (
        SELECT allocation_id FROM _allocation_uses WHERE role = 'output' AND allocation_id IN (SELECT unnest($ids))
        GROUP BY ALL HAVING count(DISTINCT seq) > 1
    ),
    line_uses AS (
        SELECT rank, operation_id, count(*) OVER (PARTITION BY source_file, source_line) > 1 AS is_line_shared
        FROM _call_sites WHERE rank = $rank
    )
    SELECT allocation_id, variable, module, source_file, source_line, is_line_shared,
        allocation_id IN (FROM aliased) AS is_aliased
    FROM _allocations a LEFT JOIN _tensor_names USING (rank, tensor_id)
    LEFT JOIN line_uses u ON u.rank = a.rank AND u.operation_id = last_read_operation_id
    WHERE allocation_id IN (SELECT unnest($ids))"""
_STACKS = """
    SELECT operation_id, min(stack_trace) AS stack_trace FROM _stack_traces
    WHERE rank = $rank AND operation_id IN (SELECT unnest($ids)) GROUP BY ALL"""
_UNLESS_NEEDED = "unless later code needs it"


@dataclass(frozen=True)
class Freeing:
    """`how` completes the words "Free it", or if that is not safe, "Keep it". `is_safe` is None where nothing tells.

    The file and line are those of the statement that the free would follow, or that still needs the tensor.
    """

    is_safe: bool | None
    how: str
    source_file: str | None = None
    source_line: int | None = None

    def __str__(self) -> str:
        return f"{'Keep' if self.is_safe is False else 'Free'} it {self.how}."


def advise(scope: HostOperations, buffers: Sequence[Allocation], failed_id: int | None = None) -> dict[int, Freeing]:
    """For each buffer that was read, by id. With `failed_id`, the free must come before that operation."""
    read = {one.allocation_id: one for one in buffers if one.last_read_operation_id is not None}
    if not read:
        return {}
    ids = [*{one.last_read_operation_id for one in read.values()}, failed_id]
    stacks = {row["operation_id"]: row["stack_trace"] or "" for row in scope.query(_STACKS, ids=ids).rows()}
    sources = {row["path"]: row["contents"] for row in scope.query("FROM _source_files ORDER BY ALL").rows()}
    mentions: dict[tuple[str, int, str | None], LastMention | None] = {}
    known = sites.recorded(scope)
    edits = known.freed(known.frees)
    advice = {}
    for owner in scope.query(_OWNERS, ids=list(read)).rows():
        buffer = read[owner["allocation_id"]]
        file, line, variable = key = owner["source_file"], owner["source_line"], owner["variable"]
        if key not in mentions:
            mentions[key] = last_mention.find(sources[file], line, variable) if sources.get(file) else None
        reading = stacks.get(buffer.last_read_operation_id, "")
        after, needed = edits.get(buffer.allocation_id, (0, []))
        if needed and (failed_id is None or after < failed_id):
            free = _from_edits(needed)
        elif mention := mentions[key]:
            free = _from_source(buffer, owner, mention, reading, stacks.get(failed_id))
        else:
            free = _from_reads(buffer, owner)
        if buffer.role in ("weight", "cache") and not free.is_safe:
            free = Freeing(False, f"or move it to DRAM: it is a {buffer.role}, which a later pass reads again")
        advice[buffer.allocation_id] = free
    return advice


def late_tensors(scope: HostOperations, late: Sequence[Allocation]) -> list[LateTensor]:
    groups = fellows.grouped(late)
    advice = advise(scope, [group[0] for group in groups])
    return [
        LateTensor(
            name=fellows.name(group),
            allocation_ids=[one.allocation_id for one in group],
            bytes_per_bank=group[0].bytes_per_bank,
            shape=group[0].shape,
            advice=str(advice[group[0].allocation_id]),
        )
        for group in groups
    ]


def _from_edits(needed: list[Site]) -> Freeing:
    lines = (f"{site.text} after {PurePosixPath(site.source_file).name}:{site.source_line}" for site in needed)
    return Freeing(True, f"with {' and '.join(lines)}", needed[-1].source_file, needed[-1].source_line)


def _from_reads(buffer: Allocation, owner: Row) -> Freeing:
    how = f"after {buffer.last_read}, its last read, {_UNLESS_NEEDED}"
    if owner["is_line_shared"]:
        how += ". That line serves other tensors too, so do it in the function that holds this one"
    return Freeing(None, how)


def _from_source(buffer: Allocation, owner: Row, mention: LastMention, reading: str, failing: str | None) -> Freeing:
    file, end = owner["source_file"], mention.statement[-1]
    place = f"{PurePosixPath(file).name}:{end}"
    read_line = _line_within(reading, file, mention)
    # A read from outside the function, or after its last mention, came through another reference or a view.
    if mention.fate == "kept" or owner["is_aliased"] or read_line is None or read_line > end:
        how = f"after operation {buffer.last_read_operation_id}, in the code that keeps it, {_UNLESS_NEEDED}"
        return Freeing(None, how, file, owner["source_line"])
    if failing:
        failed_line = _line_within(failing, file, mention)
        if failed_line and owner["source_line"] <= failed_line <= end:
            return Freeing(False, f"until {place}, which still needs it", file, end)
    if mention.fate == "dropped":
        return Freeing(None, f"after {place}, {_UNLESS_NEEDED}", file, end)
    if read_line < mention.statement[0]:
        return Freeing(False, f"until {place}, which still needs it", file, end)
    how = f"inside the function that {place} hands it to, and only if no caller of that function needs it again"
    return Freeing(None, how, file, end)


def _line_within(stack_trace: str, file: str, mention: LastMention) -> int | None:
    """Where a stack passes through the function."""
    for path, line, function in _FRAME.findall(stack_trace):
        if path == file and function.strip() == mention.function_name and int(line) in mention.function:
            return int(line)
    return None
