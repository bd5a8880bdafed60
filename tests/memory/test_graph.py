import pytest

from tests.support import needs
from tests.support.build import memory_report, op, tensor
from ttviz_core import open_run
from ttviz_core.basics import repetition
from ttviz_core.memory import flow, graph, scope


def report(folder, ops):
    return scope.whole(open_run(memory_report(folder, ops, tensors=[tensor(1, 64)]))._database)


def chain(names):
    return [op(name, inputs=[number], outputs=[number + 1]) for number, name in enumerate(names)]


def build(part, **options):
    return graph.build(
        part, **{"centre": None, "hops": 1, "deallocations": False, "loads": False, "fold": True} | options
    )


def shape(found):
    return [node.operation_id for node in found.nodes], [(edge.source, edge.target) for edge in found.edges]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("", []),
        ("abcdefgh", []),
        ("abab", []),
        ("x" + "abcd" * 3 + "y", [(5, 13, 2)]),
        ("abcde" * 33, [(5, 165, 32)]),
        ("abcd" * 2 + "x" + "efgh" * 2, [(4, 8, 1), (13, 17, 1)]),
        (("x" + "abcd" * 2) * 3, [(5, 9, 1), (9, 27, 2)]),
    ],
)
def test_folds(names, expected):
    assert repetition.folds(list(names)) == expected


def test_neighbourhood_takes_the_nearest():
    star = [(5, other) for other in (1, 4, 6, 9)] + [(9, 10)]
    assert flow.neighbourhood(star, 5, 1, 99) == {1, 4, 5, 6, 9}
    assert flow.neighbourhood(star, 5, 2, 99) == {1, 4, 5, 6, 9, 10}
    assert flow.neighbourhood(star, 5, 2, 3) == {4, 5, 6}


def test_parallel_chains_keep_their_columns():
    places = flow.layout([1, 2, 3, 4, 5], [(1, 3), (2, 4), (4, 5)])
    assert places == {1: (0, 0), 2: (1, 0), 3: (0, 1), 4: (1, 1), 5: (1, 2)}


def test_repeats_fold_into_one_node_that_keeps_the_flow(tmp_path, monkeypatch):
    part = report(tmp_path, chain("abcd" * 3 + "z"))
    found = build(part)
    assert shape(found) == ([1, 2, 3, 4, 5, 13], [(1, 2), (2, 3), (3, 4), (4, 5), (5, 13)])
    assert [node.y for node in found.nodes] == list(range(6))
    assert (found.nodes[4].name, found.nodes[4].folded) == ("the block above, 2 more times", 8)
    assert shape(build(part, centre=7)) == ([6, 7, 8], [(6, 7), (7, 8)])
    assert shape(build(scope.HostOperations(part.database, 0, 3, 4))) == ([3, 4], [(3, 4)])
    assert graph.search(part, " Z ") == {13: "z"}
    monkeypatch.setattr(graph, "MAX_NODES", 4)
    assert build(part).left_out == 9


def test_a_failed_operation_is_never_folded_away(tmp_path):
    ops = chain("abcd" * 3)
    ops[-1]["error"] = "bad shape"
    assert shape(build(report(tmp_path, ops)))[0] == [1, 2, 3, 4, 5, 9, 10, 11, 12]


def test_deallocations_and_loads_are_hidden_until_asked_for(tmp_path):
    part = report(tmp_path, [*chain(["ttnn.from_torch", None]), op("ttnn.deallocate", inputs=[1])])
    assert shape(build(part)) == ([2], [])
    assert shape(build(part, centre=1)) == ([1, 2], [(1, 2)])
    everything = build(part, loads=True, deallocations=True)
    assert shape(everything) == ([1, 2, 3], [(1, 2), (1, 3)])
    assert everything.edges[0].tensors == "tensor 1: 32 × 32 BFLOAT16 L1"
    assert len({(node.x, node.y) for node in everything.nodes}) == 3


def test_32_layers_fold_to_one(sample_cache):
    found = build(scope.whole(open_run(needs.memory_sample("wh_encoder_32_layers"))._database))
    assert [node.folded for node in found.nodes if node.folded] == [31 * 17]
    assert (len(found.nodes), found.left_out) == (29, 0)
