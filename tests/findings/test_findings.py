"""Each rule on a small run that shows it, the books that savings must keep, and the verdicts on real runs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import build, needs
from tests.support.build import (
    KIB,
    L1_END,
    buffer,
    host_op,
    matmul,
    memory_report,
    op,
    row,
    signpost,
    slot,
    tensor,
    trace,
)
from ttviz_core import open_run
from ttviz_core.findings import rules

DEMO = needs.ROOT / "ttviz_core" / "demo"
L1 = "DEV_0_L1_INTERLEAVED"


def findings(*paths):
    with open_run(*paths) as run:
        return {found.kind: found.as_json() for found in run.summary().findings}


def convert(code, ns, source="TILE", target="ROW_MAJOR"):
    ends = slot("INPUT_0", (64, 64)) | slot("OUTPUT_0", (64, 64))
    return row(code, ns, cells=ends | {"INPUT_0_LAYOUT": source, "OUTPUT_0_LAYOUT": target})


def on_cores(cores, ns, shape=(2048, 2048)):
    return row(ns=ns, cells={"CORE COUNT": cores, **slot("OUTPUT_0", shape, memory=L1)})


def on_chips(code, *times, launch):
    return [
        row(code, ns, device=chip, cells={"GLOBAL CALL COUNT": 1024 * launch + chip}) for chip, ns in enumerate(times)
    ]


WORK = row(ns=100_000)
FOUR_BITS = {"INPUT_0_DATATYPE": "BFLOAT8_B", "INPUT_1_DATATYPE": "BFLOAT4_B"}
# 64 Wormhole cores do this product in 1,044 µs at HiFi2, and in twice that at HiFi4.
BIG = (4096, 4096, 4096)
BIG_US = 2 * 4096**3 / (148e6 / 72 * 64)


@pytest.mark.parametrize(
    ("kind", "entries", "saving_us"),
    [
        ("dispatch_gaps", [WORK, row(ns=100_000, gap=56_000)], 50),
        ("host_ops", [WORK, host_op(40_000), row(ns=100_000, gap=41_000)], 40),
        ("layout_conversions", [WORK, convert("Untilize", 30_000)], 30),
        ("sharding_conversions", [WORK, row("ReshardDeviceOperation", 20_000)], 20),
        ("round_trips", [WORK, convert("Typecast", 9000), convert("Typecast", 8000, "ROW_MAJOR", "TILE")], 17),
        ("few_cores", [WORK, on_cores(16, 80_000)], 40),
        ("slow_matmul", [matmul(*BIG, 10_000_000, memory=L1)], 10_000 - BIG_US / 0.65),
        ("needless_fidelity", [matmul(*BIG, 2_500_000, fidelity="HiFi4", memory=L1, cells=FOUR_BITS)], 1.5 * BIG_US),
        (
            "padding_time",
            [matmul(*BIG, 1_500_000, memory=L1, cells={"INPUT_0_Y_PAD[LOGICAL]": "4096[1024]"})],
            0.75 * BIG_US,
        ),
        ("chip_imbalance", on_chips("Unary", 100_000, 60_000, launch=1), 20),
        (
            "collectives",
            [*on_chips("Unary", 9000, 9000, launch=1), *on_chips("AllGather", 50_000, 30_000, launch=2)],
            10,
        ),
        ("congestion", [row(ns=100_000, cells={"NPE CONG IMPACT (%)": 25})], 25),
    ],
)
def test_each_time_rule_finds_its_fault_and_nothing_else(tmp_path, kind, entries, saving_us):
    found = findings(trace(tmp_path / "t.csv", entries))
    assert list(found) == [kind]
    assert found[kind]["saving_us"] == pytest.approx(saving_us)
    assert all(found[kind][part] for part in ("evidence", "basis", "next_step", "places", "page"))


def test_a_run_near_the_limits_of_the_chip_is_healthy(tmp_path, cli):
    result = cli("summary", trace(tmp_path / "t.csv", [WORK, matmul(*BIG, 1_300_000, memory=L1)]), "--json").json()
    assert (result["is_healthy"], result["findings"]) == (True, [])
    assert "healthy" in result["verdict"]


@pytest.mark.parametrize(
    "entries",
    [
        [WORK, on_cores(1, 80_000, shape=(32, 32))],  # one tile cannot be shared out
        [on_cores(20, 80_000), on_cores(20, 80_000)],  # a chip that may have no more cores
        [convert("Untilize", 900_000), signpost("start"), WORK],  # outside the window
    ],
)
def test_no_finding_is_made_up_and_no_health_either(tmp_path, cli, entries):
    result = cli("summary", trace(tmp_path / "t.csv", entries), "--json").json()
    assert (result["is_healthy"], result["findings"]) == (False, [])
    assert "not all could be judged" in result["verdict"]


def test_a_traced_run_is_not_told_to_trace(tmp_path):
    entries = [entry | {"METAL TRACE ID": 1} for entry in (WORK, row(ns=100_000, gap=56_000))]
    assert "dispatch_gaps" not in findings(trace(tmp_path / "t.csv", entries))


def test_a_run_without_timings_is_not_called_healthy(tmp_path, cli):
    result = cli("summary", trace(tmp_path / "t.csv", [row(ns="")]), "--json").json()
    assert (result["is_healthy"], [found["kind"] for found in result["findings"]]) == (False, ["no_timings"])


def test_a_cold_run_claims_nothing_for_its_gaps_and_its_warm_pass_does(tmp_path):
    cold, warm = ([row(code, 9000, gap=gap) for code in ("Unary", "Binary", "Softmax")] for gap in (9e8, 90_000))
    found = findings(trace(tmp_path / "cold.csv", cold))
    assert {kind: own["saving_us"] for kind, own in found.items()} == {"cold_run": None}
    found = findings(trace(tmp_path / "both.csv", [*cold, *warm]))
    assert {kind: own["saving_us"] for kind, own in found.items()} == {"dispatch_gaps": 2 * (90 - 6)}


def test_an_op_that_two_rules_want_is_counted_once(tmp_path):
    pair = [convert("Untilize", 30_000), convert("Tilize", 20_000, "ROW_MAJOR", "TILE")]
    found = findings(trace(tmp_path / "t.csv", [WORK, *pair, WORK, convert("Untilize", 10_000)]))
    assert {kind: row["saving_us"] for kind, row in found.items()} == {"layout_conversions": 60, "round_trips": None}
    assert "already counted" in found["round_trips"]["basis"]


_OPS = st.builds(
    lambda make, ns, gap: make(ns) | ({} if make is host_op else {"OP TO OP LATENCY [ns]": gap}),
    st.sampled_from(
        [
            host_op,
            lambda ns: on_cores(1, ns) | {"OP CODE": "Tilize"},
            lambda ns: convert("Untilize", ns),
            lambda ns: convert("Tilize", ns, "ROW_MAJOR", "TILE"),
            lambda ns: matmul(
                *BIG, ns, fidelity="HiFi4", cells=FOUR_BITS | {"CORE COUNT": 8, "NPE CONG IMPACT (%)": 150}
            ),
            lambda ns: on_cores(64, ns),
        ]
    ),
    st.integers(1, 10**8),
    st.integers(0, 10**7),
)


@pytest.mark.thorough
@given(st.lists(_OPS, min_size=1, max_size=8))
@settings(max_examples=12)
def test_savings_never_exceed_the_time_they_come_from(tmp_path_factory, entries):
    with open_run(trace(tmp_path_factory.mktemp("run") / "t.csv", entries)) as run:
        saved = dict(build.rows(run, "SELECT kind, saving_us FROM findings WHERE saving_us IS NOT NULL"))
        spent = run._database.query("SELECT sum(device_time_us), sum(gap_us), sum(host_time_us) FROM perf_ops").one()
    claimed = [saved.pop("dispatch_gaps", 0), saved.pop("host_ops", 0)]
    for saving, time in zip([sum(saved.values()), *claimed], spent.values(), strict=True):
        assert 0 <= saving <= (time or 0) * (1 + 1e-9)


@pytest.mark.slow
def test_failures_come_first_then_doubts_then_savings_by_size(tmp_path):
    entries = [WORK, row(ns=""), convert("Untilize", 30_000), row("Reshard", 50_000)]
    with open_run(DEMO / "wh_oom", trace(tmp_path / "t.csv", entries)) as run:
        found = run.findings()
        assert run.verdict().startswith("The run ran out of L1, which was too fragmented.")
    assert found["position"].tolist() == list(range(1, len(found) + 1))
    assert found["kind"].tolist() == [
        *("failed_run", "missing_timings", "not_linked"),
        *("sharding_conversions", "layout_conversions", "l1_fragmented"),
    ]


def test_late_tensors_lead_to_the_line_to_change():
    with open_run(DEMO / "wh_encoder") as run:
        assert build.rows(run, "SELECT kind, saving_bytes FROM findings") == [("late_tensors", 409_600 - 352_256)]
        assert build.rows(run, "SELECT count(source_line), max(bytes_per_bank) FROM finding_places") == [(3, 32_768)]
    assert findings(DEMO / "wh_encoder_tidy") == {}


def test_full_l1_padding_and_accuracy(tmp_path):
    size = 1200 * KIB
    checks = [{"tensor_id": 1, "matches": 0, "actual_pcc": 0.9, "desired_pcc": 0.99}]
    report = memory_report(
        tmp_path / "r",
        [op(buffers=[buffer(L1_END - size, size)], outputs=[1])],
        tensors=[tensor(1, L1_END - size, shape=(8, 64))],
        local_tensor_comparison_records=checks,
    )
    found = findings(report)
    assert list(found) == ["failed_pcc", "padding_memory", "l1_nearly_full"]
    assert found["padding_memory"]["saving_bytes"] == size * 3 // 4
    assert "0.90000" in found["failed_pcc"]["evidence"]


def test_a_new_rule_is_one_new_file(tmp_path, monkeypatch):
    (tmp_path / "odd_count.py").write_text(
        "from ttviz_core.findings.model import Finding\n"
        "def find(subject):\n"
        "    yield Finding(level='note', kind='odd', title=f'{subject.split.ops} ops', evidence='', next_step='')\n"
    )
    monkeypatch.setattr(rules, "__path__", [*rules.__path__, str(tmp_path)])
    assert findings(trace(tmp_path / "t.csv", [WORK]))["odd"]["title"] == "1 ops"


def test_segformer_is_cold_and_loses_most_to_conversions(sample_cache, cli):
    result = cli("summary", sample_cache / "perf/traces/wh_segformer_2024_10.csv", "--json").json()
    assert "cold run" in result["verdict"] and "107 s" in result["verdict"]
    savings = [(found["kind"], found["saving_us"] and found["saving_us"] // 1000) for found in result["findings"]]
    assert savings[:2] == [("cold_run", None), ("layout_conversions", 116)]
    assert not any(saving for _, saving in savings[2:])
    assert "480 host ops before (199 ms on the host)" in result["scope"]


def test_deepseek_is_cold_and_names_its_attention_op(sample_cache, cli):
    text = cli("summary", sample_cache / "perf/traces/bh_8xp150_deepseek_mla.csv").out
    assert text.startswith("This is a cold run") and "59 % of it in RingJointSDPADeviceOperation" in text


def test_a_tensor_of_every_layer_names_its_module_once(sample_cache, cli):
    text = cli("summary", sample_cache / "memory/wh_encoder_32_layers.zip").out
    assert "scores = ttnn.matmul(q, k, …), blocks[*].attention (32 layers), 32 KiB" in text


def test_a_congested_timeline_is_a_risk(sample_cache):
    (found,) = findings(sample_cache / "npe/peer_demo/npe-demo-single.json").values()
    assert (found["kind"], found["level"], "562 %" in found["evidence"]) == ("congestion", "risk", True)
