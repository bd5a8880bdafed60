import textwrap

import pytest

from tests.support.build import L1_SIZE, L1_START, buffer, launch, memory_report, op, tensor
from ttviz_core import open_run
from ttviz_core.memory import last_mention
from ttviz_core.memory.answers.operations import OperationFilter
from ttviz_core.memory.answers.tensors import TensorFilter


@pytest.mark.parametrize(
    ("rest", "fate", "line"),
    [
        ("b = f(a,\n  c)\nreturn g(b)", "dropped", 4),
        ("b = f(a)\nc = g(b, a.shape)\nreturn c", "dropped", 4),
        ("b = f(a)\nc = g(b)\nttnn.deallocate(a)", "dropped", 3),
        ("for w in ws:\n  x = f(a, w)\n  x = g(x)\nreturn x", "dropped", 5),
        ("b = ttnn.concat([a, x])\na = g(b)\nreturn h(a)", "dropped", 3),
        ("b = f(a)\nreturn g(a, b)", "passed", 4),
        ("a = f(a)\nreturn a", "passed", 3),
        ("b = f(a)\nreturn b, a", "kept", 4),
        ("residual = a\nb = f(a)", "kept", 3),
        ("self.skips.append(a)\nb = f(a)", "kept", 3),
        ("later = lambda: f(a)\nb = g(a)", "kept", 3),
    ],
)
def test_where_a_function_is_done_with_a_variable(rest, fate, line):
    source = "def forward(self, x):\n" + textwrap.indent(f"a = make(x)\n{rest}", "    ")
    found = last_mention.find(source, 2, "a")
    assert (found.fate, found.statement[-1]) == (fate, line)


def test_a_variable_that_outlives_its_branch_or_function_is_kept():
    source = "if c:\n    a = make()\n    b = f(a)\nself.k = g(a)\nks = [h(x) for x in xs]\n"
    assert [last_mention.find(source, *at).fate for at in ((2, "a"), (4, "self.k"), (5, None))] == ["kept"] * 3
    assert last_mention.find(source, 3, "a") is last_mention.find("def (", 1, "a") is None


SOURCE = """\
class Linear:
    def __call__(self, x):
        return ttnn.linear(x)
class Block:
    def __call__(self, x):
        skip = self.w1(x)
        gate = self.w2(skip)
        act = self.w3(gate)
        out = ttnn.silu(act)
        return ttnn.add(skip, out)
class Net:
    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
import ttnn
def build(self):
    self.w1, self.w2, self.w3 = Linear(), Linear(), Linear()
"""
SLOT = L1_SIZE // 4
FULL = (
    f"Out of Memory: Not enough space to allocate {SLOT * 128} B L1 buffer across 64 banks, "
    f"where each bank needs to store {SLOT * 2} B, but bank size is {L1_SIZE} B"
)
# The lines, what is read and what is then held. Each block makes five tensors, numbered from 1.
BLOCK = [
    ("linear", (3, 6), [], [1]),
    ("linear", (3, 7), [1], [1, 2]),
    ("linear", (3, 8), [2], [1, 2, 3]),
    ("silu", (9,), [3], [1, 2, 3, 4]),
    ("add", (10,), [1, 4], []),
]


def recorded(folder, *, fails):
    slots = {1: 3, 2: 1, 3: 2, 4: 0}
    ops, stacks, tensors = [], [], []
    for base in (0,) if fails else (0, 10):
        tensors += [tensor(base + n, L1_START + slot * SLOT) for n, slot in slots.items()]
        for made, (name, lines, reads, held) in enumerate(BLOCK, 1):
            call = {"inputs": [base + n for n in reads], "graph": launch("Work")}
            frames = (
                f'  File "/m/net.py", line {n}, in __call__\n    {SOURCE.splitlines()[n - 1]}\n' for n in (*lines, 14)
            )
            stacks.append({"operation_id": len(ops) + 1, "stack_trace": "".join(frames)})
            if fails and name == "silu":
                ops.append(op("ttnn.silu", error=FULL, **call))
                break
            buffers = [buffer(L1_START + slots[n] * SLOT, SLOT) for n in held] or [buffer(0x1000, 32, "DRAM")]
            ops.append(op(f"ttnn.{name}", outputs=[base + made], buffers=buffers, **call))
    files = [{"path": "/m/net.py", "contents": SOURCE}]
    return open_run(memory_report(folder, ops, tensors=tensors, stack_traces=stacks, source_files=files))


def test_a_failure_frees_what_the_source_is_done_with_in_the_function_that_owns_it(tmp_path):
    (failure,) = recorded(tmp_path, fails=True).failures()
    assert failure.headline == "Operation 4 (ttnn.silu, net.py:9) in layers[0] failed."
    assert failure.actions == ["Free gate = self.w2(skip) in layers[0] with ttnn.deallocate(gate) after net.py:8."]
    # The run never reads `skip` again, but the source does.
    assert [(row.written_at, row.is_late) for row in failure.resident] == [
        ("net.py:7", True),
        ("net.py:8", False),
        ("net.py:6", False),
    ]


def test_one_piece_of_advice_covers_all_layers_and_tables_narrow_to_a_module(tmp_path):
    run = recorded(tmp_path, fails=False)
    (late,) = run.memory_account().late_tensors
    assert (late.name, len(late.allocation_ids)) == ("gate = self.w2(skip) in layers[*]", 2)
    assert late.advice == run.buffer(late.allocation_ids[1]).advice
    assert late.advice == "Free it with ttnn.deallocate(gate) after net.py:8."
    assert run.memory_modules()[:2] == ["layers[*]", "layers[*].w1"]
    assert list(run.operation_list(wanted=OperationFilter(module="layers[1]")).frame["operation_id"]) == [
        6,
        7,
        8,
        9,
        10,
    ]
    assert list(run.tensor_list(wanted=TensorFilter(module="layers[*].w2")).frame["tensor_id"]) == [2, 12]
    assert list(run.buffer_list("L1", module="layers[0].w3").frame["written_as"]) == [
        "act = self.w3(gate) in layers[0]"
    ]
