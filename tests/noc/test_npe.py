import io
import itertools
import json
from unittest.mock import ANY

import orjson
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from pytest import approx

from tests.support import apps, needs
from tests.support.build import row, rows, timeline, trace
from ttviz_core import ReportError, library, open_run
from ttviz_core.ingest import json_stream
from ttviz_core.noc.answers import Spot, TrafficFilter

SAMPLES = needs.sample_cases(
    "npe/expected.json", lambda index: [pytest.param(item, id=item[0]) for item in index.items()]
)


@pytest.mark.thorough(every=3)
@pytest.mark.slow
@pytest.mark.parametrize("case", SAMPLES)
def test_samples_match_their_counts_and_peaks(case, sample_cache):
    name, right = case
    run = open_run(sample_cache / "npe" / name)

    def one(query):
        return rows(run, f"SELECT {query}")[0]

    assert one("format, cycles_per_timestep, link_capacity FROM npe_timelines") == (
        right["format"],
        right["cycles_per_timestep"],
        right["link_capacity_bytes_per_cycle"],
    )
    assert one(
        "count(*), coalesce(sum(total_bytes), 0), count(*) FILTER (receivers > 1), "
        "count(*) FILTER (source_chip != target_chip) FROM npe_transfers"
    ) == tuple(
        right[key] for key in ("transfers", "total_bytes", "multi_destination_transfers", "cross_chip_transfers")
    )
    assert (
        dict(rows(run, "SELECT coalesce(event_type, ''), count(*) FROM npe_transfers GROUP BY 1"))
        == right["by_event_type"]
    )
    assert one(
        "count(*), max(end_cycle), coalesce(max(len(active_transfers)), 0), "
        "count(*) FILTER (is_congested) FROM npe_timesteps"
    ) == (
        right["timesteps"] - right["zero_length_timesteps"],
        right["last_end_cycle"],
        right["max_active_transfers"],
        right.get("timesteps_with_a_link_over_capacity", ANY),
    )
    assert one("count(*), coalesce(max(depth), 0), count(*) - count(end_cycle) FROM npe_zones") == (
        right["zones"],
        right["max_zone_depth"],
        right["zones_without_end"],
    )
    assert one("count(*) FROM npe_link_demand") == (right["link_demand_rows"],)
    for key, is_port in (("peak_link_demand", False), ("peak_port_demand", True)):
        peak = right[key] or {}
        assert one(f"max(bytes_per_cycle) FROM npe_link_demand WHERE is_port = {is_port}")[0] == (
            approx(peak["raw"], abs=0.06) if peak else None
        )
        if peak:
            place = f"""(chip, "row", col, link) = {tuple(peak["chip_row_col_link"])}"""
            place += f" AND timestep = {peak['timestep_index']}"
            assert one(f"bytes_per_cycle FROM npe_link_demand WHERE {place}")[0] == approx(peak["raw"], abs=0.06)
    summary = run.timeline_summary()
    if peak := right["peak_link_demand"]:
        assert summary.peak_pct == approx(peak["pct_of_capacity"], abs=0.06)
        scene = run.traffic_playback(TrafficFilter(), summary.peak_timestep)
        assert max(scene.frames[summary.peak_timestep][2::2]) == round(peak["pct_of_capacity"])
        assert len(json.dumps(scene.as_json())) < 900_000
    if worst := right.get("link_most_often_over_capacity"):
        place = f"""(chip, "row", col, link) = {tuple(worst["chip_row_col_link"])}"""
        assert one(f"count(*) FROM npe_link_demand WHERE is_congested AND {place}") == (worst["timesteps"],)


def test_v0_agrees_with_its_v1_twin(sample_cache):
    old, new = (
        open_run(sample_cache / "npe" / "v0" / name) for name in ("dram_to_2x2_v0.json", "dram_to_2x2_v1_twin.npeviz")
    )
    for columns, view in (
        ("*", "npe_link_demand"),
        ("transfer_id, total_bytes, source_row, target_col, noc", "npe_transfers"),
        ("* EXCLUDE (start_cycle, end_cycle)", "npe_route_links"),
    ):
        assert (
            rows(old, f"SELECT {columns} FROM {view} ORDER BY ALL")
            == rows(new, f"SELECT {columns} FROM {view} ORDER BY ALL")
            != []
        )


def test_ethernet_hops_join_ethernet_cells_of_different_chips(sample_cache):
    run = open_run(sample_cache / "npe" / "t3k")
    query = (
        "SELECT count(DISTINCT transfer_id), bool_and(source_chip != target_chip AND source_row IN (0, "
        "6) AND target_row IN (0, 6)) FROM npe_chip_hops"
    )
    assert rows(run, query) == [(70, True)]


def test_split_parts_hide_behind_the_whole_file_and_warn_alone(sample_cache, cli):
    assert open_run(sample_cache / "npe" / "split").npe()["transfers"].tolist() == [512]
    assert (
        "part 2 of 5" in cli("npe", sample_cache / "npe" / "split" / "InterleavedToSharded_ID5_split_1.npeviz.zst").err
    )


@pytest.mark.parametrize("arch", ["wormhole_b0", "T3K", "a_future_chip"])
def test_verdict_gives_a_true_percentage_and_the_blame(cli, tmp_path, arch):
    found = cli("npe", timeline(tmp_path / "odd.name", arch=arch), "--json").json()
    assert (found["peak_pct"], found["peak_cycle"], found["congested_pct"]) == (approx(200), 32, 25)
    assert [(zone["zone"], zone["bytes_pct"]) for zone in found["blame"]["zone"]] == [("K/FETCH{", 75), ("K", 25)]


def test_filters_narrow_transfers_and_links(tmp_path):
    run = open_run(timeline(tmp_path / "t.json"))
    assert run.transfers(TrafficFilter(event_type="WRITE_")).frame["transfer_id"].tolist() == [3]
    assert len(run.transfers(TrafficFilter(zone="K"), Spot(0, 1, 1))) == 2
    assert run.traffic_playback(TrafficFilter(zone="K"), 1).frames[1][2] == 200
    assert run.traffic_playback(TrafficFilter(is_fabric=True), 1).frames[1] == [32]
    assert run.traffic_playback(TrafficFilter(first=1, last=2), 1, over="mean").fixed["loads"][1] == 150
    assert run.hot_links(TrafficFilter(noc="NOC1")) == []
    assert run.traffic_balance(TrafficFilter()).dram_controllers[0].read_bytes == 4096


def test_a_question_about_one_timeline_converts_no_other(tmp_path):
    timeline(tmp_path / "npe_viz" / "A_ID1.json")
    timeline(tmp_path / "npe_viz" / "B_ID2.json", (3, 6))
    run = open_run(tmp_path / "npe_viz")
    alone = run.timeline_summary("B_ID2")
    assert (alone.timeline_id, alone.peak_pct) == (2, approx(20))
    assert [link.mean_pct for link in run.hot_links(TrafficFilter(timeline="B_ID2"))] == [approx(15)]
    assert not run._database.is_converted("_npe_steps")
    assert run.congestion("B_ID2").summary == alone
    with pytest.raises(ReportError, match=r"no timeline 'C'\. Choose one of: A_ID1, B_ID2"):
        run.timeline_summary("C")


def test_ties_go_to_the_earliest_timestep_and_timeline(tmp_path):
    for number in range(1, 13):
        timeline(tmp_path / "npe_viz" / f"A_ID{number}.json", (15, 60, 30, 60, 60))
    found = open_run(tmp_path / "npe_viz").congestion()
    assert (found.summary.peak_timestep, found.links[0].peak_timestep) == (1, 1)
    assert [ranked.timeline for ranked in found.ranking] == [f"A_ID{number}" for number in range(1, 13)]


def test_equal_loads_tie_in_whatever_order_they_are_added(tmp_path):
    calm = open_run(timeline(tmp_path / "calm.json", (0, 0, 0)))
    path = timeline(tmp_path / "busy.json", (1, 1, 1))
    content = json.loads(path.read_text())
    # In floating point, these sums depend on the order of their terms.
    orders = list(itertools.permutations((30.1, 41.2, 52.9)))
    for number, step in enumerate(content["timestep_data"][:3]):
        step["link_demand"] = [[0, 1, col, "NOC0_EAST", order[number]] for col, order in enumerate(orders)]
    path.write_text(json.dumps(content))
    with open_run(path) as busy:
        changes, hot = busy.diff(calm).timeline.links, busy.hot_links(TrafficFilter())
    assert len({change.mean_change_pct for change in changes}) == 1
    assert [change.col for change in changes] == [link.col for link in hot] == list(range(6))


def test_compare_describes_the_worst_link_as_a_link(tmp_path):
    library.add_path(timeline(tmp_path / "calm.json", (3, 6)))
    library.add_path(timeline(tmp_path / "busy.json"))
    app = apps.link("compare", npe="busy", before_npe="calm")
    (tooltip,) = (metric.help for metric in app.metric if metric.label == "Worst link")
    assert "Demand on the worst link" in tooltip


def test_every_chips_row_links_to_its_timeline(tmp_path, cli):
    entries = [
        row(device=d, cells={"GLOBAL CALL COUNT": 1024 * n + d, "NPE CONG IMPACT (%)": 10 * n})
        for n in (1, 2, 3)
        for d in (0, 1)
    ]
    trace(tmp_path / "run" / "ops_perf_results.csv", entries)
    timeline(tmp_path / "run" / "npe_viz" / "A_ID1.npeviz")
    timeline(tmp_path / "run" / "npe_viz" / "renamed.npeviz")
    manifest = [
        {"global_call_count": 3072, "file": "renamed.npeviz"},
        {"file": "../x"},
        {"global_call_count": 1, "file": "gone"},
        5,
    ]
    (tmp_path / "run" / "npe_viz" / "manifest.json").write_text(json.dumps(manifest))
    (report,) = library.add_path(tmp_path / "run").reports
    assert rows(open_run(report.name), "SELECT id, name FROM perf_timelines ORDER BY id") == [
        (2, "A_ID1"),
        (3, "A_ID1"),
        (6, "renamed"),
        (7, "renamed"),
    ]
    assert [op["timeline"] for op in cli("npe", report.name, "--json").json()["ops"]] == ["renamed", "A_ID1"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b'[{"proc": "BRISC", "sx": 1, "sy": 1, "type": "READ"}]', "raw NoC trace"),
        (lambda data: b'{"name": "something else"}', "not a NoC timeline"),
        (lambda data: zstandard.compress(data)[:-20], "cut short"),
        (lambda data: zstandard.compress(data[:-1] + b" " * 400_000 + b"}")[:-3], "cut short"),
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data.replace(b"3072", b'"many"'), "not valid for a timeline"),
        (lambda data: b'{"common_info": {}, "noc_transfers": [{"dst": [1, 2]}]}', "before February 2025"),
    ],
)
def test_bad_files_get_a_message_that_names_the_cause(cli, tmp_path, spoil, cause):
    path = timeline(tmp_path / "bad.npeviz")
    path.write_bytes(spoil(path.read_bytes()))
    result = cli("add", path)
    assert (result.status, result.err.count("\n"), library.reports()) == (1, 1, [])
    assert "bad.npeviz" in result.err
    assert cause in result.err


TEXTS = st.text('ab{}[]",:\\ \n', max_size=5)
OBJECTS = st.dictionaries(
    TEXTS,
    st.recursive(
        TEXTS | st.integers(0, 9),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
        max_leaves=4,
    ),
    max_size=2,
)


@given(
    st.dictionaries(st.sampled_from("wxyz"), st.lists(OBJECTS, max_size=3) | OBJECTS | TEXTS),
    st.integers(1, 40),
    st.sampled_from([None, 1]),
)
def test_splitting_gives_the_same_objects_as_parsing(content, chunk, indent):
    stream = io.BytesIO(json.dumps(content, indent=indent).encode())
    found = [(key, orjson.loads(text)) for key, text in json_stream.members(lambda _: stream.read(chunk))]
    assert found == [
        (key, item)
        for key, value in content.items()
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, dict)
    ]


@pytest.mark.thorough(every=3)
@pytest.mark.parametrize(
    "name",
    [
        "wormhole_n150",
        "t3k",
        "odd",
        "peer_demo/npe-demo-multi.json",
        "split/InterleavedToSharded_ID5_split_4.npeviz.zst",
    ],
)
def test_page_renders_every_tab(sample_cache, name):
    (report,) = library.add_path(sample_cache / "npe" / name).reports
    app = apps.link("npe", npe=report.name, spot="0.1.1")
    for state in (
        {"over": "Mean over a range"},
        {"panel": "Hot links"},
        {"panel": "Balance"},
        {"panel": "Transfers"},
        {"panel": "All ops"},
    ):
        for key, value in state.items():
            app.query_params[key] = value
        assert not apps.rerun(app).error
    assert "estimates" in apps.text(app)


@pytest.mark.thorough
@pytest.mark.slow
def test_play_scrub_and_click_a_link_in_chromium(tmp_path):
    library.add_path(timeline(tmp_path / "long.json", [60 if n == 10 else 15 for n in range(2000)]))
    with apps.chromium() as browser, apps.server() as url:
        page = apps.tab(browser, f"{url}/npe?npe=long")
        readout = page.locator(".readout")
        expect(readout).to_have_text("Timestep 10 of 1999, cycle 320: worst link 200 %")
        page.get_by_label("Speed", exact=True).select_option("8")
        page.get_by_role("button", name="Play", exact=True).click()
        expect(readout).to_contain_text("Timestep 1999 of 1999")  # That takes several windows.
        apps.settle(page)
        page.get_by_label("Timestep", exact=True).fill("100")
        expect(readout).to_have_text("Timestep 100 of 1999, cycle 3,200: worst link 50 %")
        apps.settle(page)
        page.locator('.link[data-key="0.1.0.NOC0_EAST"]').dispatch_event("click")
        expect(page.get_by_text("Through NOC0_EAST at chip 0, row 1, col 0, at timestep 100")).to_be_visible()
        page.get_by_role("button", name="Jump to the peak").click()
        expect(readout).to_contain_text("worst link 200 %")
