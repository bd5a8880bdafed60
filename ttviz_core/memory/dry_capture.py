"""A dry (NO_DISPATCH) capture beside a normal one. It shows the scratch space that the other lacks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ttviz_core.basics import units
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.database import Database
from ttviz_core.engine.job import Job
from ttviz_core.engine.source import Source
from ttviz_core.ingest import side_files, sqlite_file
from ttviz_core.memory import captured_graph, tensor_text
from ttviz_core.memory.memory_db import read_table

if TYPE_CHECKING:
    import sqlite3

FOLDER = "dry"
ROLE = "dry"
# Its other files. They are listed so that they are kept with it, and not taken for reports of their own.
_OTHER_ROLE = "dry_side"
_CONFIG = re.compile(r"\w*Config\(")
_OBJECT_ADDRESS = re.compile(r"0x[0-9a-f]+")
_KEY = {"rank": "BIGINT", "operation_id": "BIGINT"}

_Key = tuple[int, int]


def beside(database: Path) -> list[tuple[str, Path]]:
    """The files of the dry capture that lies in a subfolder of this report."""
    path = database.parent / FOLDER / database.name
    if not path.is_file():
        return []
    others = [*sqlite_file.journals(path), *(side for _, side in side_files.find(path.parent))]
    return [(ROLE, path), *((_OTHER_ROLE, other) for other in others)]


def is_dry(path: Path) -> bool:
    """Such a capture gives every device tensor the address 0."""
    with sqlite_file.connect(path) as connection:
        if "address" not in sqlite_file.columns(connection, "tensors"):
            return False
        return connection.execute("SELECT max(address) = 0 FROM tensors").fetchone() == (1,)


def as_pair(sources: Iterable[Source]) -> tuple[Source, Source] | None:
    """The normal and the dry capture, if the memory reports among these are one of each."""
    reports = [source for source in dict.fromkeys(sources) if source.kind == "memory"]
    if len(reports) != 2 or is_dry(reports[0].main) == is_dry(reports[1].main):
        return None
    return (reports[1], reports[0]) if is_dry(reports[0].main) else (reports[0], reports[1])


def joined(sources: Iterable[Source]) -> list[Source]:
    """The same reports, with a normal and a dry capture made into one. Refuses two that are of different programs."""
    sources = list(sources)
    pair = as_pair(sources)
    if pair is None:
        return sources
    normal, dry = pair
    if reason := match(normal.main, dry.main).difference:
        raise ReportError(
            f"{normal.name} and the dry capture {dry.name} are not of one program, so they are not joined: {reason}. "
            "Record both with `ttviz record`, or open one of them alone."
        )
    own = [file for file in normal.files if file[0] not in (ROLE, _OTHER_ROLE)]
    whole = replace(normal, files=(*own, (ROLE, dry.main)))
    return [whole if source == normal else source for source in sources if source != dry]


def opened(database: Database) -> Database:
    """The run's dry capture as a report of its own, which also has what lies past a failure."""
    source = database.tables.source_by_role[ROLE]
    return database.part(Source("memory", f"The dry capture of {source.name}", (("db", source.paths(ROLE)[0]),)))


@dataclass(frozen=True)
class Match:
    """`last_ids` has each rank's last operation that both captures hold. With a `difference`, it is empty."""

    last_ids: dict[int, int]
    difference: str | None = None


@dataclass
class _Call:
    name: str
    inputs: list[str]
    outputs: list[str]
    configs: dict[str, str]
    has_failed: bool = False


def match(normal: Path, dry: Path) -> Match:
    """Either capture may end first: the normal one at a failure, the dry one where a test checks its values."""
    with sqlite_file.connect(normal) as first, sqlite_file.connect(dry) as second:
        if _chips(first) != _chips(second):
            return Match({}, "they were made on different chips, or with different sizes of L1")
        ours, theirs = _calls(first), _calls(second)
    last_ids = {}
    for rank in sorted(ours.keys() & theirs.keys()):
        for (number, call), (dry_number, dry_call) in zip(ours[rank], theirs[rank], strict=False):
            if reason := _difference(number, call, dry_number, dry_call):
                return Match({}, reason)
            last_ids[rank] = number
            if call.has_failed or dry_call.has_failed:
                break
    return Match(last_ids, None if last_ids else "they have no operation in common")


def _difference(number: int, call: _Call, dry_number: int, dry: _Call) -> str | None:
    if (number, call.name) != (dry_number, dry.name):
        return f"one has {call.name} as operation {number}, where the other has {dry.name} as operation {dry_number}"
    place = f"operation {number} ({call.name})"
    sides = [("reads", call.inputs, dry.inputs)]
    if not (call.has_failed or dry.has_failed):
        sides.append(("returns", call.outputs, dry.outputs))
    for verb, ours, theirs in sides:
        if ours != theirs:
            ours_text, theirs_text = (units.listing(side) if side else "nothing" for side in (ours, theirs))
            return f"{place} {verb} {ours_text} in one, and {theirs_text} in the other"
    for name in sorted(call.configs.keys() | dry.configs.keys()):
        if call.configs.get(name) != dry.configs.get(name):
            return f"{place} is given another {'config' if name.isdecimal() else name}"
    return None


def _chips(connection: "sqlite3.Connection") -> set[tuple[int, ...]]:
    columns = dict.fromkeys(("l1_num_banks", "l1_bank_size"), "BIGINT")
    return {tuple(row.values()) for row in read_table(connection, "devices", columns)}


def _calls(connection: "sqlite3.Connection") -> dict[int, list[tuple[int, _Call]]]:
    """Each rank's calls that return a device tensor or fail. Others, such as printing, may depend on the values."""
    calls: dict[_Key, _Call] = {
        (row["rank"], row["operation_id"]): _Call(row["name"], [], [], {})
        for row in read_table(connection, "operations", _KEY | {"name": "VARCHAR"})
        if row["operation_id"] is not None
    }
    tensors = _device_tensors(connection)
    for side in ("input", "output"):
        columns = _KEY | {"tensor_id": "BIGINT"}
        for row in read_table(connection, f"{side}_tensors", columns, "ORDER BY rowid"):
            call, tensor = calls.get((row["rank"], row["operation_id"])), tensors.get((row["rank"], row["tensor_id"]))
            if call and tensor:
                (call.inputs if side == "input" else call.outputs).append(tensor)
    for row in read_table(connection, "operation_arguments", _KEY | {"name": "VARCHAR", "value": "VARCHAR"}):
        if (call := calls.get((row["rank"], row["operation_id"]))) and _CONFIG.match(row["value"] or ""):
            call.configs[str(row["name"])] = _comparable(row["value"])
    for row in read_table(connection, "errors", _KEY | {"operation_name": "VARCHAR"}):
        call = calls.get((row["rank"], row["operation_id"]))
        if call and call.name == row["operation_name"] and not call.name.endswith("to_string"):
            call.has_failed = True
    by_rank: dict[int, list[tuple[int, _Call]]] = {}
    for (rank, number), call in sorted(calls.items()):
        if call.outputs or call.has_failed:
            by_rank.setdefault(rank, []).append((number, call))
    return by_rank


def _device_tensors(connection: "sqlite3.Connection") -> dict[_Key, str]:
    texts = dict.fromkeys(("shape", "dtype", "memory_config"), "VARCHAR")
    described = {}
    for row in read_table(connection, "tensors", {"rank": "BIGINT", "tensor_id": "BIGINT"} | texts):
        if row["memory_config"]:
            parsed = tensor_text.shape(row["shape"])
            shape = " × ".join(map(str, parsed[0])) if parsed else row["shape"]
            described[row["rank"], row["tensor_id"]] = f"{shape} {tensor_text.enum_name(row['dtype'])}"
    return described


def _comparable(config: str) -> str:
    """A shard's shape is left out, since a caller may pass on one that an op chose by the free L1."""
    if config.startswith("MemoryConfig("):
        parsed = tensor_text.memory_config(config)
        return f"{parsed.memory} {parsed.memory_layout}"
    return _OBJECT_ADDRESS.sub("", config)


def convert(job: Job) -> None:
    """A dry capture that is unusable never stops the normal one from opening."""
    path = job.source.paths(ROLE)[0]
    try:
        found = match(job.source.main, path) if is_dry(path) else Match({}, "it is not a NO_DISPATCH capture")
    except ReportError as problem:
        found = Match({}, str(problem).rstrip("."))
    ranks = [{"rank": rank, "last_operation_id": last} for rank, last in found.last_ids.items()]
    job.write_rows("_dry_matches", ranks or [{"difference": found.difference}])
    with job.appending("_dry_scratch") as add_buffer, job.appending("_dry_launches") as add_launch:
        for key, graph in captured_graph.graphs(path) if ranks else ():
            if key["operation_id"] <= found.last_ids.get(key["rank"], -1):
                for scope in graph.scope_rows():
                    if scope["is_device_op"] and scope["completed"]:
                        add_launch(key | scope)
                for buffer in graph.stacked_scratch():
                    add_buffer(key | buffer)


def pair_launches(job: Job) -> None:
    job.write("_dry_twins", "FROM _paired_launches")
