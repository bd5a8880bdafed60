"""Signposts that are never closed."""

import pytest

from tests.support.build import row, signpost, trace
from ttviz_core import open_run
from ttviz_core.perf import sections


def paths(names):
    found, _ = sections.pair([sections.Signpost(position, name, position) for position, name in enumerate(names)])
    return [section.path for section in found]


def test_a_thousand_unclosed_steps_are_siblings(tmp_path):
    steps = [entry for step in range(1024) for entry in (signpost(f"token_{step}_start"), row())]
    run = open_run(trace(tmp_path / "trace.csv", [signpost("start"), *steps, signpost("stop")]))
    assert [section.depth for section in run.trace_outline().sections] == [0] + [1] * 1024
    assert len(run.performance()) == 1024


@pytest.mark.parametrize(
    ("names", "last_path"),
    [
        (["decode_start", "decode_1_start", "decode_2_start", "decode_end"], ["decode", "decode_2"]),
        (["start", "token_1_start", "sample", "token_2_start", "sample", "stop"], ["start", "token_2", "sample"]),
        (["start", "embed_start", "head_start", "stop"], ["start", "head"]),
        (["model_start", "layer_start", "layer_end"], ["model", "layer"]),
        (["level_1_start", "level_2_start", "level_2_end", "level_1_end"], ["level_1", "level_2"]),
    ],
)
def test_an_unclosed_section_ends_at_its_next_sibling(names, last_path):
    assert paths(names)[-1] == last_path


def test_sections_may_nest_deeper_than_python_recurses():
    names = [f"level_{depth}" for depth in range(1100)]
    assert paths([f"{name}_start" for name in names] + [f"{names[0]}_end"] + [f"{n}_end" for n in names])[-1] == names
