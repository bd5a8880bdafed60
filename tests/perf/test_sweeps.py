"""One op, timed with several configs in one trace."""

import pytest

from tests.support import apps, build, matmuls, needs
from ttviz_core import open_run


def matmul(block, us, *, n=4096, fidelity="HiFi2"):
    program = matmuls.config(in0_block_w=block, per_core_M=1, per_core_N=2, fuse_batch=1, mcast_in0=1)
    cells = matmuls.attributes(program_config=program)
    return build.matmul(32, 2048, n, round(1000 * us), fidelity=fidelity, cells=cells)


def other(code, us, **attributes):
    return build.row(code, round(1000 * us), shape=(32, 64), cells=matmuls.attributes(**attributes))


def sweeps(tmp_path, rows):
    with open_run(build.trace(tmp_path / "ops.csv", rows)) as run:
        return run.sweeps()


BLOCKS = [matmul(block, us + 0.3 * call) for block, us in {1: 290, 2: 155, 4: 142, 8: 141}.items() for call in range(5)]


def test_the_smallest_of_those_that_tie_wins_and_the_losers_are_no_slow_ops(tmp_path, cli):
    trace = build.trace(tmp_path / "ops.csv", BLOCKS)
    with open_run(trace) as run:
        (sweep,), summary = run.sweeps(), run.summary()
    assert [(own.config, own.outcome, own.median_us, own.spread_us) for own in sweep.configs] == [
        ("in0_block_w=4", "wins", 142.6, 1.2),
        ("in0_block_w=8", "ties", 141.6, 1.2),
        ("in0_block_w=2", "slower", 155.6, 1.2),
        ("in0_block_w=1", "slower", 290.6, 1.2),
    ]
    assert sweep.is_beyond_noise and "in0_block_w=8 adds nothing" in summary.verdict
    assert summary.headline.startswith("In a sweep of 4 configs, in0_block_w=4 wins") and not summary.is_healthy
    assert not any(finding.saving_us for finding in summary.findings)
    assert cli("summary", trace).out.count("the median of 5 calls") == 4

    name = cli("add", trace, "--name", "sweep").status == 0 and "sweep"
    page = apps.link("performance", run=name, tab="Sweep", row=2)
    assert page.dataframe[0].value["config"].tolist()[0] == "in0_block_w=4"
    assert any("in0_block_w=2" in code.value for code in page.code)


def test_warm_ups_turns_and_other_ops_and_settings(tmp_path):
    levels = {"LoFi": 100, "HiFi2": 101, "HiFi4": 180}
    turns = [matmul(2, us * slow, fidelity=level) for slow in (3, 1, 1, 1) for level, us in levels.items()]
    moved = [row for call in turns for row in (other("ReshardDeviceOperation", 2), call, build.host_op())]
    chunks = [
        other("SDPAOperation", us, program_config=f"Config(k_chunk_size={size})", semaphore=call)
        for size, us in ((256, 50), (128, 50.5))
        for call in range(3)
    ]
    fidelity, attention = sweeps(tmp_path, [other("LayerNorm", 5), *moved, *chunks])
    assert (fidelity.winner.config, fidelity.winner.calls, fidelity.winner.warm_ups) == ("math_fidelity=HiFi2", 3, 1)
    assert "check accuracy" in fidelity.next_step()
    assert (
        attention.winner.config == "k_chunk_size=128"
        and "no config of SDPAOperation [1, 1, 32, 64] wins" in attention.verdict()
    )


@pytest.mark.parametrize(
    "rows",
    [
        [
            row
            for block in (1, 1, 1, 4, 4, 4) * 3
            for row in (other("LayerNorm", 5), matmul(block, 90), other("Binary", 2))
        ],
        [row for _ in range(4) for row in (other("LayerNorm", 5), matmul(1, 90), matmul(2, 60), matmul(4, 50))],
        [matmul(block, 90, n=n) for block in (1, 1, 1, 4, 4, 4) for n in (2048, 4096)],
        [other("Reduce", us, math_op=kind) for kind, us in (("SUM", 5), ("MAX", 9)) for _ in range(4)],
    ],
    ids=["layers", "projections", "only matmuls", "other work"],
)
def test_what_is_no_sweep(tmp_path, rows):
    assert sweeps(tmp_path, rows) == []


@pytest.mark.slow
def test_the_sweep_case_and_real_traces_that_are_none():
    with open_run(needs.samples().parent / "cases" / "llm" / "config_sweep.csv") as run:
        (sweep,) = run.sweeps()
    assert (sweep.winner.config, sweep.winner.median_us, sweep.configs[1].outcome) == ("in0_block_w=4", 41.6, "ties")
    for name in ("wh_reduce_sweep_2024_12.csv", "wh_relu_repeats_2024_11/run01.csv", "bh_p100_deeplabv3.csv"):
        with open_run(needs.samples() / "perf" / "traces" / name) as run:
            assert run.sweeps() == []
