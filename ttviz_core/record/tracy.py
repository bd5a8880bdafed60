"""A pass under Tracy, tt-metal's profiler, which times each op."""

import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

_PYTHON = re.compile(r"python[\d.]*")
# The profiler's buffer on the chip holds this many programs unless told otherwise. An operation may launch several.
_USUAL_PROGRAMS = 1000
_PROGRAMS_PER_OPERATION = 4


def command(python: str, words: Sequence[str], scratch: Path) -> list[str]:
    """The user's command under the profiler, which writes in `scratch`."""
    # Without --no-op-info-cache, a repeated op is listed with the shapes of an earlier one.
    profiler = [python, "-m", "tracy", "-r", "-p", "--no-op-info-cache", "-o", str(scratch)]
    # Tracy joins its arguments with spaces, and hands them to a shell.
    return [*profiler, *map(shlex.quote, _target(words, scratch))]


def _target(words: Sequence[str], scratch: Path) -> list[str]:
    program, *rest = words
    if Path(program).name == "pytest":
        return ["-m", "pytest", *rest]
    if _PYTHON.fullmatch(Path(program).name) and rest and (rest[0] == "-m" or not rest[0].startswith("-")):
        return rest
    # Tracy runs a file in a shell if it does not compile as Python, which the `export` line sees to.
    script = scratch / "command"
    script.write_text(f"#!/bin/sh\nexport TTNN_OP_PROFILER=1\nexec {shlex.join(words)}\n")
    script.chmod(0o700)
    return [str(script)]


def settings(operations: int) -> dict[str, str]:
    programs = max(_USUAL_PROGRAMS, operations * _PROGRAMS_PER_OPERATION)
    return {"TRACY_NO_WEB_SERVER": "1", "TT_METAL_PROFILER_PROGRAM_SUPPORT_COUNT": str(programs)}


def collect(scratch: Path, target: Path) -> bool:
    """Moves the trace and its device log to `target`. False if the profiler wrote none."""
    traces = sorted(scratch.rglob("ops_perf_results*.csv"))
    if not traces:
        return False
    target.mkdir()
    for path in (traces[-1], *traces[-1].parent.glob("profile_log_device.csv")):
        shutil.move(path, target / path.name)
    return True
