"""Reads NPE timelines, v0 and v1, as a stream."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import duckdb

from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine import catalog
from ttviz_core.engine.catalog import literal, pattern
from ttviz_core.engine.job import Job
from ttviz_core.ingest import documents, json_stream, text_file
from ttviz_core.noc import networks

_FILLED_BY_ROW = ("_npe_info", "_npe_chips", "_npe_cells", "_npe_zones")
_STREAMED = ("noc_transfers", "timestep_data")
_SMALL = ("common_info", "split_info", "chips", "soc_descriptor")
# No transfer or timestep is shorter than its two cycle keys.
_MIN_ENTRY_BYTES = len('{"start_cycle":0,"end_cycle":0}')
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
        SELECT *, coalesce(id, error('a transfer has no id')) AS transfer_id,
            nullif(noc_event_type, '') AS event_type, nullif(zones, '') AS zone_path
        FROM (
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
            if(has_chip, d[3], d[2]) AS col, if(has_chip, d[4], d[3]) AS link,
            if(has_chip, d[5], d[4])::DOUBLE AS stated,
            CASE WHEN isfinite(stated) THEN stated ELSE error('a link has no demand') END AS demand
        FROM (
            SELECT *, len(d) > 4 AS has_chip
            FROM (SELECT timeline_id, place, unnest(link_demand) AS d FROM {scan} WHERE end_cycle > start_cycle)
        )"""


def convert(job: Job) -> None:
    paths = job.source.paths("timeline")
    try:
        _convert(job, paths)
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        name = paths[0].name if len(paths) == 1 else f"A timeline of {job.source.name}"
        raise _invalid(name, first_line(error).rpartition(": ")[2][:120]) from error


def _invalid(name: str, detail: str) -> ReportError:
    return ReportError(f"{name} has an entry that is not valid for a timeline ({detail}). Run tt-npe again.")


def _convert(job: Job, paths: list[Path]) -> None:
    lines = {key: job.scratch / f"{key}.ndjson" for key in (*_STREAMED, _V0_TRANSFERS)}
    with ExitStack() as stack:
        outputs = {key: stack.enter_context(path.open("wb")) for key, path in lines.items()}
        add = {table: stack.enter_context(job.appending(table)) for table in _FILLED_BY_ROW}
        for number, path in enumerate(paths, 1):
            _describe(number, _split(number, path, outputs, add["_npe_zones"]), add)

    def scan(key: str, columns: str) -> str:
        return (
            f"read_json({literal(pattern(lines[key]))}, format = 'newline_delimited', hive_partitioning = false, "
            f"maximum_object_size = {json_stream.MAX_OBJECT_BYTES}, "
            f"columns = {{timeline_id: 'INTEGER', place: 'BIGINT', {columns}}})"
        )

    task = f"Storing {job.source.name}"
    job.write("_npe_transfers", _transfers(scan), task=task)
    steps = f"""
        SELECT *, place AS timestep, greatest(noc.NOC0.max_link_demand, noc.NOC1.max_link_demand) AS stated_peak_pct
        FROM {scan("timestep_data", _STEP_COLUMNS)}
        WHERE coalesce(end_cycle > start_cycle, error('a timestep has no start or end'))"""
    job.write("_npe_steps", steps, task=task)
    demand_columns = "start_cycle: 'DOUBLE', end_cycle: 'DOUBLE', link_demand: 'VARCHAR[][]'"
    job.write("_npe_demand", _demand(scan("timestep_data", demand_columns)), task=task)


def _split(number: int, path: Path, outputs: Mapping[str, IO[bytes]], add_zone: Callable[[Row], object]) -> Row:
    """Writes the long arrays out as lines, and returns the small objects by key."""
    small: Row = {}
    counts = dict.fromkeys(_STREAMED, 0)
    try:
        with text_file.utf8_reader(path) as read:
            for key, text in json_stream.members(read):
                if key in _STREAMED:
                    if key == "noc_transfers" and not counts[key] and _is_v0(path, _parsed(key, text)):
                        outputs = {**outputs, key: outputs[_V0_TRANSFERS]}
                    if len(text) < _MIN_ENTRY_BYTES:
                        raise _invalid(path.name, f"one under {key} is all but empty")
                    outputs[key].write(b'{"timeline_id":%d,"place":%d,%b\n' % (number, counts[key], text[1:]))
                    counts[key] += 1
                elif key == "zones":
                    for zone in _zones(_parsed(key, text)):
                        add_zone(zone | {"timeline_id": number})
                elif key in _SMALL:
                    small[key] = _parsed(key, text)
    except json_stream.Malformed as error:
        raise ReportError(f"{path.name} {error}. Copy it again.") from error
    if "common_info" not in small:
        raise ReportError(
            f"{path.name} is JSON, but not a NoC timeline: it has no common_info. Choose a file from npe_viz."
        )
    return small


def _parsed(key: str, text: bytes) -> Row:
    try:
        entry: Row = documents.parse_json(text)
    except ValueError as error:
        # The entry was put on one line, so a line number would mislead.
        reason = str(error).replace(" at line 1:", ":")
        raise json_stream.Malformed(f"has an entry under {key} that cannot be read: {reason}") from error
    return entry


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
                times = {
                    "start_cycle": documents.number(zone.get("start")),
                    "end_cycle": documents.number(zone.get("end")),
                }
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


def _is_small_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def _describe(number: int, small: Row, add: Mapping[str, Callable[[Row], object]]) -> None:
    info = small["common_info"]
    part = info["split_info"] if isinstance(info.get("split_info"), dict) else small.get("split_info", {})
    system = info.get("mesh_device") or info.get("device_name")
    network = networks.find_network(info.get("arch"), system)
    figures = (
        "num_rows",
        "num_cols",
        "cycles_per_timestep",
        "dram_bw_util",
        "link_util",
        "link_demand",
        "mcast_write_link_util",
    )
    facts: Row = {name: documents.number(info.get(name)) for name in figures}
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
            "part": documents.number(part.get("split_index")),
            "parts": documents.number(part.get("total_splits")),
        }
    )
    for chip, place in (small.get("chips") or {}).items():
        if _is_small_number(chip) and isinstance(place, list) and len(place) > 1:
            position = dict(zip(("x", "y", "rack", "shelf"), map(documents.number, [*place, 0, 0]), strict=False))
            add["_npe_chips"]({"timeline_id": number, "chip": int(chip), **position})
    for cell in network.cells() if network else _described_cells(small.get("soc_descriptor") or {}):
        add["_npe_cells"](cell | {"timeline_id": number})


def _described_cells(descriptor: Row) -> Iterator[Row]:
    """The grid of an unknown chip, when the file brings a description. Its cells are written `x-y`."""
    lists: list[tuple[str, int | None, object]] = [
        ("Tensix", None, descriptor.get("functional_workers")),
        ("Ethernet", None, descriptor.get("eth")),
    ]
    if isinstance(controllers := descriptor.get("dram"), list):
        lists += [("DRAM", number, cells) for number, cells in enumerate(controllers)]
    for kind, controller, cells in lists:
        for cell in cells if isinstance(cells, list) else ():
            col, _, row = str(cell).partition("-")
            if _is_small_number(col) and _is_small_number(row) and max(int(col), int(row)) < _MAX_GRID:
                yield {"row": int(row), "col": int(col), "kind": kind, "controller": controller}
