from tests.support import needs
from tests.support.build import DEVICE, buffer, memory_report, op, rows, tensor
from ttviz_core import open_run

MIB = 1 << 20
CACHE_SHAPE = (4, 1, 1024, 128)


def report(folder, calls, before=(), shapes=None, whole_numbers=(), **extra):
    """Each call is a name, inputs, outputs and a frame. Tensor N takes the Nth MiB of DRAM, and none is freed."""
    live, ops, stacks = list(before), [], []
    for number, (name, inputs, outputs, frame) in enumerate(calls, 1):
        live += [one for one in outputs if one not in live]
        ops.append(op(name, inputs=inputs, outputs=outputs, buffers=[buffer(n * MIB, MIB, "DRAM") for n in live]))
        line, function = frame.split()
        stacks.append({"operation_id": number, "stack_trace": f'  File "/m.py", line {line}, in {function}\n    f()\n'})
    tensors = [tensor(n, n * MIB, "DRAM", (shapes or {}).get(n, (32, 32))) for n in live]
    tensors = [one | {"dtype": "DataType.INT32"} if one["tensor_id"] in whole_numbers else one for one in tensors]
    devices = [DEVICE | {"worker_l1_size": 1_499_136}]
    return open_run(memory_report(folder, ops, tensors=tensors, stack_traces=stacks, devices=devices, **extra))


def test_roles_follow_how_a_buffer_is_made_and_read(tmp_path):
    calls = [
        ("ttnn.from_torch", [], [1], "1 __init__"),
        ("ttnn.from_torch", [], [2], "2 __init__"),
        ("ttnn.from_torch", [], [3], "2 __init__"),
        ("ttnn.zeros", [], [4], "3 __init__"),
        ("ttnn.zeros", [], [5], "4 __init__"),
        ("ttnn.from_torch", [], [6], "10 main"),
        ("ttnn.from_torch", [], [7], "11 load"),
        ("ttnn.transpose", [7], [8], "12 load"),
        ("ttnn.linear", [6, 8], [9], "20 forward"),
        ("ttnn.add", [9, 1], [10], "21 forward"),
        ("ttnn.matmul", [9, 10], [11], "22 forward"),
        ("ttnn.experimental.paged_update_cache", [2, 11], [2], "23 forward"),
        ("ttnn.transformer.scaled_dot_product_attention_decode", [11, 20, 21, 22], [12], "24 forward"),
        ("ttnn.copy", [12, 4], [4], "25 forward"),
    ]
    run = report(tmp_path, calls, before=[20, 21, 22])
    roles = dict(rows(run, "SELECT role, list(tensor_id ORDER BY tensor_id) FROM allocations GROUP BY role"))
    # 3 is never read, but comes from the line that made a cache. 4 is overwritten, and 22 could be anything.
    assert roles == {"weight": [1, 8], "cache": [2, 3, 20, 21], "activation": [6, 9, 10, 11, 12], None: [4, 5, 7, 22]}


def test_roles_in_a_compiled_model_with_no_stacks(sample_cache):
    run = open_run(needs.memory_sample("xla_llm"))
    held = "SELECT role, count(*) FROM allocations WHERE is_preloaded AND role IS NOT NULL GROUP BY ALL ORDER BY ALL"
    # 18 layers with K and V, 5 matrices and 2 norms; the embedding, the last norm and the head.
    assert rows(run, held) == [("cache", 18 * 2), ("weight", 18 * 7 + 3)]
    cache = run.dram_roles().kv_cache
    assert (cache.is_paged, cache.batch, cache.context) == (False, 32, 128)


def decode(folder, *page_table, **options):
    calls = [
        ("ttnn.linear", [4, 1], [5], "1 forward"),
        ("ttnn.transformer.scaled_dot_product_attention_decode", [5, 2, 3, *page_table], [6], "2 forward"),
    ]
    shapes = {2: CACHE_SHAPE, 3: CACHE_SHAPE, 7: (2, 2)}
    return report(folder, calls, before=[1, 2, 3, 4, *page_table], shapes=shapes, whole_numbers=[7], **options)


def test_what_context_and_batch_would_fit(tmp_path, cli):
    dram = decode(tmp_path).dram_roles()
    assert dram.bytes_per_bank == {"weight": MIB, "cache": 2 * MIB, "activation": 2 * MIB, "unknown": MIB}
    # 1,018 MiB are free. A user takes 512 KiB of cache for 1,024 tokens, and 512 KiB of activations.
    room = dram.kv_cache.room
    assert (room.context, room.batch, room.footing) == (1024 * (2 + 1018) // 2, 4 + 1018, "estimated")
    assert cli("memory", tmp_path, "--json").json()["ranks"][0]["dram_roles"] == dram.as_json()
    assert "context of about 522,240" in " ".join(cli("memory", tmp_path).out.split())


def test_a_paged_cache_in_a_run_that_failed(tmp_path):
    error = {"operation_id": 3, "operation_name": "ttnn.add", "error_type": "RuntimeError"}
    cache = decode(tmp_path, 7, errors=[error]).dram_roles().kv_cache
    assert (cache.is_paged, cache.tokens, cache.batch, cache.context, cache.room) == (True, 4096, 2, 2048, None)
    assert "did not finish" in cache.basis
