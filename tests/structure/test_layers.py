"""Modules with no Python stacks: from repetition, compiler locations and signposts."""

from itertools import groupby

import pytest

from tests.support import needs
from tests.support.build import matmul, row, rows, signpost, trace
from ttviz_core import open_run
from ttviz_core.structure.layers import locations, sequence, signposts
from ttviz_core.structure.layers.ops import Op

ATTENTION = "RMSNorm Matmul RotaryEmbedding SDPA Matmul Binary "
MLP = "RMSNorm Matmul Matmul Binary Matmul Binary "
MOE = "RMSNorm Matmul TopK Softmax SparseMatmul SparseMatmul Binary "
END = "RMSNorm Matmul Untilize ArgMax "


def stretches(names):
    """Each module in turn, with its number of ops."""
    places = sequence.places([Op(name) for name in names.split()])
    return [(module, len(list(own))) for module, own in groupby(place.module for place in places)]


def modules(path):
    with open_run(path) as run:
        return rows(run, "SELECT module FROM perf_ops ORDER BY position"), run.model().found_by


def location(path):
    return f'loc("0|Block[layers.0]|Mlp[{path}]|/src/model.py:27|forward|28|aten__mm")'


def test_a_decoder_is_cut_into_layers_parts_head_and_sampling():
    assert stretches("Embeddings " + ATTENTION + MLP + ATTENTION + MOE + END) == [
        (None, 1),
        ("layer[0].attention", 6),
        ("layer[0].mlp", 6),
        ("layer[1].attention", 6),
        ("layer[1].moe", 7),
        ("head", 2),
        ("sampling", 2),
    ]


def test_layers_are_counted_within_each_pass():
    found = [module for module, _ in stretches(("Embeddings " + (ATTENTION + MLP) * 2 + END) * 2)]
    assert [module for module in found if module and module.endswith("mlp")] == ["layer[0].mlp", "layer[1].mlp"] * 2


def test_a_post_norm_layer_ends_with_its_norm():
    layer = "Matmul Matmul Softmax Matmul Matmul Binary LayerNorm Matmul Unary Matmul Binary LayerNorm "
    assert stretches(layer * 2) == [
        ("layer[0].attention", 7),
        ("layer[0].mlp", 5),
        ("layer[1].attention", 7),
        ("layer[1].mlp", 5),
    ]


def test_a_distributed_norm_is_one_norm():
    norm = "LayerNormPreAllGather AllGather LayerNormPostAllGather"
    found = stretches(((ATTENTION + MLP) * 2).replace("RMSNorm", norm))
    assert found == [(f"layer[{number}].{part}", 8) for number in (0, 1) for part in ("attention", "mlp")]


def test_equal_blocks_without_attention_are_layers():
    assert stretches("Embeddings " + MLP * 3) == [(None, 1), ("layer[0]", 6), ("layer[1]", 6), ("layer[2]", 6)]


@pytest.mark.parametrize(
    "names",
    [
        pytest.param("Matmul " * 40, id="a sweep of one op"),
        pytest.param("Tilize Matmul Untilize " * 12, id="a sweep with conversions"),
        pytest.param("PaddedSlice Halo Conv2d Unary SliceWrite " * 6, id="one convolution in slices"),
        pytest.param("Slice " * 4 + "LayerNorm Matmul Binary Matmul " * 4 + "Concat", id="one block in chunks"),
        pytest.param("Conv2d Unary Pool2D Conv2d GroupNorm Conv2d Binary Reduce Matmul Softmax", id="a convnet"),
    ],
)
def test_no_layers_are_invented(names):
    assert stretches(names) == [(None, len(names.split()))]


def test_convolutions_of_other_shapes_are_no_repeats():
    ops = [Op(name, (1, 1, 4096 >> stage, 32 << stage)) for stage in range(5) for name in ("Conv2d", "Unary")]
    assert {place.module for place in sequence.places(ops)} == {None}


def test_only_a_location_with_modules_names_one():
    assert locations.module_of(location("layers.3.mlp")) == "layers[3].mlp"
    bare = ["loc(unknown)", 'loc("net.mlir":15:14)', 'loc("-1|unknown|unknown|-1|aten__view")', 'loc("a_b"("a"))', ""]
    assert {locations.module_of(text) for text in bare} == {None}


def test_locations_come_from_the_column_or_from_tracys_log(tmp_path):
    paths = ["layers.0.mlp", "layers.1.mlp", "layers.1.self_attn"]
    wanted = [("layers[0].mlp",), ("layers[1].mlp",), ("layers[1].self_attn",)], ["compiler locations"]
    column = [matmul(32, 64, 64 << n, 1000, cells={"LOC": location(path)}) for n, path in enumerate(paths)]
    assert modules(trace(tmp_path / "column" / "ops.csv", column)) == wanted

    unknown = [entry | {"LOC": "loc(unknown)", "GLOBAL CALL COUNT": n + 1} for n, entry in enumerate(column)]
    folder = trace(tmp_path / "logged" / "ops_perf_results.csv", unknown).parent
    log = ["MessageName;total_ns"]
    for n, path in enumerate(paths):
        log += [
            f"MLIR_OP_LOCATION;{location(path)};{n}",
            f'`TT_DNN_DEVICE_OP: "MatmulDeviceOperation", 7, 0, {n + 1}`;{n}',
        ]
    (folder / "tracy_ops_data.csv").write_text("\n".join(log) + "\n")
    assert modules(folder) == wanted


def test_signposts_nest_and_a_phase_is_no_module(tmp_path):
    entries = [signpost("start"), row("Embeddings")]
    for number in (0, 1):
        entries += [signpost(f"layers.{number} start"), signpost("mlp start"), matmul(32, 64, 64 << number, 1000)]
        entries += [signpost("mlp end"), row("Binary"), signpost(f"layers.{number} end")]
    found, evidence = modules(trace(tmp_path / "ops.csv", [*entries, signpost("stop")]))
    assert [module for (module,) in found] == [None, "layers[0].mlp", "layers[0]", "layers[1].mlp", "layers[1]"]
    assert evidence == ["signposts"]


def test_sections_of_one_name_are_numbered_within_each_pass():
    sections = [signposts.Section(n, None, "block", 10 * n, 10 * n + 9) for n in range(4)]
    assert list(signposts.modules(sections, [(0, 19), (20, 39)]).values()) == ["block[0]", "block[1]"] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "evidence", "layers"),
    [
        ("memory/wh_encoder_32_layers.zip", ["Python stacks"], 32),
        ("memory/xla_llm.tar.gz", ["repetition"], 18),
        ("perf/traces/wh_clip_encoder2.csv", ["repetition"], 32),
        ("perf/traces/wh_segformer_2025_02.csv", ["repetition"], 8),
        ("perf/traces/wh_reduce_sweep_2024_12.csv", [], 0),
        ("perf/traces/bh_p100_deeplabv3.csv", [], 0),
        ("perf/traces/bh_pairformer_after.csv.gz", [], 0),
    ],
)
def test_real_models_have_their_layers_and_no_others(sample_cache, sample, evidence, layers):
    with open_run(needs.samples() / sample) as run:
        assert run.model().found_by == evidence
        assert rows(run, "SELECT count(*) FROM modules WHERE depth = 1 AND name LIKE '%]'") == [(layers,)]
        parts = dict(rows(run, "SELECT part, count(*) FROM modules WHERE depth = 2 GROUP BY ALL"))
        assert (parts.get("attention", 0), parts.get("mlp", 0)) == (layers, layers)
