"""Answers about time name the model's modules."""

import pytest

from tests.support import apps, build
from ttviz_core import Run, library, open_run
from ttviz_core.library import series
from ttviz_core.perf.answers.ops import OpFilter

LAYERS = 3


def at(path):
    return {"LOC": f'loc("0|Linear[{path}]|model.py:7|forward|7|dot")'}


def model(path, *, w3_ns=900_000, is_located=True):
    """Each layer has two equal matmuls in its MLP, of which w3 is slow. The layers differ, so they are no passes."""
    ops = [("embed", build.row("EmbeddingsDeviceOperation", 5000))]
    for layer in range(LAYERS):
        ops += [
            (f"layers.{layer}.attn", build.row("SoftmaxDeviceOperation", 20_000, shape=(32, 32 * (layer + 1)))),
            (f"layers.{layer}.mlp.w1", build.matmul(512, 512, 512, 30_000)),
            (f"layers.{layer}.mlp.w3", build.matmul(512, 512, 512, w3_ns)),
        ]
    ops.append(("lm_head", build.row("ArgMaxDeviceOperation", 5000)))
    rows = [row | at(module) if is_located else row for module, row in ops]
    return build.trace(path, [build.signpost("start"), *rows, build.signpost("stop")])


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    return model(tmp_path_factory.mktemp("slow") / "slow.csv")


def test_a_finding_has_one_place_for_the_same_op_in_all_layers(slow):
    with open_run(slow) as run:
        summary = run.summary()
    assert summary.headline.endswith("in layers[*].mlp.w3 (3 layers).")
    assert "layers[*].mlp.w3 (3 layers)" in summary.lead.evidence
    first = summary.lead.places[0]
    assert (first.module, first.layers, first.ops, first.time_us) == ("layers[*].mlp.w3", 3, 3, 2700)
    (dominant,) = (finding for finding in summary.findings if finding.kind == "dominant_op")
    assert [(place.module, place.time_us) for place in dominant.places] == [
        ("layers[*].mlp.w3", 2700),
        ("layers[*].mlp.w1", 90),
    ]


def test_ops_are_grouped_and_filtered_by_module(slow):
    with open_run(slow) as run:

        def times(by):
            return {group.name: group.device_time_us for group in run.stacked_report(by=by).groups}

        assert times("module") == {
            "layers[*].mlp.w3": 2700,
            "layers[*].mlp.w1": 90,
            "layers[*].attn": 60,
            "embed": 5,
            "lm_head": 5,
        }
        assert times("layer") == {"layers[0]": 950, "layers[1]": 950, "layers[2]": 950, "(no layer)": 10}
        assert times("part")["mlp"] == 2790
        counts = {path: run.op_count(only=OpFilter(module=path)) for path in ("layers[1]", "layers[*].mlp", "lay")}
        assert counts == {"layers[1]": 3, "layers[*].mlp": 6, "lay": 0}
        assert run.op_modules()[:4] == ["embed", "layers[*]", "layers[*].attn", "layers[*].mlp"]


def test_a_link_filters_the_performance_page_by_module_and_part(slow):
    (report,) = library.add_path(slow).reports
    app = apps.link("performance", perf=report.name, module="layers[2]", part="mlp")
    assert list(app.dataframe[0].value["module"]) == ["layers[2].mlp.w3", "layers[2].mlp.w1"]


def test_diff_check_and_history_say_in_which_module_the_time_moved(slow, tmp_path):
    fast = model(tmp_path / "fast.csv", w3_ns=300_000)
    where = "in layers[*].mlp.w3 (3 layers)"
    with open_run(fast) as before, open_run(slow) as after:
        diff = after.diff(before).trace
        headline = after.check(fast).headline()
    assert where in diff.verdict()
    assert [(row.module, row.layers, row.delta_us) for row in diff.modules if row.delta_us] == [
        ("layers[*].mlp.w3", 3, 1800)
    ]
    assert len(diff.changes(module="layers[*].mlp.w3")) == LAYERS
    assert where in headline

    for day, path in enumerate((fast, slow), 1):
        series.label(library.add_path(path).reports, series="nightly", date=f"2025-01-0{day}")
    with Run([]) as run:
        assert where in run.series("nightly").verdict()


def test_runs_that_name_their_modules_otherwise_have_no_table_by_module(slow, tmp_path):
    bare = model(tmp_path / "bare.csv", w3_ns=300_000, is_located=False)
    with open_run(bare) as before, open_run(slow) as after:
        diff = after.diff(before).trace
    assert diff.modules == []
    assert diff.location == "in layers[*].mlp.w3 (3 layers)"
