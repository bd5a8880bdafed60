"""Modules and tensor names from true Python stacks, for models written with different habits."""

import pytest

from tests.structure.stand_in import PARTS, Recording
from tests.support import build
from ttviz_core import open_run
from ttviz_core.structure.stacks.frames import user_frames

NET = """
class Net(Module):
    def __init__(self):
        self.layers = [Block(f"layers[{i}]") for i in range(3)]
        self.head = Linear("head")

    def forward(self, x):
        x = ttnn.embedding(x)
        LOOP
        return self.head(x)

model = Net()
for step in range(2):
    model(x)
"""
LOOPS = [
    "for block in self.layers:\n    x = block(x)",
    "for i, block in enumerate(self.layers, start=1):\n    x = block.forward(x)",
    "for mask, block in zip('abc', self.layers):\n    x = block(x)",
    "for i in range(3):\n    x = self.layers[i](x)",
    "for i in range(3):\n    block = self.layers[i]\n    x = block(\n        x,\n    )\n    ttnn.deallocate(x)",
    "x = [block(x) for block in self.layers][0]",
    "x = self.layers[0](x)\nfor block in self.layers[1:]:\n    x = block(x)",
    "k = 2\nfor block in self.layers[:k]:\n    x = block(x)\nfor block in self.layers[k:]:\n    x = block(x)",
    "i = 0\nwhile i < 3:\n    x = self.layers[i](x)\n    i += 1",
    "for i, f in enumerate(self.layers):\n    if i % 2 == 0:\n        x = f(x)\n    else:\n        x = f(x)",
    "for _ in range(2):\n    for block in self.layers:\n        x = block(x)",
    "for block in (self.layers[0], self.layers[1], self.layers[2]):\n    x = block(x)",
]


def net(loop):
    return NET.replace("LOOP", loop.replace("\n", "\n        "))


HABITS = {
    "calls on one line, some of which run nothing": """
        def plan(n):
            return n
        class Net(Module):
            def __init__(self):
                self.q, self.k, self.v = Linear("q"), Linear("k"), Linear("v")
                self.skip = Identity()
                self.out = Block("out")
            def forward(self, x):
                q, k = self.q(self.skip(x), config=plan(1)), self.k(x)
                return self.out(
                    ttnn.add(
                        self.v(k),
                        q,
                    )
                )
        def test_net():
            model = Net()
            model(x)
            ttnn.argmax(model(x))
        test_net()
        """,
    "lists within lists, of a length that is written out": """
        class Stage(Module):
            def __init__(self, tag):
                self.blocks = [Block(f"{tag}.blocks[{i}]") for i in range(2)]
            def forward(self, x):
                for block in self.blocks:
                    x = block(x)
                return x
        stages = [Stage("stages[0]"), Stage("stages[1]")]
        for stage in stages:
            x = stage(x)
        """,
    "methods of self, a base class and a decorator": """
        def timed(fn):
            def wrapper(*args, **kwargs):
                return fn(*args, **kwargs)
            return wrapper
        class Layer(Block):
            def __init__(self, tag):
                super().__init__(tag)
            def attend(self, x):
                return ttnn.softmax(x, tag=self.tag + ".attend")
            @timed
            def forward(self, x):
                return super().forward(self.attend(x))
        class Net:
            def __init__(self):
                self.layers = [Layer("layers[0]"), Layer("layers[1]")]
            def run_layer(self, i, x):
                return self.layers[i](x)
            def generate(self, x):
                for i in range(2):
                    x = self.run_layer(i, x)
        model = Net()
        model.generate(x)
        """,
    "plain functions with a shared helper": """
        def load():
            return ttnn.from_torch()
        def linear(x, w, tag):
            return ttnn.linear(x, w, tag=tag)
        def mlp(x, w, tag):
            return linear(linear(x, w[0], tag + ".linear[0]"), w[1], tag + ".linear[1]")
        def layer(x, w, tag):
            return ttnn.add(x, mlp(x, w, tag + ".mlp"), tag=tag)
        def model(x, weights):
            for i, w in enumerate(weights):
                x = layer(x, w, f"layer[{i}]")
            return x
        def main():
            weights = [(load(), load()) for _ in range(3)]
            for _ in range(2):
                model(load(), weights)
        main()
        """,
    "modules handed to a helper": """
        def residual(module, x):
            return module(x)
        def run_all(blocks, x):
            for block in blocks:
                x = block(x)
            return x
        class Net(Module):
            def __init__(self):
                self.a, self.b = Linear("a"), Linear("b")
                self.layers = [Block(f"layers[{i}]") for i in range(2)]
            def forward(self, x):
                x = residual(self.a, x)
                x = residual(x=x, module=self.b)
                return run_all(self.layers, x)
        model = Net()
        model(x)
        """,
    "two models side by side": """
        encoder, decoder = Block("encoder"), Block("decoder")
        decoder(encoder(x))
        """,
    "one layer, run again and again": """
        class Net(Module):
            def __init__(self):
                self.layers = [Block(f"layers[{i}]") for i in range(1)]
            def forward(self, x):
                for layer in self.layers:
                    x = layer(x)
                return x
        model = Net()
        for _ in range(3):
            x = model(x)
        """,
    "a flat script": """
        def main(x):
            for _ in range(3):
                x = ttnn.relu(ttnn.linear(x, ttnn.from_torch()))
        main(x)
        """,
}


@pytest.mark.parametrize("script", [*map(net, LOOPS), *HABITS.values()], ids=[*LOOPS, *HABITS])
def test_each_op_is_in_its_own_module(script):
    recording = Recording(script)
    assert recording.read()[0] == recording.tags


def test_stages_that_nothing_tells_apart_get_no_index():
    recording = Recording("""
        class Stage(Module):
            def __init__(self, tag, depth):
                self.blocks = []
                for i in range(depth):
                    block = Block(f"{tag}.blocks[{i}]")
                    self.blocks.append(block)
            def forward(self, x):
                for block in self.blocks:
                    x = block(x)
                return x
        class Net(Module):
            def __init__(self):
                self.stages = [Stage(f"stages[{i}]", depth) for i, depth in enumerate((2, 3, 1))]
            def forward(self, x):
                for stage in self.stages:
                    x = stage(x)
                return x
        net = Net()
        net(x)
        net(x)
        """)
    blocks = [f"stages.blocks[{i}].up" for i in range(6)]
    assert [module for module in recording.read()[0] if module.endswith(".up")] == 3 * blocks


@pytest.mark.parametrize("stored", [{}, {"/model/parts.py": PARTS}, {"/model/main.py": "def broken(:"}])
def test_the_quoted_lines_serve_where_the_source_is_missing(stored):
    recording = Recording(net(LOOPS[3]))
    assert recording.read(stored=stored)[0] == recording.tags


def test_source_that_was_edited_after_the_run_is_not_trusted():
    recording = Recording(net(LOOPS[3]))
    edited = {path: text.replace("self.head", "self.tail") for path, text in recording.files.items()}
    assert recording.read(stored=edited)[0] == recording.tags


def test_a_loop_that_the_stack_does_not_show_starts_no_new_layer():
    recording = Recording("""
        class Layer:
            def __call__(self, x, tag):
                h = ttnn.relu(x, tag=tag)
                for _ in range(3):
                    h = ttnn.exp(h, tag=tag)
                    ttnn.deallocate(h, tag=tag)
                return h
        for i, block in enumerate([Layer(), Layer()]):
            x = block(x, f"block[{i}]")
        """)
    assert recording.read(stored={})[0] == recording.tags


def test_function_names_serve_where_no_line_is_quoted():
    recording = Recording("""
        def attention(x):
            return ttnn.softmax(x)
        def mlp(x):
            return ttnn.gelu(x)
        def forward(x):
            x = attention(x)
            return mlp(x)
        forward(x)
        """)
    assert recording.read(stored={}, quoted=False) == (["attention", "mlp"], [])


def test_frames_of_pytest_torch_and_ttnn_are_left_out():
    files = [
        "/env/lib/python3.10/site-packages/ttnn/decorators.py",
        "/tt-metal/ttnn/ttnn/operations/core.py",
        "/tt-metal/models/demos/bert/ttnn/bert.py",
        "/env/lib/python3.10/site-packages/torch/nn/modules/module.py",
        "/tt-metal/tests/ttnn/test_bert.py",
        "/env/lib/python3.10/site-packages/_pytest/python.py",
        "/usr/lib/python3.10/runpy.py",
        "/env/bin/pytest",
    ]
    stack = "\n".join(f'  File "{file}", line 1, in run\n    go()\n' for file in files)
    assert [frame.file for frame in user_frames(stack)] == [files[4], files[2]]


def test_a_tensor_is_named_in_the_frame_that_owns_it():
    recording = Recording("""
        def project(x):
            out = ttnn.matmul(x)
            return out
        def halves(x):
            return ttnn.exp(x), ttnn.log(x)
        def main(x):
            y = project(x)
            low, high = halves(y)
            q, k = ttnn.split(y, results=2)
            for _ in range(2):
                y = ttnn.relu(q * k)
        main(x)
        """)
    assert recording.read()[1] == [
        "y = project(x)",
        "low = halves(y)",
        "high = halves(y)",
        "q = ttnn.split(y, …)",
        "k = ttnn.split(y, …)",
        "q * k, turn 1",
        "y = ttnn.relu(q * k), turn 1",
        "q * k, turn 2",
        "y = ttnn.relu(q * k), turn 2",
    ]


def test_a_report_gives_modules_and_names(tmp_path):
    recording = Recording(net(LOOPS[0]))
    ops = [build.op(op["name"], inputs=op["inputs"], outputs=op["outputs"]) for op in recording.ops]
    folder = build.memory_report(
        tmp_path,
        ops,
        tensors=[build.tensor(number, 1024 * number) for number in range(len(ops) + 1)],
        stack_traces=[{"operation_id": i, "stack_trace": recording.stack(op)} for i, op in enumerate(recording.ops, 1)],
        source_files=[{"path": path, "contents": text} for path, text in recording.files.items()],
    )
    run = open_run(folder)
    query = (
        "SELECT module, class_name, is_setup FROM _stack_modules WHERE operation_id IN (4, 13) ORDER BY operation_id"
    )
    assert build.rows(run, query) == [("layers[1].down", "Linear", True), ("layers[1].down", "Linear", False)]
    assert build.rows(run, "SELECT written_as FROM tensors WHERE tensor_id IN (0, 4, 13, 14) ORDER BY tensor_id") == [
        (None,),
        ("self.weight = ttnn.from_torch(…) in layers[1].down",),
        ("h = self.down(self.up(x)) in layers[1]",),
        ("x = block(x) from layers[1]",),
    ]
