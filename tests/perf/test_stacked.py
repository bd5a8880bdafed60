"""Device time by group, and times that were not recorded."""

import pytest
from pytest import approx

from tests.support.build import host_op, read_csv, row, signpost, trace
from ttviz_core import Window, open_run
from ttviz_core.charts import stacked as charts

NESTED = [
    signpost("model_start"),
    row("Matmul", 1000),
    signpost("block_start"),
    signpost("attention_start"),
    row("Matmul", 4000),
    signpost("attention_end"),
    signpost("mlp_start"),
    row("Transpose", 3000),
    signpost("mlp_end"),
    signpost("block_end"),
    signpost("model_end"),
]
TWO_CHIPS = [row(code, ns, device=chip) for code, ns in (("Matmul", 3000), ("AllGather", 1000)) for chip in (0, 1)]


@pytest.fixture
def opened(tmp_path):
    return lambda entries, name="trace": open_run(trace(tmp_path / f"{name}.csv", entries))


def test_a_section_includes_those_inside_it(opened):
    run = opened(NESTED)
    report = run.stacked_report(by="section")
    assert [(group.name, group.device_time_us, group.share_pct) for group in report.groups] == [
        ("model", 8, 100),
        ("block", 7, 87.5),
        ("attention", 4, 50),
        ("mlp", 3, 37.5),
    ]
    assert report.verdict().startswith("block takes the most")
    assert len(run.stacked_ops("block", by="section").frame) == 2


def test_sections_of_a_real_trace(sample_cache):
    run = open_run(sample_cache / "perf/traces/bh20_oft_2025_12.csv")
    times = {group.name: group.device_time_us for group in run.stacked_report(by="section").groups}
    assert (times["Topdown"], times["Oft module"]) == approx((72_400, 67_000), abs=50)


def test_each_device_is_split_by_category(opened, cli, tmp_path):
    groups = opened(TWO_CHIPS).stacked_report(by="device").groups
    assert [(group.category, group.by_category()) for group in groups] == [("Mixed", {"Compute": 3, "CCL": 1})] * 2
    assert [list(bars.x) for bars in charts.bar(groups).data] == [[3, 3], [1, 1]]
    assert cli("perf", tmp_path / "trace.csv", "--group-by", "device", "--summary-file", tmp_path / "s").status == 0
    assert [line["CCL [μs]"] for line in read_csv(tmp_path / "s.csv")] == ["1.00", "1.00"]


def test_an_unmerged_trace_stands_merged_beside_another(opened):
    others = {"copy": opened(TWO_CHIPS, "copy")}
    beside = opened(TWO_CHIPS).stacked_beside(others, Window(merge_devices=False), name="own")
    assert beside.device_us == {"own": 4, "copy": 4}
    assert [group.device_time_us for group in beside.groups] == [3, 3, 1, 1]


def test_a_group_without_times_is_unknown_but_a_host_op_takes_none(opened):
    groups = opened([row("Matmul", 1000), row("Softmax", None), host_op()]).stacked_report().groups
    assert [(group.name, group.device_time_us, group.share_pct) for group in groups] == [
        ("Matmul", 1, 100),
        ("(torch)", 0, 0),
        ("Softmax", None, None),
    ]


def test_gaps_that_were_not_recorded_are_unknown(opened):
    split = opened([row(gap=None), row(gap=None)]).time_split()
    assert (split.gaps_us, split.waiting_us, split.compile_us, split.traceable_pct) == (None, None, None, None)
    assert "idle time is unknown" in split.verdict()
    assert opened([row(gap=0), row(gap=0)], "tight").time_split().waiting_us == 0
