"""What ttviz offers to other programs, as a set of lines. A release's lines are kept in a file beside this one.

After a release: python -m tests.contract.surface > tests/contract/release_COMMIT.txt
"""

import argparse
import contextlib
import importlib
import inspect
import io
import json
import os
import tempfile
from pathlib import Path

import ttviz_core
from tests.support import build
from ttviz_core import cli

TRACE, TIDY_TRACE = "wh_encoder (modelled timings)", "wh_encoder_tidy (modelled timings)"
# Objects that a method of `Run` returns, by the attributes that programs read.
_RETURNED = {
    "diff": ("verdict", "doubts", "ops"),
    "check": ("status", "passed", "headline", "as_dict", "regressions", "improvements", "doubts", "notes", "changes"),
}
_FRAMES = ("operations", "tensors", "buffers", "performance", "stacked", "npe", "findings", "history")


def python_api():
    for name in ttviz_core.__all__:
        value = getattr(ttviz_core, name)
        yield f"name {name}"
        if isinstance(value, type) and issubclass(value, Exception):
            yield from (f"error {name} is a {base.__name__}" for base in value.__mro__)
            continue
        yield from _arguments(name, value)
        for member, method in inspect.getmembers(value, inspect.isfunction):
            if member in ("__enter__", "__exit__") or not member.startswith("_"):
                yield f"method {name}.{member}"
                yield from _arguments(f"{name}.{member}", method)


def _arguments(owner, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {position}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"argument {owner}({parameter.name}{place}{default})"


def flags():
    for command in cli.COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"ttviz_core.cli.{command}_command").configure(parser)
        for action in parser._actions:
            for flag in action.option_strings or [action.dest]:
                yield f"flag {command} {flag} takes {action.nargs}"
                yield from (f"flag {command} {flag} may be {choice}" for choice in action.choices or ())


def views():
    for view in _json("views"):
        for position, column in enumerate(view["columns"]):
            yield f"column {view['name']}.{column['name']} {column['type']} at {position}"


def results(folder):
    """The keys of each command's JSON, and what the methods of `Run` return. It fills the library."""
    fast, slow = (_trace(folder / f"{name}.csv", factor) for name, factor in (("fast", 1), ("slow", 2)))
    calm = build.timeline(folder / "calm.json", (3, 6))
    busy = build.timeline(folder / "npe_viz" / "Add_ID1.json")
    build.timeline(folder / "npe_viz" / "Add_ID2.json")
    error = "Not enough space to allocate 64 B L1 buffer across 1 banks, where each bank needs to store 64 B"
    commands = {
        "demo": ["demo"],
        "add": ["add", fast, "--series", "s", "--commit", "a", "--date", "2025-01-01"],
        "add again": ["add", slow, "--series", "s", "--commit", "b", "--date", "2025-01-02"],
        "list": ["list"],
        "views": ["views"],
        "summary": ["summary", "wh_encoder", TRACE],
        "summary of a timeline": ["summary", busy],
        "perf": ["perf", TRACE],
        "perf unmerged": ["perf", fast, "--no-merge-devices"],
        "memory": ["memory", "wh_encoder"],
        "memory of a failed run": ["memory", "wh_oom"],
        "memory of a message": ["memory", "--error", error],
        "npe": ["npe", busy.parent],
        "diff of traces": ["diff", TRACE, TIDY_TRACE],
        "diff of memory": ["diff", "wh_encoder", "wh_encoder_tidy"],
        "diff of timelines": ["diff", calm, busy],
        "check slower": ["check", slow, "--baseline", fast],
        "check faster": ["check", fast, "--baseline", slow],
        "check the same": ["check", "wh_encoder", "--baseline", "wh_encoder"],
        **{f"history {view}": ["history", "--view", view] for view in ("runs", "op_types", "cases", "shifts")},
    }
    for title, words in commands.items():
        yield from (f"json {title}: {key}" for key in _keys(_json(*words)))
    with ttviz_core.open_run("wh_encoder", TRACE, busy) as run, ttviz_core.open_run(TIDY_TRACE) as other:
        for method in _FRAMES:
            yield from (f"frame {method}: {column}" for column in getattr(run, method)().columns)
        for method, attributes in _RETURNED.items():
            found = getattr(run, method)(other)
            for name in attributes:
                value = getattr(found, name)
                kind = f"() -> {type(value()).__name__}" if callable(value) else f": {type(value).__name__}"
                yield f"result {method}.{name}{kind}"
        yield from (f"frame diff.ops: {column}" for column in run.diff(other).ops().columns)
        yield f"result verdict: {type(run.verdict()).__name__}"
        yield f"result notices: list of {type(run.notices()[0]).__name__}"
        yield f"result link: {[type(part).__name__ for part in run.link()]}"


def _trace(path, factor):
    ops = [build.matmul(256, 256, 256, 90_000 * factor), build.row(ns=50_000), build.host_op()]
    return build.trace(path, ops)


def _json(*words):
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8")
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(io.StringIO()):
        cli.main([*map(str, words), "--json"])
    printed.flush()
    return json.loads(printed.buffer.getvalue())


def _keys(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{path}[]")


def lines(folder):
    return {*python_api(), *flags(), *views(), *results(folder)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TTVIZ_HOME"] = f"{scratch}/home"
        print(*sorted(lines(Path(scratch))), sep="\n")
