"""Configs to try on a slow matmul."""

import re
from dataclasses import replace

import pytest

from tests.support import build, matmuls
from tests.support.matmuls import config
from ttviz_core import open_run
from ttviz_core.agent import time_tools
from ttviz_core.perf.advice import choice, facts

CHIP = {"DEVICE ARCH": "wormhole_b0", "AVAILABLE WORKER CORE COUNT": 64}
DECODE = {"per_core_M": 1, "per_core_N": 2, "fuse_batch": 1, "mcast_in0": 1}
GELU = "BasicUnaryWithParam<float>(op_type=UnaryOpType::GELU;param={1})"


def matmul(program, *, sizes=(32, 2048, 4096), ns=900_000, fp32=0, cells=None, **others):
    named = {"program_config": program, "compute_kernel_config": f"Config(fp32_dest_acc_en={fp32})", **others}
    return build.matmul(*sizes, ns, cells=CHIP | matmuls.attributes(**named) | (cells or {}))


ROWS = {
    "decode": matmul(config(**DECODE, fused_activation=GELU)),
    "default": matmul("std::nullopt", sizes=(2048, 1024, 2048), ns=9_000_000, fp32=1),
    "fast": matmul(config(**DECODE), ns=70_000),
    "sparse": matmul(config(**DECODE), cells={"OP CODE": "SparseMatmulDeviceOperation"}),
    "sharded": matmul(config(**DECODE), cells={"INPUT_0_MEMORY": "DEV_0_L1_WIDTH_SHARDED"}),
    "sharded default": matmul("std::nullopt", cells={"INPUT_0_MEMORY": "DEV_0_L1_WIDTH_SHARDED"}),
    "few cores": matmul(config(grid=(8, 1), **DECODE | {"per_core_N": 16}), cells={"CORE COUNT": 8}),
    "unreadable": matmul(config(**DECODE, fused_activation="<BasicUnaryWithParam>")),
    "core grid": matmul("std::nullopt", user_core_coord="(x=8;y=8)", user_fused_activation=GELU),
    "prefetched": matmul(config(**DECODE, gather_in0=1)),
}


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    with open_run(build.trace(tmp_path_factory.mktemp("configs") / "ops.csv", ROWS.values())) as run:
        return dict(zip(ROWS, facts.load(run._database, range(2, len(ROWS) + 2)), strict=True))


def values(op, name):
    return [int(re.search(rf"{name}=(\d+)", own.code)[1]) for own in choice.advise(op).configs.proposals]


def notes(op):
    return " ".join(choice.advise(op).configs.notes)


def tips(op):
    return " ".join(tip.action for tip in choice.advise(op).tips)


def test_the_present_config_changes_one_value_at_a_time_and_the_tips_name_those(ops):
    first, second, _ = choice.advise(ops["decode"]).configs.proposals
    assert first.code == (
        "program_config=ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig(compute_with_storage_grid_size=(8, 8), "
        "in0_block_w=2, out_subblock_h=1, out_subblock_w=1, per_core_M=1, per_core_N=2, fuse_batch=True, "
        "mcast_in0=True, fused_activation=ttnn.UnaryWithParam(ttnn.UnaryOpType.GELU, 1.0))"
    )
    assert "in0_block_w=1, out_subblock_h=1, out_subblock_w=2" in second.code
    assert "Set in0_block_w=2" in tips(ops["decode"]) and "Set out_subblock_w=2" in tips(ops["decode"])


def test_a_prefill_matmul_gets_2d_multicast_within_the_limits_of_fp32(ops):
    op = ops["default"]
    assert "MultiCastProgramConfig(compute_with_storage_grid_size=(8, 8)" in choice.advise(op).configs.proposals[0].code
    assert all(h * w <= 4 for h, w in zip(values(op, "out_subblock_h"), values(op, "out_subblock_w"), strict=True))
    assert f"in0_block_w={values(op, 'in0_block_w')[0]}," in tips(op)
    assert "defaults to LoFi" in notes(op)


def test_idle_cores_come_first_on_a_grid_that_the_chip_has(ops):
    op = ops["few cores"]
    assert values(op, "per_core_N")[0] == 2 and "(8, 8), per_core_M=1 and per_core_N=2" in tips(op)
    # An older trace may be of an N300, which has a row fewer.
    assert values(replace(op, recorded_cores=None, most_cores=8), "per_core_N")[0] == 3
    unknown = replace(op, recorded_cores=37)
    assert set(values(unknown, "per_core_N")) == {16} and "grid of cores cannot be told" in notes(unknown)


def test_a_sparse_matmul_keeps_its_subblock(ops):
    assert values(ops["sparse"], "in0_block_w") == [2, 4, 8]
    assert values(ops["sparse"], "out_subblock_w") == [1, 1, 1]


def test_the_inner_block_divides_the_shards_and_stays_where_they_are_unknown(ops):
    op = ops["sharded"]
    assert values(op, "in0_block_w") == [1] and "memory report" in notes(op)
    assert "if the width of input 0's shards is a multiple of 64" in tips(op)
    assert values(replace(op, input_0_shard=[32, 128]), "in0_block_w") == [2, 1, 4]
    assert "in0_block_w" not in tips(replace(op, input_0_shard=[32, 32]))


def test_a_memory_report_gives_the_shards(tmp_path):
    shape = (1, 1, 32, 2048)
    memory = (
        "MemoryConfig(memory_layout=TensorMemoryLayout::WIDTH_SHARDED,buffer_type=BufferType::L1,shard_spec="
        "ShardSpec(grid={[(x=0,y=0) - (x=7,y=3)]},shape={32, 64},orientation=ShardOrientation::ROW_MAJOR))"
    )
    call = build.op("ttnn.linear", inputs=[1], graph=build.launch("MatmulDeviceOperation", shape=shape))
    first = build.tensor(1, 200_000, shape=shape, memory_config=memory)
    report = build.memory_report(tmp_path / "memory", [call], tensors=[first])
    with open_run(report, build.trace(tmp_path / "ops.csv", [ROWS["sharded"]])) as run:
        (op,) = facts.load(run._database, [2])
    assert values(op, "in0_block_w") == [2, 1]


def test_an_activation_that_core_grid_fused_moves_into_the_config(ops):
    assert all("UnaryOpType.GELU" in own.code for own in choice.advise(ops["core grid"]).configs.proposals)
    assert "Take core_grid and activation" in notes(ops["core grid"])


def test_nothing_is_proposed_without_cause_or_certainty(ops):
    assert choice.advise(ops["fast"]).configs is None
    assert choice.advise(replace(ops["decode"], recorded_call="ttnn.conv2d")).configs is None
    table = replace(ops["decode"], tensors={})
    for op, why in [
        (ops["sharded default"], "lacks its present one"),
        (ops["unreadable"], "activation cannot be read"),
        (ops["prefetched"], "prefetcher"),
        (table, "python -m tracy"),
    ]:
        assert values(op, "in0_block_w") == [] and why in notes(op)
    assert "Set in0_block_w=2" in tips(table)


def test_every_front_end_gives_the_same_configs(tmp_path, cli):
    trace = build.trace(tmp_path / "ops.csv", [ROWS["decode"]])
    with open_run(trace) as run:
        configs = run.matmul_configs(2)
    (finding,) = [own for own in cli("summary", trace, "--json").json()["findings"] if own["kind"] == "slow_matmul"]
    assert finding["configs"] == configs.as_json() == time_tools.op([str(trace)], 2)["configs"]
    texts = [cli("summary", trace).out]
    for name in ("report.md", "report.html"):
        assert cli("export", trace, "-o", tmp_path / name).status == 0
        texts.append((tmp_path / name).read_text())
    assert all(own.code in text for own in configs.proposals for text in texts)


@pytest.mark.slow
def test_ttnn_accepts_every_config(tmp_path):
    cases = matmuls.seeded(1, 50, "n150")
    configs = matmuls.proposed(cases, "n150", tmp_path)
    # One config that does not divide K shows that ttnn is really asked.
    first = configs[0].proposals[0]
    illegal = replace(
        configs[0], proposals=[replace(first, code=re.sub(r"in0_block_w=\d+", "in0_block_w=13", first.code))]
    )
    *outcomes, control = matmuls.on_ttnn([*cases, cases[0]], [*configs, illegal], "n150", tmp_path)
    assert "in0_block_w" in "".join(control["refused"].values())
    assert outcomes == [{"runs": True, "refused": {}}] * 50
    assert all(own.proposals for own in configs)
