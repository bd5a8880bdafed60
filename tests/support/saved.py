"""Small inputs of each text format, and the ways in which spreadsheets and editors save them again."""

import csv
import io
import re

import openpyxl

from tests.support import build

LOG_HEADER = (
    "PCIe slot, core_x, core_y, RISC processor type, timer_id, time[cycles since reset], data, run host ID, "
    "zone name, type, source line, source file, meta data"
)
DESCRIPTOR = (
    "arch:\n  0: wormhole_b0\n  1: wormhole_b0\nethernet_connections:\n  - [{chip: 0, chan: 8}, {chip: 1, chan: 0}]\n"
)


def ops_table():
    """Rows of cells, the header first. The second op ran first."""
    late = {"HOST START TS": 2_345_678_901, "NOC UTIL (%)": 12.345, "ATTRIBUTES": "{'a': '\"b\"'; 'c': '1'}"}
    entries = [
        build.matmul(32, 1024, 2048, 20_924, cells=late | {"GLOBAL CALL COUNT": 2048, "PROGRAM HASH": 77}),
        build.row(ns=1_234_567, gap=-1500, shape=("32[19]", 64), cells={"HOST START TS": 1000, "NOC UTIL (%)": 0.5}),
        build.host_op() | {"HOST START TS": 2_345_679_999},
    ]
    names = list(dict.fromkeys(name for entry in entries for name in entry))
    return [names, *([str(entry.get(name, "")) for name in names] for entry in entries)]


def log_table():
    edges = (("FW", "START", 0), ("KERNEL", "START", 7), ("KERNEL", "END", 1207), ("FW", "END", 1300))
    lines = [
        f"0,1,1,BRISC,30530,{216_655_067_781 + cycle},0,1024,BRISC-{zone},ZONE_{edge},1433,brisc.cc,"
        for zone, edge, cycle in edges
    ]
    instant = '0,1,1,BRISC,12345,216655067999,264982,1024,,TS_DATA,0,,{"a":"b";"c":1}'
    return [line.split(",") for line in ("ARCH: wormhole_b0, CHIP_FREQ[MHz]: 1000", LOG_HEADER, instant, *lines)]


def timeline():
    links = [[0, 1, 0, "NOC0_IN"], [0, 1, 0, "NOC0_EAST"], [0, 1, 1, "NOC0_OUT"]]
    ends = {"src": [0, 1, 0], "dst": [[0, 1, 1]], "start_cycle": 0, "end_cycle": 64}
    route = [ends | {"device_id": 0, "noc_type": "NOC0", "injection_rate": 23.2, "links": links}]
    step = {"start_cycle": 0, "end_cycle": 32, "active_transfers": [7], "link_demand": [[*links[1], 15.5]]}
    return {
        "common_info": {"version": "1.0.0", "arch": "wormhole_b0", "cycles_per_timestep": 32, "dram_bw_util": 1.5},
        "chips": {"0": [0, 0, 0, 0]},
        "noc_transfers": [
            ends | {"id": 7, "total_bytes": 2048, "noc_event_type": "READ", "zones": "é", "route": route}
        ],
        "timestep_data": [step],
        "zones": [{"core": [0, 1, 1], "proc": "BRISC", "zones": [{"id": "K[0]", "start": 0, "end": 64, "zones": []}]}],
    }


def text(table, delimiter=",", **options):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, **{"lineterminator": "\n", **options}).writerows(table)
    return output.getvalue()


def respelled(table, separator, mark):
    """With thousands separators and that decimal mark in every number."""

    def respell(cell):
        number = re.fullmatch(r"(-?\d+)(?:\.(\d+))?", cell)
        if not number:
            return cell
        return f"{int(number[1]):,}".replace(",", separator) + (mark + number[2] if number[2] else "")

    return [[respell(cell) for cell in cells] for cells in table]


def changed(table, column, *values):
    """With these values in the first rows under a column."""
    top = next(number for number, cells in enumerate(table) if column in map(str.strip, cells))
    position = [name.strip() for name in table[top]].index(column)
    result = [list(cells) for cells in table]
    for cells, value in zip(result[top + 1 :], values, strict=False):
        cells[position] = value
    return result


def workbook(*tables):
    """One sheet for each table, with numbers stored as numbers."""
    book = openpyxl.Workbook(write_only=True)
    for table in tables:
        sheet = book.create_sheet()
        for cells in table:
            sheet.append([float(cell) if re.fullmatch(r"-?\d+(\.\d+)?", cell) else cell or None for cell in cells])
    book.save(output := io.BytesIO())
    return output.getvalue()
