"""The flow of tensors between operations, as far as its boxes are open."""

from dataclasses import dataclass
from typing import Literal

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer

MOST_MATCHES = 200
TENSOR_KEY = "#tensor"
# A `stretch` is a run of operations that is no module, and a `tensor` is one that no operation of the graph returns.
NodeKind = Literal["operation", "module", "stretch", "tensor"]


@dataclass(frozen=True)
class GraphPlace(Answer):
    """Something that a search found. A module or a tensor is shown at `operation_id`, if an operation has it."""

    label: str
    operation_id: int | None
    module: str | None = None
    tensor_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """`opened` has the keys of the open boxes, oldest first, or None for a first look. A place is always open.

    With `hops`, only the operations within that many steps of the place are kept.
    """

    opened: tuple[str, ...] | None = None
    place: GraphPlace | None = None
    hops: int | None = None
    fold: bool = True
    deallocations: bool = False
    loads: bool = False


@dataclass(frozen=True, kw_only=True)
class GraphNode(Answer):
    """An operation or a box, inside the open box `parent`. The figures of a stack of `copies` cover them all.

    `timed` of its operations have a device time. `peak_bytes` is the most L1 that one core held.
    """

    key: str
    parent: str | None
    kind: NodeKind
    title: str
    subtitle: str = ""
    module: str | None = None
    source: str | None = None
    first_id: int
    last_id: int
    operations: int = 0
    copies: int = 1
    timed: int = 0
    device_time_us: float | None = None
    peak_bytes: int | None = None
    is_lower_bound: bool = False
    has_failed: bool = False
    is_open: bool = False

    def time_text(self) -> str | None:
        return None if self.device_time_us is None else units.duration(self.device_time_us)

    def peak_text(self) -> str | None:
        return (
            None if self.peak_bytes is None else f"{'≥ ' if self.is_lower_bound else ''}{units.size(self.peak_bytes)}"
        )

    def facts(self) -> list[str]:
        facts = [self.module, self.source]
        if self.copies > 1:
            facts.append(f"{self.copies:,} repeats of the same operations, taken together")
        if self.operations > 1:
            facts.append(f"{self.operations:,} operations, from {self.first_id} to {self.last_id}")
        if self.timed:
            share = f", for the {self.timed:,} that are in the trace" if self.timed < self.operations else ""
            facts.append(f"Device time {self.time_text()}{share}")
        if self.peak_bytes is not None:
            facts.append(f"L1 peak {self.peak_text()} per core")
        if self.has_failed:
            facts.append("The run failed here")
        return [fact for fact in facts if fact]


@dataclass(frozen=True)
class GraphTensor(Answer):
    """A tensor as an operation reads it. `base_id` is the tensor that it is a view of, or else its own id."""

    tensor_id: int
    base_id: int
    shape: str | None
    dtype: str | None
    memory: str | None
    written_as: str | None

    def __str__(self) -> str:
        text = ", ".join(filter(None, (f"Tensor {self.tensor_id}", self.shape, self.dtype, self.memory)))
        return f"{text}: {self.written_as}" if self.written_as else text


@dataclass(frozen=True)
class GraphEdge(Answer):
    """`is_found` if it carries the tensor that was searched for, or touches the operation."""

    source: str
    target: str
    tensors: list[GraphTensor]
    is_found: bool = False


@dataclass(frozen=True, kw_only=True)
class Graph(Answer):
    """Nodes come in call order, each open box before its contents. `found` is the key of the place searched for.

    `opened` has the open boxes, oldest first. `refused` more were asked for, and would have made the graph too large.
    """

    nodes: list[GraphNode]
    edges: list[GraphEdge]
    opened: list[str]
    found: str | None
    refused: int
    has_modules: bool
    hidden: int
    too_far: int
    long_edges: int

    def within(self, key: str) -> set[str]:
        """The keys of a node and of all that is drawn inside it."""
        keys = {key}
        for node in self.nodes:
            if node.parent in keys:
                keys.add(node.key)
        return keys

    def toggled(self, key: str) -> list[str]:
        """The open boxes after a click on this one."""
        if key not in self.opened:
            return [*self.opened, key]
        closing = self.within(key)
        return [other for other in self.opened if other not in closing]

    def notes(self) -> list[str]:
        notes = []
        if not self.has_modules:
            notes.append("No modules were found here, so any boxes only group operations in call order.")
        if self.hidden:
            notes.append(f"Hidden weight loads and deallocations: {self.hidden:,} (see Options).")
        if self.too_far:
            notes.append(f"Not drawn: {units.count(self.too_far, 'operation')} further from the match.")
        if self.long_edges:
            notes.append(f"Not drawn: {units.count(self.long_edges, 'long arrow')}. Close some boxes to see all.")
        if self.refused:
            notes.append(f"To keep the graph readable, {units.count(self.refused, 'box', 'boxes')} had to close.")
        return notes
