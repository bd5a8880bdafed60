"""`ttviz diff`, the Compare page and traces side by side."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import apps, build, needs
from tests.support.build import host_op, matmul, row, signpost, trace
from ttviz_core import library, open_run
from ttviz_core.compare import equal_ops, pairing

DEMO = needs.ROOT / "ttviz_core" / "demo"


@pytest.fixture
def diff(tmp_path, cli):
    def run(before, after, *flags):
        result = cli("diff", trace(tmp_path / "a.csv", before), trace(tmp_path / "b.csv", after), "--json", *flags)
        return result.json() | {"doubts": result.err}

    return run


def op(code, time, shape=None, variant=0):
    return pairing.Op(0, code, "Compute", str(shape), hash((shape, variant)), shape, shape, time, True)


def changes(result):
    return [(op["before_id"], op["after_id"], op["delta_us"]) for op in result["ops"]]


def test_two_inserted_ops_and_one_slower_matmul_are_exactly_three_changes(diff):
    before = [row(ns=1000), matmul(64, 64, 64, 9000), row(ns=2000), matmul(64, 64, 64, 8000), row("Softmax", 3000)]
    after = [before[0], row("Pad", 700), *before[1:3], matmul(64, 64, 64, 40_000), row(ns=500), before[4]]
    result = diff(before, after)
    assert changes(result) == [(5, 6, 32), (None, 3, 0.7), (None, 7, 0.5)]
    assert result["device_time_delta_us"] == pytest.approx(33.2)


@pytest.mark.slow
def test_times_tell_which_of_several_equal_ops_is_new(diff):
    before = [row(ns=ns) for ns in (1000, 2000, 3000)]
    after = [before[0], row(ns=9000), *before[1:]]
    assert changes(diff(before, after)) == [(None, 3, 9)]
    assert changes(diff(after, before)) == [(3, None, -9)]


@pytest.mark.parametrize("most_choices", [10**6, 12])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_times_tell_which_layer_is_new(monkeypatch, noise, most_choices):
    monkeypatch.setattr(equal_ops, "_MAX_CHOICES", most_choices)
    items, times = "abc" * 8, [10.0 + 7 * n % 11 for n in range(24)]
    longer = [time + noise * (n % 3) for n, time in enumerate([*times[:9], 50, 60, 70, *times[9:]])]
    matches = pairing.match(list(map(op, items, times)), list(map(op, items + "abc", longer)))
    added = sorted(match.after for match in matches if match.before is None)
    # A run too long to weigh at once is split, and still pairs every op with one of its kind.
    assert added == [9, 10, 11] if most_choices > 100 else sorted(n % 3 for n in added) == [0, 1, 2]


def test_shapes_tell_which_op_was_removed(diff):
    before = [matmul(64, 64, n, 1000) for n in (64, 128, 256)]
    assert changes(diff(before, [before[0], before[2]])) == [(3, None, -1)]


def test_renamed_and_moved_ops_are_paired(diff):
    before = [row("Matmul", 1000), row("OldName", 2000), row("Pad", 100), row("Softmax", 300), row("Concat", 400)]
    after = [row("MatmulDeviceOperation", 1500), row("NewName", 2000), *before[3:], before[2]]
    result = diff(before, after)
    assert {(op["before_id"], op["after_id"]): op["differences"] for op in result["ops"]} == {
        (2, 2): "op code Matmul → MatmulDeviceOperation",
        (3, 3): "op code OldName → NewName",
        (4, 6): "runs at another point",
    }


def test_a_pair_says_what_differs(diff):
    def config(block):
        return {"ATTRIBUTES": f"{{'program_config': 'MatmulConfig(grid=(x=8;y=8);in0_block_w={block};per_core_M=1)'}}"}

    changed = {"CORE COUNT": 32, "INPUT_1_DATATYPE": "BFLOAT8_B", "OUTPUT_0_MEMORY": "DEV_0_L1_INTERLEAVED"}
    after = matmul(64, 64, 64, 500, fidelity="LoFi", cells=config(4) | changed)
    (op,) = diff([matmul(64, 64, 64, 1000, cells=config(1))], [after])["ops"]
    assert op["differences"].split("; ") == [
        "output 0 memory DRAM_INTERLEAVED → L1_INTERLEAVED",
        "cores 64 → 32",
        "fidelity HiFi2 → LoFi",
        "input 1 type BF16 → BFP8",
        "in0_block_w 1 → 4",
    ]


def test_one_pass_is_compared_and_host_ops_are_apart(diff):
    before, after = [row(ns=90_000), signpost("start"), row(ns=1000)], [row(ns=1000), host_op(5000)]
    result = diff(before, after)
    assert (result["ops"], result["totals"]["after_host_us"]) == ([], 5)
    assert "leaves out 1 op before it" in result["scope"]
    assert diff(before, after, "--whole")["device_time_delta_us"] == -90


def test_a_lost_timing_is_not_passed_off_as_a_gain(diff):
    result = diff([row(ns=1000), row("Pad", 5000)], [row(ns=1000), row("Pad", "")])
    assert result["ops"][0]["differences"] == "timed in one run only"
    assert "After: Totals are partial" in result["doubts"]


def test_runs_without_a_common_kind_are_refused(tmp_path, cli):
    result = cli("diff", DEMO / "wh_oom", trace(tmp_path / "t.csv", [row()]))
    assert (result.status, "wh_oom and t have no kind of report in common" in result.err) == (1, True)


_RUNS = st.lists(
    st.builds(op, st.sampled_from("abc"), st.floats(0, 9), st.sampled_from([None, "1", "2"]), st.booleans())
)


@given(_RUNS, _RUNS)
def test_every_op_is_in_exactly_one_match(before, after):
    matches = pairing.match(before, after)
    assert sorted(match.before for match in matches if match.before is not None) == list(range(len(before)))
    assert sorted(match.after for match in matches if match.after is not None) == list(range(len(after)))
    in_order = sorted(match for match in matches if None not in match and not match.has_moved)
    assert [match.after for match in in_order] == sorted(match.after for match in in_order)


def test_tidying_the_encoder_lowers_its_peak_and_frees_three_late_allocations(cli):
    memory = cli("diff", DEMO / "wh_encoder", DEMO / "wh_encoder_tidy", "--json").json()["memory"]
    l1, dram = memory["peaks"]
    assert (l1["before_bytes"], l1["after_bytes"], dram["delta_bytes"]) == (409_600, 352_256, 0)
    signs = {"new": 1, "gone": -1}
    assert sum(signs[row["change"]] * row["bytes_per_bank"] for row in l1["allocations"]) == l1["delta_bytes"]
    assert [row["change"] for row in memory["late_allocations"]] == ["gone"] * 3
    assert cli("diff", DEMO / "wh_encoder", DEMO / "wh_encoder").out.startswith("No memory peak changed.\n")


@pytest.mark.thorough
@pytest.mark.slow
def test_compare_page_and_three_traces_side_by_side(tmp_path):
    for name, code, ns in (("old", "Matmul", 9000), ("mid", "Matmul", 6000), ("new", "MatmulDeviceOperation", 3000)):
        library.add_path(trace(tmp_path / f"{name}.csv", [row(code, ns)]))
    library.add_path(DEMO / "wh_encoder")
    library.add_path(DEMO / "wh_encoder_tidy")
    app = apps.link("compare", perf="new", memory="wh_encoder_tidy")
    assert "Choose the earlier run" in apps.text(app)
    app.selectbox(key="earlier").select("old")
    assert "Before: old. After: " in apps.text(apps.rerun(app))
    app = apps.link("compare", perf="new", memory="wh_encoder_tidy", before_perf="old", before_memory="wh_encoder")
    text = apps.text(app)
    assert "Device time fell by 6.00 µs (67 %)" in text and "3 late allocations are gone" in text
    app = apps.link("stacked", perf="new")
    app.multiselect(key="beside").set_value(["old", "mid"])
    assert apps.rerun(app).dataframe[0].value.values.tolist() == [["MatmulDeviceOperation", 3, 9, 6]]


def test_the_segformer_changes_add_up(sample_cache):
    before, after = (open_run(sample_cache / f"perf/traces/wh_segformer_{when}.csv") for when in ("2024_10", "2025_02"))
    found = after.diff(before)
    assert round(found.trace.totals.delta_us) == round(found.ops()["delta_us"].sum()) == -122_409
    assert round(sum(kind.delta_us for kind in found.trace.op_types)) == -122_409
    assert found.ops()["delta_us"].abs().is_monotonic_decreasing


def test_a_planted_change_in_a_real_repetitive_trace(sample_cache, diff):
    before = build.read_csv(sample_cache / "perf/traces/wh_clip_encoder2.csv")
    time = "DEVICE KERNEL DURATION [ns]"
    slow = next(i for i in range(900, len(before)) if "Matmul" in before[i]["OP CODE"])
    after = [*before[:slow], before[slow] | {time: 5 * float(before[slow][time])}, *before[slow + 1 :]]
    for at in (1500, 300):
        after.insert(at, after[at] | {time: 777})
    found = {(op["before_id"], op["after_id"]) for op in diff(before, after, "--whole")["ops"]}
    assert found == {(slow + 2, slow + 3), (None, 302), (None, 1503)}


def test_timelines_differ_by_link(sample_cache, cli):
    one, other = sorted((sample_cache / "npe/blackhole").iterdir())
    assert cli("diff", one, one).out == "No link's load changed.\n"
    found = cli("diff", one, other, "--json").json()["npe"]
    assert [round(found[side]["peak_pct"]) for side in ("before", "after")] == [460, 985]
    assert max(link["after_peak_pct"] for link in found["links"]) == found["after"]["peak_pct"]
