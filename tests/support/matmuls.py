"""Seeded matmuls, as rows of a trace and as cases for the real ttnn."""

import json
import random
import re
from dataclasses import replace

from tests.support import build, mock_device
from ttviz_core import open_run
from ttviz_core.perf.advice import facts
from ttviz_core.perf.advice.configs import proposals

CHIPS = {"n150": ("wormhole_b0", 64, 12), "p150": ("blackhole", 110, 8)}
ONE_D = "MatmulMultiCoreReuseMultiCast1DProgramConfig"
TWO_D = "MatmulMultiCoreReuseMultiCastProgramConfig"
_KINDS = ("decode", "prefill", "batched", "tall", "decode", "width", "prefill", "height", "block", "dram", "sparse")
_TILES = (2, 3, 5, 7, 8, 11, 12, 16, 21, 24, 32, 43, 45, 56, 64, 90, 96, 128, 172, 224)
_SLOW_NS = 10**9


def config(kind=ONE_D, grid=(8, 8), **values):
    """As ttnn prints it."""
    fields = {"compute_with_storage_grid_size": "{}-{}".format(*grid)} if grid else {}
    fields |= {"in0_block_w": 1} | ({"out_subblock_h": 1, "out_subblock_w": 1} if grid else {}) | values
    return f"{kind}({';'.join(f'{name}={value}' for name, value in fields.items())})"


def attributes(**named):
    return {"ATTRIBUTES": "{" + "; ".join(f"'{name}': '{value}'" for name, value in named.items()) + "}"}


def _tensor(batch, rows, columns, dtype, memory):
    return {"shape": [1, batch, 32 * rows, 32 * columns], "dtype": dtype, "memory": memory}


def _case(kind, pick, banks):
    batch = pick([2, 3, 12, 32, 96]) if kind == "batched" else pick([1, 1, 1, 2]) if kind == "prefill" else 1
    m = pick(
        {"prefill": (4, 7, 12, 16, 33, 64, 128, 256), "batched": (1, 3, 4, 12), "tall": (98, 257, 784)}.get(
            kind, (1, 1, 2)
        )
    )
    k, n = (pick(_TILES[:9] if kind in ("batched", "tall", "height") else _TILES) for _ in "kn")
    x, y, rows, columns = pick([2, 4, 8]), pick([2, 3, 4, 7]), pick([1, 2, 3, 4]), pick([1, 2, 3, 4, 6])
    share, width, present, shard = pick([1, 2, 3, 4, 6]), pick([2, 3, 4, 8]), None, None
    if kind == "decode":
        n = pick([n, n, n, 448, 1002])
    if kind == "width":
        k, n, shard = x * y * width, x * y * share, (m, width)
        present = config(grid=(x, y), per_core_M=m, per_core_N=share, fuse_batch=1, mcast_in0=1)
    elif kind == "height":
        m, shard = x * y * rows, (rows, k)
        present = config(grid=(x, y), per_core_M=rows, per_core_N=n, fuse_batch=1, mcast_in0=0)
    elif kind == "block":
        m, k, n, shard = y * rows, x * width, x * columns, (rows, width)
        present = config(TWO_D, (x, y), per_core_M=rows, per_core_N=columns, transpose_mcast=0)
    elif kind == "dram":
        m, k, n, shard = 1, x * y * width, x * y * share, (1, width)
        present = config("MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig", None, per_core_M=1, per_core_N=share)
    elif kind == "sparse":
        n = x * y * share
        present = config(grid=(x, y), per_core_M=m, per_core_N=share, fuse_batch=0, mcast_in0=1)
    elif kind == "decode" and pick([True, False]):
        fused = pick(["std::nullopt", "UnaryWithParam(op_type=UnaryOpType::GELU; params=[1])"])
        present = config(
            grid=(8, 2), per_core_M=m, per_core_N=-(-n // 16), fuse_batch=1, fused_activation=fused, mcast_in0=1
        )

    def place(tiles):
        return pick(["L1_INTERLEAVED", "DRAM_INTERLEAVED"]) if tiles < 12_000 else "DRAM_INTERLEAVED"

    dtype = pick(["BFLOAT16", "BFLOAT16", "BFLOAT8_B", "FLOAT32"])
    weights = pick(["BFLOAT16", "BFLOAT8_B", "BFLOAT4_B", dtype])
    tensors = {
        "INPUT_0": _tensor(batch, m, k, dtype, place(batch * m * k)),
        "INPUT_1": _tensor({"batched": batch, "sparse": 4}.get(kind, 1), k, n, weights, "DRAM_INTERLEAVED"),
        "OUTPUT_0": _tensor(batch, m, n, dtype, place(batch * m * n)),
    }
    if kind in ("decode", "prefill", "height") and pick([True, False, False]):
        tensors["INPUT_2"] = _tensor(1, 1, n, "BFLOAT16", "DRAM_INTERLEAVED") | {"shape": [1, 1, 1, 32 * n]}
    transposes = kind == "batched" and pick([True, False])
    if transposes:
        tensors["INPUT_1"]["shape"][2:] = 32 * n, 32 * k
    if shard:
        memory = f"L1_{kind.replace('dram', 'width').upper()}_SHARDED"
        tensors["INPUT_0"] |= {"memory": memory, "grid": (x, y), "shard": [32 * side for side in shard]}
        tensors["OUTPUT_0"]["memory"] = memory
    if kind == "dram":
        banked = {"memory": "DRAM_WIDTH_SHARDED", "grid": (banks, 1), "shard": [32 * k, 32 * -(-n // banks)]}
        tensors["INPUT_1"] |= banked
    return {
        "kind": kind,
        "tensors": tensors,
        "config": present,
        "fp32": pick([True, False, False]),
        "is_sparse": kind == "sparse",
        "transposes": transposes,
    }


def seeded(seed, count, chip):
    pick = random.Random(seed).choice
    return [_case(_KINDS[number % len(_KINDS)], pick, CHIPS[chip][2]) for number in range(count)]


def _row(case, chip, call):
    arch, cores, _ = CHIPS[chip]
    cells = {"DEVICE ARCH": arch, "AVAILABLE WORKER CORE COUNT": cores, "MATH FIDELITY": "HiFi2", "CORE COUNT": 16}
    for name, tensor in case["tensors"].items():
        shape = [*tensor["shape"][:2], f"{max(32, tensor['shape'][2])}[{tensor['shape'][2]}]", tensor["shape"][3]]
        cells |= build.slot(name, shape, tensor["dtype"], f"DEV_0_{tensor['memory']}")
    kernel = f"ComputeKernelConfig(math_fidelity=HiFi2;fp32_dest_acc_en={case['fp32']:d};packer_l1_acc=1)"
    named = {"compute_kernel_config": kernel, "program_config": case["config"] or "std::nullopt"}
    cells |= attributes(**named, transpose_b=case["transposes"])
    code = "SparseMatmulDeviceOperation" if case["is_sparse"] else "MatmulDeviceOperation"
    return build.row(code, _SLOW_NS, cells=cells | {"GLOBAL CALL COUNT": call})


def proposed(cases, chip, folder):
    """The configs for each case. Its shards come as from a memory report."""
    trace = build.trace(folder / "ops.csv", [_row(case, chip, number) for number, case in enumerate(cases, 1)])
    with open_run(trace) as run:
        ops = facts.load(run._database, range(2, len(cases) + 2))
    return [
        proposals.propose(replace(op, input_0_shard=case["tensors"]["INPUT_0"].get("shard")))
        for op, case in zip(ops, cases, strict=True)
    ]


def _as_python(printed):
    if printed is None:
        return ""
    text = re.sub(r"(\d+)-(\d+)", r"(\1, \2)", printed.replace(";", ",")).replace("std::nullopt", "None")
    text = re.sub(r"(fuse_batch|mcast_in0|transpose_mcast)=(\d)", r"\1=bool(\2)", text)
    return "program_config=ttnn." + re.sub(r"UnaryWithParam\(.*?\)", "ttnn.UnaryOpType.GELU", text)


def on_ttnn(cases, configs, chip, folder):
    """For each case: whether ttnn `runs` it as it stands, and the proposals that it `refused`."""
    lines = [
        case
        | {
            "codes": [own.code for own in found.proposals],
            "present": _as_python(case["config"]),
        }
        for case, found in zip(cases, configs, strict=True)
    ]
    (folder / "cases.json").write_text("".join(json.dumps(line) + "\n" for line in lines))
    done = mock_device.run(
        "python", mock_device.MODELS / "try_configs.py", "cases.json", "outcomes.json", cwd=folder, chip=chip
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return [json.loads(line) for line in (folder / "outcomes.json").read_text().splitlines()]
