"""Reads a stack trace into the frames of the user's own code."""

import re
from typing import NamedTuple

_FRAME = re.compile(r'File "([^"\n]*)", line (\d+), in ([^\n]*)(?:\n {4,}(?!File ")([^\n]*))?')
# What runs a model or is run by it: TT-NN, torch, test runners and Python's own library.
# The frame of torch's Sequential stays, since it holds the loop over the blocks.
_MACHINERY = re.compile(
    r"""(^|/)ttnn/ttnn/ | (^|/)ttnn/(decorators|__init__)\.py$ | /ttviz_core/
    | -packages/(ttnn|torch(?!/nn/modules/container)|_pytest|pytest\w*|pluggy|tracy|IPython|ipykernel|click)[/.]
    | /lib/python[\d.]+/(?!(site|dist)-packages/) | ^<frozen | /bin/pytest$""",
    re.VERBOSE,
)
# A decorator, or a base class's `__call__`, that only hands its arguments on.
_HANDS_ON = re.compile(r"(?<![\w.])(self\.forward|f|fn|func|function|method|wrapped|\w+_fn|\w+_func)\((self, )?\*\w")
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    text: str


def user_frames(stack_trace: str) -> tuple[Frame, ...]:
    """Outermost first, which is the reverse of how a report lists them."""
    frames: list[Frame] = []
    for file, line, function, text in reversed(_FRAME.findall(stack_trace)):
        frame = Frame(file, int(line), function.strip(), text.strip())
        if _MACHINERY.search(file) or _HANDS_ON.search(text):
            continue
        if frame.function == "<module>":
            frames.clear()  # whatever imports or launches a script is no part of it
        # Only older Pythons give a comprehension a frame of its own.
        if frame.function in _COMPREHENSIONS and frames and frames[-1].file == file:
            frame = frame._replace(function=frames.pop().function)
        frames.append(frame)
    return tuple(frames)
