"""Turns tt-perf-report's outputs into the right ones, one fault at a time, as docs/differences.md describes them.

Each correction is worked out here from the trace, apart from ttviz's own code.
"""

import re
import statistics
from collections import defaultdict
from itertools import pairwise

BLANK = ("", "nan")
# The reference knows an op only by its exact name, and calls these Other.
CATEGORIES = {
    "RingJointSDPADeviceOperation": "Compute",
    "Pad": "TM",
    "UpdateKVCacheOperation": "DM",
    "NlpCreateHeadsSegformerDeviceOperation": "TM",
}


def number(cell):
    return None if cell in BLANK or cell is None else float(cell)


def _bytes(source, sizes):
    total = 0
    for slot in ("INPUT_0", "INPUT_1", "OUTPUT_0"):
        if "DRAM" in source[f"{slot}_MEMORY"]:
            cells = (source.get(f"{slot}_{axis}_PAD[LOGICAL]") or source[f"{slot}_{axis}"] for axis in "WZYX")
            w, z, y, x = (float(cell.split("[")[0]) for cell in cells)
            dtype = source[f"{slot}_DATATYPE"]
            total += w * z * y * x * sizes.get(dtype, int(re.search(r"\d+", dtype)[0]) / 8)
    return total


def _bound(row):
    dram, flops = number(row["DRAM %"]) >= 65, number(row["FLOPs %"]) >= 65
    return "BOTH" if dram and flops else "DRAM" if dram else "FLOP" if flops else "SLOW"


def _block_advice(row):
    small = []
    if number(row["Inner Dim Block Size"]) < 2:
        small.append("A-BLOCK-SMALL")
    if number(row["Output Subblock H"]) * number(row["Output Subblock W"]) < 2:
        small.append("A-SUB-SMALL")
    return small or ["A-CONFIG-OK"]


def _note(row):
    """The fidelity notes that the corrected rows of the samples need."""
    fidelity, types = row["Math Fidelity"].split(" ", 1)
    if types.startswith("BF16") and not types.endswith("BFP4"):
        return {"HiFi4": ["F1"], "HiFi2": ["F2"], "LoFi": ["F3"]}[fidelity]
    assert "BFP4" not in types
    return {"HiFi4": ["F8"], "HiFi2": [], "LoFi": ["F10"]}[fidelity]


def correct_row(row, source, advice):
    """Returns the row's right advice codes."""
    code = source["OP CODE"]
    if row["Op Category"] == "Other":
        row["Op Category"] = CATEGORIES[code]
    if "Conv" in code:  # An absent attribute is printed as enabled.
        for key, flag in (("enable_act_double_buffer", " ADB"), ("enable_split_reader", " SR")):
            if key not in source["ATTRIBUTES"]:
                row["OP Code"] = row["OP Code"].replace(flag, "")
    if "Matmul" not in code or row["FLOPs %"] == "":
        return advice
    if row["DRAM"] == "":  # A matmul that is wholly in L1 gets no bound and no advice.
        row["DRAM"] = row["DRAM %"] = "0"
        row["Bound"] = _bound(row)
        assert row["Bound"] == "SLOW"
        advice = ["A-NOCONFIG"] if row["Inner Dim Block Size"] == "" else _block_advice(row) + _note(row)
    else:  # Block floats are counted without their exponents.
        if "Sparse" in code:
            assert "BFLOAT8_B" not in source.values() and "BFLOAT4_B" not in source.values()
        scale = _bytes(source, {"BFLOAT8_B": 1088 / 1024, "BFLOAT4_B": 576 / 1024}) / _bytes(source, {})
        row["DRAM"], row["DRAM %"] = (str(number(row[column]) * scale) for column in ("DRAM", "DRAM %"))
        assert _bound(row) == row["Bound"]
    if "MinimalMatmul" in code:  # Its blocks are under `config`, where the reference does not look.
        for column, key in (
            ("Inner Dim Block Size", "K_block_size"),
            ("Output Subblock H", "subblock_h"),
            ("Output Subblock W", "subblock_w"),
        ):
            row[column] = re.search(rf"{key}=(\d+)", source["ATTRIBUTES"])[1]
        if "A-NOCONFIG" in advice:
            advice = [*advice[:-1], *_block_advice(row), *_note(row)]
    return advice


def _weight_share(source):
    sizes = {"BFLOAT8_B": 1088 / 1024, "BFLOAT4_B": 576 / 1024}
    everything = source | {f"{slot}_MEMORY": "DRAM" for slot in ("INPUT_0", "INPUT_1", "OUTPUT_0")}
    return _bytes(source | {"INPUT_0_MEMORY": "L1", "OUTPUT_0_MEMORY": "L1"}, sizes) / _bytes(everything, sizes)


def correct_advice(row, source, advice, *, is_wormhole):
    """The right advice on fidelity and weights, for a row whose figures are right."""
    if advice == ["A-SPARSE"] and number(row["Inner Dim Block Size"]) == 1:
        return [*advice, "A-BLOCK-SMALL"]
    if row["Bound"] in ("", "HOST"):
        return advice
    fidelity, flops, dram = row["Math Fidelity"].split()[0], number(row["FLOPs %"]), number(row["DRAM %"])
    types = (source["INPUT_0_DATATYPE"], source["INPUT_1_DATATYPE"])
    changed = {}
    if is_wormhole and "fp32_dest_acc_en=1" in source["ATTRIBUTES"]:
        changed["F2"] = "F13" if fidelity == "HiFi2" else None
    if ("FLOAT32" in types and fidelity in ("HiFi3", "HiFi4")) or (types[0], fidelity) == ("FLOAT32", "HiFi2"):
        changed |= dict.fromkeys(f"F{n}" for n in range(1, 13))
    if flops < max(20, dram):
        changed["F1"] = None
    if _weight_share(source) < 0.5:
        changed["A-DRAMSHARD"] = "A-ACTIVATIONS"
    elif row["Bound"] == "SLOW" and dram > flops and types[1] in ("BFLOAT16", "FLOAT32"):
        advice = ["A-WEIGHTS", *advice]
    return [new for code in advice if (new := changed.get(code, code))]


def withhold_impossible(row, advice):
    """A rate over 105 % is blank, and takes the bound and advice with it. Returns the advice that is left."""
    for rate in ("DRAM", "FLOPs"):
        if (number(row[f"{rate} %"]) or 0) > 105:
            row[rate] = row[f"{rate} %"] = row["Bound"] = ""
            advice = []
    return advice


def restore_gaps(rows, sources):
    """A long gap after a host op is a real gap. The first op of a window has none."""
    ops = [row for row in rows if "(signpost)" not in row["OP Code"]]
    for previous, row in pairwise(ops):
        if previous["Bound"] == "HOST" and row["Bound"] != "HOST":
            row["Op-to-Op Gap"] = str(float(sources[row["ID"]]["OP TO OP LATENCY [ns]"]) / 1000)
    if ops:
        ops[0]["Op-to-Op Gap"] = ""


def share_out(rows):
    times = [
        [time for time in (number(row["Device Time"]), number(row["Op-to-Op Gap"])) if time is not None] for row in rows
    ]
    total = sum(map(sum, times))
    for row, own in zip(rows, times, strict=True):
        row["Total %"] = str(100 * sum(own) / total) if own and total else ""


def stack(rows, *, by, per_device, as_reference=False):
    """The stacked report of a table, keyed by group and device. `as_reference` keeps its faults."""
    groups, pooled, totals = defaultdict(list), defaultdict(list), defaultdict(float)
    for row in rows:
        if "(signpost)" in row["OP Code"] or (per_device and row["Device"] == ""):
            continue
        name = row["Op Category"] if by == "category" else row["OP Code"].split()[0]
        if by == "memory" and row["Input 0 Memory"]:
            name += f" (in0:{'_'.join(row['Input 0 Memory'].lower().split('_')[-2:])})"
        device = number(row["Device"]) if per_device else None
        groups[name, device].append(row)
        pooled[name].append(row)
        totals[device] += number(row["Device Time"]) or 0
    stacked = {}
    for (name, device), members in groups.items():
        time = sum(number(row["Device Time"]) or 0 for row in members)
        entry = {
            "Total % [%]": 100 * time / (totals[device] or 1),
            "Device Time Sum [μs]": time,
            "Op Count": len(members),
        }
        if not time and members[0]["Bound"] != "HOST" and not as_reference:
            entry |= {"Total % [%]": None, "Device Time Sum [μs]": None}
        if by != "category":
            pcts = [number(row["FLOPs %"]) for row in members if row["FLOPs %"]]
            weighed = [row for row in (pooled[name] if as_reference else members) if row["FLOPs %"]]
            weights = [number(row["Device Time"]) for row in weighed]
            entry |= {
                "Op Category": members[0]["Op Category"],
                "Min FLOPs [%]": min(pcts, default=None),
                "Max FLOPs [%]": max(pcts, default=None),
                "Mean FLOPs [%]": statistics.mean(pcts) if pcts else None,
                "Std FLOPs [%]": statistics.stdev(pcts) if len(pcts) > 1 else None,
                "Weighted Mean FLOPs [%]": statistics.fmean([number(row["FLOPs %"]) for row in weighed], weights)
                if weighed
                else None,
            }
        stacked[name, device] = entry
    return stacked
