import json

import pytest

from tests.support.build import host_op, matmul, row, signpost, trace
from ttviz_core import QueryError, Window, open_run
from ttviz_core.perf.answers.ops import OpFilter


@pytest.fixture
def opened(tmp_path):
    return lambda entries, name="trace": open_run(trace(tmp_path / f"{name}.csv", entries))


@pytest.mark.parametrize("ns", ["", 0])
def test_device_time_without_timings_is_unknown(opened, ns):
    split = opened([row(ns=ns), row(ns=ns)]).time_split()
    assert (split.device_us, split.device_time().footing, split.modelled_pct) == (None, "unknown", None)


def test_host_ops_alone_take_no_device_time(opened):
    assert opened([host_op()]).time_split().device_us == 0


def test_perf_and_summary_give_the_slowest_chips_time_in_the_window(cli, tmp_path):
    launch = [row(ns=3000, device=0), row(ns=5000, device=1)]
    path = trace(tmp_path / "trace.csv", [*launch, signpost("start"), *launch, signpost("stop")])
    assert open_run(path).time_split().device_us == 5
    assert json.loads(cli("perf", path, "--json").out)["totals"]["device_us"] == 5
    assert json.loads(cli("summary", path, "--json").out)["figures"]["device_time_us"] == 5


def test_a_chip_without_timings_is_not_the_fastest(opened):
    run = opened([row(ns=3000, device=0), row(ns=5000, device=1), row(ns="", device=2)])
    assert "2.00 µs (67 %) longer than device 0" in run.chip_times().imbalance()


@pytest.mark.parametrize(("logical", "is_padded"), [(30, False), (16, True)])
def test_padding_matters_from_a_quarter_of_the_work(opened, logical, is_padded):
    sizes = {f"{slot}_Y_PAD[LOGICAL]": f"32[{logical}]" for slot in ("INPUT_0", "OUTPUT_0")}
    run = opened([matmul(32, 64, 64, 1000, cells=sizes)])
    (line,) = run.perf_table().lines
    assert line.useful_flops_pct == pytest.approx(line.flops_pct * logical / 32)
    assert (line.is_padded, run.trace_op(2).is_padded) == (is_padded, is_padded)


def test_answers_outlive_their_run(opened):
    with opened([row("A", 1000, cells={"ATTRIBUTES": "{'dim': '3'; 'grid': '(8;8)'}"}), row("B", 3000)]) as run:
        report, slowest = run.stacked_report(), run.slowest_ops(most=1)
        ops, attributes = run.op_table(only=OpFilter(chosen={"op_code": ["A"]})), run.trace_op_part(2, "attributes")
    assert report.verdict() == "B takes the most device time: 3.00 µs, or 75 %, in 1 op."
    assert [op.id for op in slowest] == [3]
    assert ops.frame["share_pct"].tolist() == [25]
    assert attributes.frame.values.tolist() == [["dim", "3"], ["grid", "(8,8)"]]


def test_an_unknown_filter_column_is_refused(opened):
    with pytest.raises(QueryError, match="cannot be filtered by 'colour'"):
        opened([row()]).op_count(Window(), OpFilter(chosen={"colour": ["red"]}))


def test_a_trace_without_timings_is_not_set_beside_others_as_zero(opened):
    others = {"old": opened([row("Unary", 4000)], "old"), "blank": opened([row(ns="")], "blank")}
    beside = opened([row(ns=1000)]).stacked_beside(others, name="new")
    assert beside.device_us == {"new": 1, "old": 4, "blank": None}
    assert beside.table().frame.to_dict("records") == [{"group": "UnaryDeviceOperation", "new (µs)": 1, "old (µs)": 4}]
