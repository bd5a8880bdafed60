"""Runs a model in plain Python with a stand-in for ttnn, to get true stacks."""

import inspect
import itertools
import textwrap
import traceback
from dataclasses import dataclass

from ttviz_core.structure.stacks.model import Model
from ttviz_core.structure.stacks.replay import Operation
from ttviz_core.structure.stacks.sources import Sources
from ttviz_core.structure.stacks.tables import tensor_names

# `tag` is the path that the model knows to be its own, so each op carries the right answer.
PARTS = """
class Module:
    def __call__(self, *args, **kwargs):
        return self.forward(*args, **kwargs)

class Linear(Module):
    def __init__(self, tag):
        self.tag = tag
        self.weight = ttnn.from_torch(tag=tag)

    def forward(self, x, **options):
        return ttnn.linear(x, self.weight, tag=self.tag)

class Identity(Module):
    def forward(self, x):
        return x

class Block(Module):
    def __init__(self, tag):
        self.tag = tag
        self.up, self.down = Linear(tag + ".up"), Linear(tag + ".down")

    def forward(self, x):
        h = self.down(self.up(x))
        return ttnn.add(x, h, tag=self.tag)
"""


@dataclass
class Tensor:
    id: int
    ttnn: "Recording"

    def __mul__(self, other):
        return self.ttnn.multiply(self, other)

    def __add__(self, other):
        return self.ttnn.add(self, other)


class Recording:
    """Takes the place of the `ttnn` module."""

    def __init__(self, script, **other_files):
        files = {"parts": PARTS, **other_files, "main": script}
        self.files = {f"/model/{name}.py": textwrap.dedent(text) for name, text in files.items()}
        self.ops = []
        self._ids = itertools.count(1)
        names = {"ttnn": self, "x": Tensor(0, self)}
        for path, text in self.files.items():
            exec(compile(text, path, "exec"), names)

    def __getattr__(self, name):
        def operation(*arguments, tag=None, results=1):
            outputs = [Tensor(next(self._ids), self) for _ in range(results)]
            frames = [
                (frame.f_code.co_filename, line, frame.f_code.co_name)
                for frame, line in traceback.walk_stack(inspect.currentframe())
            ]
            self.ops.append(
                {
                    "name": f"ttnn.{name}",
                    "frames": [frame for frame in frames if frame[0] in self.files],
                    "inputs": [tensor.id for tensor in arguments if isinstance(tensor, Tensor)],
                    "outputs": [tensor.id for tensor in outputs],
                    "tag": tag,
                }
            )
            return outputs if results > 1 else outputs[0]

        return operation

    def stack(self, op, *, quoted=True):
        texts = []
        for path, line, function in op["frames"]:
            code = f"    {self.files[path].splitlines()[line - 1].strip()}\n" if quoted else ""
            texts.append(f'  File "{path}", line {line}, in {function}\n{code}')
        return "\n".join(texts)

    def read(self, *, stored=None, quoted=True):
        """The module of each op, and the name of each tensor."""
        sources = Sources(self.files if stored is None else stored)
        operations = [
            Operation(op["name"], sources.sites(self.stack(op, quoted=quoted), op["name"]), op["inputs"], op["outputs"])
            for op in self.ops
        ]
        model = Model(operations)
        modules = [visit and model.module(visit) for visit in model.innermost]
        return modules, [row["name"] for row in tensor_names(model, operations)]

    @property
    def tags(self):
        return [op["tag"] for op in self.ops]
