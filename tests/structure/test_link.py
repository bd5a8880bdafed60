from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import build
from tests.support.build import launch, op, row, rows
from ttviz_core import open_run
from ttviz_core.basics.align import Item, align
from ttviz_core.basics.repetition import end_distances
from ttviz_core.structure import last_pass

NAMES = ["Embeddings", "LayerNorm", "Matmul", "Softmax", "Matmul", "BinaryNg", "Unary", "Concat", "Slice", "Reduce"]
ALL = list(range(1, 11))
WORDS = st.text("abc", max_size=80)


@given(WORDS, WORDS)
def test_align_finds_a_longest_common_subsequence(left, right):
    table = [0] * (len(right) + 1)
    for a in left:
        above, table = table, [0]
        for j, b in enumerate(right):
            table.append(above[j] + 1 if a == b else max(above[j + 1], table[j]))
    pairs = align([Item(a) for a in left], [Item(b) for b in right])
    assert sum(left[i] == right[j] for i, j in pairs) == table[-1]
    assert all(i < k and j < m for (i, j), (k, m) in pairwise(pairs))


@given(WORDS, WORDS, st.booleans())
def test_end_distances_equal_the_plain_table(pattern, text, anchored):
    table = [j if anchored else 0 for j in range(len(text) + 1)]
    for i, a in enumerate(pattern, 1):
        above, table = table, [i]
        for j, b in enumerate(text):
            table.append(min(above[j] + (a != b), above[j + 1] + 1, table[j] + 1))
    assert end_distances(pattern, text, anchored=anchored) == table


def model(folder, copies=1, **extra):
    graphs = (launch(f"{name}DeviceOperation", shape=(1, 32 * n, 32)) * copies for n, name in enumerate(NAMES, 1))
    return build.memory_report(folder, [op(graph=graph) for graph in graphs], **extra)


def one_pass(batch=1, ns=1000, **options):
    """Operation n takes n times `ns`, so a wrong link shows in its time."""
    return [row(name, n * ns, shape=(batch, 32 * n, 32), **options) for n, name in enumerate(NAMES, 1)]


def times(run):
    return [time for (time,) in rows(run, "SELECT device_time_us FROM operations ORDER BY operation_id")]


COLD, WARM = one_pass(ns=77_000), one_pass()


@pytest.mark.parametrize(
    ("entries", "expected", "words"),
    [
        (COLD + WARM[:3] + WARM[4:], [1, 2, 3, None, *ALL[4:]], "9 of 10 device operations (90"),
        (COLD + WARM + COLD[:6], ALL, "last of 2 whole passes"),
        ([*COLD[:4], *WARM[:5], build.signpost("mid"), build.host_op(), row("Tilize"), *WARM[5:]], ALL, "10 of 10"),
        (COLD + WARM[:5] + [row("Tilize")] * 4 + WARM[5:], ALL, "last of 2 whole passes"),
        ([*WARM[:3], WARM[3] | {"OP CODE": "Novel"}, *WARM[4:]], ALL, "confirmed by shapes"),
        ([entry for pair in zip(WARM, one_pass(device=1), strict=True) for entry in pair], ALL, "10 of 10"),
        (one_pass(batch=8), [None] * 10, "batch sizes"),
        ([row(name) for name in ("Conv2d", "Pool", "Matmul") * 4], [None] * 10, "different models"),
    ],
    ids=["missing", "cut-off", "extra", "many extra", "renamed", "two chips", "other batch", "other model"],
)
def test_linking(tmp_path, entries, expected, words):
    run = open_run(model(tmp_path / "run"), build.trace(tmp_path / "t.csv", entries))
    assert times(run) == expected
    is_linked, sentence = run.link()
    assert is_linked == any(expected)
    assert words in sentence


def test_a_report_that_lists_each_launch_per_chip(tmp_path):
    folder = model(tmp_path / "run", copies=2, devices=[build.DEVICE, build.DEVICE | {"device_id": 1}])
    run = open_run(folder, build.trace(tmp_path / "t.csv", COLD + WARM))
    assert times(run) == ALL


LAYER = [Item(name, n) for n, name in enumerate(["norm", "matmul", "softmax", "matmul", "add", "matmul", "add"])]
DEEP = [Item("embedding", 0), *LAYER * 20, Item("norm", 9), Item("matmul", 9)]
TWICE = [*LAYER, *LAYER]


@pytest.mark.parametrize(
    ("ops", "before", "kept", "after"),
    [
        (DEEP, DEEP[:30], range(143), []),
        (DEEP, DEEP[:128], [*range(50), *range(51, 143)], []),
        (DEEP, DEEP[:100], range(143), DEEP[:135]),
        (DEEP, DEEP, range(142), DEEP[:9]),  # the next pass's matmul is not the missing one
        (DEEP, [Item("embedding", 5), Item("tilize", 5)], range(1, 143), []),
        (TWICE, [], range(14), TWICE[:6]),
        (TWICE, TWICE[:7], [*range(9), *range(10, 14)], []),
    ],
)
def test_partial_passes_around_a_repetitive_model_are_not_linked(ops, before, kept, after):
    pairs, _ = last_pass.last_whole(ops, [*before, *(ops[i] for i in kept), *after])
    assert pairs == [(i, len(before) + j) for j, i in enumerate(kept)]


@pytest.mark.parametrize("name", ["embedding", "matmul"])
def test_a_renamed_op_is_linked_at_either_end(name):
    renamed = [item._replace(name="novel") if item.name == name else item for item in DEEP]
    assert last_pass.last_whole(DEEP, renamed * 2 + renamed[:40]) == ([(i, 143 + i) for i in range(143)], 2)


def launches_of(path):
    query = """SELECT operation_id, name, inputs[1].shape FROM _graph_scopes
        WHERE is_device_op AND completed ORDER BY operation_id, end_step"""
    return rows(open_run(path), query)


def linked_operations(run):
    return [operation for (operation,) in rows(run, "SELECT operation_id FROM perf_ops ORDER BY position")]


@pytest.mark.parametrize(
    ("has_shapes", "warm_up", "place"), [(True, 1, 0.5), (False, 1, 0.02), (False, 0.5, 0.97), (True, 0.9, 0.3)]
)
def test_a_language_model_links_past_a_warm_up_and_a_missing_row(sample_cache, tmp_path, has_shapes, warm_up, place):
    path = sample_cache / "memory/xla_llm.tar.gz"
    launches = launches_of(path)
    names = [name for _, name, _ in launches]
    gone = next(i for i in range(int(place * len(names)), len(names)) if names[i - 1] != names[i] != names[i + 1])
    cold, warm = launches[: int(warm_up * len(launches))], launches[:gone] + launches[gone + 1 :]
    entries = [row(name, shape=shape if has_shapes else None) for _, name, shape in cold + warm]
    run = open_run(path, build.trace(tmp_path / "t.csv", entries))
    assert linked_operations(run) == [None] * len(cold) + [operation for operation, _, _ in warm]


@pytest.mark.parametrize(("shift", "method"), [(0, "ids"), (1024, "alignment")])
def test_ids_link_only_when_the_names_agree(sample_cache, tmp_path, shift, method):
    path = sample_cache / "memory/wh_encoder_newest"
    launches = launches_of(path)
    counts = rows(open_run(path), "SELECT global_call_count FROM _executions ORDER BY 1")
    entries = [
        row(name, cells={"GLOBAL CALL COUNT": count + shift})
        for (_, name, _), (count,) in zip(launches, counts, strict=True)
    ]
    run = open_run(path, build.trace(tmp_path / "t.csv", entries))
    assert rows(run, "SELECT method FROM link_status") == [(method,)]
    assert linked_operations(run) == [operation for operation, _, _ in launches]


def test_an_encoder_is_not_linked_to_segformer(sample_cache):
    run = open_run(sample_cache / "memory/wh_encoder", sample_cache / "perf/traces/wh_segformer_2025_02.csv")
    is_linked, sentence = run.link()
    assert (is_linked, set(times(run))) == (False, {None})
    assert "different models" in sentence
