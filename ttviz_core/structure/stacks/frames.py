"""Reads a stack trace into the frames of the user's own code."""

import re
from typing import NamedTuple

_FRAME = re.compile(r'File "([^"\n]*)", line (\d+), in ([^\n]*)(?:\n {4,}(?!File ")([^\n]*))?')
# What runs a model or is run by it: TT-NN, torch, test runners and Python's own library.
_MACHINERY = re.compile(
    r"""(^|/)ttnn/ttnn/ | (^|/)ttnn/(decorators|__init__)\.py$
    | -packages/(ttnn|torch|_pytest|pytest\w*|pluggy|tracy|ttviz_core|IPython|ipykernel|click|loguru)[/.]
    | /lib/python[\d.]+/(?!(site|dist)-packages/) | ^<frozen | /bin/pytest$""",
    re.VERBOSE,
)


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    text: str


def user_frames(stack_trace: str) -> tuple[Frame, ...]:
    """Outermost first, which is the reverse of how a report lists them."""
    frames = (
        Frame(file, int(line), function.strip(), text.strip())
        for file, line, function, text in reversed(_FRAME.findall(stack_trace))
    )
    return tuple(frame for frame in frames if not _MACHINERY.search(frame.file))
