"""Reads `ops_perf_results*.csv` of every generation. Columns are found by name."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

from ttviz_core import progress
from ttviz_core.errors import ReportError
from ttviz_core.ingest import csv_file
from ttviz_core.ingest.csv_file import Header
from ttviz_core.ingest.job import Job
from ttviz_core.sql.catalog import literal

# Marks a trace whose timings were computed rather than measured.
MODELLED_COLUMN = "TTVIZ MODELLED"

_TEXTS = {
    "op_code": "OP CODE",
    "op_type": "OP TYPE",
    "attributes": "ATTRIBUTES",
    "fidelity": "MATH FIDELITY",
    "arch": "DEVICE ARCH",
    "sub_device_id": "SUB DEVICE ID",
    "program_hash": "PROGRAM HASH",
    "cache_hit": "PROGRAM CACHE HIT",
}
_NUMBERS = {
    "call_count": "GLOBAL CALL COUNT",
    "device_id": "DEVICE ID",
    "cores": "CORE COUNT",
    "available_cores": "AVAILABLE WORKER CORE COUNT",
    "trace_id": "METAL TRACE ID",
    "replay_id": "METAL TRACE REPLAY SESSION ID",
    "host_start_ns": "HOST START TS",
    "host_ns": "HOST DURATION [ns]",
    "compile_ns": "CompileProgram_TT_HOST_FUNC [ns]",
    "fw_start_cycle": "DEVICE FW START CYCLE",
    "fw_end_cycle": "DEVICE FW END CYCLE",
    "fw_ns": "DEVICE FW DURATION [ns]",
    "kernel_ns": "DEVICE KERNEL DURATION [ns]",
    "latency_ns": "OP TO OP LATENCY [ns]",
    "ideal_ns": "PM IDEAL [ns]",
    "noc_util_pct": "NOC UTIL (%)",
    "congestion_pct": "NPE CONG IMPACT (%)",
    **{
        f"{processor.lower()}_ns": f"DEVICE {processor} KERNEL DURATION [ns]"
        for processor in ("BRISC", "NCRISC", "TRISC0", "TRISC1", "TRISC2", "ERISC")
    },
}
_TENSOR_COLUMN = re.compile(r"((?:IN|OUT)PUT_\d+)_")


@dataclass(frozen=True)
class _File:
    """`path` is the original or, when that is not plain CSV, a tidied copy."""

    name: str
    path: Path
    header: Header
    cut_off_line: int | None = None


def convert_rows(job: Job) -> None:
    files = _write(job, "_perf_rows", _select_rows)
    job.write_rows(
        "_perf_files",
        (
            {
                "host": host,
                "file": file.name,
                "device_offset": host * devices,
                "cut_off_line": file.cut_off_line,
                "is_modelled": MODELLED_COLUMN in file.header.names,
            }
            for devices in [_devices_per_host(job, files)]
            for host, file in enumerate(files)
        ),
    )


def convert_cells(job: Job) -> None:
    """Every other cell of each row. Only an op's detail needs them, so they are read apart."""
    _write(job, "_perf_cells", _select_cells)


def _write(job: Job, table: str, select: Callable[[int, _File], str]) -> list[_File]:
    paths = job.source.paths("ops")
    files = [_File(path.name, path, csv_file.read_header(path, "OP CODE")) for path in paths]

    def write(readable: list[_File]) -> list[_File]:
        query = " UNION ALL ".join(select(host, file) for host, file in enumerate(readable))
        job.write(table, query, task=f"Reading {paths[0].name}")
        return readable

    if all(csv_file.is_plain(file.path, file.header) and not file.header.lines_above for file in files):
        try:
            return write(files)
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            pass  # Ragged rows or stray bytes: the forgiving reader below mends them or names the line.
    return write([_tidy(file, job.scratch / f"host{host}.csv") for host, file in enumerate(files)])


def _tidy(file: _File, target: Path) -> _File:
    width = len(file.header.names)
    short_row: tuple[int, list[str]] | None = None
    with target.open("w", encoding="utf-8", newline="") as output:
        writer = csv.writer(output)
        writer.writerow(file.header.spellings)
        for line, cells in csv_file.records(file.path, file.header):
            if line % 2000 == 0:
                progress.report(f"Reading {file.name}, line {line:,}", 0)
            if any(cell.strip() for cell in cells[width:]):
                raise ReportError(
                    f"{file.name}, line {line}: {len(cells)} cells under a header of {width}. "
                    "Mend that row, or copy the profiler's file again."
                )
            # A short row has lost only empty cells, unless it is the last: then the file was cut inside it.
            if short_row:
                writer.writerow(short_row[1] + [""] * (width - len(short_row[1])))
            short_row = (line, cells) if len(cells) < width else None
            if not short_row:
                writer.writerow(cells[:width])
    header = replace(file.header, delimiter=",", lines_above=())
    return _File(file.name, target, header, short_row[0] if short_row else None)


def _from(file: _File) -> str:
    header = file.header
    return f"FROM {header.scan(file.path)} WHERE coalesce({header.cell('OP CODE')}, {header.cell('OP TYPE')}) != ''"


def _select_rows(host: int, file: _File) -> str:
    header = file.header
    texts = (f"{header.cell(column)} AS {name}" for name, column in _TEXTS.items())
    numbers = (f"try_cast({header.cell(column)} AS DOUBLE) AS {name}" for name, column in _NUMBERS.items())
    return f"""
        SELECT *, hash(op_code, attributes, tensor_text) AS case_id FROM (
            SELECT {host} AS host, {", ".join((*texts, *numbers))}, {_tensor_text(header)} AS tensor_text
            {_from(file)})"""


def _tensor_text(header: Header) -> str:
    """All tensor slots in one text, a line each, so that equal ops are parsed once."""
    slots = dict.fromkeys(match[1] for name in header.names if (match := _TENSOR_COLUMN.match(name)))
    pieces = ["''"]
    for slot in slots:
        sizes = [header.cell(f"{slot}_{axis}_PAD[LOGICAL]", f"{slot}_{axis}") for axis in "WZYX"]
        cells = sizes + [header.cell(f"{slot}_{field}") for field in ("LAYOUT", "DATATYPE", "MEMORY")]
        pieces += [f"'\n{slot}'", *(f"'|', {cell}" for cell in cells)]
    return f"concat({', '.join(pieces)})"


def _select_cells(_host: int, file: _File) -> str:
    names = dict(enumerate(file.header.spellings))
    kept = [
        i
        for i, name in names.items()
        if name and name.upper() != "ATTRIBUTES" and not _TENSOR_COLUMN.match(name.upper())
    ]
    entries = ", ".join(f"{{'name': {literal(names[index])}, 'value': c{index}}}" for index in kept)
    return f"SELECT list_filter([{entries}], lambda cell: cell.value IS NOT NULL) AS cells {_from(file)}"


def _devices_per_host(job: Job, files: list[_File]) -> int:
    if len(files) == 1:
        return 0
    for file in files:
        if "DEVICE ID" not in file.header.names:
            raise ReportError(
                f"{file.name} has no DEVICE ID column, so it cannot be one of several hosts. Open it alone."
            )
    counts = job.rows(
        """SELECT host, max(device_id)::BIGINT + 1 AS devices FROM read_parquet($path)
        WHERE device_id BETWEEN 0 AND 1e6 AND device_id = floor(device_id) GROUP BY host ORDER BY host""",
        path=str(job.path("_perf_rows")),
    )
    if len({row["devices"] for row in counts}) > 1:
        stated = ", ".join(f"{files[row['host']].name} has {row['devices']}" for row in counts)
        raise ReportError(f"Hosts of one run have the same number of devices, but {stated}. Open the files one by one.")
    return counts[0]["devices"] if counts else 0
