"""A peak is said to have moved, and a run to pass, only when both reports can show it."""

import pytest

from tests.support.build import DEVICE, KIB, L1_END, allocate, buffer, cb, launch, memory_report, op
from ttviz_core import open_run
from ttviz_core.basics.errors import ReportError

CALLS = 10


def calls(tensor_kib=64, scratch_kib=32, shown=CALLS, is_dry=False):
    """The tensor grows with each call. The first `shown` calls record their circular buffers."""
    made = []
    for number in range(1, CALLS + 1):
        size = number * tensor_kib * KIB // CALLS
        inside = [cb(scratch_kib * KIB)] * (number <= shown) + [allocate(0, size)] * is_dry
        held = [buffer(L1_END - size, size), buffer(1 << 20, size, "DRAM")] if size and not is_dry else []
        made.append(op(f"ttnn.op_{number}", buffers=held, graph=launch(f"Op{number}", *inside)))
    return made


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    base = tmp_path_factory.mktemp("claims")
    reports = {
        "whole": calls(),
        "fewer": calls(shown=7),
        "bare": calls(shown=1),
        "bare_wide": calls(shown=1, scratch_kib=40),
        "dry": calls(is_dry=True),
        "dry_wide": [*calls(is_dry=True, scratch_kib=8)[:1], *calls(is_dry=True)[1:]],
        "emptied": calls(tensor_kib=0),
        "cut": calls()[:4],
        "crashed": [*calls()[:4], op(error="boom", duration=0)],
    }
    for name, ops in reports.items():
        memory_report(base / name, ops, devices=[DEVICE | {"worker_l1_size": 1_499_136}])
    memory_report(base / "blackhole", calls(40), devices=[DEVICE | {"worker_l1_size": 1_572_864, "l1_num_banks": 110}])
    return base


@pytest.fixture(autouse=True)
def in_folder(folder, home, monkeypatch):
    monkeypatch.setenv("TTVIZ_HOME", str(folder / "home"))
    monkeypatch.chdir(folder)


def verdict(before, after):
    return open_run(after).diff(open_run(before)).verdict()


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("other", ["bare", "dry", "emptied", "crashed"])
def test_unlike_reports_cannot_be_compared_either_way(other, cli):
    for before, after in (("whole", other), (other, "whole")):
        said = verdict(before, after)
        assert "cannot be compared" in said
        assert "fell" not in said and "rose" not in said
        result = cli("check", after, "--baseline", before)
        assert result.status == 1
        assert "improved" not in result.out


def test_a_run_that_ends_early_without_an_error_is_no_gain():
    assert verdict("whole", "cut") == "The L1 and DRAM peaks cannot be compared. The later run may have stopped early."
    result = open_run("cut").check("whole")
    assert (result.status, result.improvements) == ("incomplete", [])
    assert [doubt.kind for doubt in result.blockers] == ["stops_early"]


def test_a_peak_that_is_lower_for_want_of_circular_buffers_did_not_fall():
    assert verdict("whole", "fewer") == "The L1 peaks cannot be compared."
    result = open_run("fewer").check("whole")
    assert result.improvements == []
    assert any("not counted as a gain" in note for note in result.notes)


def test_another_chip_is_named(cli):
    chips = "different chips: Wormhole with 64 cores, then Blackhole with 110 cores"
    assert chips in verdict("whole", "blackhole")
    result = open_run("blackhole").check("whole")
    assert (result.status, result.changes) == ("incomplete", [])
    assert chips in result.doubts[0]
    assert result.headline() == "blackhole cannot pass against whole: the chips differ."


def test_unlike_baselines_are_left_out_when_others_remain(cli):
    result = cli("check", "whole", "--baseline", "whole", "bare", "blackhole", "--json").json()
    assert (result["status"], result["improvements"]) == ("passed", [])
    assert any("leaves out 2 baselines" in note for note in result["notes"])


def test_a_pass_says_when_most_circular_buffers_are_missing():
    result = open_run("bare_wide").check("bare")
    (note,) = result.notes
    assert result.passed
    assert note.startswith("Most circular buffers were not recorded") and "NO_DISPATCH" in note
    assert "may have changed unseen" in verdict("bare", "bare_wide")
    assert open_run("whole").check("whole").notes == []


def test_two_dry_captures_compare_only_their_circular_buffers():
    assert verdict("dry", "dry_wide") == (
        "The memory peaks cannot be compared: neither report lists buffers. Circular buffers changed in 1 operation, "
        "most at operation 1 (ttnn.op_1, net.py:10): from 32 KiB to 8 KiB per core."
    )
    with pytest.raises(ReportError, match="No baseline can be compared"):
        open_run("dry_wide").check("dry")


@pytest.mark.parametrize("other", ["bare", "dry", "emptied", "blackhole"])
@pytest.mark.parametrize("step", [1, -1])
def test_the_history_claims_nothing_of_unlike_reports(other, step, cli):
    name = f"{other}{step}"
    for day, report in enumerate(["whole", other][::step], 1):
        assert cli("add", report, "--series", name, "--date", f"2026-01-0{day}").status == 0
    series = open_run().series(name)
    assert (series.shifts, [doubt.kind for doubt in series.doubts()]) == ([], ["unlike_captures"])
    assert "L1 peak" not in series.verdict()
    assert cli("check", "whole", "--series", name).status == 1
