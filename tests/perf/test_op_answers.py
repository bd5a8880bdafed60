"""What is said about single ops, chips, cores and ranges."""

import pytest

from tests.perf.test_device_log import log, program
from tests.support.build import host_op, row, signpost, trace
from ttviz_core import ReportError, Window, open_run
from ttviz_core.perf.answers.ops import OpFilter
from ttviz_core.perf.answers.trace import parse_id_range


@pytest.fixture
def opened(tmp_path):
    return lambda entries: open_run(trace(tmp_path / "trace.csv", entries))


def on_chips(code, *times_us):
    return [row(code, 1000 * time, device=device) for device, time in enumerate(times_us)]


def test_host_ops_sort_by_their_own_time(opened):
    run = opened([host_op(2000), row(ns=5000), host_op(9000), host_op(3000)])
    assert run.op_table(slowest_first=True).frame["id"].tolist() == [4, 3, 5, 2]
    assert run.stacked_ops("Host", by="category").frame["id"].tolist() == [4, 5, 2]


def test_chip_times_obey_the_filter_launch_by_launch(opened):
    run = opened([*on_chips("Matmul", 500, 100), *on_chips("Softmax", 8, 12), *on_chips("AllGather", 300, 900)])
    assert "device 0 is the slowest" in run.chip_times().imbalance()
    for only in (OpFilter(text="softmax"), OpFilter(decade=1)):
        assert [chip.own_work_us for chip in run.chip_times(only=only).chips] == [8, 12]
    assert "none is slowest" in run.chip_times(only=OpFilter(chosen={"category": ["CCL"]})).imbalance()


def test_an_op_names_its_chip_and_says_when_its_time_is_a_mean(opened):
    run = opened([*on_chips("Softmax", 8, 12), *on_chips("AllGather", 300, 900)])
    assert "device 1, its slowest" in run.trace_op(3).whose_figures()
    assert run.trace_op(2).whose_figures() == "The figures are those of device 0."
    collective = run.trace_op(4)
    assert (collective.device_time_us, collective.time_is_mean) == (600, True)
    assert "device 0, where it took 300 µs" in collective.whose_figures()
    assert not run.trace_op(4, merged=False).time_is_mean


def test_every_op_of_a_finding_leads_back_to_it(opened):
    run = opened([row("Softmax", 1e5), row("Untilize", 4e6), row("Untilize", 3e6)])
    (conversions,) = (found for found in run.summary().findings if "tilize" in found.page_query and found.saving_us)
    assert conversions in run.op_findings(3)
    assert conversions in run.op_findings(4)
    assert conversions not in run.op_findings(2)


@pytest.mark.parametrize(("text", "ends"), [("7", (7, 7)), (" 1,085 ", (1085, 1085)), ("7-7", (7, 7))])
def test_one_id_is_a_range(text, ends):
    assert parse_id_range(text) == ends


@pytest.mark.parametrize("text", ["5,10", "5 10", "10-5", "-"])
def test_what_is_no_range_is_refused(text):
    with pytest.raises(ReportError, match="id range"):
        parse_id_range(text)


def test_an_end_before_the_start_is_named(opened):
    run = opened([row(), signpost("a"), row(), signpost("b"), row()])
    coverage = run.trace_coverage(Window(start_signpost="b", end_signpost="a"))
    assert (coverage.ops, coverage.left_out) == (0, None)
    assert "reversed_signposts" in [doubt.kind for doubt in coverage.doubts]


def test_a_cores_zones_are_timed_from_the_start_of_the_launch(tmp_path):
    run = open_run(log(tmp_path / "log", program(0, 1200, core=1) + program(2400, 3600, core=2)))
    (launch,) = run.device_log().slowest_launches
    slowest, other = run.logged_cores(launch)
    assert (str(slowest), str(other)) == ("2,1", "1,1")
    zones = run.launch_cores(launch, slowest).zones.frame
    assert (set(zones["core_x"]), zones["start"].min()) == ({2}, 2)
