"""Time per token and its floor, from a trace of a few layers."""

import pytest

from tests.support import apps, build
from tests.support.build import matmul, row, signpost, slot
from ttviz_core import ModelSize, ReportError, library, open_run

BLACKHOLE = {"DEVICE ARCH": "blackhole"}


def linear(k, n, microseconds):
    weights = slot("INPUT_1", (k, n), dtype="BFLOAT8_B")
    return matmul(32, k, n, 1000 * microseconds, cells=weights | BLACKHOLE)


def layer(name, width, microseconds, attention=None):
    ops = [
        row("LayerNormDeviceOperation", 6000),
        linear(4096, width, microseconds),
        attention or row("SdpaDecodeDeviceOperation", 20_000),
        linear(width, 4096, microseconds),
        row("BinaryNgDeviceOperation", 2000),
    ]
    return [signpost(f"{name}_start"), *ops, signpost(f"{name}_end")] if name else ops


def decoder(path, *layers, head=True):
    ends = [linear(4096, 131_072, 1500)] if head else []
    body = [row("EmbeddingsDeviceOperation", 10_000, cells=BLACKHOLE), *(op for own in layers for op in own), *ends]
    return build.trace(path, body)


def marked(path, *layers):
    head = [signpost("head_start"), linear(4096, 131_072, 1500), signpost("head_end")]
    body = [row("EmbeddingsDeviceOperation", 10_000, cells=BLACKHOLE), *(op for own in layers for op in own), *head]
    return build.trace(path, [signpost("decode_start"), *body, signpost("decode_end")])


@pytest.fixture
def two_kinds(tmp_path):
    return marked(tmp_path / "two.csv", layer("dense", 4096, 64), layer("wide", 16_384, 256))


def test_two_kinds_of_layer_give_the_time_per_token_and_its_floor(two_kinds, cli):
    model = cli("summary", two_kinds, "--layers", "Dense=3, wide=29", "--wall-ms", "21", "--json").json()["model"]
    assert model["time_per_token_us"] == pytest.approx(17_638)
    assert model["tokens_per_second"] == pytest.approx(56.7, abs=0.01)
    assert model["kinds"][-1]["share_pct"] == pytest.approx(8.56, abs=0.01)
    assert model["floor_us"] == pytest.approx(9400, abs=5)
    assert model["floor"]["by_weight_type_us"]["BFLOAT4_B"] == pytest.approx(model["floor_us"] * 576 / 1088)
    assert model["wall_gap_us"] == pytest.approx(21_000 - 17_638)
    assert (model["footings"]["floor_us"], model["doubts"][0]["kind"]) == ("lower bound", "cache_unknown")
    assert "less than the kernels" in cli("summary", two_kinds, "--layers", "wide=29", "--wall-ms", "2").out

    library.add_path(two_kinds)
    page = apps.link("model", run="two", whole="true", count_dense=3, count_wide=29)
    assert "With 3 dense and 29 wide, the chip works for about 17.6 ms a token" in apps.text(page)


def test_findings_are_weighted_by_the_counts(tmp_path):
    ops = [signpost("block_start"), row("Untilize", 40_000), row("Softmax", 60_000), signpost("block_end")]
    path = build.trace(tmp_path / "t.csv", [signpost("start"), *ops, row("Reshard", 2_000_000), signpost("stop")])
    with open_run(path) as run:
        alone, whole = (
            {own.kind: own.saving_us for own in run.summary(size=size).findings if own.saving_us}
            for size in (None, ModelSize(layers={"block": 100}))
        )
    assert list(alone.values()) == [2000]
    assert list(whole.values()) == [4000, 2000]


def test_equal_layers_without_signposts_give_a_mean_a_band_and_the_cache(tmp_path):
    cache = slot("INPUT_0", (1, 4, 32, 128)) | slot("INPUT_1", (4, 8, 1024, 128)) | slot("INPUT_2", (4, 8, 1024, 128))
    attention = row("SdpaDecodeDeviceOperation", 20_000, cells=cache)
    path = decoder(tmp_path / "t.csv", *(layer(None, 4096, time, attention) for time in (64, 65, 66)))
    with open_run(path) as run:
        assert run.layer_kinds()["layer"] == 3
        model = run.whole_model(ModelSize(layers={"layer": 32}, context=1000))
    assert (model.device_us, model.error_us) == (pytest.approx(10 + 32 * 158 + 1500), pytest.approx(32 * 2))
    assert (model.floor.cache_bytes, model.floor.is_partial) == (pytest.approx(32 * 2 * 4 * 8 * 128 * 2000), False)


def test_a_prefill_counts_its_tokens_and_a_missing_head_is_said(tmp_path):
    attention = row("SDPAOperation", 20_000, shape=(1, 8, 512, 128))
    with open_run(decoder(tmp_path / "t.csv", layer("dense", 4096, 64, attention), head=False)) as run:
        model = run.whole_model(ModelSize(layers={"dense": 10}))
    assert model.tokens_per_second == pytest.approx(512e6 / model.device_us)
    assert f"{round(model.tokens_per_second):,} tokens a second" in model.sentence()
    assert [doubt.kind for doubt in model.doubts] == ["no_head"]


def test_an_encoder_is_timed_by_the_pass_and_its_stall_is_said(tmp_path):
    both_ways = {"ATTRIBUTES": "{'is_causal': 'false'}"}
    attention = row("SDPAOperation", 20_000, gap=50_000_000, shape=(1, 8, 512, 128), cells=both_ways)
    with open_run(decoder(tmp_path / "t.csv", layer("dense", 4096, 64, attention), head=False)) as run:
        model = run.whole_model(ModelSize(layers={"dense": 10}, wall_ms=100))
    assert (model.device_us, model.time_per_token_us, model.doubts) == (pytest.approx(1570), None, [])
    assert (model.gaps_us, model.stalls_us) == (pytest.approx(20, abs=1), 50_000)
    said = " ".join([model.sentence(), *model.notes(), *(figure.label for figure in model.figures())])
    assert "1.57 ms a pass, which allows at most 636.9 passes a second" in said
    assert "are left out, since they may happen only once: 50.0 ms in the trace" in said
    assert "token" not in said.lower()


def test_the_embedding_and_the_head_count_where_only_the_layers_have_signposts(tmp_path):
    layers = layer("dense", 4096, 64), layer("wide", 16_384, 256)
    with open_run(decoder(tmp_path / "t.csv", *layers)) as run:
        assert run.whole_model(ModelSize(layers={"dense": 3, "wide": 29})).device_us == pytest.approx(17_638)


def test_counts_that_cannot_be_meant_are_refused(two_kinds, cli):
    assert "Write each kind once" in cli("summary", two_kinds, "--layers", "dense:3").err
    with open_run(two_kinds) as run:
        with pytest.raises(ReportError, match=r"no section or layer named 'moe'\. It has: dense, wide"):
            run.whole_model(ModelSize(layers={"moe": 3}))
        with pytest.raises(ReportError, match="have ops in common"):
            run.whole_model(ModelSize(layers={"decode": 2, "dense": 3}))


@pytest.mark.slow
def test_a_dense_layer_and_an_moe_are_offered_apart_and_doubted_together(sample_cache):
    with open_run(sample_cache / "perf/tables/deepseek_sdpa_before.txt.gz") as run:
        assert list(run.layer_kinds())[:2] == ["layer[0]", "layer[1]"]
        together, apart = (
            [doubt.kind for doubt in run.whole_model(ModelSize(layers=layers)).doubts]
            for layers in ({"layer": 30}, {"layer[0]": 1, "layer[1]": 29})
        )
    assert ("unlike_layers" in together, "unlike_layers" in apart) == (True, False)


def test_a_stall_is_stated_as_recorded_and_its_saving_names_its_premise(tmp_path):
    warm = {"PROGRAM CACHE HIT": "True"}
    attention = row("SdpaDecodeDeviceOperation", 20_000, gap=50_000_000, cells=warm)
    with open_run(decoder(tmp_path / "t.csv", layer("dense", 4096, 64, attention))) as run:
        findings = run.summary(size=ModelSize(layers={"dense": 10})).findings
    (stall,) = (finding for finding in findings if finding.kind == "stalls")
    assert "It waited 50.0 ms before 1 op," in stall.evidence
    assert "if every layer has them" in stall.basis
