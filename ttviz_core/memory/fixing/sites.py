"""What the lines that can safely be added to the source would do to a run's buffers, over all the calls that pass."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.memory import dry_capture
from ttviz_core.memory.answers.changes import Change, Free, Reallocate
from ttviz_core.memory.answers.what_if import Buffer
from ttviz_core.memory.replay.program import Program
from ttviz_core.memory.replay.recorded import as_buffer
from ttviz_core.memory.scope import HostOperations

# An operation's id, and the slot of one of its outputs.
Output = tuple[int, int]

_OUTPUTS = """
    SELECT operation_id, slot, tensor_id, allocation_id
    FROM _allocation_uses JOIN _snapshots USING (rank, seq)
    JOIN operation_tensors USING (rank, operation_id, role, tensor_id)
    WHERE rank = $rank AND role = 'output' ORDER BY ALL"""
# A reshape that copies nothing returns a tensor with no address, which is a view of its input.
_VIEWS = """
    SELECT o.operation_id, o.slot, o.tensor_id, i.tensor_id AS input_id
    FROM operation_tensors o JOIN _placed_tensors t USING (rank, tensor_id)
    JOIN operation_tensors i ON (i.rank, i.operation_id, i.role, i.slot) = (o.rank, o.operation_id, 'input', 0)
    ANTI JOIN allocations a ON a.rank = o.rank AND a.first_operation_id = o.operation_id
    WHERE o.rank = $rank AND o.role = 'output' AND t.address IS NULL AND t.memory IS DISTINCT FROM 'HOST'
    ORDER BY ALL"""
_EDITS = "SELECT * EXCLUDE (rank) FROM _source_edits WHERE rank = $rank ORDER BY ALL"
_HOLDS = "SELECT operation_id, slot, last_operation_id FROM _output_holds WHERE rank = $rank"
_RECORDED: WeakKeyDictionary[Database, dict[int, "Sites"]] = WeakKeyDictionary()


@dataclass(eq=False)
class Site:
    """One line to add after `source_line`.

    `passings` pair each output that its variable holds with the operation that the line then follows. `unreached` are
    those that it holds where the capture ends first, with None for a result that is still to be computed.
    """

    source_file: str
    source_line: int
    indentation: str
    kind: str
    variable: str
    text: str
    function: str
    removed_line: int | None
    passings: list[tuple[Output, int]] = field(default_factory=list)
    unreached: list[Output | None] = field(default_factory=list)


class Sites:
    """`frees` and `moves` are those that the run has nothing against."""

    def __init__(
        self, source: HostOperations, buffers: Mapping[int, Buffer], outputs: Iterable[tuple[Output, int]]
    ) -> None:
        self.buffers = buffers
        self._buffer_ids: dict[Output, list[int]] = defaultdict(list)  # several where a report lists each chip
        self._holders: dict[int, list[Output]] = defaultdict(list)
        for output, buffer_id in outputs:
            if buffer_id in buffers:
                self._buffer_ids[output].append(buffer_id)
                self._holders[buffer_id].append(output)
        self._holds = {_output(row): row["last_operation_id"] for row in source.query(_HOLDS).rows()}
        self._last_id = max(self._holds.values(), default=0)
        sites = _gathered(source.query(_EDITS).rows())
        self.frees = [site for site in sites if site.kind != "move" and self._is_allowed(site)]
        self.moves = [site for site in sites if site.kind == "move" and site.passings]

    def changes(self, sites: Collection[Site]) -> list[Change]:
        """All that these lines do together."""
        moves = (
            Reallocate(buffer_id, after)
            for site in sites
            if site.kind == "move"
            for output, after in site.passings
            for buffer_id in self._buffer_ids[output]
        )
        return [*(Free(buffer_id, after) for buffer_id, (after, _) in self.freed(sites).items()), *moves]

    def freed(self, sites: Collection[Site]) -> dict[int, tuple[int, list[Site]]]:
        """By buffer that goes sooner than it did: the operation after which it goes, and the lines that it takes."""
        touches: dict[int, list[tuple[int, Output, Site]]] = defaultdict(list)
        for site in sites:
            for output, after in site.passings if site.kind != "move" else ():
                for buffer_id in self._buffer_ids[output]:
                    touches[buffer_id].append((after, output, site))
        freed = {}
        for buffer_id, touched in sorted(touches.items()):
            buffer = self.buffers[buffer_id]
            moment = self._moment(buffer, touched)
            end = math.inf if buffer.last_operation_id is None else buffer.last_operation_id
            if buffer.role == "activation" and _last_use(buffer) <= moment < end:
                freed[buffer_id] = int(moment), list(dict.fromkeys(site for _, _, site in touched))
        return freed

    def holding(self, site: Site) -> list[Buffer]:
        """The buffers that the site's variable refers to, on any call."""
        outputs = [*(output for output, _ in site.passings), *filter(None, site.unreached)]
        return [self.buffers[key] for key in dict.fromkeys(key for one in outputs for key in self._buffer_ids[one])]

    def _moment(self, buffer: Buffer, touched: list[tuple[int, Output, Site]]) -> float:
        if forced := [after for after, _, site in touched if site.kind == "deallocate"]:
            return min(forced)
        # `del` drops one name, and the buffer goes with the last.
        ends = {output: self._holds.get(output, math.inf) for output in self._holders[buffer.buffer_id]}
        if max(ends.values()) < (buffer.last_operation_id or self._last_id):
            return math.inf  # It outlived every name that the source shows, so something else holds it.
        for after, output, _ in touched:
            ends[output] = min(ends[output], after)
        return max(ends.values())

    def _is_allowed(self, site: Site) -> bool:
        unreached = [(output, math.inf) for output in site.unreached if output]
        for output, after in (*site.passings, *unreached):
            for buffer in map(self.buffers.__getitem__, self._buffer_ids[output]):
                is_view = output != self._holders[buffer.buffer_id][0]
                if site.kind == "deallocate" and (is_view or after < _last_use(buffer)):
                    return False
                if buffer.role != "activation" and not is_view:
                    return False
        return True


def exist(scope: HostOperations) -> bool:
    return bool(scope.query("SELECT 1 FROM _source_edits WHERE rank = $rank LIMIT 1").rows())


def recorded(scope: HostOperations) -> Sites:
    """On the buffers of the normal capture."""
    known = _RECORDED.setdefault(scope.database, {})
    if scope.rank not in known and not exist(scope):
        known[scope.rank] = Sites(scope, {}, ())
    if scope.rank not in known:
        rows = scope.query("SELECT allocation_id AS buffer_id, * FROM allocations WHERE rank = $rank").rows()
        final_id = max((row["last_operation_id"] for row in rows), default=None)
        # What the last snapshot holds has no known end.
        rows = [row | {"last_operation_id": None} if row["last_operation_id"] == final_id else row for row in rows]
        known[scope.rank] = Sites(scope, {row["buffer_id"]: as_buffer(row) for row in rows}, _outputs(scope))
    return known[scope.rank]


def replayed(scope: HostOperations, program: Program) -> Sites:
    """On the buffers of a replay, which with a dry capture go on past a failure."""
    outputs = [*_outputs(scope), *program.dry_outputs.items()]
    if not program.is_continued:
        return Sites(scope, program.buffers, outputs)
    with closing(dry_capture.opened(scope.database)) as database:
        return Sites(HostOperations(database, scope.rank, scope.first, scope.last), program.buffers, outputs)


def _outputs(scope: HostOperations) -> list[tuple[Output, int]]:
    """Each with its buffer, in the order of the run."""
    outputs = []
    by_tensor: dict[int, set[int]] = defaultdict(set)
    for row in scope.query(_OUTPUTS).rows():
        outputs.append((_output(row), row["allocation_id"]))
        by_tensor[row["tensor_id"]].add(row["allocation_id"])
    for row in scope.query(_VIEWS).rows():
        by_tensor[row["tensor_id"]] = by_tensor[row["input_id"]]
        outputs += [(_output(row), buffer_id) for buffer_id in by_tensor[row["input_id"]]]
    return sorted(outputs)


def _output(row: Row) -> Output:
    return row["operation_id"], row["slot"]


def _last_use(buffer: Buffer) -> int:
    return buffer.last_read_operation_id or buffer.first_operation_id


def _gathered(rows: list[Row]) -> list[Site]:
    sites: dict[tuple[object, ...], Site] = {}
    for row in rows:
        operation_id, slot, after = (row.pop(name) for name in ("operation_id", "slot", "after_operation_id"))
        site = sites.setdefault(tuple(row.values()), Site(**row))
        if after is None:
            site.unreached.append(None if operation_id is None else (operation_id, slot))
        else:
            site.passings.append(((operation_id, slot), after))
    return list(sites.values())
