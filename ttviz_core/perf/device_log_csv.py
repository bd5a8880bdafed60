"""Reads `profile_log_device.csv` of every generation."""

import re

from ttviz_core.basics import hardware
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.engine import catalog
from ttviz_core.engine.job import Job
from ttviz_core.ingest import csv_table
from ttviz_core.ingest.csv_file import Header
from ttviz_core.ingest.csv_table import File
from ttviz_core.ingest.csv_tidy import ORIGINAL, NumberColumns, NumberKind

_PROCESSOR = "RISC processor type"
_KIND = ("type", "zone phase")
_INTEGERS = {
    "device_id": ("PCIe slot",),
    "core_x": ("core_x",),
    "core_y": ("core_y",),
    "cycle": ("time[cycles since reset]",),
    "timer_id": ("timer_id",),
    "call_count": ("run host ID",),
    "trace_id": ("trace id",),
    "replay_id": ("trace id counter",),
    "source_line": ("source line",),
    "data": ("data", "stat value"),
}
_NEEDED = ("core_x", "core_y", _PROCESSOR, *_INTEGERS["cycle"])
# `meta data` holds unescaped quotes. A log cut off by a crash ends in a short row.
_OPTIONS = "quote = '', escape = '', null_padding = true"
# A spreadsheet keeps six digits of a number from 1e11 up, and may later show it in full, ending in zeros.
_FACTS = """
    SELECT count(DISTINCT (host, device_id)) AS devices,
        count(*) FILTER (cycle >= 1e11) >= 4 AND bool_and(cycle % 1000000 = 0) FILTER (cycle >= 1e11) AS is_rounded
    FROM read_parquet($path)"""


def convert_markers(job: Job) -> None:
    files = csv_table.write(job, "_device_markers", csv_table.CsvFormat("device_log", "PCIE SLOT", _layout), _select)
    (facts,) = job.rows(_FACTS, path=job.pattern("_device_markers"))
    if facts["is_rounded"]:
        raise ReportError(f"{files[0].name} has lost digits in a spreadsheet: its cycles all end in zeros. {ORIGINAL}")
    notes = [f"{note} {ORIGINAL}" for file in files for note in file.notes]
    faults = {"notes": notes, "cut_off_file": next((file.name for file in files if file.ends_inside_a_row()), None)}
    job.write_rows("_device_log_facts", [_preamble(files[0].preamble) | facts | faults])


def _preamble(text: str) -> Row:
    arch = re.search(r"ARCH:\s*(\w+)", text, re.IGNORECASE)
    stated = re.search(r"CHIP_FREQ\[MHz\]:\s*(\d+(?:\.\d+)?)", text, re.IGNORECASE)
    old = re.search(r"Chip clock is at (\d+(?:\.\d+)?) GHz", text)
    mhz = 0.0
    if stated:
        mhz = float(stated[1])
    elif old:
        mhz = float(old[1]) * 1000
    by_clock = hardware.arch_for_clock(mhz) if mhz else None
    # A simulator writes a frequency of 0; its times stay in cycles.
    return {"arch": arch[1] if arch else by_clock, "mhz": mhz or None}


def _layout(header: Header) -> NumberColumns:
    figures = {
        column: NumberKind.OPTIONAL if name == "data" else NumberKind.EXACT
        for name, spellings in _INTEGERS.items()
        if (column := header.position(*spellings)) is not None
    }
    return NumberColumns(figures, header.position(_PROCESSOR))


def _select(host: int, file: File) -> str:
    header = file.header
    has_zones = header.position("zone name", *_KIND) is not None
    for names in (*((name,) for name in _NEEDED), *((("zone name",), _KIND) if has_zones else (("timer_id",),))):
        if header.position(*names) is None:
            raise ReportError(f"{file.name} has no {names[0]} column. Open the device log with all its columns.")
    kind_cell = header.cell(*_KIND, "timer_id")

    def text(*names: str) -> str:
        return f"nullif(trim({header.cell(*names)}), '')"

    types = catalog.relations()["_device_markers"].columns
    integers = ", ".join(
        f"try_cast({header.cell(*_INTEGERS[name])} AS {kind}) AS {name}"
        for name, kind in types.items()
        if name in _INTEGERS
    )
    if has_zones:
        zone = text("zone name")
        stated = f"upper({text(*_KIND)})"
        kind = (
            f"CASE {stated} WHEN 'BEGIN' THEN 'ZONE_START' WHEN 'END' THEN 'ZONE_END' "
            f"WHEN 'SUM' THEN 'ZONE_TOTAL' ELSE {stated} END"
        )
    else:
        # In 2023 the timer ids 1 to 4 stood for firmware start, kernel start, kernel end and firmware end.
        timer = f"try_cast({header.cell('timer_id')} AS INTEGER)"
        zone = (
            f"split_part(processor, '_', 1) || "
            f"CASE WHEN {timer} IN (1, 4) THEN '-FW' WHEN {timer} IN (2, 3) THEN '-KERNEL' END"
        )
        kind = (
            f"CASE WHEN {timer} IN (1, 2) THEN 'ZONE_START' WHEN {timer} IN (3, 4) THEN 'ZONE_END' ELSE 'TS_EVENT' END"
        )
    is_marker = f"try_cast({header.cell(*_INTEGERS['cycle'])} AS BIGINT) IS NOT NULL AND {kind_cell} IS NOT NULL"
    return f"""
        SELECT {host} AS host, {integers}, upper({text(_PROCESSOR)}) AS processor, {zone} AS zone, {kind} AS kind,
            {text("source file")} AS source_file, {text("meta data")} AS meta_data
        {file.rows(is_marker, options=_OPTIONS, is_usual=_is_usual(file))}"""


def _is_usual(file: File) -> str:
    """Plain integers, no text in quotes, and a processor for every time."""
    cell = file.header.cell
    numbers = ", ".join(f"c{column}" for column in file.layout.figures)
    texts = (_PROCESSOR, "zone name", *_KIND, "source file", "meta data")
    is_quoted = " OR ".join(f"starts_with({cell(name)}, chr(34))" for name in texts)
    return rf"""
        regexp_full_match(concat_ws('|', {numbers}), ' *\d* *(?:\| *\d* *)*')
        AND NOT coalesce({is_quoted}, false)
        AND ({cell(_PROCESSOR)} IS NOT NULL OR {cell(*_INTEGERS["cycle"])} IS NULL)"""
