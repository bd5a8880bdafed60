"""How signposts divide a trace."""

import pytest

from tests.support.build import row, signpost, trace
from ttviz_core import Window, open_run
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


def test_an_iteration_spans_all_the_signposts_of_its_pass(tmp_path):
    def one_pass(slow_chip):
        projections = [row("Matmul", 9000 if chip == slow_chip else 2000, device=chip) for chip in (0, 1)]
        attention = [row(code, 3000, device=chip) for code in ("Transpose", "SDPA", "Concat") for chip in (0, 1)]
        return [signpost("projections"), *projections, signpost("attention"), *attention]

    run = open_run(trace(tmp_path / "trace.csv", [*one_pass(1), *one_pass(0), *one_pass(1)]))
    split = run.time_split(Window(iteration=2))
    assert (split.ops, split.device_us) == (4, 18)
    assert "device 0 is the slowest" in run.chip_times(Window(iteration=2)).imbalance()
