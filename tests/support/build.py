"""Small reports, built row by row."""

import csv
import json
import sqlite3
from contextlib import closing

L1_START, L1_SIZE, BANKS = 100_000, 1_400_000, 64
L1_END = L1_START + L1_SIZE
KIB = 1024
DEVICE = {
    "device_id": 0,
    "num_x_compute_cores": 8,
    "num_y_compute_cores": 8,
    "worker_l1_size": L1_END + 24_576,
    "l1_num_banks": BANKS,
    "l1_bank_size": L1_SIZE,
    "address_at_first_l1_cb_buffer": L1_START,
}
BUFFER_TYPES = {"DRAM": 0, "L1": 1, "L1_SMALL": 3}
EAST = [0, 1, 0, "NOC0_EAST"]


def rows(run, query):
    return run._database.query(query).tuples()


def database(path, **tables):
    """Columns are untyped and taken from the rows, as loosely as SQLite allows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        for table, entries in tables.items():
            names = list(dict.fromkeys(name for entry in entries for name in entry))
            if names:
                connection.execute(f"CREATE TABLE {table} ({', '.join(names)})")
                values = ([entry.get(name) for name in names] for entry in entries)
                connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})", values)
    return path


def buffer(address, size, memory="L1", device=0):
    return {"device_id": device, "address": address, "max_size_per_bank": size, "buffer_type": BUFFER_TYPES[memory]}


def tensor(tensor_id, address, memory="L1", shape=(32, 32), **columns):
    return {
        "tensor_id": tensor_id,
        "shape": f"Shape({list(shape)})",
        "dtype": "DataType.BFLOAT16",
        "layout": "Layout.TILE",
        "memory_config": (
            f"MemoryConfig(memory_layout=TensorMemoryLayout::INTERLEAVED,buffer_type=BufferType::{memory})"
        ),
        "device_id": 0,
        "address": address,
        **columns,
    }


def node(kind, **params):
    return {"node_type": kind, "params": params}


def cb(size, cores="{[0-0 - 7-7]}", kind="circular_buffer_allocate", **params):
    return node(kind, **{"size": size, "address": L1_START, "core_range_set": cores, "device_id": 0, **params})


def allocate(address, size, kind="buffer_allocate"):
    return node(kind, address=address, size=size * BANKS, page_size=size, num_cores=0, type="L1", device_id=0)


def free(address, size):
    return allocate(address, size, "buffer_deallocate")


def launch(name, *inside, shape=None, before=(), arguments=(), closed=True):
    start = node("function_start", name=name) | {"arguments": list(arguments), "shape": shape}
    end = [node("function_end", name=name)] if closed else []
    return [start, *before, node("circular_buffer_deallocate_all", device_id=0), *inside, *end]


def _graph(nodes):
    nodes = [dict(entry, counter=number) for number, entry in enumerate(nodes)]
    for start in [entry for entry in nodes if entry.get("shape")]:
        start["input_tensors"] = [len(nodes)]
        nodes.append(node("tensor", shape=f"Shape({list(start['shape'])})") | {"counter": len(nodes)})
    return json.dumps(nodes)


def op(name="ttnn.add", *, buffers=(), graph=None, inputs=(), outputs=(), error=None, **columns):
    return {
        "name": name,
        "buffers": buffers,
        "graph": graph,
        "inputs": inputs,
        "outputs": outputs,
        "error": error,
    } | columns


def memory_report(folder, ops, *, tensors=(), **extra):
    tables = {
        name: []
        for name in (
            "operations",
            "buffers",
            "captured_graph",
            "input_tensors",
            "output_tensors",
            "errors",
            "stack_traces",
        )
    }
    for number, entry in enumerate(ops, 1):
        key = {"operation_id": entry.get("operation_id", number)} | ({"rank": entry["rank"]} if "rank" in entry else {})
        tables["operations"].append(key | {"name": entry["name"], "duration": entry.get("duration", 0.01)})
        tables["buffers"] += [key | row for row in entry["buffers"]]
        trace = f'  File "{entry.get("file", "/model/net.py")}", line {10 * number}, in forward\n    y = call()\n'
        tables["stack_traces"].append(key | {"stack_trace": trace})
        for role in ("input", "output"):
            tables[f"{role}_tensors"] += [
                key | {f"{role}_index": i, "tensor_id": t} for i, t in enumerate(entry[f"{role}s"])
            ]
        if entry["graph"] is not None:
            tables["captured_graph"].append(key | {"captured_graph": _graph(entry["graph"])})
        if entry["error"]:
            failure = {"operation_name": entry["name"], "error_type": "RuntimeError", "error_message": entry["error"]}
            tables["errors"].append(key | failure)
    database(folder / "db.sqlite", **{"devices": [DEVICE], "tensors": tensors, **tables, **extra})
    return folder


def slot(name, shape, dtype="BFLOAT16", memory="DEV_0_DRAM_INTERLEAVED", suffix="_PAD[LOGICAL]"):
    sizes = {f"{name}_{axis}{suffix}": size for axis, size in zip("WZYX", (1, 1, 1, *shape)[-4:], strict=True)}
    return sizes | {f"{name}_LAYOUT": "TILE", f"{name}_DATATYPE": dtype, f"{name}_MEMORY": memory}


def row(code="UnaryDeviceOperation", ns=1000, *, gap=500, device=0, shape=None, cells=None):
    return {
        "OP CODE": code,
        "OP TYPE": "tt_dnn_device",
        "DEVICE ID": device,
        "CORE COUNT": 64,
        "DEVICE KERNEL DURATION [ns]": ns,
        "OP TO OP LATENCY [ns]": gap,
        **(slot("INPUT_0", shape) if shape else {}),
        **(cells or {}),
    }


def matmul(m, k, n, ns, *, fidelity="HiFi2", memory="DEV_0_DRAM_INTERLEAVED", cells=None):
    tensors = (
        slot("INPUT_0", (m, k), memory=memory)
        | slot("INPUT_1", (k, n), memory=memory)
        | slot("OUTPUT_0", (m, n), memory=memory)
    )
    return row("MatmulDeviceOperation", ns, cells={"MATH FIDELITY": fidelity, **tensors, **(cells or {})})


def signpost(name):
    return {"OP CODE": name, "OP TYPE": "signpost"}


def host_op(ns=2000):
    return {"OP CODE": "(torch) cat", "OP TYPE": "python_fallback", "HOST DURATION [ns]": ns}


def trace(path, entries):
    entries = [{"HOST START TS": 1000 * number} | entry for number, entry in enumerate(entries)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for entry in entries for name in entry)))
        writer.writeheader()
        writer.writerows(entries)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def transfer(number, size, zone, event="READ"):
    links = [[0, 1, 0, "NOC0_IN"], EAST, [0, 1, 1, "NOC0_OUT"]]
    ends = {"src": [0, 1, 0], "dst": [[0, 1, 1]], "start_cycle": 0, "end_cycle": 6400}
    route = [ends | {"device_id": 0, "noc_type": "NOC0", "injection_rate": 23.2, "links": links}]
    return ends | {"id": number, "total_bytes": size, "noc_event_type": event, "zones": zone, "route": route}


def timeline(path, demands=(15, 60, 30, 0), arch="wormhole_b0"):
    steps = [
        {
            "start_cycle": 32 * n,
            "end_cycle": 32 * n + 32,
            "active_transfers": [7, 3],
            "link_demand": [[*EAST, demand, "extra"]] if demand else [],
        }
        | {"noc": {"NOC0": {"max_link_demand": demand / 0.3}}}
        for n, demand in enumerate(demands)
    ]
    content = {
        "timestep_data": [*steps, {"start_cycle": 0, "end_cycle": 0, "link_demand": []}],
        "noc_transfers": [transfer(7, 3072, "K[0]/FETCH{[1]"), transfer(3, 1024, "K[0]", "WRITE_")],
        "common_info": {"version": "1.0.0", "arch": arch, "cycles_per_timestep": 32, "max_link_demand": 1},
        "chips": {},
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1))
    return path
