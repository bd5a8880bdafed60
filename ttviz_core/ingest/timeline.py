"""Reads NPE timelines, v0 and v1, as a stream."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import duckdb
import orjson

from ttviz_core import noc, progress
from ttviz_core.errors import ReportError, first_line
from ttviz_core.ingest import compression, csv_file, json_stream
from ttviz_core.ingest.job import Job, Row
from ttviz_core.sql import catalog
from ttviz_core.sql.catalog import literal

TABLES = ("_npe_info", "_npe_chips", "_npe_cells", "_npe_zones", "_npe_transfers", "_npe_steps", "_npe_demand")

_STREAMED = ("noc_transfers", "timestep_data")
_MAX_GRID = 64
_V0_TRANSFERS = "v0_transfers"
_TRANSFER_COLUMNS = """
    id: 'BIGINT', src: 'INTEGER[]', dst: 'INTEGER[][]', total_bytes: 'BIGINT', start_cycle: 'DOUBLE',
    end_cycle: 'DOUBLE', noc_event_type: 'VARCHAR', zones: 'VARCHAR'"""
_STEP_COLUMNS = """
    start_cycle: 'DOUBLE', end_cycle: 'DOUBLE', active_transfers: 'BIGINT[]', avg_link_demand: 'DOUBLE',
    avg_link_util: 'DOUBLE', mcast_write_link_util: 'DOUBLE',
    noc: 'STRUCT(NOC0 STRUCT(max_link_demand DOUBLE), NOC1 STRUCT(max_link_demand DOUBLE))'"""


def _transfers(scan: Callable[[str, str], str]) -> str:
    """v0 has one chip, keeps its one segment's fields on the transfer, and lists the route's links flat."""
    v1 = scan(
        "noc_transfers", f"{_TRANSFER_COLUMNS}, route: '{catalog.relations()['_npe_transfers'].columns['route']}'"
    )
    v0 = scan(
        _V0_TRANSFERS, f"{_TRANSFER_COLUMNS}, noc_type: 'VARCHAR', injection_rate: 'DOUBLE', route: 'VARCHAR[][]'"
    )
    return f"""
        SELECT *, id AS transfer_id, nullif(noc_event_type, '') AS event_type, nullif(zones, '') AS zone_path FROM (
            FROM {v1} UNION ALL BY NAME
            SELECT * REPLACE ([{{
                'device_id': 0, 'noc_type': noc_type, 'injection_rate': injection_rate, 'start_cycle': start_cycle,
                'end_cycle': end_cycle, 'src': src, 'dst': dst, 'links': [list_prepend('0', link) FOR link IN route]
            }}] AS route)
            FROM (SELECT * REPLACE (list_prepend(0, src) AS src, [list_prepend(0, d) FOR d IN dst] AS dst) FROM {v0})
        )"""


def _demand(scan: str) -> str:
    return f"""
        SELECT timeline_id, place AS timestep, if(has_chip, d[1], '0') AS chip, if(has_chip, d[2], d[1]) AS "row",
            if(has_chip, d[3], d[2]) AS col, if(has_chip, d[4], d[3]) AS link, if(has_chip, d[5], d[4]) AS demand
        FROM (
            SELECT *, len(d) > 4 AS has_chip
            FROM (SELECT timeline_id, place, unnest(link_demand) AS d FROM {scan} WHERE end_cycle > start_cycle)
        )"""


def convert(job: Job) -> None:
    paths = job.source.paths("timeline")
    lines = {key: job.scratch / f"{key}.ndjson" for key in (*_STREAMED, _V0_TRANSFERS)}
    with ExitStack() as stack:
        outputs = {key: stack.enter_context(path.open("wb")) for key, path in lines.items()}
        add = {table: stack.enter_context(job.appending(table)) for table in TABLES[:4]}
        for number, path in enumerate(paths, 1):
            _describe(number, _split(number, path, outputs, add["_npe_zones"]), add)

    def scan(key: str, columns: str) -> str:
        return (
            f"read_json({literal(lines[key])}, format = 'newline_delimited', hive_partitioning = false, "
            f"maximum_object_size = {json_stream.MAX_OBJECT_BYTES}, "
            f"columns = {{timeline_id: 'INTEGER', place: 'BIGINT', {columns}}})"
        )

    task = f"Storing {job.source.name}"
    try:
        job.write("_npe_transfers", _transfers(scan), task=task)
        steps = f"""
            SELECT *, place AS timestep,
                greatest(noc.NOC0.max_link_demand, noc.NOC1.max_link_demand) AS stated_peak_pct
            FROM {scan("timestep_data", _STEP_COLUMNS)} WHERE end_cycle > start_cycle"""
        job.write("_npe_steps", steps, task=task)
        demand_columns = "start_cycle: 'DOUBLE', end_cycle: 'DOUBLE', link_demand: 'VARCHAR[][]'"
        job.write("_npe_demand", _demand(scan("timestep_data", demand_columns)), task=task)
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        name = paths[0].name if len(paths) == 1 else f"A timeline of {job.source.name}"
        detail = first_line(error).rpartition(": ")[2][:120]
        raise ReportError(
            f"{name} has an entry that is not valid for a timeline ({detail}). Run tt-npe again."
        ) from error


def _split(number: int, path: Path, outputs: Mapping[str, IO[bytes]], add_zone: Callable[[Row], object]) -> Row:
    """Writes the long arrays out as lines, and returns the small objects by key."""
    small: Row = {}
    counts = dict.fromkeys(_STREAMED, 0)
    size = path.stat().st_size
    try:
        with path.open("rb") as file:
            read = _utf8_reader(file)

            def read_watched(count: int) -> bytes:
                progress.report(f"Reading {path.name}", file.tell(), size)
                return read(count)

            for key, text in json_stream.members(read_watched):
                if key in _STREAMED:
                    if key == "noc_transfers" and not counts[key] and _is_v0(path, orjson.loads(text)):
                        outputs = {**outputs, key: outputs[_V0_TRANSFERS]}
                    comma = b"," if text[1:64].strip() != b"}" else b""
                    outputs[key].write(b'{"timeline_id":%d,"place":%d%b%b\n' % (number, counts[key], comma, text[1:]))
                    counts[key] += 1
                elif key == "zones":
                    for zone in _zones(orjson.loads(text)):
                        add_zone(zone | {"timeline_id": number})
                else:
                    small[key] = orjson.loads(text)
    except json_stream.Malformed as error:
        raise ReportError(f"{path.name} {error}. Copy it again.") from error
    except compression.damage_errors(ValueError) as error:
        raise ReportError(f"{path.name} is damaged or cut short ({first_line(error)}). Copy it again.") from error
    if "common_info" not in small:
        raise ReportError(
            f"{path.name} is JSON, but not a NoC timeline: it has no common_info. Choose a file from npe_viz."
        )
    return small


def _utf8_reader(file: IO[bytes]) -> Callable[[int], bytes]:
    head = compression.decompressed(file).read(8)
    file.seek(0)
    stream = compression.decompressed(file)
    if head.lstrip()[:1] == b"{" and b"\0" not in head:
        return stream.read
    text = io.TextIOWrapper(stream, csv_file.encoding_of(head), errors="replace")
    return lambda count: text.read(count).encode()


def _is_v0(path: Path, transfer: Row) -> bool:
    targets = transfer.get("dst")
    if isinstance(targets, list) and targets and not isinstance(targets[0], list):
        raise ReportError(
            f"{path.name} is in tt-npe's format from before February 2025. Run a current tt-npe on the trace."
        )
    return isinstance(transfer.get("src"), list) and len(transfer["src"]) == 2


def _zones(entry: Row) -> Iterator[Row]:
    core = entry.get("core")
    chip, row, col = [0, *core][-3:] if isinstance(core, list) and len(core) > 1 else (None, None, None)
    waiting: list[tuple[Any, list[str]]] = [(entry.get("zones"), [])]
    while waiting:
        zones, outer = waiting.pop()
        for zone in zones if isinstance(zones, list) else ():
            if isinstance(zone, dict):
                # A zone that never closed has neither a name nor an end.
                path = [*outer, str(zone.get("id") or "(never closed)")]
                times = {"start_cycle": _number(zone.get("start")), "end_cycle": _number(zone.get("end"))}
                yield {
                    "chip": chip,
                    "row": row,
                    "col": col,
                    "processor": entry.get("proc"),
                    "zone_path": "/".join(path),
                    "depth": len(path),
                    **times,
                }
                waiting.append((zone.get("zones"), path))


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) else None


def _describe(number: int, small: Row, add: Mapping[str, Callable[[Row], object]]) -> None:
    info = small["common_info"]
    part = info.get("split_info") or small.get("split_info") or {}
    system = info.get("mesh_device") or info.get("device_name")
    network = noc.find_network(info.get("arch"), system)
    figures = (
        "num_rows",
        "num_cols",
        "cycles_per_timestep",
        "dram_bw_util",
        "link_util",
        "link_demand",
        "mcast_write_link_util",
    )
    facts: Row = {name: _number(info.get(name)) for name in figures}
    if network:
        facts |= {
            "num_rows": len(network.grid),
            "num_cols": len(network.grid[0]),
            "link_capacity": network.link_capacity,
        }
    add["_npe_info"](
        facts
        | {
            "timeline_id": number,
            "arch": network.arch if network else info.get("arch") or system,
            "system": system,
            "format": "v1" if "version" in info else "v0",
            "congestion_model": info.get("congestion_model_name"),
            "part": _number(part.get("split_index")),
            "parts": _number(part.get("total_splits")),
        }
    )
    for chip, place in (small.get("chips") or {}).items():
        if chip.isdecimal() and isinstance(place, list) and len(place) > 1:
            position = dict(zip(("x", "y", "rack", "shelf"), map(_number, [*place, 0, 0]), strict=False))
            add["_npe_chips"]({"timeline_id": number, "chip": int(chip), **position})
    for cell in network.cells() if network else _described_cells(small.get("soc_descriptor") or {}):
        add["_npe_cells"](cell | {"timeline_id": number})


def _described_cells(descriptor: Row) -> Iterator[Row]:
    """The grid of an unknown chip, when the file brings a description. Its cells are written `x-y`."""
    lists = [("Tensix", None, descriptor.get("functional_workers")), ("Ethernet", None, descriptor.get("eth"))]
    lists += [("DRAM", number, cells) for number, cells in enumerate(descriptor.get("dram") or ())]  # type: ignore[misc]
    for kind, controller, cells in lists:
        for cell in cells if isinstance(cells, list) else ():
            col, _, row = str(cell).partition("-")
            if col.isdecimal() and row.isdecimal() and max(int(col), int(row)) < _MAX_GRID:
                yield {"row": int(row), "col": int(col), "kind": kind, "controller": controller}
