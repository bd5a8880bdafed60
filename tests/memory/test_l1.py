import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.build import (
    DEVICE,
    KIB,
    L1_END,
    allocate,
    buffer,
    cb,
    free,
    launch,
    memory_report,
    node,
    op,
    rows,
    tensor,
)
from ttviz_core import open_run

TOP = L1_END - 200 * KIB
HELD = [buffer(TOP, 200 * KIB)]
PARTS = "peak_bytes, resident_bytes, late_bytes, temporary_bytes, circular_buffer_bytes"


def scratch(kind, size, **params):
    return cb(size * KIB, kind=f"{kind}_allocate", **params)


def running(*inside, buffers=HELD, **options):
    return op(buffers=buffers, graph=launch("Matmul", *inside, **options))


# Each case gives the peak, and its resident, late, temporary and circular-buffer parts, in KiB.
PEAKS = {
    "disjoint cores": (running(cb(1024 * KIB, "{[0-0 - 0-0]}"), cb(750 * KIB, "{[1-0 - 1-0]}")), 1224, 200, 0, 0, 1024),
    "shared core": (running(cb(8 * KIB, "{[0-0 - 1-0]}"), cb(4 * KIB, "{[1-0 - 2-0]}")), 212, 200, 0, 0, 12),
    "global": (running(cb(200 * KIB, address=TOP, globally_allocated="1")), 200, 200, 0, 0, 0),
    "eight chips": (running(*(cb(4 * KIB, device_id=chip) for chip in range(8))), 204, 200, 0, 0, 4),
    "only circular": (running(cb(4 * KIB), buffers=()), 4, 0, 0, 0, 4),
    "only temporary": (running(allocate(TOP, 8 * KIB), free(TOP, 8 * KIB), buffers=()), 8, 0, 0, 8, 0),
    "free without address": (running(allocate(TOP, 8 * KIB), free(None, 8 * KIB), buffers=()), 8, 0, 0, 8, 0),
    "input freed inside": (running(cb(KIB), free(TOP, 8 * KIB), buffers=()), 9, 8, 0, 0, 1),
    "other device id": (running(cb(4 * KIB), buffers=[buffer(TOP, 8 * KIB, device=1)]), 12, 8, 0, 0, 4),
    "dataflow": (
        running(
            scratch("dataflow_buffer", 8), scratch("scratchpad", 2), scratch("dataflow_buffer", 64, borrows_memory=1)
        ),
        *(210, 200, 0, 0, 10),
    ),
    "small": (running(allocate(L1_END, KIB), buffers=[*HELD, buffer(L1_END, KIB, "L1_SMALL")]), 200, 200, 0, 0, 0),
    "two launches": (op(graph=launch("A", cb(8 * KIB)) + launch("B", cb(4 * KIB))), 8, 0, 0, 0, 8),
    "worst chip": (op(buffers=[buffer(TOP, 8 * KIB), buffer(TOP, 12 * KIB, device=1)]), 12, 12, 0, 0, 0),
}


def test_peaks_and_their_parts(tmp_path):
    """Each case is a rank of one report, so all of them reuse operation id 1."""
    ops = [case[0] | {"rank": rank, "operation_id": 1} for rank, case in enumerate(PEAKS.values())]
    run = open_run(memory_report(tmp_path, ops, devices=[DEVICE | {"rank": rank} for rank in range(len(ops))]))
    found = rows(run, f"SELECT {PARTS} FROM l1_usage ORDER BY rank")
    assert dict(zip(PEAKS, found, strict=True)) == {
        name: tuple(size * KIB for size in case[1:]) for name, case in PEAKS.items()
    }
    assert rows(run, "SELECT count(*) FROM l1_usage WHERE peak_pct > 0") == [(len(PEAKS),)]
    assert rows(run, "SELECT bytes_per_bank FROM memory_usage WHERE memory = 'L1_SMALL'") == [(KIB,)]
    chips = list(PEAKS).index("eight chips")
    assert rows(run, f"SELECT bytes_per_core FROM circular_buffers WHERE rank = {chips}") == [(4 * KIB,)]


def test_cached_launches_borrow_from_an_identical_one(tmp_path):
    ops = [
        running(cb(100), arguments=["a"], shape=(32, 32)),
        running(cb(300), arguments=["a"], shape=(64, 64)),
        running(arguments=["a"], shape=(32, 32)),
        running(arguments=["b"]),
        running(arguments=["a"], closed=False),
    ]
    assert rows(
        open_run(memory_report(tmp_path, ops)),
        "SELECT circular_buffer_bytes, is_inferred, is_lower_bound FROM l1_usage",
    ) == [(100, False, False), (300, False, False), (100, True, False), (0, False, True), (0, False, True)]


def test_free_room_is_unknown_without_a_window(tmp_path):
    run = open_run(memory_report(tmp_path, [op(buffers=HELD)], devices=[{"device_id": 0}]))
    assert rows(run, "SELECT peak_bytes, peak_pct FROM l1_usage") == [(200 * KIB, None)]
    assert rows(run, "FROM l1_free") == []


def with_graphs(folder, texts):
    ops = [op(buffers=HELD, graph=[], outputs=[1]) for _ in texts]
    memory_report(folder, ops, tensors=[tensor(1, TOP)])
    with closing(sqlite3.connect(folder / "db.sqlite")) as connection, connection:
        connection.executemany(
            "UPDATE captured_graph SET captured_graph = ? WHERE operation_id = ?",
            [(text, number) for number, text in enumerate(texts, 1)],
        )
    return folder


def test_an_unreadable_graph_leaves_a_lower_bound(tmp_path):
    broken = [None, "", "[{", "{}", "7", "[1, null, []]", b"\xff\x00"]
    run = open_run(with_graphs(tmp_path, [json.dumps(launch("A", cb(KIB))), *broken]))
    assert rows(run, "SELECT peak_bytes // 1024, is_lower_bound FROM l1_usage") == [
        (201, False),
        *[(200, True)] * len(broken),
    ]


@pytest.mark.parametrize("level", ["node", "params"])
def test_any_value_in_any_field_of_a_graph_is_survived(level, tmp_path, cli):
    described = node("tensor", shape="Shape([1])", dtype="a", layout="b", memory_config="c")
    sound = [
        node("function_start", name="A") | {"counter": 0, "input_tensors": [1], "arguments": ["a"]},
        described | {"counter": 1, "connections": [0]},
        node("function_start", name="B") | {"counter": 2},
        *(allocate(TOP, KIB), cb(KIB), free(TOP, KIB)),
        node("function_end") | {"connections": [1], "duration_ns": 5},
    ]
    odd = [None, True, -1, 0, 1.5, 2**40, 2**63 - 1, 1e300, "", "x", "9" * 30, [], [[1]], {"a": {}}]
    graphs = []
    for place, entry in enumerate(sound):
        for key in entry if level == "node" else entry["params"]:
            for value in odd:
                change = {key: value} if level == "node" else {"params": entry["params"] | {key: value}}
                graphs.append(json.dumps([*sound[:place], entry | change, *sound[place + 1 :]]))
    result = cli("memory", with_graphs(tmp_path / "report", graphs))
    assert (result.status, "L1 peaks at" in result.out) == (0, True), result.err
    assert rows(open_run(tmp_path / "report"), "SELECT count(peak_bytes) FROM l1_usage") == [(len(graphs),)]
