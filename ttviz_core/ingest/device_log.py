"""Reads `profile_log_device.csv` of every generation."""

import re
from pathlib import Path

from ttviz_core import hardware
from ttviz_core.ingest import csv_file
from ttviz_core.ingest.csv_file import Header
from ttviz_core.ingest.job import Job, Row
from ttviz_core.sql import catalog

_INTEGERS = {
    "device_id": "PCIe slot",
    "core_x": "core_x",
    "core_y": "core_y",
    "cycle": "time[cycles since reset]",
    "call_count": "run host ID",
    "trace_id": "trace id",
    "replay_id": "trace id counter",
    "source_line": "source line",
}
# `meta data` holds unescaped quotes. A log cut off by a crash ends in a short row.
_OPTIONS = "quote = '', escape = '', null_padding = true, ignore_errors = true"


def convert_markers(job: Job) -> None:
    paths = job.source.paths("device_log")
    headers = [csv_file.read_header(path, "PCIE SLOT") for path in paths]
    selects = [
        _select(host, *_plain(path, header, job.scratch / f"log{host}.csv"))
        for host, (path, header) in enumerate(zip(paths, headers, strict=True))
    ]
    job.write("_device_markers", " UNION ALL ".join(selects), task=f"Reading {paths[0].name}")
    devices = job.rows(
        "SELECT count(DISTINCT (host, device_id)) AS devices FROM read_parquet($path)",
        path=str(job.path("_device_markers")),
    )
    job.write_rows("_device_log_facts", [_preamble(" ".join(headers[0].lines_above)) | devices[0]])


def _preamble(text: str) -> Row:
    arch = re.search(r"ARCH:\s*(\w+)", text, re.IGNORECASE)
    stated = re.search(r"CHIP_FREQ\[MHz\]:\s*(\d+(?:\.\d+)?)", text, re.IGNORECASE)
    old = re.search(r"Chip clock is at (\d+(?:\.\d+)?) GHz", text)
    mhz = float(stated[1]) if stated else float(old[1]) * 1000 if old else 0
    # A simulator writes a frequency of 0; its times stay in cycles.
    return {"arch": arch[1] if arch else hardware.arch_for_clock(mhz) if mhz else None, "mhz": mhz or None}


def _plain(path: Path, header: Header, copy: Path) -> tuple[Path, Header]:
    if csv_file.is_plain(path, header):
        return path, header
    with copy.open("w", encoding="utf-8") as output:
        output.write(",".join(header.spellings) + "\n")
        for _, cells in csv_file.records(path, header, quoted=header.delimiter != ","):
            output.write(",".join(cell.replace(",", ";") for cell in cells) + "\n")
    return copy, Header(header.names, header.spellings, ",", ())


def _select(host: int, path: Path, header: Header) -> str:
    def text(*names: str) -> str:
        return f"""nullif(trim({header.cell(*names)}, ' "'), '')"""

    types = catalog.relations()["_device_markers"].columns
    integers = ", ".join(f"try_cast({text(column)} AS {types[name]}) AS {name}" for name, column in _INTEGERS.items())
    processor = text("RISC processor type")
    if "ZONE NAME" in header.names:
        zone = text("zone name")
        stated = text("type", "zone phase")
        kind = (
            f"CASE lower({stated}) WHEN 'begin' THEN 'ZONE_START' WHEN 'end' THEN 'ZONE_END' "
            f"WHEN 'sum' THEN 'ZONE_TOTAL' ELSE {stated} END"
        )
    else:
        # In 2023 the timer ids 1 to 4 stood for firmware start, kernel start, kernel end and firmware end.
        timer = f"try_cast({text('timer_id')} AS INTEGER)"
        zone = (
            f"split_part({processor}, '_', 1) || "
            f"CASE WHEN {timer} IN (1, 4) THEN '-FW' WHEN {timer} IN (2, 3) THEN '-KERNEL' END"
        )
        kind = (
            f"CASE WHEN {timer} IN (1, 2) THEN 'ZONE_START' WHEN {timer} IN (3, 4) THEN 'ZONE_END' ELSE 'TS_EVENT' END"
        )
    return f"""
        FROM (
            SELECT {host} AS host, {integers}, {processor} AS processor, {zone} AS zone, {kind} AS kind,
                try_cast({text("data", "stat value")} AS UBIGINT) AS data,
                {text("source file")} AS source_file, nullif(trim({header.cell("meta data")}), '') AS meta_data
            FROM {header.scan(path, _OPTIONS)}
        ) WHERE cycle IS NOT NULL AND kind IS NOT NULL"""
