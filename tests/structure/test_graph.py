import random
from itertools import combinations

import pytest

from tests.support import needs
from tests.support.build import memory_report, op, tensor
from ttviz_core import open_run
from ttviz_core.basics import repetition
from ttviz_core.charts import graph as charts
from ttviz_core.memory.answers.usage import OperationRange
from ttviz_core.structure.answers.graph import GraphEdge, GraphOptions, GraphPlace
from ttviz_core.structure.graph import drawing
from ttviz_core.structure.graph.tree import MOST_CHILDREN, Call, Tree


def tree(steps, fold=True):
    """Each step is a name and a module. It takes 1 µs, and its number in bytes."""
    calls = [
        Call(number, name, module, module and module.split("."), None, "ok", 1.0, number, False)
        for number, (name, module) in enumerate(steps, 1)
    ]
    return Tree(calls, fold=fold)


def layer(number, activation="gelu"):
    inside = [("matmul", ".attn"), ("softmax", ".attn"), ("add", ""), ("linear", ".mlp.up"), (activation, ".mlp")]
    return [(name, f"net.layers[{number}]{module}") for name, module in inside]


def layers(count):
    return [step for number in range(count) for step in layer(number)]


def drawn(made, opened=(), place=None):
    keys, _ = drawing.open_boxes(made, drawing.locate(made, place), opened)
    return drawing.nodes(made, set(keys), set())


def titles(nodes):
    return [node.title for node in nodes]


def ends(graph):
    return [(edge.source, edge.target) for edge in graph.edges]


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


def test_equal_layers_make_a_stack_that_adds_them_up_and_an_odd_one_stays_out():
    made = tree([*layers(8), *layer(8, "relu"), ("linear", "net.head")])
    _, stack, odd, head = drawn(made, ["net"])
    assert titles([stack, odd, head]) == ["layers[0–7]", "layers[8]", "head: linear"]
    assert (stack.copies, stack.operations, stack.device_time_us, stack.peak_bytes) == (8, 40, 40, 40)
    assert len(drawn(tree(layers(8), fold=False), ["net"])) == 9


def test_a_place_opens_its_layer_in_the_middle_of_a_stack():
    nodes = drawn(tree(layers(8)), place=GraphPlace("", 19, module="net.layers[3].mlp"))
    assert titles(nodes) == [
        *("net", "layers[0–2]", "layers[3]", "attn", "add", "mlp", "up: linear", "gelu", "layers[4–7]")
    ]
    assert [node.key for node in nodes if node.is_open] == ["net", "net.layers[3]", "net.layers[3].mlp"]


def test_the_first_look_goes_into_a_pass_until_it_shows_modules():
    one_pass = [(f"step{number}", f"part{number // 2}x") for number in range(30)]
    made = tree([("load", None), *one_pass * 3])
    nodes = drawn(made, drawing.first_look(made))
    assert titles(nodes)[:3] == ["load", "Operations 2–31", "part0x"]
    assert (nodes[-1].title, nodes[-1].copies) == ("Operations 32–91", 2)


def test_a_long_report_without_modules_is_bounded_and_always_whole():
    chance = random.Random(1)
    made = tree([(f"op{chance.randrange(500)}", None) for _ in range(5_000)])
    assert max(len(box.children) for box in (made.root, *made.boxes.values())) <= MOST_CHILDREN
    newest = next(iter(made.boxes))
    opened, refused = drawing.open_boxes(made, [], list(reversed(made.boxes)))
    assert newest in opened
    assert refused == len(made.boxes) - len(opened)
    for nodes in (drawn(made), drawn(made, opened), drawn(made, place=GraphPlace("", 4_321))):
        assert len(nodes) <= drawing.MOST_NODES
        assert sum(node.operations for node in nodes if not node.is_open) == 5_000


def test_of_too_many_long_edges_the_shortest_and_the_found_one_stay():
    nodes = drawn(tree([(f"op{number}", None) for number in range(60)]))
    edges = [GraphEdge("#1", f"#{number}", [], number == 60) for number in range(2, 61)]
    assert [edge.target for edge in drawing.affordable(nodes, edges)] == [f"#{n}" for n in (*range(2, 38), 60)]


@pytest.fixture
def small(tmp_path):
    """A load, three turns of a loop that reads a weight from before the capture, a deallocation and a failure."""
    names = ["ttnn.from_torch", *["a", "b", "<c>", "d"] * 3]
    ops = [op(name, inputs=[at, 99] if name == "b" else [at], outputs=[at + 1]) for at, name in enumerate(names)]
    ops += [op("ttnn.deallocate", inputs=[1]), op("z", inputs=[13], error="bad shape")]
    with open_run(memory_report(tmp_path, ops, tensors=[tensor(1, 64), tensor(13, 128), tensor(99, 4096)])) as run:
        yield run


def test_the_graph_of_a_report_follows_its_options_and_searches(small):
    def graph(text="", part=None, **options):
        return small.graph(part, GraphOptions(place=next(iter(small.find_in_graph(text)), None), **options))

    closed = graph(opened=())
    assert [(node.copies, node.has_failed) for node in closed.nodes] == [(3, False), (1, True)]
    assert [str(tensor) for tensor in closed.edges[0].tensors] == ["Tensor 13, 32 × 32, BFLOAT16, L1"]
    assert "deallocations: 2 " in " ".join(closed.notes())
    assert ("#1", "#14") in ends(graph(opened=(), loads=True, deallocations=True))
    assert ends(graph(part=OperationRange(0, 3, 4))) == [("#3", "#4")]

    key = closed.nodes[0].key
    opened = graph(opened=tuple(closed.toggled(key)))
    assert {"#2", "#5"} < opened.within(key)
    assert opened.toggled(key) == []

    near = graph("7", hops=1)
    assert (near.found, ends(near), near.too_far) == ("#7", [("#6", "#7"), ("#7", "#8")], 10)
    assert graph("1").found == "#1"
    assert [place.label for place in small.find_in_graph(" Z ")] == ["15 z"]
    assert [place.tensor_id for place in small.find_in_graph("32x32")] == [1, 13, 99]

    weight = graph("tensor 99")
    assert {edge.target for edge in weight.edges if edge.source == weight.found} == {"#3", "#7", "#11"}
    scene = charts.scene(weight, "Device time")
    assert {node["fill"] for node in scene["nodes"]} == {None}
    assert scene["legend"]["hasUnknown"]
    for one, other in combinations([node for node in scene["nodes"] if not node["isOpen"]], 2):
        sides = (("x", "width"), ("y", "height"))
        assert any(a[at] + a[size] <= b[at] for at, size in sides for a, b in ((one, other), (other, one)))


@pytest.mark.slow
def test_32_layers_fold_and_a_compiled_model_shows_its_views_and_weights(sample_cache):
    with open_run(needs.memory_sample("wh_encoder_32_layers")) as run:
        assert [node.title for node in run.graph().nodes if node.copies > 1] == ["blocks[1–31]"]
    with open_run(needs.memory_sample("xla_llm")) as run:
        assert "layer[0]" in titles(run.graph().nodes)
        views = run.sql("SELECT tensor_id FROM tensors WHERE view_of IS NOT NULL ORDER BY 1").tensor_id
        for number in [1980344, *views[:: len(views) // 10]]:
            graph = run.graph(options=GraphOptions(place=run.find_in_graph(f"tensor {number}")[0]))
            assert graph.found in {node.key for node in graph.nodes}
            assert any(edge.is_found for edge in graph.edges)
