"""What a comparison says of each op and tensor, and of runs that are not alike."""

import re

import pytest

from tests.support import apps, build, needs
from tests.support.build import matmul, row, trace
from ttviz_core import library, open_run
from ttviz_core.compare import memory
from ttviz_core.compare.answers.memory import PeakTensor, layers_folded

DEMO = needs.ROOT / "ttviz_core" / "demo"


@pytest.fixture
def pair(tmp_path):
    """The matmul is renamed, loses a core and moves to L1, and the pad is gone."""
    kept = [row(shape=(32 * n, 32)) for n in (1, 2)]
    before = [kept[0], matmul(64, 64, 64, 9000) | {"OP CODE": "Matmul"}, row("Pad", 20_000, shape=(96, 32)), kept[1]]
    moved = {"CORE COUNT": 63, "INPUT_0_MEMORY": "DEV_0_L1_INTERLEAVED"}
    after = [kept[0], matmul(64, 64, 64, 3000, cells=moved), kept[1]]
    paths = [trace(tmp_path / f"{name}.csv", rows) for name, rows in (("old", before), ("new", after))]
    for path in paths:
        library.add_path(path)
    return paths


def test_the_difference_that_matters_is_first_and_a_removed_op_has_its_shapes(pair, cli):
    assert [op["differences"] for op in cli("diff", *pair, "--json").json()["ops"]] == [
        "96×32 BF16 DRAM",
        "input 0 memory DRAM_INTERLEAVED → L1_INTERLEAVED; cores 64 → 63; op code Matmul → MatmulDeviceOperation",
    ]


def test_the_address_shows_an_op_before_and_after(pair):
    app = apps.link("compare", run="new", earlier="old", id_before=3, id_after=3)
    assert app.table[0].value.loc["Cores"].tolist() == ["64", "63"]
    assert list(app.table[0].value.index) == ["Cores", "Input 0 memory", "Op code"]
    assert not apps.link("compare", run="new", earlier="old", id_before=3, id_after=99).table


@pytest.mark.thorough
@pytest.mark.slow
def test_a_click_on_a_removed_op_shows_it_in_place(pair):
    with apps.chromium() as browser, apps.server() as url:
        from playwright.sync_api import expect

        page = apps.tab(browser, f"{url}/compare?run=new&earlier=old")
        apps.click_row(page, 0)
        expect(page.get_by_role("dialog")).to_contain_text("Only the earlier run has this op.")
        expect(page).to_have_url(re.compile(r"compare\?run=new&earlier=old&id_before=4$"))
        apps.settle(page)
        page.get_by_role("dialog").get_by_role("button", name="Close").click()
        expect(page).to_have_url(re.compile(r"compare\?run=new&earlier=old$"))


def test_tensors_that_both_runs_make_are_paired():
    diff = open_run(DEMO / "wh_encoder_tidy").diff(open_run(DEMO / "wh_encoder")).memory
    assert diff.verdict().endswith("3 tensors changed: type BFLOAT16 → BFLOAT8_B.")
    assert [(own.before_bytes, own.after_bytes) for own in diff.tensors] == [(2_097_152, 1_114_112)] * 3
    l1 = diff.peaks[0]
    assert l1.movement().startswith("The L1 peak is at another point of the run")
    assert all(own.differences.startswith("in both runs") for own in l1.tensors)
    assert sum(own.after_bytes - own.before_bytes for own in l1.tensors) == l1.delta_bytes


def model(folder, names, *, width=32, size=4096, **columns):
    """Each call makes a tensor, and frees the one before."""
    ops = [
        build.op(name, buffers=[build.buffer(200_000 + 65_536 * n, size)], outputs=[n]) for n, name in enumerate(names)
    ]
    tensors = [build.tensor(n, 200_000 + 65_536 * n, shape=(32, width), **columns) for n in range(len(names))]
    return open_run(build.memory_report(folder, ops, tensors=tensors))


def test_a_tensor_at_both_peaks_is_one_row(tmp_path):
    before = model(tmp_path / "a", ["ttnn.add"])
    after = model(tmp_path / "b", ["ttnn.add"], size=2048, dtype="DataType.BFLOAT8_B")
    (own,) = after.diff(before).memory.peaks[0].tensors
    assert (own.differences, own.before_bytes, own.after_bytes) == ("type BFLOAT16 → BFLOAT8_B", 4096, 2048)


def test_another_model_is_doubted_and_another_input_size_is_not(tmp_path):
    layers = ["ttnn.linear", "ttnn.softmax", "ttnn.add"] * 2
    before = model(tmp_path / "a", layers)
    other = model(tmp_path / "b", ["ttnn.conv2d", "ttnn.relu", "ttnn.add"] * 2, width=64, size=8192)
    verdict = other.diff(before).verdict()
    assert verdict.startswith("These may be different models") and "rose" not in verdict
    assert model(tmp_path / "c", layers, width=64, size=8192).diff(before).verdict().startswith("The L1 peak rose")


@pytest.mark.slow
def test_only_the_open_memory_tab_reads_the_curves(pair, monkeypatch):
    for name in ("wh_encoder", "wh_encoder_tidy"):
        library.add_path(DEMO / name)
    read, curve = [], memory.curve
    monkeypatch.setattr(memory, "curve", lambda *arguments: read.append(arguments[1]) or curve(*arguments))
    runs = {"perf": "new", "memory": "wh_encoder_tidy", "before_perf": "old", "before_memory": "wh_encoder"}
    apps.link("compare", **runs)
    assert read == []
    assert "Tensors that changed" in apps.text(apps.link("compare", **runs, part="Memory"))
    assert read == ["L1", "L1"]


def test_a_pass_and_a_half_is_compared_as_one_pass_and_is_incomplete(tmp_path, cli):
    one = [row(f"Op{n}", 100_000, shape=(32 * n, 32)) for n in range(1, 21)]
    whole = trace(tmp_path / "whole.csv", [own for n in range(3) for own in (build.signpost(f"iteration {n}"), *one)])
    half = trace(tmp_path / "half.csv", [*one, *one[:11]])
    found = cli("diff", whole, half, "--json")
    assert [found.json()["totals"][side] for side in ("before_us", "after_us")] == [2000, 2000]
    assert "After: The trace stops in the middle of a pass" in found.err
    assert cli("check", half, "--baseline", whole, "--json").json()["status"] == "incomplete"


def test_the_same_change_in_several_layers_is_one_row():
    def tensor(module, before, tensor_id):
        name = module and f"x = self.w1(h) in {module}"
        return PeakTensor(name, "layout TILE → ROW_MAJOR", before, 10, "32", "ttnn.add", "a.py:1", module, tensor_id)

    rows = [tensor("layers[2].mlp", 25, 1), tensor("layers[0].mlp", 20, 2), tensor("layers[1].mlp", 20, 3)]
    rows += [tensor(None, 11, 4), tensor(None, 11, 5)]
    assert [(own.module, own.before_bytes, own.after_bytes, own.tensor_id) for own in layers_folded(rows)] == [
        ("layers[*].mlp (2 layers)", 40, 20, 2),
        ("layers[2].mlp", 25, 10, 1),
        (None, 11, 10, 4),
        (None, 11, 10, 5),
    ]
    assert layers_folded(rows)[0].written_as == "x = self.w1(h) in layers[*].mlp (2 layers)"


def test_the_terminal_heads_changed_tensors_in_words(cli):
    lines = cli("diff", DEMO / "wh_encoder_tidy", DEMO / "wh_encoder").out.splitlines()
    header, _, first = lines[lines.index("Tensors that changed, in bytes") + 1 :][:3]
    assert " ".join(header.split()) == "Tensor What differs Shape Before After ID before ID"
    assert first.split()[-4:] == ["1114112", "2097152", "108", "108"]
