from tests.support import needs
from tests.support.build import DEVICE, buffer, memory_report, op, rows, tensor
from ttviz_core import open_run

MIB = 1 << 20
CACHE_SHAPE = (4, 8, 1024, 128)


def report(folder, calls, before=(), shapes=None):
    """Each call is a name, inputs, outputs and a frame. Tensor N takes the Nth MiB of DRAM, and none is freed."""
    live, ops, stacks = list(before), [], []
    for number, (name, inputs, outputs, frame) in enumerate(calls, 1):
        live += [one for one in outputs if one not in live]
        ops.append(op(name, inputs=inputs, outputs=outputs, buffers=[buffer(n * MIB, MIB, "DRAM") for n in live]))
        line, function = frame.split()
        stacks.append({"operation_id": number, "stack_trace": f'  File "/m.py", line {line}, in {function}\n    f()\n'})
    tensors = [tensor(n, n * MIB, "DRAM", (shapes or {}).get(n, (32, 32))) for n in live]
    devices = [DEVICE | {"worker_l1_size": 1_499_136}]
    return open_run(memory_report(folder, ops, tensors=tensors, stack_traces=stacks, devices=devices))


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
