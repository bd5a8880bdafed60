import re

import pytest

from ttviz_core import Run
from ttviz_core.basics import module_paths
from ttviz_core.basics.module_paths import location, named


@pytest.mark.parametrize(
    ("path", "expected"),
    [("layers[2].mlp.w3", "layers[*].mlp.w3"), ("Layer 12.fc1", "Layer [*].fc1"), ("layer1[0].bn2", "layer1[*].bn2")],
)
def test_python_and_sql_fold_alike(path, expected):
    with Run([]) as run:
        assert run._database.query("SELECT _folded($path)", path=path).column() == [expected]
    assert module_paths.folded(path) == expected
    assert re.match(module_paths.pattern(expected), path)


def test_python_and_sql_keep_a_dot_inside_a_key():
    path, steps = "blocks['a.b'].mlp", ["blocks['a.b']", "mlp"]
    with Run([]) as run:
        assert run._database.query("SELECT _path_segments($path)", path=path).column() == [steps]
    assert module_paths.segments(path) == steps
    assert module_paths.choices([path]) == ["blocks['a.b']", path]


def test_only_indexes_that_differ_are_folded_in_a_name():
    assert module_paths.folded("stages[1].blocks[12].conv2") == "stages[*].blocks[*].conv2"
    assert named(["layers[0].fc[1]", "layers[7].fc[1]"]) == "layers[*].fc[1] (2 layers)"
    assert named(["layers[0].experts[1]", "layers[0].experts[2]"]) == "layers[0].experts[*] (2 instances)"
    assert named(["layer_0.fc1", "layer_10.fc1"]) == "layer_[*].fc1 (2 layers)"
    assert named(["layers[3].mlp", "layers[3].mlp"]) == "layers[3].mlp"


def test_a_path_holds_what_is_inside_it_and_no_namesake():
    paths = ["layers[1]", "layers[1].mlp", "layers[1].mlp.w1", "layers[1].mlp_norm", "layers[12].mlp"]

    def inside(outer):
        return [path for path in paths if re.match(module_paths.pattern(outer), path)]

    assert inside("layers") == paths
    assert inside("layers[1]") == paths[:4]
    assert inside("layers[*].mlp") == ["layers[1].mlp", "layers[1].mlp.w1", "layers[12].mlp"]


def test_a_sum_is_located_in_the_innermost_module_that_has_most_of_it():
    def everywhere(name, amount):
        return [(f"layers[{layer}].{name}", amount) for layer in range(8)]

    assert location(everywhere("mlp.w3", -5)) == "in layers[*].mlp.w3 (8 layers)"
    spread = [*everywhere("mlp.w1", 2), *everywhere("mlp.w3", 2), *everywhere("attention", 1)]
    assert location(spread) == "mostly in layers[*].mlp (8 layers)"
    assert location([*everywhere("mlp", 0.1), ("layers[5].mlp", 50)]) == "in layers[5].mlp"


def test_no_module_is_named_without_most_of_the_sum():
    assert location([("head", 55), (None, 45)]) is None
    assert location([("a", 10), ("b", -19), ("c", 10)]) is None
    assert location([("a", 1), ("b", -1)]) is None
    assert location([]) is None
