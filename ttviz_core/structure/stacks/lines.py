"""Fills `_stack_lines`: the user's frames of each distinct stack, with the function that each stands in."""

import ast
import functools

from ttviz_core.basics import python_source
from ttviz_core.engine.job import Job
from ttviz_core.structure.stacks.frames import Frame, user_frames

_STACKS = "SELECT DISTINCT hash(stack_trace), stack_trace FROM _stack_traces WHERE stack_trace != '' ORDER BY ALL"


def write(job: Job) -> None:
    files = dict(job.cursor.execute("SELECT path, contents FROM _source_files ORDER BY ALL").fetchall())
    functions = functools.cache(lambda file: _functions(files.get(file) or ""))

    @functools.cache
    def place(frame: Frame) -> dict[str, object]:
        around = [span for span in functions(frame.file) if span[0] <= frame.line <= span[1]]
        first, last, name = max(around, default=(0, 0, frame.function))
        return {
            "source_file": frame.file,
            "source_line": frame.line,
            "function": name,
            "code": frame.text,
            "first_line": first,
            "last_line": last,
        }

    job.write_rows(
        "_stack_lines",
        (
            {"stack": stack, "depth": depth} | place(frame)
            for stack, text in job.cursor.execute(_STACKS).fetchall()
            for depth, frame in enumerate(user_frames(text))
        ),
    )


def _functions(text: str) -> list[tuple[int, int, str]]:
    """The first and last line of each, and its name with its class."""
    tree = python_source.parse(text)
    nodes = list(ast.walk(tree)) if tree else []
    classes = {member: f"{node.name}." for node in nodes if isinstance(node, ast.ClassDef) for member in node.body}
    return [
        (node.lineno, node.end_lineno or node.lineno, classes.get(node, "") + node.name)
        for node in nodes
        if isinstance(node, ast.FunctionDef)
    ]
