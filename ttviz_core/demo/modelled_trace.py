"""Builds an ops CSV for a memory report, with timings modelled from shapes. Nothing in it was measured.

An op takes a launch overhead plus the longest of its compute, DRAM and L1 times, each at a fixed share of peak.
"""

import csv
import io
import math
from contextlib import closing

from ttviz_core.basics import hardware
from ttviz_core.basics.answer import Row
from ttviz_core.engine.database import Database
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.source import Source
from ttviz_core.perf.ops_csv import MODELLED_COLUMN

_CHIP = hardware.WORMHOLE
_FIDELITY = "HiFi2"
_LAUNCH_NS = 1500
_DISPATCH_NS = 9000
_MIN_GAP_NS = 700
_COMPUTE_SHARE = {True: 0.7, False: 0.35}  # by whether input 0 is sharded
_DRAM_SHARE = 0.75
_L1_BYTES_PER_NS_AND_CORE = 8


def csv_for(report: Source) -> bytes:
    with closing(Database([report], TraceOptions())) as database:
        launches = database.query(
            "SELECT name, inputs, outputs FROM _graph_scopes WHERE is_device_op AND completed ORDER BY "
            "operation_id, end_step"
        ).rows()
    rows = []
    previous_ns = 0
    for number, launch in enumerate(launches, 1):
        row = _row(launch) | {
            "GLOBAL CALL COUNT": number * 1024,
            "HOST START TS": number * _DISPATCH_NS,
            # The host prepares the next op while the chip runs this one.
            "OP TO OP LATENCY [ns]": max(_MIN_GAP_NS, _DISPATCH_NS - previous_ns),
        }
        previous_ns = row["DEVICE KERNEL DURATION [ns]"]
        rows.append(row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _dimensions(tensor: Row) -> tuple[list[int], list[int]]:
    logical = [1, 1, 1, 1, *tensor["shape"]][-4:]
    tile = hardware.TILE if tensor["layout"] == "TILE" else 1
    return logical, logical[:2] + [-(-size // tile) * tile for size in logical[2:]]


def _bytes(tensor: Row) -> float:
    return math.prod(_dimensions(tensor)[1]) * hardware.TILE_BYTES.get(tensor["dtype"], 2048) / hardware.TILE**2


def _row(launch: Row) -> Row:
    inputs, outputs = launch["inputs"], launch["outputs"]
    result = _dimensions((outputs or inputs)[0])[1]
    cores = min(_CHIP.worker_cores, max(1, math.prod(result) // hardware.TILE**2))
    in_dram = sum(_bytes(tensor) for tensor in inputs + outputs if tensor["memory"] == "DRAM")
    in_l1 = sum(_bytes(tensor) for tensor in inputs + outputs if tensor["memory"] != "DRAM")
    times = [in_dram / (_CHIP.dram_gb_s * _DRAM_SHARE), in_l1 / (cores * _L1_BYTES_PER_NS_AND_CORE)]
    if "Matmul" in launch["name"]:
        peak = _CHIP.core_tflops[hardware.FIDELITIES.index(_FIDELITY)] * 1000 * cores
        share = _COMPUTE_SHARE[inputs[0]["memory_layout"] != "INTERLEAVED"]
        times.append(2 * math.prod(result) * _dimensions(inputs[0])[1][3] / (peak * share))
    row: Row = {
        "OP CODE": launch["name"],
        "OP TYPE": "tt_dnn_device",
        "DEVICE ID": 0,
        "DEVICE ARCH": _CHIP.name,
        "MATH FIDELITY": _FIDELITY,
        "CORE COUNT": cores,
        "DEVICE KERNEL DURATION [ns]": round(_LAUNCH_NS + max(times)),
        MODELLED_COLUMN: True,
    }
    for role, tensors in (("INPUT", inputs), ("OUTPUT", outputs)):
        for index, tensor in enumerate(tensors):
            slot = f"{role}_{index}"
            for axis, logical, padded in zip("WZYX", *_dimensions(tensor), strict=True):
                row[f"{slot}_{axis}_PAD[LOGICAL]"] = f"{padded}[{logical}]"
            row[f"{slot}_LAYOUT"], row[f"{slot}_DATATYPE"] = tensor["layout"], tensor["dtype"]
            row[f"{slot}_MEMORY"] = f"DEV_0_{tensor['memory']}_{tensor['memory_layout']}"
    return row
