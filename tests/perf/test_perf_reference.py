"""Replays every recorded run of tt-perf-report 1.4.1, and compares every cell and advice code."""

import json
import re

import pytest

from tests.support import needs, reference
from tests.support.build import read_csv
from tests.support.reference import number
from ttviz_core import TraceOptions, open_run
from ttviz_core.charts import stacked_image

ALL_RUNS = needs.sample_cases("perf/expected/manifest.json", lambda manifest: manifest["runs"])
RUNS = [pytest.param(run, id=run and run["table"][9:-4]) for run in ALL_RUNS if run is None or run["table"]]

# Runs whose rows are rightly those of another reference table, within an ID range. The reference scores
# for the wrong chip, starts its window at a closing signpost, or sorts replayed ops out of their order.
OTHER_ROWS = {
    "bh20_oft_2025_09/default": ("bh20_oft_2025_09/ignore_signposts_bh20", 2, 672),
    "bh20_oft_2025_09/ignore_signposts": ("bh20_oft_2025_09/ignore_signposts_bh20", 2, 672),
    "bh20_oft_2025_12/default": ("bh20_oft_2025_12/ignore_signposts", 173, 1572),
    "bh20_integral_image/default": ("bh20_integral_image/ignore_signposts", 21, 27),
    "bh20_integral_image/unknown_signpost": ("bh20_integral_image/ignore_signposts", 21, 27),
    "derived_trace_replays/default": ("derived_trace_replays/tracing_start_stop", 9, 26),
    "derived_trace_replays/sorted_start_stop": ("derived_trace_replays/tracing_start_stop", 9, 26),
    "excerpt_bh_trace_replay_bad_durations/default": ("excerpt_bh_trace_replay_bad_durations/tracing_mode", 3, 8),
}


def load(perf, name):
    advice = perf / "expected" / f"{name}.advice.json"
    return read_csv(perf / "expected" / f"{name}.csv"), json.loads(advice.read_text()) if advice.exists() else {}


def option(run, flag, default=None):
    return run["options"][run["options"].index(flag) + 1] if flag in run["options"] else default


def base_rows(perf, run, ours):
    """The reference's rows and advice, with the faults that change which rows there are set right."""
    name = run["table"][9:-4]
    if name in OTHER_ROWS:
        other, first, last = OTHER_ROWS[name]
        rows, advice = load(perf, other)
        shows_signposts = "--ignore-signposts" in run["options"]
        return [
            r for r in rows if first <= int(r["ID"]) <= last and (shows_signposts or "(signpost)" not in r["OP Code"])
        ], advice
    if "missing_one_op" in name:  # The whole trace's launches; row 6 is gone, so later IDs are one lower.
        rows, advice = load(perf, "bh_8xp150_deepseek_mla/default")
        for row in rows:
            row["ID"] = str(int(row["ID"]) - 1)
        return rows, {str(int(key) - 1): codes for key, codes in advice.items()}
    if name.endswith("distilbert_2024_09/default") or name.endswith("distilbert_2024_09/no_host_ops"):
        return aligned_rows(perf, ours)
    if name == "wh_reduce_sweep_2024_12/no_host_ops" or (
        name.startswith("wh_segformer") and name.endswith("no_host_ops")
    ):
        return load(perf, name.replace("no_host_ops", "default"))  # Gaps need the host ops before each row.
    return load(perf, name)


def aligned_rows(perf, ours):
    """Without call counts: one row per op of the busier device, each that op or a slower twin on the other."""
    rows, advice = load(perf, "wh_n300_distilbert_2024_09/no_merge_devices")
    by_id = {row["ID"]: row for row in rows}
    leaders = [row for row in rows if row["Device"] == "0"]
    kept = [by_id[row["ID"]] for row in ours if row["Bound"] != "HOST"]
    assert len(leaders) == 266
    for leader, row in zip(leaders, kept, strict=True):
        is_twin = row["OP Code"] == leader["OP Code"] and 0 < int(row["ID"]) - int(leader["ID"]) < 10
        assert row is leader or (is_twin and number(row["Device Time"]) > number(leader["Device Time"]))
    return kept + [row for row in rows if row["Bound"] == "HOST"], advice


def right_table(perf, run, ours):
    sources = [row for path in run["inputs"] for row in read_csv(perf / path)]
    sources = {str(position + 2): row for position, row in enumerate(sources)}
    rows, advice = base_rows(perf, run, ours)
    reference.restore_gaps(rows, sources)
    if "--no-host-ops" in run["options"]:
        rows = [row for row in rows if row["Bound"] != "HOST"]
    is_blackhole_by_clock = re.search("oft_2025_09|integral_image", run["trace"]) and "--arch" not in run["options"]
    arch = option(run, "--arch", "blackhole" if re.search("bh|deepseek|subdevices", run["trace"]) else "wormhole")
    is_wormhole = arch.startswith("wormhole")
    codes = {}
    for row in rows:
        corrected = reference.correct_row(row, sources[row["ID"]], advice.get(row["ID"], []))
        corrected = reference.withhold_impossible(row, corrected)
        codes[row["ID"]] = reference.correct_advice(row, sources[row["ID"]], corrected, is_wormhole=is_wormhole)
        if is_blackhole_by_clock:
            row["Available Cores"] = "110"
    reference.share_out(rows)
    return rows, codes


def same(ours, right, **tolerance):
    try:
        left, wanted = number(ours), number(right) if isinstance(right, str) else right
    except ValueError:
        return ours == right
    return left == (wanted if wanted is None else pytest.approx(wanted, **tolerance))


def assert_stacked(table, right):
    found = {(row["Op Code"], number(row.get("Device"))): row for row in table}
    assert found.keys() == right.keys()
    wrong = [
        (key, c, found[key][c], v)
        for key, entry in right.items()
        for c, v in entry.items()
        if not same(found[key][c], v, abs=0.00501)
    ]
    assert wrong == []


@pytest.mark.thorough(every=4)
@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_run_matches_the_corrected_reference(run, sample_cache, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(stacked_image, "png", lambda *_, **__: b"")  # Drawing has its own test.
    perf = sample_cache / "perf"
    inputs = [perf / path for path in run["inputs"]]
    assert cli("perf", *inputs, *run["options"], "--csv", tmp_path / "out.csv").status == 0
    ours = read_csv(tmp_path / "out.csv")
    right, codes = right_table(perf, run, ours)

    assert (tmp_path / "out.csv").read_bytes().split(b"\n")[0] == (perf / run["table"]).read_bytes().split(b"\n")[0]
    assert [row["ID"] for row in ours] == [row["ID"] for row in right]
    cells = (
        (row["ID"], c, row[c], wanted[c]) for row, wanted in zip(ours, right, strict=True) for c in row if c != "Advice"
    )
    assert [cell for cell in cells if cell[2] != cell[3] and not same(*cell[2:], rel=1e-9)][:5] == []

    if "--no-advice" not in run["options"]:
        experts = option(run, "--active-experts")
        options = TraceOptions(
            arch=option(run, "--arch"),
            active_experts=experts and int(experts),
            file_order="--tracing-mode" in run["options"],
        )
        table = "_unmerged_scores" if "--no-merge-devices" in run["options"] else "_merged_scores"
        found = open_run(*inputs, options=options)._database.query(f"SELECT id, advice_codes FROM {table}").rows()
        our_codes = {str(row["id"]): (row["advice_codes"] or "").split() for row in found}
        assert {key: our_codes[key] for key in codes} == codes
        assert [len(row["Advice"].split(" • ")) if row["Advice"] else 0 for row in ours] == [
            len(c) for c in codes.values()
        ]

    grouping = {"by": option(run, "--group-by", "memory"), "per_device": "--no-merge-devices" in run["options"]}
    stacked = read_csv(tmp_path / "out_stacked.csv")
    assert_stacked(stacked, reference.stack(right, **grouping))
    if run["stacked"]:
        # The same sums over the reference's own table give the reference's own summary.
        theirs = read_csv(perf / run["stacked"])
        assert list(stacked[0]) == list(theirs[0])
        assert_stacked(theirs, reference.stack(read_csv(perf / run["table"]), **grouping, as_reference=True))


def colours(line):
    return {text.strip(): int(code) for code, text in re.findall(r"\x1b\[38;5;(\d+)m(.*?)\x1b\[0m", line)}


@pytest.mark.parametrize("run", [run for run in ALL_RUNS if run is None or not run["table"]])
def test_colour_runs_follow_the_reference_rules(run, sample_cache, cli):
    perf = sample_cache / "perf"
    result = cli("perf", perf / run["trace"], *run["options"])
    lines = {line.split()[0]: line for line in result.out.splitlines() if line.strip()}
    default = next(other for other in ALL_RUNS if other["trace"] == run["trace"] and other["variant"] == "default")
    for row in read_csv(perf / default["table"]):
        shown = colours(lines[row["ID"]])
        if row["Bound"]:
            assert shown.get(row["Bound"]) == {"DRAM": 10, "FLOP": 10, "SLOW": 11, "BOTH": None}[row["Bound"]]
        if "Matmul" in row["OP Code"]:
            assert shown[row["OP Code"]] == 13
        if (number(row["Op-to-Op Gap"]) or 0) > 6.5:
            assert shown[f"{number(row['Op-to-Op Gap']):,.0f} μs"] == 9
        assert (shown.get(row["Cores"]) == 10) == (
            row["DRAM Sharded"] == "True" or row["Cores"] == row["Available Cores"]
        )


def test_every_run_of_the_manifest_is_replayed(samples):
    assert len(ALL_RUNS) == 69
