"""The view `modules`, the tree made from it, and its page."""

import json
import random

import pytest

from tests.support import apps, warm_demo
from tests.support.build import matmul, row, rows, signpost, trace
from ttviz_core import ReportError, demo, library, open_run
from ttviz_core.charts import icicle, listing
from ttviz_core.structure.tree import instances, names
from ttviz_core.structure.tree.boxes import Boxes
from ttviz_core.structure.tree.folding import Fold
from ttviz_core.structure.tree.instances import Item


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTVIZ_HOME", str(folder))
        return folder, warm_demo.install()[demo.DECODER].name


@pytest.fixture
def decoder(demo_home, monkeypatch):
    """The name of the demo's decoder with its trace."""
    monkeypatch.setenv("TTVIZ_HOME", str(demo_home[0]))
    return demo_home[1]


def layer(number, mlp_us=60, name="layers[{}]"):
    path = name.format(number)
    return [(f"{path}.attn", "SDPA", 40), (f"{path}.mlp", "Matmul", mlp_us)]


def folded(*layers):
    """The outermost boxes for these ops, each with how it differs."""
    ops = [op for own in layers for op in own]
    items = [Item(*op, position, "id", position) for position, op in enumerate(ops)]
    root = instances.build(items, items, {})
    top = Boxes("time", root.amount, root.amount).of(Fold("", [root]), "")
    assert_adds_up(top)
    return {box.path: box.differs for box in top.modules}


def assert_adds_up(top):
    for box in (top, *top.descendants()):
        assert sum(child.amount for child in box.children) == pytest.approx(box.amount)


def test_equal_layers_fold_through_noise():
    dice = random.Random(1)
    assert folded(*(layer(n, dice.gauss(60, 2)) for n in range(80))) == {"layers[*]": None}
    assert folded(*(layer(n, name="Block {} forward") for n in range(3))) == {"Block [*] forward": None}


def test_a_slow_layer_and_one_with_other_ops_stand_out():
    layers = [layer(n, 100 if n == 2 else 60) for n in range(8)]
    layers[5].append(("layers[5]", "Reshard", 1))
    assert folded(*layers) == {
        "layers[0-1,3-4,6-7]": None,
        "layers[2]": "takes 140 µs against the usual 100 µs, mostly because of mlp",
        "layers[5]": "adds 1 op (Reshard)",
    }


def test_nothing_stands_out_where_nothing_is_usual():
    assert folded(layer(0), layer(1, 200)) == {"layers[0]": None, "layers[1]": None}
    kinds = [layer(n) + [(f"layers[{n}]", "TopK", 5)] * (n % 2) for n in range(6)]
    assert folded(*kinds) == {"layers[0,2,4]": None, "layers[1,3,5]": None}
    assert folded([("w1", "Matmul", 5), ("w2", "Matmul", 50), ("w3", "Matmul", 5)]) == dict.fromkeys(["w1", "w2", "w3"])


def test_a_layer_with_an_untimed_op_is_not_called_faster():
    assert folded(layer(0), layer(1, None), layer(2), layer(3)) == {"layers[*]": None}


def test_a_pattern_names_the_layers_that_it_was_made_from():
    family = [f"layer_{number}" for number in range(12)]
    chosen = ["layer_0", "layer_1", "layer_2", "layer_10"]
    assert names.matching(names.pattern(chosen), family) == chosen
    assert names.matching("a[*][*]", ["a[0][1]", "a[2]"]) == ["a[0][1]"]


def test_the_view_adds_up_at_every_level(decoder):
    with open_run(decoder) as run:
        assert rows(run, "SELECT count(DISTINCT path) FROM modules WHERE class_name = 'Linear'") == [(16,)]
        assert rows(run, "FROM modules WHERE parent_path NOT IN (SELECT path FROM modules)") == []
        parts = "SELECT coalesce(sum(device_time_us), 0) FROM modules WHERE parent_path = m.path"
        for whole, parts_us in rows(run, f"SELECT device_time_us, own_device_time_us + ({parts}) FROM modules m"):
            assert parts_us == pytest.approx(whole)
        ((time_us, peak),) = rows(run, "SELECT sum(device_time_us), max(peak_bytes) FROM modules WHERE depth = 1")
        assert (time_us, peak) == (pytest.approx(run.passes().judged.device_time_us), 425_984)

        for memory, peak in rows(run, "SELECT memory, peak_bytes FROM memory_peaks"):
            tree = run.model(by=memory)
            assert_adds_up(tree.top)
            assert tree.total == peak == run.model_contents(tree).frame["bytes_per_bank"].sum()
        with pytest.raises(ReportError, match="time, DRAM, L1, ops"):
            run.model(by="power")


def test_a_module_has_its_source_with_costs(decoder):
    with open_run(decoder) as run:
        tree = run.model("layers[*].mlp")
        own, called, caller = run.model_source(tree)
    assert list(json.loads(json.dumps(tree.as_json()))["instances"]) == [f"layers[{n}].mlp" for n in range(3)]
    assert [each.function for each in (own, called, caller)] == [
        "MLP.forward",
        "Linear.forward",
        "DecoderLayer.forward",
    ]
    assert sum(line.device_time_us or 0 for line in own.lines) == pytest.approx(tree.top.amount)
    assert "self.w2(" in max(own.lines, key=lambda line: line.peak_bytes or 0).text
    assert "416 KiB" in listing.html([own], tree, str)


def test_times_are_of_one_warm_pass_and_names_stay_text(tmp_path):
    def model(ns):
        marked = [signpost("<b>mlp start"), matmul(32, 64, 64, ns), signpost("<b>mlp end")]
        return [signpost("iteration start"), row("Embeddings"), *marked, row("ArgMax"), signpost("iteration end")]

    with open_run(trace(tmp_path / "ops.csv", [*model(90_000), *model(5000), *model(5000)])) as run:
        assert rows(run, "SELECT path, device_time_us FROM modules") == [("<b>mlp", 5)]
        tree = run.model()
    assert "29 % is in no module" in tree.sentence()
    assert "&lt;b&gt;mlp" in (picture := icicle.html(tree, lambda box: "model"))
    assert "<b>mlp" not in picture


def test_repeats_that_are_named_as_different_layers_make_one_pass(tmp_path):
    codes = ["Tilize", "Unary", "Softmax", "Binary", "Reduce", "Untilize"]
    place = 'loc("0|Block[layers.{}]|m.py:1|forward|2|op")'
    entries = [row(code, cells={"LOC": place.format(number)}) for number in range(4) for code in codes]
    with open_run(trace(tmp_path / "ops.csv", entries * 2)) as run:
        assert rows(run, "SELECT path, device_time_us FROM modules") == [(f"layers[{n}]", 6) for n in range(4)]


def test_the_page_drills_down_and_says_where_a_run_failed(decoder):
    assert "3 equal modules layers[*] make up 97 %" in apps.text(apps.link("model", run=decoder))
    app = apps.link("model", run=decoder, module="layers[*].mlp", measure="DRAM")
    assert list(app.dataframe[0].value["module"]) == [f"layers[*].mlp.{name}" for name in ("w1", "w3", "w2")]
    app.selectbox(key="module").select("layers[1].mlp")
    assert "layers[1].mlp holds 1.06 MiB" in apps.text(apps.rerun(app))

    failed = apps.link("model", run=demo.FAILED_DECODER, module="gone")
    assert "no module gone" in apps.text(failed) and "L1's peak" in apps.text(failed)
    with open_run(demo.FAILED_DECODER) as run:
        tree = run.model(by="DRAM")
    assert (tree.failed_in, [box.path for box in tree.top.modules]) == ("layers[0].mlp", ["layers[0]", "layers[1-2]"])
    assert tree.odd_ones() == []


def test_the_page_invents_no_structure(tmp_path):
    library.add_path(trace(tmp_path / "sweep.csv", [matmul(32, 64, 32 * n, 1000) for n in range(1, 9)]))
    said = apps.text(apps.link("model", run="sweep"))
    assert "shows no modules or layers" in said and "signpost(" in said
