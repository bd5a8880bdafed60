"""A series as a tuning log, and gains that the change does not explain."""

from dataclasses import replace

import pytest

from tests.support import apps, build
from ttviz_core import library, open_run
from ttviz_core.history.answers import log


def trace(folder, name, steady_us, tuned_us, block=1):
    tuned = build.row("Softmax", 1000 * tuned_us, cells={"ATTRIBUTES": f"{{'block_w': '{block}'}}"})
    return build.trace(folder / f"{name}.csv", [build.row("SparseMatmul", 1000 * steady_us), tuned])


def test_each_change_gets_its_gain_and_whether_accuracy_held(tmp_path, cli):
    runs = [
        (trace(tmp_path, "a", 980, 20), "--note", "As it was", "--pcc", "0.9991", "--min-pcc", "0.995"),
        (trace(tmp_path, "b", 975, 20), "--note", "=noise", "--pcc", "0.995", "--wall-ms", "1.5"),
        (trace(tmp_path, "c", 975, 10, block=2),),
        (trace(tmp_path, "d", 900, 10, block=2), "--note", "BFP4", "--pcc", "0.9948"),
    ]
    for day, words in enumerate(runs, 1):
        assert cli("add", *words, "--series", "s", "--date", f"2025-01-0{day}").status == 0
    assert "not accurate enough: its PCC of 0.9948 is below 0.995" in cli("history", "s").out
    cli("add", trace(tmp_path, "e", 1100, 10, block=2), "--series", "s", "--date", "2025-01-05")
    cli("edit", "e", "--note", "Fewer cores")
    entries = log.entries(open_run().series("s"))[::-1]
    assert [(own.change, own.against_run_number, own.gain_us, own.speed, own.accuracy) for own in entries] == [
        ("As it was", None, None, "First run", "Held"),
        ("=noise", 1, 5, "Within noise", "Held"),
        # The total moved by only 1 %, but the op that was changed accounts for it.
        ("c", 2, 10, "Faster", "Not measured"),
        ("BFP4", 3, 75, "Faster", "Below the bar of 0.995"),
        ("Fewer cores", 3, -125, "Slower", "Not measured"),
    ]
    assert entries[1].wall_time_us == 1500

    app = apps.link("history", label="e")
    next(field for field in app.text_input if field.label == "PCC").set_value("0.999")
    next(button for button in app.button if button.label == "Save labels").click()
    assert apps.rerun(app).dataframe[0].value["accuracy"][0] == "Held"


def test_a_gain_that_diff_would_doubt_is_unsure(tmp_path, cli):
    def add(day, mhz, **times_us):
        clock = {"DEVICE FW START CYCLE": 0, "DEVICE FW END CYCLE": mhz, "DEVICE FW DURATION [ns]": 1000}
        rows = [build.row(code, 1000 * time_us, cells=clock) for code, time_us in times_us.items()]
        cli("add", build.trace(tmp_path / f"{day}.csv", rows), "--series", "s", "--date", f"2025-01-0{day}")

    add(1, 1000, Matmul=800, Softmax=200)
    add(2, 1350, Matmul=400, Softmax=100)
    add(3, 1350, Matmul=300, Softmax=100)
    add(4, 1350, Matmul=300)
    series = open_run().series("s")
    assert [entry.speed for entry in log.entries(series)[::-1]] == [
        "First run",
        "Unsure. The chips differ",
        "Faster",
        "Unsure. It lacks 1 op at its start or end, as a file that was cut would",
    ]
    assert "The chip went from Wormhole to Blackhole at run 2" in series.verdict()

    first, second = series.runs[:2]
    half_timed = replace(series, runs=[first, replace(second, untimed_ops=1)], shifts=[])
    assert "no lasting change" not in half_timed.verdict()


@pytest.mark.parametrize(
    ("flag", "value", "advice"),
    [
        ("--pcc", "99.5", "from -1 to 1"),
        ("--min-pcc", "nan", "from -1 to 1"),
        ("--wall-ms", "18 ms", "milliseconds as a number"),
        ("--note", "x" * 501, "Shorten it to 500"),
    ],
)
def test_a_wrong_result_is_refused_before_anything_is_added(tmp_path, cli, flag, value, advice):
    result = cli("add", trace(tmp_path, "a", 1, 1), flag, value)
    assert (result.status, advice in result.err, library.runs()) == (1, True, [])


def test_diff_says_when_a_gain_lies_in_ops_that_did_not_change(tmp_path):
    before = open_run(trace(tmp_path, "a", 800, 200))
    routed = open_run(trace(tmp_path, "b", 400, 190, block=2)).diff(before)
    assert (
        "400 µs of the gain lies in ops whose shapes and settings did not change, led by 1 Sparse" in routed.verdict()
    )
    assert "experts" in routed.verdict()
    assert open_run(trace(tmp_path, "c", 790, 50, block=2)).diff(before).trace.unchanged_gain is None
