"""Flattens each operation's captured graph into events and device-operation launches."""

import functools
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from ttviz_core.basics.answer import Row
from ttviz_core.engine.job import Job
from ttviz_core.ingest import sqlite_file
from ttviz_core.memory import tensor_text
from ttviz_core.memory.memory_db import MEMORIES, memory_name, read_table

_SCRATCH_KINDS = {
    "circular_buffer_allocate": "circular buffer",
    "dataflow_buffer_allocate": "dataflow buffer",
    "scratchpad_allocate": "scratchpad",
}
_HOST_STEP_MARKS = ("::", "ttnn.", "(torch)")
# Bits of each number. Larger values are damage, and would overflow their column or a sum of it.
_EVENT_BITS = {"device_id": 31, "num_cores": 31, "address": 48, "size": 48, "page_size": 48}


def convert_graphs(job: Job) -> None:
    with job.appending("_graph_events") as add_event, job.appending("_graph_scopes") as add_scope:
        for key, graph in graphs(job.source.main):
            for event in graph.events:
                add_event(key | event)
            for scope in graph.scope_rows():
                add_scope(key | scope)


def graphs(path: Path) -> Iterator[tuple[Row, "Graph"]]:
    """Each operation's `rank` and `operation_id`, with its graph."""
    columns = {"rank": "BIGINT", "operation_id": "BIGINT", "captured_graph": "VARCHAR"}
    seen: set[tuple[int, int]] = set()
    with sqlite_file.connect(path) as connection:
        for row in read_table(connection, "captured_graph", columns):
            text = row.pop("captured_graph")
            if (key := (row["rank"], row["operation_id"])) not in seen:
                seen.add(key)
                yield row, Graph(_nodes(text))


def _nodes(text: str | None) -> list[Row]:
    """A graph that is not valid JSON counts as not captured."""
    try:
        nodes = orjson.loads(text or "[]")
    except ValueError:
        return []
    return [node for node in nodes if isinstance(node, dict)] if isinstance(nodes, list) else []


def _integer(value: Any, bits: int = 63) -> int | None:
    """The live writer prints numbers as strings."""
    try:
        number = int(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < 1 << bits else None


def _text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _node_ids(value: object) -> list[int | None]:
    return [_integer(item) for item in _items(value)]


def _flag(value: object) -> bool:
    return _text(value).lower() in ("1", "true")


def _params(node: Row) -> Row:
    params = node.get("params")
    return params if isinstance(params, dict) else {}


@functools.lru_cache(maxsize=4096)
def _busiest_core(buffers: tuple[tuple[int | None, str | None, int], ...]) -> int:
    """Buffers on different cores or chips do not add up."""
    loads: Counter[object] = Counter()
    for device_id, core_ranges, size in buffers:
        for core in tensor_text.cores(core_ranges) or [None]:
            loads[device_id, core] += size
    return max(loads.values(), default=0)


@functools.lru_cache(maxsize=4096)
def _heights(buffers: tuple[tuple[int | None, str | None, int], ...]) -> list[int]:
    """Each buffer goes on top of the earlier ones on its cores."""
    tops: Counter[object] = Counter()
    heights = []
    for device_id, core_ranges, size in buffers:
        places = [(device_id, core) for core in tensor_text.cores(core_ranges) or [None]]
        heights.append(max(tops[place] for place in places))
        for place in places:
            tops[place] = heights[-1] + size
    return heights


def _own_room(program: list[Row]) -> tuple[tuple[int | None, str | None, int], ...]:
    return tuple((cb["device_id"], cb["core_ranges"], cb["size"] or 0) for cb in program if not cb["is_borrowed"])


@dataclass
class _Scope:
    step: int
    depth: int
    name: str
    start: Row
    end: Row | None = None
    end_step: int | None = None
    launch_step: int | None = None
    # One list of circular buffers for each program that the scope launched.
    programs: list[list[Row]] = field(default_factory=lambda: [[]])

    @property
    def is_device_op(self) -> bool:
        return bool(self.name) and not any(mark in self.name for mark in _HOST_STEP_MARKS)


class Graph:
    def __init__(self, nodes: list[Row]) -> None:
        self.events: list[Row] = []
        self._tensors = {_integer(node.get("counter")): node for node in nodes if node.get("node_type") == "tensor"}
        self._tensors.pop(None, None)
        self._open: list[_Scope] = []
        self._scopes: list[_Scope] = []
        self._live: list[Row] = []
        for step, node in enumerate(nodes):
            kind = node.get("node_type")
            if kind == "function_start":
                scope = _Scope(step, len(self._open), _text(_params(node).get("name")), node)
                self._open.append(scope)
                self._scopes.append(scope)
            elif kind == "function_end" and self._open:
                scope = self._open.pop()
                scope.end, scope.end_step = node, step
            elif kind in ("buffer_allocate", "buffer_deallocate"):
                self._buffer_event(step, kind.removeprefix("buffer_"), _params(node))
            elif kind == "circular_buffer_deallocate_all":
                self._launching(step).programs.append([])
            elif isinstance(kind, str) and kind in _SCRATCH_KINDS:
                self._scratch_event(step, _SCRATCH_KINDS[kind], _params(node))

    def _event(self, step: int, kind: str, params: Row) -> Row:
        event: Row = {"step": step, "depth": len(self._open), "kind": kind}
        event |= {name: _integer(params.get(name), bits) for name, bits in _EVENT_BITS.items()}
        self.events.append(event)
        return event

    def _buffer_event(self, step: int, kind: str, params: Row) -> None:
        event = self._event(step, kind, params)
        exact = _integer(params.get("buffer_type_value", params.get("buffer_type")))
        stated = tensor_text.enum_name(_text(params.get("type")))
        event["memory"] = memory_name(exact) or (stated if stated in MEMORIES else None)
        event["is_temporary"] = False
        if kind == "allocate":
            self._live.append(event)
            return
        for allocation in reversed(self._live):
            # The live writer gives a deallocation no address, and in a dry capture every address is 0.
            same = "address" if event["address"] else "size"
            if allocation["memory"] == event["memory"] and allocation[same] == event[same]:
                self._live.remove(allocation)
                allocation["is_temporary"] = event["is_temporary"] = True
                event["address"] = allocation["address"]
                break

    def _scratch_event(self, step: int, kind: str, params: Row) -> None:
        scope = self._launching(step)
        event = self._event(step, kind, params)
        event["memory"] = "L1"
        event["scope_step"] = scope.step
        event["core_ranges"] = _text(params.get("core_range_set"))
        event["core_grid"] = tensor_text.rectangles(event["core_ranges"])
        event["is_borrowed"] = _flag(params.get("globally_allocated")) or _flag(params.get("borrows_memory"))
        scope.programs[-1].append(event)

    def _launching(self, step: int) -> _Scope:
        """The scope that a launch at `step` belongs to; outside any scope, the operation itself."""
        scope = next((scope for scope in reversed(self._open) if scope.is_device_op), None)
        if scope is None and self._open:
            scope = self._open[-1]
        if scope is None:
            if not self._scopes or self._scopes[0].step != -1:
                self._scopes.insert(0, _Scope(-1, 0, "", {}))
            scope = self._scopes[0]
        if scope.launch_step is None:
            scope.launch_step = step
        return scope

    def scope_rows(self) -> Iterator[Row]:
        for scope in self._scopes:
            end = scope.end or {}
            cache_hit = _params(scope.start).get("program_cache_hit")
            row: Row = {
                "step": scope.step,
                "end_step": scope.end_step,
                "launch_step": scope.launch_step,
                "depth": scope.depth,
                "name": scope.name,
                "is_device_op": scope.is_device_op,
                "completed": scope.end is not None and not _flag(_params(end).get("aborted")),
                "cache_hit": None if cache_hit is None else _flag(cache_hit),
                "cb_bytes": self._cb_bytes(scope),
            }
            if scope.is_device_op:
                row["inputs"] = self._described(self._input_ids(scope))
                arguments = orjson.dumps([scope.name, *map(_text, _items(scope.start.get("arguments")))])
                row["signature"] = hashlib.blake2b(arguments, digest_size=12).hexdigest()
                row["outputs"] = self._described(_node_ids(end.get("connections")))
            yield row

    def stacked_scratch(self) -> Iterator[Row]:
        """The scratch buffers. Those that take room have the `height` above the start of L1 at which they would lie."""
        for scope in self._scopes:
            for program in scope.programs:
                heights = iter(_heights(_own_room(program)))
                for buffer in program:
                    yield buffer | {"height": None if buffer["is_borrowed"] else next(heights)}

    @staticmethod
    def _cb_bytes(scope: _Scope) -> int | None:
        return max((_busiest_core(_own_room(program)) for program in scope.programs if program), default=None)

    def _input_ids(self, scope: _Scope) -> list[int | None]:
        if listed := _node_ids(scope.start.get("input_tensors")):
            return listed
        # Old graphs point from the tensor to the scope instead.
        counter = _integer(scope.start.get("counter"))
        return [key for key, node in self._tensors.items() if counter in _node_ids(node.get("connections"))]

    def _described(self, node_ids: list[int | None]) -> list[Row]:
        tensors = (_params(self._tensors[key]) for key in node_ids if key in self._tensors)
        return [_describe_tensor(params) for params in tensors]


def _describe_tensor(params: Row) -> Row:
    config = tensor_text.memory_config(_text(params.get("memory_config")))
    return {
        "shape": (tensor_text.shape(_text(params.get("shape"))) or [None])[0],
        "dtype": tensor_text.enum_name(_text(params.get("dtype"))),
        "layout": tensor_text.enum_name(_text(params.get("layout"))),
        "memory": config.memory,
        "memory_layout": config.memory_layout,
    }
