"""Inputs that have broken other tools, where no test of a subject has a small fixture for them."""

import json

from tests.support import build, saved
from tests.support.build import row, rows, signpost
from ttviz_core import open_run


def test_a_timeline_is_known_by_content_and_its_chip_by_a_system_name(tmp_path, cli):
    content = saved.timeline()
    content["common_info"]["arch"] = "T3K"
    (tmp_path / "download.txt").write_text(json.dumps(content))
    found = cli("npe", tmp_path / "download.txt", "--json").json()
    assert (found["arch"], round(found["peak_pct"])) == ("wormhole", 52)


def test_a_trace_of_unary_ops_has_no_second_input(tmp_path):
    run = open_run(build.trace(tmp_path / "t.csv", [row(shape=(32, 64))]))
    assert rows(run, "SELECT input_0_dtype, input_1_dtype, device_time_us FROM perf_ops") == [("BFLOAT16", None, 1)]


def test_replayed_ops_keep_their_order_despite_the_host_times_of_their_capture(tmp_path):
    def replay(session):
        ids = {"METAL TRACE ID": 0, "METAL TRACE REPLAY SESSION ID": session}
        return [row(f"{code}{session}", cells=ids | {"HOST START TS": time}) for code, time in (("A", 10), ("B", 20))]

    entries = [row("Warm"), signpost("start") | {"HOST START TS": 9000}, *replay(1), *replay(2)]
    run = open_run(build.trace(tmp_path / "t.csv", entries))
    assert rows(run, "SELECT op_code FROM perf_ops ORDER BY position") == [
        ("Warm",),
        ("A1",),
        ("B1",),
        ("A2",),
        ("B2",),
    ]
    assert "Warm" not in run.performance()["op_code"].tolist()
